//! Changes that the API server refuses in place, or that would lose something if they were just applied.

use crate::prelude::*;

#[test]
fn the_old_workload_and_its_rights_go_once_the_new_one_is_available() {
    let world = World::new();
    world.push("a.yaml", collector("a", scraping(&[])));
    let daemon = world.start();
    daemon.sync();
    let has_rights = || {
        world
            .owned()
            .keys()
            .any(|path| path.contains("clusterrolebindings"))
    };
    world.push("a.yaml", collector("a", json!({"mode": "statefulset"})));
    daemon.sync();
    assert!(
        world.has("StatefulSet", "a-collector")
            && world.has("Deployment", "a-collector")
            && has_rights()
    );
    assert_mentions(
        &daemon.status()["kept"],
        &["its replacement is not available yet"],
    );
    world
        .admin
        .mark_available(&world.path("StatefulSet", "a-collector"));
    eventually("they go", || {
        !world.has("Deployment", "a-collector") && !has_rights()
    });
}

#[test]
fn an_autoscaler_never_drops_the_count() {
    let world = World::new();
    let count_after = |spec: Value| {
        world.push("a.yaml", collector("a", spec));
        world.run(&["sync"]).expect(0);
        let workload = world.get("Deployment", "a-collector");
        (
            workload["spec"]["replicas"].as_i64().unwrap(),
            workload["metadata"]["generation"].as_i64().unwrap(),
        )
    };
    assert_eq!(count_after(json!({"replicas": 5})), (5, 1));
    assert_eq!(
        count_after(json!({"autoscaler": {"minReplicas": 2, "maxReplicas": 9}})).0,
        5
    );
    assert!(
        !world.get("Deployment", "a-collector")["metadata"]["managedFields"]
            .to_string()
            .contains("f:replicas")
    );
    assert_eq!(count_after(json!({"replicas": 3})).0, 3);
    assert_eq!(count_after(json!({})).0, 1);
}

#[test]
fn a_strategy_a_role_ref_and_headlessness_can_change() {
    let world = World::new();
    let push = |strategy: Value, role: &str, cluster_ip: Value| {
        world.write(
            "a.yaml",
            collector("a", json!({"deploymentUpdateStrategy": strategy})),
        );
        for name in ["one", "two"] {
            world.write(&format!("{name}.yaml"), manifest("Role", name, json!({})));
        }
        world.write(
            "binding.yaml",
            manifest(
                "RoleBinding",
                "b",
                json!({"roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": role}}),
            ),
        );
        world.push(
            "service.yaml",
            manifest(
                "Service",
                "s",
                json!({"spec": {"clusterIP": cluster_ip, "ports": [{"port": 1}]}}),
            ),
        );
        world.run(&["sync"]).expect(0);
    };
    push(Value::Null, "one", Value::Null);
    world.admin.patch(
        &world.path("Service", "s"),
        "someone",
        json!({"metadata": {"annotations": {"theirs": "kept"}}}),
    );
    let uid = world.get("Deployment", "a-collector")["metadata"]["uid"].clone();
    push(json!({"type": "Recreate"}), "two", json!("None"));
    let workload = world.get("Deployment", "a-collector");
    assert_eq!(
        (&workload["spec"]["strategy"], &workload["metadata"]["uid"]),
        (&json!({"type": "Recreate"}), &uid)
    );
    assert_eq!(world.get("RoleBinding", "b")["roleRef"]["name"], "two");
    assert_eq!(world.get("Service", "s")["spec"]["clusterIP"], "None");
    push(Value::Null, "two", Value::Null);
    let service = world.get("Service", "s");
    assert!(
        text(&service["spec"]["clusterIP"]).starts_with("10.96.")
            && service["metadata"]["annotations"]["theirs"] == "kept",
        "{service}"
    );
    assert_eq!(world.state()["replacements"], json!([]));
}

