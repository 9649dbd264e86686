use serde_json::{Value, json};

use super::sidecar;
use crate::compile::Unit;
use crate::object::injection::{self, Payload};
use crate::object::{UnitId, to_yaml_stream};
use crate::rbac::ceiling::Ceiling;
use crate::testing::{
    body, compile, compile_with, config, definition, only_unit, problems, resource, unit,
};

fn instrumentation(spec: &str) -> String {
    resource("Instrumentation", "i", spec)
}

fn sidecar_with(spec: &str, components: &str) -> String {
    definition(
        "c",
        &format!("mode: sidecar, {spec} {}", config(components)),
    )
}

fn parameter(unit: &Unit) -> Value {
    body(unit, "PodTemplate", "")
}

/// A change here makes every injected pod outdated, and an older chart's policy may not read the new form.
#[test]
fn what_parameters_hold_never_changes() {
    let full = "exporter: {endpoint: 'https://c:4318', tls: {secretName: s, configMapName: m, ca_file: ca, cert_file: /c, key_file: k}}, \
                propagators: [tracecontext, b3multi], sampler: {type: traceidratio, argument: '0.5'}, \
                resource: {addK8sUIDAttributes: true, resourceAttributes: {team: a}}, env: [{name: A, value: b}], \
                java: {extensions: [{image: e, dir: /d}], env: [{name: B, value: c}]}, nginx: {attrs: [{name: N, value: m}]}";
    let metrics = "observability: {metrics: {enableMetrics: true}}, volumeMounts: [{name: logs, mountPath: /logs}],";
    let components = "receivers: {otlp: {protocols: {grpc: }}}, exporters: {prometheus: {endpoint: '0.0.0.0:8889'}}";
    let units =
        [instrumentation(full), sidecar_with(metrics, components)].map(|text| only_unit(&text));
    let objects = units.iter().flat_map(|unit| &unit.objects);
    insta::assert_snapshot!(to_yaml_stream(objects.map(|it| it.body())));
}

#[test]
fn a_change_outdates_only_the_languages_that_it_reaches() {
    let marks = |spec: &str| {
        parameter(&only_unit(&instrumentation(spec)))["metadata"]["annotations"].take()
    };
    let all = "java nodejs python dotnet go apache-httpd nginx sdk";
    for (spec, want) in [
        ("python: {env: [{name: A, value: b}]}", "python"),
        (
            "java: {image: other}, nginx: {configFile: /a/b.conf}",
            "java nginx",
        ),
        ("nodejs: {volumeLimitSize: 1Gi}", "nodejs"),
        (
            "imagePullPolicy: Always",
            "java nodejs python dotnet go apache-httpd nginx",
        ),
        ("exporter: {endpoint: 'http://c'}", all),
        ("defaults: {useLabelsForResourceAttributes: true}", all),
        (
            "java: {volumeClaimTemplate: {metadata: {}, spec: {resources: {}}}}, sampler: {}",
            "",
        ),
    ] {
        let [before, after] = ["", spec].map(marks);
        let differs = |it: &Payload| {
            before[it.key(injection::REVISION)] != after[it.key(injection::REVISION)]
        };
        let changed: Vec<_> = Payload::languages()
            .filter(differs)
            .map(Payload::name)
            .collect();
        assert_eq!(changed.join(" "), want, "{spec}");
    }
}

#[test]
fn true_can_mean_a_definition_only_while_its_namespace_has_no_other_of_its_role() {
    let first = instrumentation("");
    for (other, want) in [
        (resource("Instrumentation", "j", ""), "false"),
        (resource("Instrumentation", "j", "nonsense: 1"), "true"),
        (first.replace("namespace: ns", "namespace: other"), "true"),
        (sidecar_with("", ""), "true"),
    ] {
        let desired = compile(&[("a.yaml", &first), ("b.yaml", &other)]);
        let unit = &desired.units[&UnitId::from("Instrumentation.opentelemetry.io/ns/i")];
        assert_eq!(
            parameter(unit)["metadata"]["annotations"][injection::ONLY],
            want,
            "{other}"
        );
    }
}

#[test]
fn a_sidecar_has_its_whole_config_in_one_variable_and_is_granted_nothing() {
    let unit = unit(
        "mode: sidecar,",
        "receivers: {otlp: {protocols: {http: }}}, processors: {k8s_attributes: }",
    );
    assert_eq!(
        Vec::from_iter(unit.objects.iter().map(|it| it.id.to_string())),
        ["PodTemplate ns/c-sidecar"]
    );
    let config: Value =
        serde_saphyr::from_str(sidecar::config_of(&parameter(&unit)).unwrap()).unwrap();
    assert_eq!(
        config["receivers"],
        json!({"otlp": {"protocols": {"http": {"endpoint": "0.0.0.0:4318"}}}})
    );
    assert!(
        !unit.permissions().is_empty()
            && unit
                .permissions()
                .iter()
                .all(|it| it.holder == "application")
    );
}

