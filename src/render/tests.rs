use std::collections::BTreeSet;

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::compile::Unit;
use crate::definition::yaml::{self, Dialect};
use crate::object::{Kind, Object, ObjectId, entries, items, names, text, to_yaml_stream};
use crate::testing::{body, compile, config, definition, only_unit, seeded, unit};

/// The ports of the Service called `name`. Empty if the collector needs no such Service.
fn ports(unit: &Unit, name: &str) -> String {
    assert_eq!(unit.error(), None);
    let id = ObjectId::new(Kind::SERVICE, Some("ns"), name);
    let Some(service) = unit.object(&id) else {
        return String::new();
    };
    let mut shown = Vec::new();
    for port in items(&service.body()["spec"]["ports"]) {
        let protocol = if port["protocol"] == "UDP" {
            "/udp"
        } else {
            ""
        };
        shown.push(format!(
            "{}={}{protocol}",
            text(&port["name"]),
            port["port"]
        ));
    }
    shown.join(" ")
}

fn read_back(unit: &Unit, config_map: &str, file: &str) -> Value {
    let yaml = body(unit, "ConfigMap", config_map)["data"][file].clone();
    yaml::parse(text(&yaml).as_bytes(), Dialect::Kubernetes).unwrap()[0].to_json()
}

/// Clusters hold these names, selectors and pod templates. A change to this snapshot would roll users' collectors.
#[test]
fn what_is_rendered_never_changes() {
    // The snapshot is of the definition that users have, which is older than this setting.
    let agent =
        include_str!("../../tests/plain/agent.yaml").replace("insecure_skip_verify: true", "");
    let examples = [&agent, include_str!("../../tests/plain/scraper.yaml")];
    let everything = definition(
        "all",
        &format!(
            "image: '', mode: statefulset, autoscaler: {{maxReplicas: 4}}, networkPolicy: {{enabled: true}}, \
             ingress: {{type: route, hostname: example.com}}, httpRoute: {{enabled: true, gateway: g}}, \
             observability: {{metrics: {{enableMetrics: true}}}}, configmaps: [{{name: extra, mountpath: /dir}}], \
             targetAllocator: {{enabled: true, mtls: {{enabled: true}}, prometheusCR: {{enabled: true, podMonitorSelector: {{}}}}}}, {}",
            config(
                "receivers: {otlp: {protocols: {http: }}, prometheus: }, exporters: {prometheus: {endpoint: ':9090'}}, extensions: {health_check: }"
            )
        ),
    );
    let desired = compile(&[
        ("agent.yaml", examples[0]),
        ("scraper.yaml", examples[1]),
        ("all.yaml", &everything),
    ]);
    assert!(desired.units.values().all(|unit| unit.is_applicable()));
    insta::assert_snapshot!(to_yaml_stream(
        desired
            .units
            .values()
            .flat_map(|unit| &unit.objects)
            .map(|object| object.body())
    ));
}

/// The default mode, with the objects that the other snapshot lacks, such as an Ingress and a Role elsewhere.
#[test]
fn what_a_deployment_renders_to_never_changes() {
    let spec = "
        replicas: 2,
        autoscaler: {maxReplicas: 5, targetMemoryUtilization: 70},
        deploymentUpdateStrategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 0}},
        podDisruptionBudget: {minAvailable: 1},
        resources: {limits: {memory: 512Mi}},
        env: [{name: TOKEN, valueFrom: {secretKeyRef: {name: backend, key: token}}}],
        ports: [{name: extra, port: 9000}],
        ingress: {type: ingress, hostname: example.com},
        networkPolicy: {enabled: true},
        observability: {metrics: {enableMetrics: true}},";
    let components = "
        receivers: {otlp: {protocols: {grpc: , http: }}},
        processors: {k8s_attributes: },
        extensions: {health_check: , k8s_observer: {observe_services: true, namespaces: [shop]}}";
    let unit = unit(spec, components);
    let names: Vec<_> = unit.problems.iter().map(|problem| &problem.name).collect();
    assert_eq!(names, [&Some("ingress-path".into())]);
    insta::assert_snapshot!(to_yaml_stream(unit.objects.iter().map(Object::body)));
}

