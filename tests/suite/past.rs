//! An exporter that still sends to a Service which an earlier commit offered.

use crate::commands::run_in;
use crate::harness::process::Scratch;
use crate::harness::repo::Repo;
use crate::prelude::*;

const GONE: &str =
    "Service observability/gateway-collector, which observability/gateway once offered";

/// A repository whose folder `live` holds an agent and the gateway that it sends to.
fn agent_and_gateway(folder: &Scratch) -> Repo {
    let repo = Repo::init(folder.join("repo"));
    for name in ["agent.yaml", "gateway.yaml"] {
        let text = std::fs::read(project("tests/plain").join(name)).unwrap();
        repo.write(&format!("live/{name}"), text);
    }
    repo.commit("Add both");
    repo
}

fn check(repo: &Repo, path: &str) -> String {
    run_in(&repo.root, &["check", path]).expect(0).stdout
}

#[test]
fn check_finds_a_removed_service_in_the_history_that_it_has() {
    let folder = Scratch::new();
    let repo = agent_and_gateway(&folder);
    assert_mentions(check(&repo, "live"), &["0 warning(s)"]);

    repo.remove("live/gateway.yaml");
    assert_mentions(check(&repo, "live"), &[GONE, "live/agent.yaml"]);

    repo.commit("Remove the gateway");
    // More edits than the number of commits that a check compiles.
    let agent = std::fs::read_to_string(repo.root.join("live/agent.yaml")).unwrap();
    for edit in 0..25 {
        repo.write("live/agent.yaml", format!("{agent}# {edit}\n"));
        repo.commit("Edit the agent");
    }
    assert_mentions(check(&repo, "live"), &[GONE]);
    assert_mentions(check(&repo, "."), &[GONE]);

    let url = format!("file://{}", repo.root.display());
    repo.git(&["clone", "--depth=1", &url, "../shallow"]);
    assert_mentions(check(&repo, "../shallow/live"), &["0 warning(s)"]);
}

#[test]
fn check_finds_a_service_that_a_kustomization_has_dropped() {
    let folder = Scratch::new();
    let repo = agent_and_gateway(&folder);
    repo.write("overlay/kustomization.yaml", "resources: [../live]\n");
    for resources in ["agent.yaml, gateway.yaml", "agent.yaml"] {
        repo.write(
            "live/kustomization.yaml",
            format!("resources: [{resources}]\n"),
        );
        repo.commit("List the resources");
    }
    assert_mentions(check(&repo, "overlay"), &[GONE]);
}

#[test]
fn the_daemon_warns_of_a_removed_service_and_leaves_its_caller_untouched() {
    let world = World::new();
    let config = json!({
        "exporters": {"otlp": {"endpoint": "hub-collector:4317"}},
        "service": {"pipelines": {"metrics": {"exporters": ["otlp"]}}},
    });
    world.write("hub.yaml", gateway("hub"));
    world.push("agent.yaml", collector("agent", json!({"config": config})));
    let daemon = world.start();
    daemon.sync();
    assert_eq!(daemon.unit("agent")["warnings"], Value::Null);
    let version =
        || world.get("Deployment", "agent-collector")["metadata"]["resourceVersion"].clone();
    let before = version();

    world.push_removal("hub.yaml");
    daemon.sync();
    assert_mentions(&daemon.unit("agent")["warnings"], &["hub once offered"]);
    assert_eq!(version(), before);
}
