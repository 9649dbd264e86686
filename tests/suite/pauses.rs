//! A pause holds whatever happens to the state, and whoever else writes.

use std::time::Duration;

use crate::harness::daemon::Daemon;
use crate::prelude::*;

fn paused(world: &World) -> Daemon {
    world.push("a.yaml", gateway("a"));
    let daemon = world.start_healthy(&["a"]);
    daemon.post("/pause");
    daemon
}

#[test]
fn a_state_that_is_deleted_during_a_pause_comes_back_with_the_pause() {
    let world = World::new();
    let daemon = paused(&world);
    let before = world.state();
    world.admin.delete(&world.state_path());
    within(Duration::from_secs(20), "the state is back", || {
        world.state()["paused"] == true
    });
    for field in ["source", "commit"] {
        assert_eq!(world.state()[field], before[field]);
    }

    daemon.stop();
    world.push("b.yaml", gateway("b"));
    world.run(&["sync"]).expect(1);
    assert!(!world.has("Deployment", "b-collector"));
}

#[test]
fn a_pause_that_is_answered_is_stored() {
    let world = World::new();
    let daemon = paused(&world);
    world.admin.delete(&world.state_path());
    daemon.post("/pause");
    assert_eq!(world.state()["paused"], true);
}

#[test]
fn a_pause_outlasts_the_loss_of_both_its_state_and_the_lease() {
    let mut world = World::new();
    world.set("lease-duration", "6s");
    let daemon = paused(&world);
    world.push("b.yaml", gateway("b"));
    let mut audit = world.audit();
    world.admin.delete(&world.state_path());
    world.lapse_lease(&daemon);
    daemon.try_sync();
    assert_eq!(audit.writes(), NO_WRITES);
    assert_eq!(daemon.status()["paused"], true);
    eventually("the pause is stored", || world.state()["paused"] == true);
}

/// Gives the commands that start from now on a new state namespace, and returns it.
fn move_state_namespace(world: &mut World) -> String {
    let elsewhere = format!("{}-elsewhere", world.ns);
    world.admin.create_namespace(&elsewhere);
    world.set("state-namespace", &elsewhere);
    // The same account gets the rights that it needs there.
    let mut manifests = String::new();
    for mut object in documents(&world.run(&["permissions", "."]).expect(0).stdout) {
        if let Some(namespace) = object.pointer_mut("/subjects/0/namespace") {
            *namespace = json!(world.home);
        }
        manifests += &format!("---\n{object}\n");
    }
    world.grant(&manifests);
    elsewhere
}

#[track_caller]
fn assert_second_writer(world: &World, cause: &str) {
    let mut audit = world.audit();
    let ran = world.run(&["sync"]).expect(1);
    assert_mentions(ran.all(), &[cause, "second writer", "--rebind"]);
    assert_eq!(audit.writes(), NO_WRITES);
}

#[test]
fn a_daemon_whose_state_is_deleted_still_keeps_a_second_writer_out() {
    let mut world = World::new();
    world.push("a.yaml", gateway("a"));
    let _daemon = world.start_healthy(&["a"]);
    world.admin.delete(&world.state_path());
    let elsewhere = move_state_namespace(&mut world);
    world.write("b.yaml", gateway("b"));
    world.repo.commit("Add a collector");
    assert_second_writer(&world, "neither state nor Lease");
    assert!(world.admin.list("Lease", &elsewhere, "").is_empty());

    // A stray state is no excuse, if the daemon's Lease can be found.
    world.run(&["sync", "--rebind"]).expect(0);
    let rule =
        json!({"apiGroups": ["coordination.k8s.io"], "resources": ["leases"], "verbs": ["list"]});
    let role = manifest("ClusterRole", "leases", json!({"rules": [rule]}));
    let binding = manifest(
        "ClusterRoleBinding",
        "leases",
        json!({
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "leases"},
            "subjects": [{"kind": "ServiceAccount", "namespace": world.home, "name": "otelsync"}],
        }),
    );
    world.grant(&format!("---\n{role}\n---\n{binding}\n"));
    world.write("c.yaml", gateway("c"));
    world.repo.commit("Add a collector");
    assert_second_writer(&world, &format!("held Lease in namespace {}", world.home));
}