#[test]
fn ports_follow_the_config() {
    let grpc = |endpoint: &str| {
        format!("receivers: {{otlp: {{protocols: {{grpc: {{endpoint: '{endpoint}'}}}}}}}}")
    };
    let receivers = |entries: &str| format!("receivers: {{{entries}}}");
    for (spec, components, want) in [
        (
            "",
            receivers("otlp: {protocols: {grpc: , http: }}"),
            "otlp-grpc=4317 otlp-http=4318",
        ),
        ("", grpc("0.0.0.0:4319"), "otlp-grpc=4319"),
        ("", grpc(":4319"), "otlp-grpc=4319"),
        ("", grpc("[::]:4319"), "otlp-grpc=4319"),
        ("", grpc("${env:POD_IP}:4319"), "otlp-grpc=4319"),
        (
            "env: [{name: PORT, value: '4319'}],",
            grpc("0.0.0.0:${env:PORT}"),
            "otlp-grpc=4319",
        ),
        ("", grpc("0.0.0.0:${env:PORT}"), ""),
        ("", grpc("0.0.0.0:70000"), ""),
        (
            "",
            receivers(
                "kubeletstats: {endpoint: '${env:POD_IP}:10250'}, redis: {endpoint: ':6379'}, unheard: {endpoint: 'db:1'}",
            ),
            "",
        ),
        (
            "",
            receivers("unheard: {endpoint: '0.0.0.0:12345'}"),
            "unheard=12345",
        ),
        (
            "",
            receivers(
                "unheard: {endpoint: '${env:MY_IP}:1'}, remote: {endpoint: 'http://${env:DB}:2'}",
            ),
            "unheard=1",
        ),
        (
            "",
            receivers(
                "zipkin/a_very_long_one: {endpoint: ':1'}, zipkin/a_very_long_two: {endpoint: ':2'}",
            ),
            "port-1=1 port-2=2",
        ),
        (
            "",
            receivers(
                "syslog/Long.Name.Here: {tcp: {listen_address: ':514'}, udp: {listen_address: ':514'}}",
            ),
            "port-514=514 port-514-2=514/udp",
        ),
        (
            "",
            receivers("statsd: , jaeger: {protocols: {thrift_compact: }}"),
            "port-6831=6831/udp statsd=8125/udp",
        ),
        (
            "ports: [{name: mine, port: 4317}],",
            receivers("otlp: {protocols: {grpc: }}"),
            "mine=4317",
        ),
        (
            "ports: [{name: otlp-grpc, port: 1}],",
            receivers("otlp: {protocols: {grpc: }}"),
            "otlp-grpc=1 port-4317=4317",
        ),
    ] {
        assert_eq!(
            ports(&unit(spec, &components), "c-collector"),
            want,
            "{spec} {components}"
        );
    }
    assert!(
        unit("", &grpc("0.0.0.0:${env:PORT}"))
            .problems
            .iter()
            .any(|problem| problem.to_string().contains("spec.ports"))
    );
    let unused =
        definition("c", &config(&receivers("nop: , zipkin: "))).replace(r#","zipkin"]"#, "]");
    assert_eq!(ports(&only_unit(&unused), "c-collector"), "");
}

#[test]
fn the_monitoring_service_follows_the_collectors_own_metrics() {
    for (metrics, want) in [
        ("", 8888),
        ("address: '0.0.0.0:3333'", 3333),
        (
            "readers: [{periodic: {}}, {pull: {exporter: {prometheus: {host: '::', port: 3333}}}}]",
            3333,
        ),
    ] {
        let unit = unit(
            "",
            &format!("service: {{telemetry: {{metrics: {{{metrics}}}}}}}"),
        );
        assert_eq!(
            ports(&unit, "c-collector-monitoring"),
            format!("monitoring={want}")
        );
    }
}

#[test]
fn probes_follow_the_health_check() {
    for (settings, want) in [
        ("", json!({"path": "/", "port": 13133})),
        (
            "endpoint: ':1', path: /ok",
            json!({"path": "/ok", "port": 1}),
        ),
        (
            "http: {endpoint: ':2'}",
            json!({"path": "/status", "port": 2}),
        ),
        ("endpoint: 'localhost:1'", json!(null)),
    ] {
        let workload = body(
            &unit("", &format!("extensions: {{health_check: {{{settings}}}}}")),
            "Deployment",
            "c",
        );
        assert_eq!(
            workload["spec"]["template"]["spec"]["containers"][0]["livenessProbe"]["httpGet"],
            want
        );
    }
}

#[test]
fn the_image_never_reaches_the_selector() {
    let selector = |image: &str| {
        let workload = body(&unit(&format!("image: '{image}',"), ""), "Deployment", "c");
        assert!(
            entries(&workload["metadata"]["labels"])
                .all(|(_, value)| names::is_label_value(text(value))),
            "{image}"
        );
        workload["spec"]["selector"].clone()
    };
    for image in [
        "c:2",
        &format!("c@sha256:{}", "a".repeat(64)),
        &format!("host:1/c:_{}.", "v".repeat(99)),
    ] {
        assert_eq!(selector(image), selector("c:1"));
    }
}

#[test]
fn replicas_are_set_only_where_the_definition_decides_them() {
    for (spec, want) in [
        ("", json!(null)),
        ("replicas: 2,", json!(2)),
        ("replicas: 2, autoscaler: {maxReplicas: 3},", json!(null)),
    ] {
        assert_eq!(
            body(&unit(spec, ""), "Deployment", "c")["spec"]["replicas"],
            want
        );
    }
}

#[test]
fn the_allocator_gets_the_jobs_in_prometheus_own_syntax() {
    let jobs = "[{job_name: '${env:JOB}', relabel_configs: [{replacement: '$$1 $${2}'}]}]";
    let unit = unit(
        "mode: statefulset, env: [{name: JOB, value: j}], targetAllocator: {enabled: true},",
        &format!(
            "receivers: {{prometheus: {{config: {{global: {{scrape_interval: 5s}}, scrape_configs: {jobs}}}}}}}"
        ),
    );
    let handed =
        &read_back(&unit, "c-targetallocator", "targetallocator.yaml")["config"]["scrape_configs"];
    assert_eq!(
        *handed,
        json!([{"job_name": "j", "relabel_configs": [{"replacement": "$1 ${2}"}]}])
    );
    let client = json!({"endpoint": "http://c-targetallocator:80", "interval": "30s", "collector_id": "${POD_NAME}"});
    let want = json!({"config": {"global": {"scrape_interval": "5s"}}, "target_allocator": client});
    assert_eq!(
        read_back(&unit, "c-collector", "collector.yaml")["receivers"]["prometheus"],
        want
    );
}

fn any_value() -> impl Strategy<Value = Value> {
    let awkward = r#"on|y|No|~|null|0e12|0755|0x1f|12:30|1_000|\.inf|2026-01-01|<<|=|\$\$\{1\}|[ \n\t\r"'#:\-|>\\a é\u{85}\u{2028}\u{feff}]{0,8}"#;
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        awkward.prop_map(Value::from)
    ];
    leaf.prop_recursive(3, 12, 4, move |inner| {
        let map = prop::collection::btree_map(awkward, inner.clone(), 0..4)
            .prop_map(|entries| entries.into_iter().collect());
        prop_oneof![
            prop::collection::vec(inner, 0..4).prop_map(Value::from),
            map
        ]
    })
}

