//! Parameters are repaired and pruned as other objects are, and what becomes of them on other clusters.

use super::prelude::*;
use crate::harness::process::run;

#[test]
fn a_parameter_is_repaired_kept_through_a_mistake_and_pruned() {
    let world = injection::world();
    let with_map = |name: &str| {
        let definition = sidecar(
            "s",
            json!({"configmaps": [{"name": name, "mountpath": "/m"}]}),
        );
        format!(
            "{definition}\n---\n{}",
            manifest("ConfigMap", name, json!({}))
        )
    };
    world.write("i.yaml", instrumentation("i", json!({})));
    world.push("s.yaml", gateway("s"));
    let daemon = world.start_healthy(&["s"]);

    world.push("s.yaml", with_map("first"));
    daemon.sync();
    eventually("the workload has given way", || {
        !world.has("Deployment", "s-collector")
    });
    assert_eq!(daemon.await_state("s", "Healthy")["flow"], Value::Null);
    let parameter = world.path("PodTemplate", "s-sidecar");
    let image = || world.admin.get(&parameter)["template"]["spec"]["containers"][0]["image"].take();
    let edit =
        json!([{"op": "replace", "path": "/template/spec/containers/0/image", "value": "theirs"}]);
    world.admin.patch(&parameter, "someone", edit);
    eventually("the edit is undone", || image() == "collector:0.165.0");

    world.push("s.yaml", with_map("second"));
    daemon.sync();
    assert!(
        world.has("ConfigMap", "first"),
        "running pods may still mount it"
    );

    world.push(
        "i.yaml",
        instrumentation("i", json!({"propagators": ["none such"]})),
    );
    daemon.failing_sync();
    world
        .admin
        .delete(&world.path("PodTemplate", "i-instrumentation"));
    eventually("the last good form is back", || {
        world.has("PodTemplate", "i-instrumentation")
    });

    world.push_removal("i.yaml");
    daemon.sync();
    eventually("it is pruned", || {
        !world.has("PodTemplate", "i-instrumentation")
    });
    assert!(world.has("PodTemplate", "s-sidecar"));
}

#[test]
fn a_cluster_without_the_api_names_the_gate_and_can_leave_injection_to_the_operator() {
    let mut world = World::on(Plane::shared_with_controllers());
    let gate = "--feature-gates=MutatingAdmissionPolicy=true";
    assert_mentions(
        injection::install(world.plane, &[]).expect(1).stderr,
        &[gate],
    );

    let definitions = [
        instrumentation("i", json!({"propagators": ["b3"]})),
        sidecar("s", json!({})),
    ];
    world.write("plain.yaml", manifest("ConfigMap", "plain", json!({})));
    world.push(
        "d.yaml",
        format!("{}\n---\n{}", definitions[0], definitions[1]),
    );
    let printed = world.run(&["sync"]).expect(1).stdout;
    assert_eq!(printed.matches(gate).count(), 2, "{printed}");
    assert!(world.has("ConfigMap", "plain") && !world.has("PodTemplate", "s-sidecar"));

    world.set("injection", "off");
    assert_mentions(
        world.run(&["sync"]).expect(1).stdout,
        &["injection.enabled"],
    );

    world.set("injection", "operator").commit();
    for definition in &definitions {
        world
            .admin
            .define(text(&definition["apiVersion"]), text(&definition["kind"]));
    }
    assert_mentions(
        world.run(&["diff"]).stdout,
        &["adds containers to the pods that ask for it"],
    );
    world.run(&["sync"]).expect(0);
    for definition in &definitions {
        let live = world.get(
            text(&definition["kind"]),
            text(&definition["metadata"]["name"]),
        );
        assert_eq!(live["spec"], definition["spec"]);
    }
    world.push_removal("d.yaml");
    world.run(&["sync"]).expect(0);
    assert!(!world.has("Instrumentation", "i") && !world.has("OpenTelemetryCollector", "s"));
}

#[test]
fn injection_works_again_after_the_chart_is_removed_and_installed() {
    let plane = Plane::start(Controllers::None);
    let world = World::on(&plane);
    prepare(world.admin, &world.ns, json!({}));
    injection::install(&plane, &[]).expect(0);
    sync(
        &world,
        &[instrumentation("first", json!({}))],
        "inject-sdk=first",
    );

    run(plane
        .command("helm")
        .args(["uninstall", "otelsync", "--namespace", injection::RELEASE]))
    .expect(0);
    let asking = pod("inject-sdk=first", json!({}));
    eventually("nothing is injected", || {
        mark(&admit(world.admin, &world.ns, &asking), "injected-sdk").is_empty()
    });
    injection::install(&plane, &[]).expect(0);
    sync(
        &world,
        &[instrumentation("second", json!({}))],
        "inject-sdk=second",
    );
}

#[test]
fn a_mistake_in_one_definition_changes_nothing_in_its_rival() {
    let world = injection::world();
    let wrong = instrumentation("b", json!({"sampler": {"type": "none such"}})).to_string();
    let right = instrumentation("b", json!({})).to_string();
    world.write("a.yaml", instrumentation("a", json!({})));
    for (second, code, is_only) in [
        (&*wrong, 1, "true"),
        (&right, 0, "false"),
        (&wrong, 1, "false"),
        ("kind: [", 1, "false"),
        ("", 0, "true"),
    ] {
        world.push("b.yaml", second);
        world.run(&["sync"]).expect(code);
        let first = world.get("PodTemplate", "a-instrumentation");
        assert_eq!(mark(&first, "only"), is_only, "{second}");
    }
}