#[test]
fn a_daemon_that_is_installed_anew_takes_up_its_objects_and_holds_its_prunes() {
    let mut world = World::new();
    world.write("a.yaml", gateway("a"));
    world.push("b.yaml", gateway("b"));
    world.run(&["sync"]).expect(0);
    world.admin.delete(&world.state_path());
    move_state_namespace(&mut world);
    world.repo.remove("b.yaml");
    world.repo.commit("Remove a collector");
    let daemon = world.start();
    assert_mentions(daemon.failing_sync(), &["before its state"]);
    assert!(world.has("Deployment", "b-collector"));
}

#[test]
fn a_sync_that_looks_for_the_state_in_another_namespace_writes_nothing_unless_it_rebinds() {
    let mut world = World::new();
    let daemon = paused(&world);
    let elsewhere = move_state_namespace(&mut world);

    let mut audit = world.audit();
    let mut assert_refused = || {
        world.repo.commit("Change the collectors");
        let ran = world.run(&["sync"]);
        assert_eq!(audit.writes(), NO_WRITES);
        assert_ne!(ran.code, 0);
        assert_mentions(ran.all(), &["--rebind"]);
        assert!(world.admin.list("ConfigMap", &elsewhere, "").is_empty());
    };
    world.write("b.yaml", gateway("b"));
    assert_refused();
    world.repo.remove("a.yaml");
    assert_refused();

    world.write("a.yaml", gateway("a"));
    world.repo.commit("Bring a collector back");
    daemon.stop();
    world.run(&["sync", "--rebind"]).expect(0);
    assert!(world.has("Deployment", "b-collector"));
    world.run(&["sync"]).expect(0);

    // Now there are two states, and the one whose daemon runs is the instance's.
    let home = world.home.clone();
    world.set("state-namespace", &home);
    let daemon = world.start();
    daemon.try_sync();
    world.set("state-namespace", &elsewhere);
    world.repo.remove("b.yaml");
    world.repo.commit("Remove a collector");
    let ran = world.run(&["sync"]);
    assert_mentions(ran.all(), &["second writer"]);
    assert_ne!(ran.code, 0);
    assert!(world.has("Deployment", "b-collector"));
}

#[track_caller]
fn assert_crash_is_reported(daemon: &Daemon) {
    let unit = daemon.await_state("a", "Degraded");
    assert_eq!(unit["lastWords"], "out of cheese");
    assert_eq!(daemon.metric("otelsync_units{state=\"Degraded\"}"), 1.0);
}

#[test]
fn a_paused_daemon_still_reports_a_crash_loop_with_its_last_words() {
    let world = World::new();
    let daemon = paused(&world);
    world.start_pod(&world.path("Deployment", "a-collector"), "a-1");
    let container = json!({
        "name": "otc-container", "image": "i", "imageID": "", "ready": false, "restartCount": 3,
        "state": {"waiting": {"reason": "CrashLoopBackOff"}},
        "lastState": {"terminated": {"exitCode": 1, "reason": "Error", "message": "out of cheese"}},
    });
    world.admin.patch(
        &format!("{}/status", world.path("Pod", "a-1")),
        "kubelet",
        json!({"status": {"containerStatuses": [container]}}),
    );
    assert_crash_is_reported(&daemon);

    // A commit that waits for `resume` changes nothing about the pods that run.
    world.push("a.yaml", collector("a", json!({"replicas": 2})));
    daemon.failing_sync();
    assert_crash_is_reported(&daemon);

    daemon.stop();
    let daemon = world.start();
    daemon.failing_sync();
    assert_crash_is_reported(&daemon);
}
