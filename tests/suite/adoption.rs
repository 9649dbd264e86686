//! Taking over running collectors, with the controller manager at work.

use std::collections::BTreeSet;

use crate::harness::kube::path_of;
use crate::prelude::*;

const MANAGED_BY: &str = "app.kubernetes.io/managed-by";

fn world_with_operator() -> World<'static> {
    let world = World::on(Plane::shared_with_controllers());
    world
        .admin
        .define("opentelemetry.io/v1beta1", "OpenTelemetryCollector");
    for name in ["one", "two"] {
        // Objects that nothing stands behind, for a DaemonSet to put its pods on.
        world.admin.apply(
            &json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}}),
            "admin",
        );
    }
    world
}

/// Creates the resource and what the operator makes of it: the same names, its own label in every selector, and more.
fn install_as_operator(world: &World, definition: &Value) {
    let owner = world.put(definition)["metadata"].clone();
    let reference = json!({"apiVersion": "opentelemetry.io/v1beta1", "kind": "OpenTelemetryCollector", "name": owner["name"], "uid": owner["uid"], "controller": true});
    world.write("rendered/a.yaml", definition);
    let theirs = json!({MANAGED_BY: "opentelemetry-operator"});
    for object in documents(&world.run(&["render", "rendered"]).expect(0).stdout) {
        let marks = json!({"otelsync/hash": null, "otelsync/unit": null, "opentelemetry-operator-config/sha256": "stale"});
        let metadata =
            json!({"labels": theirs, "annotations": marks, "ownerReferences": [reference]});
        let mut object = merged(
            merged(object, json!({"metadata": metadata})),
            json!({"metadata": {"labels": {"otelsync/owner": null}}}),
        );
        for labels in [
            "/spec/selector/matchLabels",
            "/spec/template/metadata/labels",
        ] {
            object
                .pointer_mut(labels)
                .into_iter()
                .for_each(|labels| labels[MANAGED_BY] = theirs[MANAGED_BY].clone());
        }
        if object["kind"] == "Service" {
            object["spec"]["selector"][MANAGED_BY] = theirs[MANAGED_BY].clone();
            object["spec"]["ports"]
                .as_array_mut()
                .unwrap()
                .push(json!({"name": "stale", "port": 9}));
        }
        if let Some(image) = object.pointer_mut("/spec/template/spec/containers/0/image") {
            *image = "running:0.150.0".into();
        }
        world.admin.create(&object, "manager");
    }
    std::fs::remove_dir_all(world.repo.root.join("rendered")).unwrap();
}

/// Plays the kubelet.
fn start_pods(world: &World) {
    for pod in world
        .admin
        .list("Pod", &world.ns, "")
        .iter()
        .filter(|pod| pod["status"]["phase"] == "Pending")
    {
        let ready = json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": "2020-01-01T00:00:00Z"}]});
        world.admin.send(
            reqwest::Method::PATCH,
            &format!("{}/status", path_of(pod)),
            "application/merge-patch+json",
            Some(&json!({"status": ready})),
        );
    }
}

fn running_behind(world: &World, service: &str) -> usize {
    let selector = world.get("Service", service)["spec"]["selector"].clone();
    let selector: Vec<_> = selector
        .as_object()
        .unwrap()
        .iter()
        .map(|(key, value)| format!("{key}={}", text(value)))
        .collect();
    let pods = world.admin.list("Pod", &world.ns, &selector.join(","));
    pods.iter()
        .filter(|pod| {
            pod["status"]["phase"] == "Running" && pod["metadata"]["deletionTimestamp"].is_null()
        })
        .count()
}

