//! What a sidecar adds to a pod.

use super::prelude::*;

#[test]
fn a_sidecar_is_a_native_one_that_its_monitor_selects() {
    let world = injection::world();
    let spec = json!({
        "observability": {"metrics": {"enableMetrics": true}},
        "initContainers": [{"name": "prepare", "image": "busybox"}],
        "imagePullSecrets": [{"name": "ours"}, {"name": "both"}],
        "volumes": [{"name": "queue", "emptyDir": {}}],
        "volumeMounts": [{"name": "queue", "mountPath": "/queue"}, {"name": "logs", "mountPath": "/logs"}],
    });
    world.push(
        "s.yaml",
        format!(
            "{}\n---\n{}",
            sidecar("s", spec),
            instrumentation("i", json!({}))
        ),
    );
    world.run(&["sync"]).expect(0);
    let own = json!({"spec": {
        "initContainers": [{"name": "wait", "image": "i"}],
        "imagePullSecrets": [{"name": "both"}],
        "volumes": [{"name": "logs", "emptyDir": {"medium": "Memory"}}],
        "automountServiceAccountToken": true,
    }});
    let admitted = until("both are injected", || {
        let admitted = admit(
            world.admin,
            &world.ns,
            &pod("sidecar=true, inject-sdk=true", own.clone()),
        );
        let marks = ["injected-sidecar", "injected-sdk"].map(|key| mark(&admitted, key));
        (!marks.contains(&"")).then_some(admitted)
    });
    let spec = &admitted["spec"];
    assert_eq!(
        names(&spec["initContainers"]),
        ["wait", "prepare", "otc-container"]
    );
    assert_eq!(names(&spec["imagePullSecrets"]), ["both", "ours"]);
    assert_eq!(
        spec["volumes"][0],
        json!({"name": "logs", "emptyDir": {"medium": "Memory"}})
    );
    assert_eq!(names(&spec["volumes"])[2..], ["queue"]);
    let collector = container(&admitted, "otc-container");
    assert_eq!(collector["restartPolicy"], "Always");
    assert_eq!(collector["args"], json!(["--config=env:OTEL_CONFIG"]));
    assert_eq!(
        collector["volumeMounts"][2]["mountPath"],
        "/var/run/secrets/kubernetes.io/serviceaccount"
    );
    assert_mentions(
        variable(collector, "OTEL_CONFIG").unwrap(),
        &["0.0.0.0:4317"],
    );
    let attributes = variable(collector, "OTEL_RESOURCE_ATTRIBUTES").unwrap();
    assert_mentions(
        attributes,
        &["k8s.deployment.name=shop,", "k8s.replicaset.uid=u1"],
    );
    assert_eq!(variable(collector, "OTEL_SERVICE_NAME"), None);

    let rendered = documents(&world.run(&["render", "."]).expect(0).stdout);
    let monitor = &rendered
        .iter()
        .find(|it| it["kind"] == "PodMonitor")
        .unwrap()["spec"];
    let (label, value) = monitor["selector"]["matchLabels"]
        .as_object()
        .unwrap()
        .iter()
        .next()
        .unwrap();
    assert_eq!(&admitted["metadata"]["labels"][label], value);
    assert!(names(&collector["ports"]).contains(&text(&monitor["podMetricsEndpoints"][0]["port"])));
}
