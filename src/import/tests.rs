use serde_json::{Value, json};

use super::from_manifests;
use super::manifests::Imported;
use crate::testing::{body, only_unit};

const CONFIG: &str = "{receivers: {otlp: {protocols: {grpc: }}}, exporters: {debug: {verbosity: on}}, \
                      service: {pipelines: {logs: {receivers: [otlp], exporters: [debug]}}}}";

fn release(container: &str, pod: &str, more: &str) -> String {
    format!(
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: conf}}\ndata: {{relay: '{CONFIG}', extra: 'exporters::debug::verbosity: basic'}}\n---\n\
         apiVersion: apps/v1\nkind: Deployment\nmetadata: {{name: web}}\n\
         spec: {{selector: {{matchLabels: {{app.kubernetes.io/instance: r}}}}, template: {{\
         metadata: {{labels: {{app.kubernetes.io/instance: r, team: a}}, annotations: {{checksum/config: x, a: b}}}}, \
         spec: {{{pod} volumes: [{{name: v, configMap: {{name: conf}}}}], containers: [{{name: proxy, image: p}}, \
         {{name: c, image: 'mirror/otelcol:0.165.0', {container}}}]}}}}}}\n---\n{more}"
    )
}

const MOUNT: &str = "volumeMounts: [{name: v, mountPath: /etc/c}]";

fn import(text: &str) -> Imported {
    from_manifests(text.as_bytes(), Some("ns")).unwrap()
}

fn complaints(imported: &Imported) -> String {
    imported
        .problems
        .iter()
        .map(|it| format!("{:?} {it}\n", it.severity))
        .collect()
}

#[test]
fn what_is_rendered_is_the_same_pod_in_the_same_workload() {
    let container = format!(
        "{MOUNT}, command: [/c], args: [--config, /etc/c/relay, --feature-gates=a, --feature-gates=b, --set=a=1, --set=b=2], \
         env: [{{name: A, value: b}}], resources: {{limits: {{memory: 1Gi}}}}, ports: [{{name: in, containerPort: 4317, hostPort: 1}}]"
    );
    let more = "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web}, spec: {scaleTargetRef: {name: web}, maxReplicas: 5, \
                metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}]}}\n---\n\
                {apiVersion: v1, kind: Service, metadata: {name: in}, spec: {selector: {team: a}, ports: [{port: 1, targetPort: in, appProtocol: grpc}]}}\n---\n\
                {apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {k: hunter2}}\n---\n\
                {apiVersion: batch/v1, kind: Job, metadata: {name: j, annotations: {helm.sh/hook: test}}}";
    let written = release(
        &container,
        "hostNetwork: true, nodeSelector: {a: b}, runtimeClassName: r,",
        more,
    );
    let imported = import(&format!("\u{feff}---\n{}", written.replace('\n', "\r\n")));
    assert_eq!(imported.documents, import(&written).documents);
    assert_eq!(
        complaints(&imported),
        "Warning Deployment web: `runtimeClassName` of the pod is not carried over\n\
         Warning Secret key is not carried over; commit it only when SOPS has encrypted it\n\
         Warning Job j is a hook, and is not carried over\n"
    );
    assert_eq!(
        Vec::from_iter(imported.documents.iter().map(|it| &it["kind"])),
        ["OpenTelemetryCollector", "Service"]
    );
    assert_eq!(imported.replaced, ["ConfigMap conf"]);
    assert_eq!(
        imported.documents[0]["spec"]["config"]["exporters"]["debug"]["verbosity"],
        "on"
    );

    let unit = only_unit(&crate::object::to_yaml(&imported.documents[0]));
    let workload = body(&unit, "Deployment", "web");
    assert_eq!(workload["metadata"]["name"], "web");
    assert_eq!(
        workload["spec"]["selector"],
        json!({"matchLabels": {"app.kubernetes.io/instance": "r"}})
    );
    let template = &workload["spec"]["template"];
    assert_eq!(template["metadata"]["annotations"], json!({"a": "b"}));
    assert_eq!(
        [
            &template["metadata"]["labels"]["team"],
            &template["metadata"]["labels"]["app.kubernetes.io/instance"]
        ],
        ["a", "r"]
    );
    let (pod, collector) = (&template["spec"], &template["spec"]["containers"][0]);
    assert_eq!(
        [
            &pod["dnsPolicy"],
            &pod["nodeSelector"]["a"],
            &pod["containers"][1]["name"]
        ],
        ["ClusterFirst", "b", "proxy"]
    );
    assert_eq!(pod["volumes"].as_array().unwrap().len(), 1);
    assert_eq!(collector["command"], json!(["/c", "--set=a=1"]));
    assert!(
        collector["args"]
            .as_array()
            .unwrap()
            .ends_with(&["--feature-gates=a,b".into(), "--set=b=2".into()])
    );
    assert_eq!(
        collector["ports"][0],
        json!({"name": "in", "containerPort": 4317, "hostPort": 1, "protocol": "TCP"})
    );
    let scaler = body(&unit, "HorizontalPodAutoscaler", "web");
    assert_eq!(
        [
            &scaler["metadata"]["name"],
            &scaler["spec"]["scaleTargetRef"]["name"]
        ],
        ["web", "web"]
    );
    assert_eq!(
        scaler["spec"]["metrics"][0]["resource"]["target"]["averageUtilization"],
        70
    );
}

