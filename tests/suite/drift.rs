//! Changes in the cluster that Git didn't ask for.

use crate::harness::daemon::Daemon;
use crate::prelude::*;

fn converged(spec: Value) -> (World<'static>, Daemon) {
    let world = World::new();
    world.push("a.yaml", collector("a", spec));
    let daemon = world.start();
    daemon.sync();
    (world, daemon)
}

#[test]
fn every_object_is_repaired_alone_even_while_git_is_down() {
    let (world, daemon) = converged(merged(
        scraping(&[]),
        json!({"ports": [{"name": "p", "port": 1}], "autoscaler": {"maxReplicas": 2}}),
    ));
    std::fs::rename(&world.repo.root, world.folder.join("away")).unwrap();
    assert_mentions(daemon.failing_sync(), &["can't fetch"]);
    let owned = world.owned();
    let mut audit = world.audit();
    assert_eq!(owned.len(), 10);
    for (path, object) in owned {
        world.admin.delete(&path);
        eventually("it is back", || world.admin.has(&path));
        world.admin.patch(
            &path,
            "someone",
            json!({"metadata": {"labels": {"app.kubernetes.io/part-of": "other"}}}),
        );
        eventually("it is mended", || {
            world.admin.get(&path)["metadata"]["labels"] == object["metadata"]["labels"]
        });
        let mut writes = Vec::new();
        eventually("both repairs are in the log", || {
            writes.extend(audit.writes());
            writes.len() >= 2
        });
        assert!(
            writes.len() == 2
                && writes
                    .iter()
                    .all(|write| write.ends_with(text(&object["metadata"]["name"]))),
            "{writes:?}"
        );
    }
    eventually("the repairs are counted and told", || {
        daemon.metric("otelsync_drift_repairs_total") == 20.0
            && world
                .events()
                .iter()
                .filter(|event| event.starts_with("Repaired"))
                .count()
                == 20
    });
}

#[test]
fn others_own_fields_cause_no_write_and_are_shown() {
    let (world, daemon) = converged(json!({"autoscaler": {"maxReplicas": 9}}));
    let workload = world.path("Deployment", "a-collector");
    let mut audit = world.audit();
    let restart = json!({"spec": {"template": {"metadata": {"annotations": {"kubectl.kubernetes.io/restartedAt": "now"}}}}});
    world.admin.patch(&workload, "kubectl-rollout", restart);
    world.admin.patch(
        &format!("{workload}/scale"),
        "autoscaler",
        json!({"spec": {"replicas": 5}}),
    );
    world.admin.mark_available(&workload);
    world.admin.patch(
        &workload,
        "someone",
        json!([{"op": "add", "path": "/spec/template/spec/containers/0/command", "value": ["sleep"]}]),
    );
    eventually("the addition is shown", || {
        daemon.unit("a")["warnings"]
            .to_string()
            .contains("containers[otc-container].command (someone)")
    });
    daemon.sync();
    assert_eq!(audit.writes(), NO_WRITES);
}

#[test]
fn edits_that_an_apply_alone_cant_undo_are_repaired() {
    let (world, _daemon) = converged(json!({"replicas": 2, "env": [{"name": "A", "value": "1"}]}));
    let service = world.path("Service", "a-collector");
    let workload = world.path("Deployment", "a-collector");
    let variable = json!({"name": "A", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}});
    for (path, edit) in [
        (
            &service,
            json!([{"op": "replace", "path": "/spec/ports/0/port", "value": 9}]),
        ),
        (
            &workload,
            json!([{"op": "replace", "path": "/spec/template/spec/containers/0/env/3", "value": variable}]),
        ),
        (
            &workload,
            json!([{"op": "remove", "path": "/spec/template/spec/containers/0/args"}]),
        ),
        (&workload, json!({"spec": {"replicas": 0}})),
        (
            &service,
            json!({"metadata": {"labels": {"otelsync/owner": null}}}),
        ),
        (&service, json!({"metadata": {"annotations": null}})),
    ] {
        let essence = |object: Value| {
            json!([
                object["spec"],
                object["metadata"]["labels"],
                object["metadata"]["annotations"],
                object["metadata"]["uid"]
            ])
        };
        let before = essence(world.admin.get(path));
        assert_ne!(
            essence(world.admin.patch(path, "kubectl-edit", edit.clone())),
            before
        );
        eventually(&format!("{edit} is undone"), || {
            essence(world.admin.get(path)) == before
        });
    }
}