#[test]
fn a_replacement_that_a_finalizer_holds_up_blocks_nothing_and_ends_by_itself() {
    let world = World::new();
    let service = |address: Value| {
        manifest(
            "Service",
            "s",
            json!({"spec": {"clusterIP": address, "ports": [{"port": 1}]}}),
        )
    };
    let finalize = |finalizers: Value| {
        world.admin.patch(
            &world.path("Service", "s"),
            "someone",
            json!({"metadata": {"finalizers": finalizers}}),
        )
    };
    world.push("service.yaml", service(Value::Null));
    let daemon = world.start();
    daemon.sync();
    finalize(json!(["example.com/wait"]));
    world.write("a.yaml", gateway("a"));
    world.push("service.yaml", service(json!("None")));
    daemon.try_sync();
    assert!(world.has("Deployment", "a-collector"));
    assert_mentions(
        daemon.await_state("s", "Progressing"),
        &["the old one is not gone yet", "example.com/wait"],
    );
    let mut audit = world.audit();
    daemon.try_sync();
    let requests = audit.take();
    let reads = requests.iter().filter(|it| it.brief() == "get services s");
    // One for the sync, and one for each retry that falls beside it.
    assert!(reads.count() < 10, "{requests:?}");
    finalize(Value::Null);
    eventually("the new one is there", || {
        world.get("Service", "s")["spec"]["clusterIP"] == "None"
    });
    eventually("the state is clear", || {
        world.state()["replacements"] == json!([])
    });
}

fn stateful(size: &str) -> Value {
    let claim = json!({"metadata": {"name": "data"}, "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}});
    collector(
        "a",
        json!({"mode": "statefulset", "volumeClaimTemplates": [claim]}),
    )
}

#[test]
fn a_replacement_keeps_the_pods_and_the_count_and_is_finished_after_a_crash() {
    let mut world = World::on(Plane::shared_with_controllers());
    let proxy = world.set("lease-duration", "3s").proxy();
    world.push("a.yaml", stateful("1Gi"));
    world.run(&["sync"]).expect(0);
    let workload = world.path("StatefulSet", "a-collector");
    world.admin.patch(
        &format!("{workload}/scale"),
        "autoscaler",
        json!({"spec": {"replicas": 2}}),
    );
    let pods = || world.admin.list("Pod", &world.ns, "").len();
    eventually("it has pods", || pods() == 2);
    let claim_of_second =
        world.get("PersistentVolumeClaim", "data-a-collector-1")["metadata"]["uid"].clone();

    let mut audit = world.audit();
    let invalid =
        json!({"spec": {"persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Never"}}});
    world.push("a.yaml", merged(stateful("2Gi"), invalid));
    assert_mentions(
        world.run(&["sync"]).expect(1).stdout,
        &["whenDeleted", "supported values"],
    );
    assert_eq!(audit.writes(), NO_WRITES);

    let creates = |request: &crate::harness::server::Request| {
        request.target.contains("statefulsets/")
            && String::from_utf8_lossy(&request.body).contains(r#""resourceVersion":"1""#)
    };
    proxy.set(move |request| {
        if creates(request) {
            Fault::DropRequest
        } else {
            Fault::None
        }
    });
    world.push("a.yaml", stateful("2Gi"));
    let daemon = world.start();
    eventually("the old one is gone", || !world.admin.has(&workload));
    drop(daemon);
    assert_eq!(pods(), 2);
    proxy.heal();
    world.push("a.yaml", "spec: [");
    world.run(&["sync"]).expect(1);
    let spec = world.admin.get(&workload)["spec"].clone();
    assert_eq!(
        (
            &spec["replicas"],
            text(&spec["volumeClaimTemplates"][0]["spec"]["resources"]["requests"]["storage"])
        ),
        (&json!(2), "2Gi")
    );
    assert_eq!(
        world.get("PersistentVolumeClaim", "data-a-collector-1")["metadata"]["uid"],
        claim_of_second
    );
    assert_eq!(world.state()["replacements"], json!([]));
}

#[test]
fn a_kind_that_may_hold_data_is_replaced_only_if_git_says_so() {
    let world = World::new();
    let mut crd = crate::harness::kube::definition_of("$NS.example/v1", "Database");
    let fixed = json!({"type": "string", "x-kubernetes-validations": [{"rule": "self == oldSelf", "message": "is immutable"}]});
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"] = json!({"zone": fixed});
    world.write("crd.yaml", crd);
    let database = |zone: &str, prune: Value| {
        let metadata =
            json!({"name": "d", "namespace": "$NS", "annotations": {"otelsync/prune": prune}});
        world.push("d.yaml", merged(json!({"apiVersion": "$NS.example/v1", "kind": "Database", "zone": zone, "metadata": {"annotations": {}}}), json!({"metadata": metadata})));
        world.run(&["sync"])
    };
    database("a", Value::Null).expect(0);
    assert_mentions(
        database("b", Value::Null).expect(1).stdout,
        &["may not be deleted"],
    );
    assert_mentions(
        database("b", json!("true")).expect(0).stdout,
        &["1 replaced"],
    );
}
