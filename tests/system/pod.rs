//! The daemon as the chart's pod runs it.

use serde_json::{Value, json};

use crate::harness::audit::Audit;
use crate::harness::chart::Release;
use crate::harness::daemon::{Daemon, binary};
use crate::harness::kube::{Kube, path};
use crate::harness::plane::{Controllers, Plane};
use crate::harness::world::{World, manifest};
use crate::harness::{assert_mentions, eventually, free_port, project, text};
use crate::sandbox::Sandbox;

/// A token that dies with the Secret `holder`, as a pod's does with the pod.
fn bound_token(world: &World, holder: &str) -> String {
    let secret = world.put(&manifest("Secret", holder, json!({})));
    let reference = json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "name": holder,
        "uid": secret["metadata"]["uid"],
    });
    let issued = world.admin.post(
        &format!("{}/token", world.path("ServiceAccount", "otelsync")),
        &json!({"spec": {"boundObjectRef": reference}}),
    );
    text(&issued["status"]["token"]).to_owned()
}

/// Returns the report of the first sync of the examples.
fn run_as_installed(values: &str) -> Value {
    let plane = Plane::start(Controllers::None);
    let world = World::on(&plane);
    world.admin.patch(
        &path("Namespace", "", &world.ns),
        "admin",
        json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}),
    );
    world.admin.create_namespace("observability");
    world.repo.copy_from(&project("examples"));
    world.repo.commit("Add the examples");
    let (_git, url) = world.repo.serve();
    let release = Release(&world);
    let http = format!("http.address=127.0.0.1,http.port={}", free_port());
    let values = format!("repo.url={url},{http},credentials.webhookSecret.value=shared{values}");
    let chart = project("charts/otelsync");
    release.helm(&[
        "install",
        "otelsync",
        chart.to_str().unwrap(),
        "--set",
        &values,
    ]);

    let pod = release.pod();
    let first = bound_token(&world, "first");
    let sandbox = Sandbox::new(&plane, &world.ns, &first);
    let volume = |name: &str| release.volume(&sandbox.files, name);
    let mut audit = Audit::begin(&plane, &world.ns, "otelsync");
    let container = &pod["containers"][0];
    let mut command = sandbox.command(&plane, &binary(), &world.ns, container, &volume);
    let mut daemon = Daemon::start(&mut command, world.folder.join("pod.log"));
    assert_mentions(daemon.get("/status"), &["the token is wrong or missing"]);
    daemon.token = Some(release.api_token());
    let report = daemon.try_sync();
    let gateway = path("Deployment", "observability", "gateway-collector");
    let scraper = path("StatefulSet", "observability", "scraper-collector");
    assert!(world.admin.has(&gateway), "{report}");
    assert!(world.admin.has(&scraper), "{report}");

    sandbox
        .files
        .write("account/token", bound_token(&world, "second"));
    world.admin.delete(&world.path("Secret", "first"));
    let revoked = Kube {
        token: first,
        ..world.admin.clone()
    };
    eventually("the first token is refused", || revoked.code("/api") == 401);
    world.admin.delete(&gateway);
    eventually("it repairs with the second", || world.admin.has(&gateway));
    assert!(!daemon.process.log().contains("lost the Lease"));
    let forbidden: Vec<_> = audit
        .take()
        .into_iter()
        .filter(|request| request.code == 403)
        .collect();
    assert!(forbidden.is_empty(), "{forbidden:?}");

    drop(daemon);
    release.helm(&["uninstall", "otelsync"]);
    assert!(world.admin.has(&gateway));
    report
}

#[test]
fn with_cluster_wide_rights_it_syncs_the_examples_and_survives_a_new_token() {
    assert_eq!(run_as_installed("")["ok"], true);
}

#[test]
fn confined_to_a_namespace_it_syncs_all_that_needs_no_more_and_says_what_does() {
    let report = run_as_installed(",rbac.namespaces={observability}");
    assert_eq!(report["failed"], 2);
    assert_eq!(report["error"]["unit"], "observability/agent");
    assert_mentions(
        &report["error"],
        &["get nodes/stats cluster-wide", "confined"],
    );
}