#[test]
fn an_edit_while_the_daemon_is_down_is_repaired_at_the_start() {
    let (world, daemon) = converged(json!({}));
    daemon.stop();
    let image = "/spec/template/spec/containers/0/image";
    world.admin.patch(
        &world.path("Deployment", "a-collector"),
        "someone",
        json!([{"op": "replace", "path": image, "value": "other"}]),
    );
    let mut audit = world.audit();
    world.start().sync();
    assert_eq!(audit.writes(), ["patch deployments a-collector"]);
    assert_eq!(
        world
            .get("Deployment", "a-collector")
            .pointer(image)
            .unwrap(),
        "collector:0.165.0"
    );
}

#[test]
fn a_fight_is_slowed_and_named() {
    let (world, daemon) = converged(json!({"replicas": 2}));
    let workload = world.path("Deployment", "a-collector");
    let mut audit = world.audit();
    let warnings = until("the fight is named", || {
        world
            .admin
            .patch(&workload, "stubborn", json!({"spec": {"replicas": 3}}));
        Some(daemon.unit("a")["warnings"].to_string())
            .filter(|warnings| warnings.contains("keeps changing"))
    });
    assert_mentions(warnings, &["`stubborn`", "spec.replicas"]);
    assert!(audit.writes().len() < 10);
    eventually("it is repaired after the truce", || {
        world.admin.get(&workload)["spec"]["replicas"] == 2
    });
}

#[test]
fn a_suspended_object_is_left_alone_until_the_annotation_goes() {
    let (world, daemon) = converged(json!({"replicas": 2}));
    let workload = world.path("Deployment", "a-collector");
    world.admin.patch(
        &workload,
        "on-call",
        json!({"metadata": {"annotations": {"otelsync/suspend": "true"}}, "spec": {"replicas": 9}}),
    );
    eventually("the status shows it", || {
        daemon.unit("a")["warnings"]
            .to_string()
            .contains("is suspended")
    });
    world.push("a.yaml", collector("a", json!({"replicas": 3})));
    daemon.sync();
    assert_eq!(world.admin.get(&workload)["spec"]["replicas"], 9);
    world.admin.patch(
        &workload,
        "on-call",
        json!({"metadata": {"annotations": {"otelsync/suspend": null}}}),
    );
    eventually("it follows Git again", || {
        world.admin.get(&workload)["spec"]["replicas"] == 3
    });
}

#[test]
fn a_pause_stops_all_writes_across_restarts() {
    let (world, daemon) = converged(json!({}));
    world.run(&["pause", "--url", &daemon.url]).expect(0);
    let mut audit = world.audit();
    world.admin.delete(&world.path("Service", "a-collector"));
    world.push("b.yaml", gateway("b"));
    assert_mentions(daemon.failing_sync(), &["paused"]);
    daemon.stop();
    assert_mentions(world.run(&["sync"]).expect(1).stdout, &["paused"]);
    let daemon = world.start();
    daemon.failing_sync();
    assert_eq!(daemon.status()["paused"], true);
    assert!(
        audit
            .take()
            .iter()
            .all(|request| !request.is_write() || request.resource == "leases")
    );
    world.run(&["resume", "--url", &daemon.url]).expect(0);
    eventually("it catches up", || {
        world.has("Service", "a-collector") && world.has("Deployment", "b-collector")
    });
}
