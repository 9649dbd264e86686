//! Workloads whose pods the API server refuses. Only a Deployment says so in its status.

use crate::prelude::*;

/// Takes away the right to hostPath volumes, which the collectors below need.
fn enforce_baseline(world: &World) {
    world.admin.patch(
        &path("Namespace", "", &world.ns),
        "admin",
        json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "baseline"}}}),
    );
}

fn reading_host_logs(mode: &str) -> Value {
    json!({
        "mode": mode,
        "volumes": [{"name": "logs", "hostPath": {"path": "/var/log"}}],
        "tolerations": [{"operator": "Exists"}],
    })
}

/// A Node with no kubelet. The adoption tests count pods on this plane, so it is one of theirs.
fn add_node(world: &World) {
    world.put(&json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "one"}}));
}

#[test]
fn a_workload_whose_pods_break_pod_security_is_degraded_with_the_cause() {
    let world = World::on(Plane::shared_with_controllers());
    enforce_baseline(&world);
    add_node(&world);
    let modes = ["daemonset", "statefulset"];
    for mode in modes {
        world.write(
            &format!("{mode}.yaml"),
            collector(mode, reading_host_logs(mode)),
        );
    }
    world.commit();
    let daemon = world.start();
    daemon.sync();
    eventually("the DaemonSet wants a pod", || {
        let status = &world.get("DaemonSet", "daemonset-collector")["status"];
        status["desiredNumberScheduled"].as_u64() > Some(0)
    });
    for mode in modes {
        eventually(&format!("the {mode} is Degraded, with the cause"), || {
            let unit = daemon.unit(mode);
            unit["state"] == "Degraded" && text(&unit["detail"]).contains("hostPath")
        });
    }
    assert!(world.admin.list("Pod", &world.ns, "").is_empty());
    assert_eq!(daemon.metric("otelsync_units{state=\"Degraded\"}"), 2.0);
    eventually("the trouble is told", || {
        world
            .events()
            .iter()
            .any(|event| event.starts_with("Degraded"))
    });
}

#[test]
fn a_daemon_that_may_read_events_names_any_cause_for_which_pods_are_refused() {
    let world = World::on(Plane::shared_with_controllers());
    let rule = json!({"apiGroups": ["", "events.k8s.io"], "resources": ["events"], "verbs": ["get", "list", "watch"]});
    let binding = json!({
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "events"},
        "subjects": [{"kind": "ServiceAccount", "namespace": world.home, "name": "otelsync"}],
    });
    world.grant(&format!(
        "{}\n---\n{}",
        manifest("ClusterRole", "events", json!({"rules": [rule]})),
        manifest("ClusterRoleBinding", "events", binding),
    ));
    // No dry run of the StatefulSet shows that its pods' PriorityClass is missing.
    world.push(
        "a.yaml",
        collector(
            "a",
            json!({"mode": "statefulset", "priorityClassName": "no-such-class"}),
        ),
    );
    let daemon = world.start();
    daemon.sync();
    eventually("the controller has failed to create a pod", || {
        let events = world.admin.list("Event", &world.ns, "");
        events.iter().any(|event| event["reason"] == "FailedCreate")
    });
    eventually("it is Degraded, with the cause", || {
        let unit = daemon.unit("a");
        unit["state"] == "Degraded" && text(&unit["detail"]).contains("no-such-class")
    });
}