fn take_over_from_the_operator(mode: &str, kind: &str) {
    let mut world = world_with_operator();
    let replicas = (mode != "daemonset").then_some(2);
    install_as_operator(
        &world,
        &collector(
            "a",
            json!({"mode": mode, "replicas": replicas, "upgradeStrategy": "automatic", "tolerations": [{"operator": "Exists"}]}),
        ),
    );
    eventually("the operator's pods run", || {
        start_pods(&world);
        running_behind(&world, "a-collector") == 2
    });
    world.admin.patch(
        &world.path("ServiceAccount", "a-collector"),
        "openshift",
        json!({"imagePullSecrets": [{"name": "pull"}]}),
    );
    let address = world.get("Service", "a-collector")["spec"]["clusterIP"].clone();

    let as_admin = world.plane.folder.join("kubeconfig");
    crate::harness::process::run(
        world
            .command(&["import", ".", "--namespaces", &world.ns])
            .env("KUBECONFIG", as_admin),
    )
    .expect(0);
    assert_mentions(
        world.run(&["check", "."]).expect(0).stdout,
        &["1 unit(s), 0 error(s), 0 warning(s)"],
    );
    world.commit();
    assert_mentions(world.run(&["sync"]).expect(1).stdout, &["is not ours"]);
    world.set("adopt", "$NS/*").commit();
    assert_mentions(
        world.run(&["sync"]).expect(1).stdout,
        &["still manages", "\"managementState\":\"unmanaged\""],
    );
    world.admin.patch(
        &world.path("OpenTelemetryCollector", "a"),
        "admin",
        json!({"spec": {"managementState": "unmanaged"}}),
    );

    let daemon = world.start();
    eventually("it is ours and healthy", || {
        assert!(
            running_behind(&world, "a-collector") > 0,
            "the Service selects no running pod"
        );
        start_pods(&world);
        daemon.unit("a")["state"] == "Healthy"
    });
    let workload = world.get(kind, "a-collector");
    assert_eq!(
        workload["spec"]["template"]["spec"]["containers"][0]["image"],
        "running:0.150.0"
    );
    assert_eq!(
        world.get("Service", "a-collector")["spec"]["clusterIP"],
        address
    );
    assert_eq!(
        world.get("ServiceAccount", "a-collector")["imagePullSecrets"],
        json!([{"name": "pull"}])
    );
    let owned = world.owned();
    for (path, object) in &owned {
        assert!(
            !object.to_string().contains("stale")
                && object["metadata"]["ownerReferences"].is_null(),
            "{path}: {object}"
        );
    }

    let canary = json!({"apiVersion": "opentelemetry.io/v1beta1", "kind": "OpenTelemetryCollector", "name": "a", "uid": world.get("OpenTelemetryCollector", "a")["metadata"]["uid"]});
    world.put(&manifest(
        "ConfigMap",
        "canary",
        json!({"metadata": {"ownerReferences": [canary]}}),
    ));
    world
        .admin
        .delete(&world.path("OpenTelemetryCollector", "a"));
    eventually("the garbage is collected", || {
        !world.has("ConfigMap", "canary")
    });
    let uids = |objects: std::collections::BTreeMap<String, Value>| {
        objects
            .values()
            .map(|object| object["metadata"]["uid"].to_string())
            .collect::<BTreeSet<_>>()
    };
    assert_eq!(uids(world.owned()), uids(owned));
}

#[test]
fn a_deployment_is_taken_over_from_the_operator_without_a_gap() {
    take_over_from_the_operator("deployment", "Deployment");
}

#[test]
fn a_stateful_set_is_taken_over_from_the_operator_without_a_gap() {
    take_over_from_the_operator("statefulset", "StatefulSet");
}

#[test]
fn a_daemon_set_is_taken_over_from_the_operator_without_a_gap() {
    take_over_from_the_operator("daemonset", "DaemonSet");
}

#[test]
fn a_collector_that_kubectl_made_with_other_labels_is_taken_over_without_a_gap() {
    let mut world = World::on(Plane::shared_with_controllers());
    let labels = json!({"app": "old"});
    let container = json!({"name": "old", "image": "old"});
    let template = json!({"metadata": {"labels": labels}, "spec": {"containers": [container]}});
    let in_ns = |object: Value| merged(object, json!({"metadata": {"namespace": world.ns}}));
    let workload = manifest(
        "Deployment",
        "a-collector",
        json!({"spec": {"replicas": 3, "selector": {"matchLabels": labels}, "template": template}}),
    );
    world
        .admin
        .create(&in_ns(workload), "kubectl-client-side-apply");
    let service = manifest(
        "Service",
        "a-collector",
        json!({"spec": {"selector": labels, "ports": [{"name": "otlp-grpc", "port": 1}]}}),
    );
    world.admin.create(&in_ns(service), "helm");
    eventually("its pods run", || {
        start_pods(&world);
        running_behind(&world, "a-collector") == 3
    });
    world.set("adopt", "$NS/a").push("a.yaml", gateway("a"));
    let daemon = world.start();
    eventually("it is ours and healthy", || {
        assert!(
            running_behind(&world, "a-collector") > 0,
            "the Service selects no running pod"
        );
        start_pods(&world);
        daemon.unit("a")["state"] == "Healthy"
    });
    eventually("no old pod is stranded", || {
        world.admin.list("Pod", &world.ns, "app=old").is_empty()
    });
    assert_eq!(running_behind(&world, "a-collector"), 3);
    assert_eq!(
        items(&world.get("Service", "a-collector")["spec"]["ports"])
            .iter()
            .map(|port| &port["port"])
            .collect::<Vec<_>>(),
        [4317]
    );
}