/// Receivers by their ids, whose ports are few enough to collide.
fn any_receivers() -> impl Strategy<Value = Value> {
    let id = "(zipkin|statsd|other)(/[A-Za-z0-9_.-]{1,14})?";
    let settings = (1..40_u16).prop_map(|port| json!({"endpoint": format!(":{port}")}));
    prop::collection::btree_map(id, settings, 1..5).prop_map(Value::from_iter)
}

/// `value` as JSON that is also YAML, to which these three are line breaks or marks unless they are escaped.
fn to_flow_yaml(value: &Value) -> String {
    value
        .to_string()
        .replace('\u{85}', "\\u0085")
        .replace('\u{2028}', "\\u2028")
        .replace('\u{feff}', "\\ufeff")
}

fn assert_valid_names(object: &Object) {
    let id = &object.id;
    if id.kind.name == "ConfigMap" {
        assert!(names::is_subdomain(&id.name), "{id}");
    } else {
        assert!(names::is_dns_label(&id.name), "{id}");
    }
    let body = object.body();
    for (key, value) in entries(&body["metadata"]["labels"]) {
        assert!(names::is_label_value(text(value)), "{id}: {key}={value}");
    }
    let container = &body["spec"]["template"]["spec"]["containers"][0];
    for ports in [&body["spec"]["ports"], &container["ports"]] {
        let mut taken = BTreeSet::new();
        for port in items(ports) {
            let name = text(&port["name"]);
            assert!(names::is_port_name(name), "{id}: {port}");
            assert!(taken.insert(name), "{id} has two ports named {name}");
        }
    }
}

proptest! {
    #![proptest_config(seeded(96))]
    #[test]
    fn any_accepted_definition_renders_validly_and_alike(
        name in "[a-z0-9]([a-z0-9]|[.-][a-z0-9]){0,70}",
        mode in "deployment|daemonset|statefulset",
        receivers in any_receivers(),
        settings in any_value(),
    ) {
        let ids: Vec<_> = entries(&receivers).map(|(id, _)| id).collect();
        let config = json!({
            "receivers": receivers,
            "exporters": {"debug": {"settings": settings}},
            "service": {"pipelines": {"logs": {"receivers": ids, "exporters": ["debug"]}}},
        });
        let written = to_flow_yaml(&config);
        let spec = format!("mode: {mode}, ingress: {{type: route}}, config: {written}");
        let file = definition(&name, &spec);
        let unit = only_unit(&file);
        prop_assume!(unit.error().is_none_or(|problem| !problem.cause.contains("both listen")));
        prop_assert_eq!(unit.error(), None);
        prop_assert!(unit.matches(&only_unit(&file)));
        prop_assert_eq!(read_back(&unit, "", "collector.yaml"), config);
        for object in &unit.objects {
            assert_valid_names(object);
        }
    }
}