#[test]
fn the_config_is_found_however_it_is_passed_or_the_reason_is_given() {
    for (container, want) in [
        (
            format!("{MOUNT}, args: ['--config=file:/etc/c/relay', --config=/etc/c/extra]"),
            "basic",
        ),
        (
            "volumeMounts: [{name: v, mountPath: /etc/otelcol/config.yaml, subPath: relay}]"
                .to_owned(),
            "on",
        ),
        (
            format!("{MOUNT}, args: [--config=/etc/c/none]"),
            "`none` of the ConfigMap conf, which the input lacks",
        ),
        (
            format!("{MOUNT}, args: ['--config=env:C']"),
            "not in a ConfigMap that it mounts",
        ),
    ] {
        let imported = import(&release(&container, "", ""));
        let verbosity = imported.documents.first().map_or(&Value::Null, |it| {
            &it["spec"]["config"]["exporters"]["debug"]["verbosity"]
        });
        assert!(
            verbosity == want || (want.len() > 5 && complaints(&imported).contains(want)),
            "{container}: {}",
            complaints(&imported)
        );
    }
    for text in [
        "",
        "a: b",
        "kind: Service",
        "{kind: Deployment, apiVersion: apps/v1, metadata: {}, spec: 1}",
    ] {
        assert!(from_manifests(text.as_bytes(), None).is_err(), "{text}");
    }
}

#[test]
fn a_resource_gets_the_operators_image_and_its_spare_rights_are_named() {
    let imported = import(&format!(
        "{{apiVersion: opentelemetry.io/v1beta1, kind: OpenTelemetryCollector, metadata: {{name: a, labels: {{helm.sh/chart: c}}}}, spec: {{config: {CONFIG}}}}}\n---\n\
         {{apiVersion: apps/v1, kind: Deployment, metadata: {{name: o}}, spec: {{template: {{spec: {{containers: [{{args: ['--collector-image=c:0.165.0']}}]}}}}}}}}\n---\n\
         {{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {{name: r}}, rules: [{{apiGroups: [''], resources: [secrets], verbs: [get]}}]}}\n---\n\
         {{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {{name: r}}, roleRef: {{kind: ClusterRole, name: r}}, \
         subjects: [{{kind: ServiceAccount, name: a-collector, namespace: ns}}]}}"
    ));
    assert_eq!(
        imported.documents[0]["metadata"],
        json!({"name": "a", "namespace": "ns"})
    );
    assert_eq!(imported.documents[0]["spec"]["image"], "c:0.165.0");
    assert_eq!(
        imported.unneeded_rights,
        [(
            "ns/a".to_owned(),
            vec!["get secrets cluster-wide".to_owned()]
        )]
    );
    assert_eq!(
        complaints(&imported),
        "Warning Deployment o is not carried over\n"
    );
}

#[test]
fn a_service_that_would_lose_the_pods_gets_a_selector_that_keeps_them() {
    let service = "{apiVersion: v1, kind: Service, metadata: {name: in}, spec: {selector: {team: a}, ports: [{port: 1}]}}";
    let container = format!(
        "{MOUNT}, args: [--config=/etc/c/relay], livenessProbe: {{tcpSocket: {{port: 8888}}}}"
    );
    let imported = import(
        &release(&container, "", service).replace("team: a", "app.kubernetes.io/component: in"),
    );
    assert_eq!(
        imported.documents[1]["spec"]["selector"],
        json!({"app.kubernetes.io/instance": "r"})
    );
    for want in [
        "`app.kubernetes.io/component` of the pods",
        "gets the selector of Deployment web",
        "what `livenessProbe` asks",
    ] {
        assert!(
            complaints(&imported).contains(want),
            "{}",
            complaints(&imported)
        );
    }
    assert_eq!(Vec::from_iter(imported.adopted()), ["ns/in", "ns/web"]);
}
