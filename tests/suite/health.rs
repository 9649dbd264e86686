//! What the status and the Events say of the pods. With no kubelet here, the tests write the statuses.

use crate::harness::process::Process;
use crate::prelude::*;

#[test]
fn a_unit_goes_from_progressing_to_healthy_to_degraded_and_back() {
    let world = World::new();
    world.push("a.yaml", gateway("a"));
    let daemon = world.start();
    let workload = world.path("Deployment", "a-collector");
    daemon.sync();
    assert_eq!(daemon.unit("a")["state"], "Progressing");
    world.admin.mark_available(&workload);
    daemon.await_state("a", "Healthy");

    let template = world.admin.get(&workload)["spec"]["template"].clone();
    assert_eq!(
        template["spec"]["containers"][0]["terminationMessagePolicy"],
        "FallbackToLogsOnError"
    );
    world.put(&manifest("Pod", "a-1", template));
    let container = json!({
        "name": "otc-container", "image": "i", "imageID": "", "ready": false, "restartCount": 3,
        "state": {"waiting": {"reason": "CrashLoopBackOff"}},
        "lastState": {"terminated": {"exitCode": 1, "reason": "Error", "message": "Error: unknown type: \"otpl\""}},
    });
    world.admin.patch(
        &format!("{}/status", world.path("Pod", "a-1")),
        "kubelet",
        json!({"status": {"containerStatuses": [container]}}),
    );
    assert_mentions(
        daemon.await_state("a", "Degraded"),
        &["CrashLoopBackOff", "exit code 1", "unknown type"],
    );
    assert_mentions(
        world.run(&["status", "--url", &daemon.url]).stdout,
        &["Degraded", "| Error: unknown type"],
    );
    eventually("the trouble is told", || world.events().len() == 1);
    world.admin.delete(&world.path("Pod", "a-1"));
    eventually("the recovery is told", || world.events().len() == 2);
    let mut reasons: Vec<_> = world
        .events()
        .iter()
        .map(|event| event.split(':').next().unwrap().to_owned())
        .collect();
    reasons.sort();
    assert_eq!(reasons, ["Degraded", "Recovered"]);

    world.admin.patch(
        &format!("{workload}/scale"),
        "someone",
        json!({"spec": {"replicas": 0}}),
    );
    assert_mentions(daemon.await_state("a", "Degraded"), &["scaled to zero"]);
    assert_eq!(daemon.metric("otelsync_units{state=\"Degraded\"}"), 1.0);
}

#[test]
fn sync_waits_for_health_if_it_is_asked_to() {
    let world = World::new();
    world.push("a.yaml", gateway("a"));
    assert_mentions(
        world
            .run(&["sync", "--wait", "--timeout", "200ms"])
            .expect(1)
            .stdout,
        &["did not become healthy"],
    );
    let mut waiting = Process::start(
        &mut world.command(&["sync", "--wait"]),
        world.folder.join("sync.log"),
    );
    eventually("it has synced", || waiting.log().contains("synced"));
    waiting.assert_running();
    world
        .admin
        .mark_available(&world.path("Deployment", "a-collector"));
    assert!(waiting.child.wait().unwrap().success());
}

#[test]
fn the_api_servers_warnings_are_passed_on() {
    let world = World::new();
    world.admin.patch(
        &path("Namespace", "", &world.ns),
        "admin",
        json!({"metadata": {"labels": {"pod-security.kubernetes.io/warn": "restricted"}}}),
    );
    world.push("a.yaml", gateway("a"));
    assert_mentions(
        world.run(&["sync"]).expect(0).stdout,
        &["warning: a.yaml", "would violate PodSecurity"],
    );
}