#[test]
fn each_mistake_and_each_step_over_the_ceiling_is_named() {
    let forged = "{apiVersion: v1, kind: PodTemplate, metadata: {name: p, namespace: ns, labels: {otelsync/injects: sidecar}}}";
    let privileged =
        "is over the ceiling; the admin can allow it with `--allow privileged-injection`";
    let large = format!("exporters: {{nop: {{a: {}}}}}", "x".repeat(132_000));
    for (file, severity, want) in [
        (
            instrumentation("sampler: {type: traceidratio, argument: '2'}"),
            "Error",
            "write a number from 0 to 1",
        ),
        (
            instrumentation("sampler: {type: jaeger_remote, argument: 'pollingIntervalMs=x'}"),
            "Error",
            "endpoint=URL",
        ),
        (
            instrumentation("propagators: [w3c]"),
            "Error",
            "`spec.propagators.0` has a value that it can't take",
        ),
        (
            instrumentation("java: {resourceRequirements: {}}"),
            "Error",
            "unknown field `spec.java.resourceRequirements`",
        ),
        (
            instrumentation("python: {volumeLimitSize: big}"),
            "Error",
            "`big` is not a quantity",
        ),
        (
            instrumentation("nginx: {configFile: /nginx.conf}"),
            "Error",
            "not a path that the agent can be set up in",
        ),
        (
            instrumentation("apacheHttpd: {configPath: '/a; b'}"),
            "Error",
            "not a path that the agent can be set up in",
        ),
        (
            instrumentation("exporter: {tls: {key_file: k}}"),
            "Error",
            "`key_file` is a relative path",
        ),
        (
            instrumentation("resource: {resourceAttributes: {a: 'b,c'}}"),
            "Error",
            "write `%2C` for a comma",
        ),
        (
            instrumentation("").replace("v1alpha1", "v1"),
            "Error",
            "did you mean `opentelemetry.io/v1alpha1`",
        ),
        (
            instrumentation("").replace("ns}", "kube-system}"),
            "Error",
            "--allow protected-namespaces",
        ),
        (
            instrumentation("initContainerSecurityContext: {privileged: true}"),
            "Error",
            privileged,
        ),
        (instrumentation("go: {image: g}"), "Warning", privileged),
        (
            instrumentation("env: [{name: API_TOKEN, value: abcdef0123456789abcdef}]"),
            "Warning",
            "put it in a Secret",
        ),
        (
            resource("OpAMPBridge", "b", ""),
            "Error",
            "lets a server change configs, which here only Git does",
        ),
        (
            forged.to_owned(),
            "Error",
            "only otelsync may set the label `otelsync/injects`",
        ),
        (
            sidecar_with("", "").replace("ns}", "kube-public}"),
            "Error",
            "--allow protected-namespaces",
        ),
        (
            sidecar_with("volumes: [{name: v, hostPath: {path: /}}],", ""),
            "Error",
            privileged,
        ),
        (
            sidecar_with("securityContext: {capabilities: {add: [SYS_ADMIN]}},", ""),
            "Error",
            privileged,
        ),
        (
            sidecar_with(
                "initContainers: [{name: i, image: i, securityContext: {privileged: true}}],",
                "",
            ),
            "Error",
            privileged,
        ),
        (
            sidecar_with("ports: [{name: p, port: 1, hostPort: 1}],", ""),
            "Error",
            privileged,
        ),
        (sidecar_with("", &large), "Error", "over the 128 KiB"),
        (
            sidecar_with("", "receivers: {k8s_events: }"),
            "Warning",
            "`k8s_events` needs list, watch events",
        ),
        (
            sidecar_with("", "exporters: {nop: {a: '$${1}'}}"),
            "Warning",
            "write `$$$${`",
        ),
    ] {
        let found = problems(&compile_with(
            &[("a.yaml", &file)],
            Some(Ceiling::default()),
        ));
        let is_named = found
            .lines()
            .any(|line| line.starts_with(severity) && line.contains(want));
        assert!(is_named, "wanted: {severity} {want}\ngot: {found}");
    }
}

#[test]
fn gos_agent_is_in_the_parameter_only_under_a_ceiling_that_allows_it() {
    for (flags, has_go) in [(&[][..], false), (&["--allow privileged-injection"], true)] {
        let mut ceiling = Ceiling::default();
        flags.iter().for_each(|flag| ceiling.allow(flag));
        let desired = compile_with(&[("a.yaml", &instrumentation(""))], Some(ceiling));
        assert_eq!(problems(&desired), "");
        let parameter = parameter(desired.units.values().next().unwrap());
        assert_eq!(
            parameter["template"]["spec"]
                .to_string()
                .contains("privileged"),
            has_go
        );
        assert_eq!(
            parameter["metadata"]["annotations"]["otelsync/withheld-go"].is_null(),
            has_go
        );
    }
}