#[test]
fn import_leaves_the_count_to_a_scaler_and_warns_of_one_aimed_at_the_resource() {
    let world = world_with_operator();
    world.put(&collector(
        "scaled",
        json!({"replicas": 7, "managementState": "unmanaged", "ingress": {"route": {}}}),
    ));
    let target = json!({"apiVersion": "opentelemetry.io/v1beta1", "kind": "OpenTelemetryCollector", "name": "scaled"});
    world.put(&manifest(
        "HorizontalPodAutoscaler",
        "mine",
        json!({"spec": {"maxReplicas": 9, "scaleTargetRef": target}}),
    ));
    let import = || {
        crate::harness::process::run(
            world
                .command(&["import", "out", "--namespaces", &world.ns])
                .env("KUBECONFIG", world.plane.folder.join("kubeconfig")),
        )
    };
    assert_mentions(
        import().expect(0).stderr,
        &["HorizontalPodAutoscaler mine is aimed at the custom resource"],
    );
    let file = format!("out/{}/scaled.yaml", world.ns);
    let written = documents(&std::fs::read_to_string(world.repo.root.join(&file)).unwrap());
    assert_eq!(
        written,
        [merged(
            gateway("scaled"),
            json!({"metadata": {"namespace": world.ns}})
        )]
    );
    world.write(&file, "edited");
    assert_mentions(import().expect(1).stderr, &["can't write"]);
}

#[test]
fn import_brings_over_every_kind_but_what_the_operator_made_itself() {
    let world = world_with_operator();
    for kind in ["Instrumentation", "TargetAllocator"] {
        world.admin.define("opentelemetry.io/v1alpha1", kind);
    }
    let side = world.put(&collector(
        "a",
        json!({"mode": "sidecar", "replicas": 1, "podDnsConfig": {}}),
    ));
    let stored = json!({
        "metadata": {"annotations": {"instrumentation.opentelemetry.io/default-auto-instrumentation-java-image": "j:1"}},
        "spec": {"java": {"image": "j:1", "volumeClaimTemplate": {"metadata": {}, "spec": {"resources": {}}}}, "sampler": {}},
    });
    world.put(&manifest("Instrumentation", "a", stored));
    let monitors = json!({"spec": {"prometheusCR": {"enabled": true, "podMonitorSelector": {}}, "managementState": "unmanaged"}});
    world.put(&manifest("TargetAllocator", "a", monitors));
    let owner = json!({"apiVersion": side["apiVersion"], "kind": side["kind"], "name": "a", "uid": side["metadata"]["uid"]});
    world.put(&manifest(
        "TargetAllocator",
        "made",
        json!({"metadata": {"ownerReferences": [owner]}}),
    ));

    let mut import = world.command(&["import", "out", "--namespaces", &world.ns]);
    import.env("KUBECONFIG", world.plane.folder.join("kubeconfig"));
    let printed = crate::harness::process::run(&mut import).expect(0).stdout;
    let spec_in = |file| {
        documents(&std::fs::read_to_string(world.repo.root.join(file)).unwrap())[0]["spec"].take()
    };
    assert_eq!(
        Vec::from_iter(printed.lines().map(spec_in)),
        [
            collector("a", json!({"mode": "sidecar"}))["spec"].take(),
            json!({"java": {"image": "j:1"}}),
            json!({"prometheusCR": {"enabled": true, "podMonitorSelector": {}}}),
        ]
    );
    assert_mentions(
        world.run(&["render", "out"]).expect(0).stdout,
        &["a-sidecar", "a-instrumentation", "a-targetallocator"],
    );
}

#[test]
fn allowing_a_collector_does_not_hand_over_a_secret_of_its_name() {
    let mut world = World::new();
    let theirs = world.put(&manifest("Secret", "a", json!({"stringData": {"k": "v"}})));
    world
        .set("adopt", "$NS/a")
        .push("a.yaml", manifest("Secret", "a", json!({})));
    assert_mentions(world.run(&["sync"]).expect(1).stdout, &["--adopt Secret/"]);
    assert_eq!(world.get("Secret", "a"), theirs);
}
