use serde_json::{Value, json};

use crate::object::{Kind, text, to_yaml_stream};
use crate::rbac::ceiling::Ceiling;
use crate::testing::{body, compile, compile_with, config, definition, only_unit, problems, unit};

const CLEAN: &str = "\
apiVersion: opentelemetry.io/v1beta1
kind: OpenTelemetryCollector
metadata:
  name: c
  namespace: ns
spec:
  image: c:0.165.0
  config:
    receivers:
      otlp:
        protocols:
          grpc:
    exporters:
      debug/a: {verbosity: basic}
      debug/b: {verbosity: basic}
    service:
      pipelines:
        logs:
          receivers: [otlp]
          exporters: [debug/a, debug/b]
";

#[track_caller]
fn assert_reports(files: &[(&str, &str)], want: &str) {
    let reported = problems(&compile_with(files, Some(Ceiling::default())));
    assert!(reported.contains(want), "wanted: {want}\ngot: {reported}");
}

#[test]
fn a_file_as_people_save_it_means_what_the_clean_one_does() {
    let json: Value = serde_saphyr::from_str(CLEAN).unwrap();
    let (head, config) = CLEAN.split_once("  config:\n").unwrap();
    let exported = "  uid: u\n  resourceVersion: '7'\n  generation: 2\n  managedFields: [{manager: m}]\n  finalizers: [f]\nstatus: {scale: {}}\nspec:";
    for variant in [
        CLEAN.replace('\n', "\r\n"),
        format!("\u{feff}{CLEAN}"),
        format!("---\n# only a comment\n---\n{CLEAN}---\n\n---\n"),
        format!("{json:#}"),
        format!("{json:#}").replace("  ", "\t"),
        json!({"apiVersion": "v1", "kind": "List", "items": [json]}).to_string(),
        CLEAN
            .replace("debug/a: {", "debug/a: &quiet {")
            .replace("debug/b: {verbosity: basic}", "debug/b: {<<: *quiet}"),
        CLEAN.replace("spec:", exported),
        format!(
            "{}  config: |\n{config}",
            head.replace("v1beta1", "v1alpha1")
        ),
    ] {
        let unit = only_unit(&variant);
        assert!(
            unit.problems.is_empty() && unit.matches(&only_unit(CLEAN)),
            "{variant}\n{:?}",
            unit.problems
        );
    }
}

#[test]
fn values_keep_their_type_and_spelling() {
    let values = r#"["on", "0e12", "0755", "12:30", "1_000", 10485760, 9007199254740993, "$$1", "$${1}", "${env:HOME}", 0.5]"#;
    let unit =
        only_unit(&CLEAN.replacen("{verbosity: basic}", &format!("{{values: {values}}}"), 1));
    let written = body(&unit, "ConfigMap", "c")["data"]["collector.yaml"].clone();
    let lines: Vec<_> = text(&written)
        .lines()
        .filter_map(|line| line.trim().strip_prefix("- "))
        .take(11)
        .map(|value| value.replace('\'', "\""))
        .collect();
    assert_eq!(
        lines[..7],
        [
            r#""on""#,
            r#""0e12""#,
            r#""0755""#,
            r#""12:30""#,
            r#""1_000""#,
            "10485760",
            "9007199254740993"
        ]
    );
    assert_eq!(
        lines[7..]
            .iter()
            .map(|value| value.trim_matches('"'))
            .collect::<Vec<_>>(),
        ["$$1", "$${1}", "${env:HOME}", "0.5"]
    );

    let unit = self::unit(
        "resources: {limits: {cpu: 1}, requests: {cpu: 0.5}}, volumes: [{name: v, secret: {defaultMode: 0644}}], podAnnotations: {a: 'on'},",
        "",
    );
    let workload = body(&unit, "Deployment", "c");
    let pod = &workload["spec"]["template"]["spec"];
    assert_eq!(
        pod["containers"][0]["resources"],
        json!({"limits": {"cpu": "1"}, "requests": {"cpu": "0.5"}}),
        "{:?}",
        unit.problems
    );
    assert_eq!(pod["volumes"][1]["secret"]["defaultMode"], 420);
    assert!(to_yaml_stream([workload]).contains(r#"a: "on""#));
}

#[test]
fn each_mistake_is_named_where_it_is() {
    let spec = |line: &str| CLEAN.replace("spec:\n", &format!("spec:\n  {line}\n"));
    let receiver = |line: &str| {
        CLEAN
            .replace("      otlp:\n", &format!("      {line}\n      otlp:\n"))
            .replace(
                "[otlp]",
                &format!("[otlp, {}]", line.split(':').next().unwrap()),
            )
    };
    for (file, want) in [
        (
            spec("replcas: 2"),
            "Error c.yaml:7:3: ns/c: unknown field `spec.replcas`; did you mean `replicas`?",
        ),
        (
            spec("resources: {limts: {}}"),
            "c.yaml:7:15: ns/c: unknown field `spec.resources.limts`; did you mean `limits`?",
        ),
        (
            spec("env: [{value: x}]"),
            "c.yaml:7:9: ns/c: `spec.env.0.name` is missing",
        ),
        (
            spec("replicas: two"),
            "c.yaml:7:3: ns/c: `spec.replicas` has a value that it can't take; write a whole number",
        ),
        (
            spec("image: again"),
            "c.yaml:8:3: the key `image` is given twice, here and on line 7",
        ),
        (
            spec("mode: sidecar\n  nodeSelector: {a: b}"),
            "Warning c.yaml:8:3: ns/c: `spec.nodeSelector` has no effect on a sidecar",
        ),
        (
            spec("upgradeStrategy: automatic"),
            "Warning c.yaml:7:3: ns/c: `spec.upgradeStrategy` has no effect without the operator",
        ),
        (spec("args: [a"), "invalid YAML"),
        (
            spec("resources: {limits: {memory: 512MB}}"),
            "Error c.yaml:7:24: ns/c: `512MB` is not a quantity",
        ),
        (
            spec("imagePullPolicy: always"),
            "`imagePullPolicy` can't be `always`; did you mean `Always`?",
        ),
        (
            spec("volumeMounts: [{name: v, mountPath: /v}]"),
            "no volume is named `v`",
        ),
        (
            spec("ingress: {hostname: a}"),
            "`spec.ingress` has no effect without a `type`",
        ),
        (
            spec("livenessProbe: {periodSeconds: 1}"),
            "has no effect without a `health_check`",
        ),
        (
            receiver("prometheus: {config: {scrape_configs: [{job_name: '${env:POD_NAME}'}]}}")
                .replace(
                    "spec:",
                    "spec:\n  mode: statefulset\n  targetAllocator: {enabled: true}",
                ),
            "doesn't fill in `POD_NAME`",
        ),
        (
            CLEAN.replace("Collector", "Colector"),
            "c.yaml:2:1: ns/c: unknown kind `OpenTelemetryColector`; did you mean `OpenTelemetryCollector`?",
        ),
        (
            CLEAN.replace("v1beta1", "v1beta"),
            "ns/c: unknown apiVersion `opentelemetry.io/v1beta`; did you mean `opentelemetry.io/v1beta1`?",
        ),
        (
            CLEAN.replace("OpenTelemetryCollector", "Instrumentation"),
            "did you mean `opentelemetry.io/v1alpha1`",
        ),
        (
            CLEAN.replace("  namespace: ns\n", ""),
            "c.yaml:3:1: `metadata.namespace` is missing; add it, or pass --default-namespace",
        ),
        (
            CLEAN.replace("  image: c:0.165.0\n", ""),
            "Warning c.yaml:6:1: ns/c: `spec.image` is missing",
        ),
        (
            CLEAN.replace("c:0.165.0", "c:${var:tag}"),
            "c.yaml:7:3: ns/c: the variable `tag` is not defined; pass --var tag=VALUE",
        ),
        (
            CLEAN.replace("[otlp]", "[otpl]"),
            "Error c.yaml:19:23: ns/c: `otpl` is used but is not defined under `receivers`; did you mean `otlp`?",
        ),
        (
            CLEAN
                .replace("    service:", "    connectors: {count: }\n    service:")
                .replace("[otlp]", "[count]"),
            "Error c.yaml:20:23: ns/c: the connector `count` is used only as a receiver",
        ),
        (
            receiver("zipkin: {endpoint: ':4317'}"),
            "Error c.yaml:13:11: ns/c: `zipkin` and `otlp` both listen on port 4317",
        ),
        (
            receiver("zipkin: {endpoint: 'localhost:1'}"),
            "Warning c.yaml:10:16: ns/c: `zipkin` listens on localhost",
        ),
        (
            receiver("k8s_cluster: {}").replace("spec:", "spec:\n  mode: daemonset"),
            "Warning c.yaml:11:7: ns/c: every pod runs `k8s_cluster`",
        ),
        (
            receiver("k8s_events: {}").replace("spec:", "spec:\n  replicas: 2"),
            "duplicates its data",
        ),
        (
            receiver("redis: {endpoint: '${env:DB}'}"),
            "Warning c.yaml:10:15: ns/c: nothing sets the variable `DB`",
        ),
        (
            receiver("k8s_objects: {objects: [{name: secrets}]}"),
            "needs list secrets cluster-wide, which is over the ceiling; the admin can allow it with `--allow secrets`",
        ),
        (
            "replicaCount: 1\n".to_owned(),
            "Warning c.yaml:1:1: this is not a Kubernetes object, so it is skipped; name the file in .otelsyncignore",
        ),
    ] {
        assert_reports(&[("c.yaml", &file)], want);
    }
}

#[test]
fn neither_of_two_definitions_of_one_thing_wins() {
    let twice = compile(&[("a.yaml", CLEAN), ("b.yml", CLEAN)]);
    assert!(problems(&twice).contains("it is defined twice, in a.yaml:1 and in b.yml:1"));
    let account =
        "{apiVersion: v1, kind: ServiceAccount, metadata: {name: c-collector, namespace: ns}}";
    let shared = compile(&[("a.yaml", CLEAN), ("b.yaml", account)]);
    assert!(
        problems(&shared).contains(
            "ServiceAccount ns/c-collector is defined twice, in a.yaml:1 and in b.yaml:1"
        )
    );
    assert!(
        twice
            .units
            .values()
            .chain(shared.units.values())
            .all(|unit| !unit.is_applicable())
    );
}

/// Files that the API server would take, each with the one flag that the ceiling asks for.
fn files_over_the_ceiling() -> Vec<(String, &'static str)> {
    let core = |kind: &str, fields: &str| format!("{{apiVersion: v1, kind: {kind}, {fields}}}");
    let rbac = |kind: &str, fields: &str| {
        format!("{{apiVersion: rbac.authorization.k8s.io/v1, kind: {kind}, {fields}}}")
    };
    let named = "metadata: {name: x, namespace: ns}";
    let labelled = |label: &str| format!("metadata: {{name: x, labels: {{{label}}}}}");
    let role = |rule: &str| rbac("Role", &format!("{named}, rules: [{{{rule}}}]"));
    let binding = |role: &str, subject: &str| {
        let reference = format!("roleRef: {{apiGroup: '', kind: ClusterRole, name: {role}}}");
        let subjects = format!("subjects: [{{kind: {subject}, name: s}}]");
        rbac("RoleBinding", &format!("{named}, {reference}, {subjects}"))
    };
    let other = |group: &str, kind: &str, spec: &str| {
        format!("{{apiVersion: {group}/v1, kind: {kind}, metadata: {{name: x}}, spec: {{{spec}}}}}")
    };
    let admission = |kind: &str| other("admissionregistration.k8s.io", kind, "");
    let aggregated = labelled("rbac.authorization.k8s.io/aggregate-to-view: 'true'");
    let privileged = labelled("pod-security.kubernetes.io/enforce: privileged");
    let token = format!("{named}, type: kubernetes.io/service-account-token");
    vec![
        (
            CLEAN.replace("namespace: ns", "namespace: kube-system"),
            "--allow protected-namespaces",
        ),
        (
            core("ConfigMap", "metadata: {name: x, namespace: daemon}"),
            "--allow own-namespace",
        ),
        (
            core("Namespace", "metadata: {name: kube-public}"),
            "--allow protected-namespaces",
        ),
        (
            binding("cluster-admin", "ServiceAccount"),
            "--allow-role ClusterRole/cluster-admin",
        ),
        (binding("ours", "Group"), "--allow user-subjects"),
        (
            role("apiGroups: ['*'], resources: [pods], verbs: [get]"),
            "--allow wildcards",
        ),
        (
            role("apiGroups: [apps], resources: [deployments], verbs: [patch, create]"),
            "--allow-rule create+patch:deployments.apps@ns",
        ),
        (rbac("ClusterRole", &aggregated), "--allow aggregation"),
        (
            rbac("ClusterRole", "metadata: {name: x}, aggregationRule: {}"),
            "--allow aggregation",
        ),
        (
            core("Namespace", &privileged),
            "--allow pod-security-labels",
        ),
        (core("Secret", &token), "--allow token-secrets"),
        (
            role("apiGroups: [''], resources: [secrets], resourceNames: [key], verbs: [get]"),
            "--allow-rule get:secrets=key@ns",
        ),
        (admission("ValidatingAdmissionPolicy"), "--allow admission"),
        (
            admission("ValidatingAdmissionPolicyBinding"),
            "--allow admission",
        ),
        (admission("MutatingAdmissionPolicy"), "--allow admission"),
        (
            admission("MutatingWebhookConfiguration"),
            "--allow admission",
        ),
        (
            other("kyverno.io", "ClusterPolicy", ""),
            "--allow admission",
        ),
        (
            other("apiregistration.k8s.io", "APIService", ""),
            "--allow api-extensions",
        ),
        (
            other(
                "apiextensions.k8s.io",
                "CustomResourceDefinition",
                "conversion: {strategy: Webhook}",
            ),
            "--allow api-extensions",
        ),
    ]
}

#[test]
fn what_the_api_server_would_let_through_is_refused_until_the_admin_allows_it() {
    let role = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, \
                metadata: {name: ours}, \
                rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]}";
    for (file, flag) in files_over_the_ceiling() {
        let files = [("role.yaml", role), ("x.yaml", &file)];
        let mut ceiling = Ceiling {
            own_namespaces: vec!["daemon".into()],
            ..Ceiling::default()
        };
        let refused = problems(&compile_with(&files, Some(ceiling.clone())));
        assert!(refused.starts_with("Error x.yaml"), "{refused}");
        assert_eq!(refused.lines().count(), 1, "{refused}");
        assert!(refused.contains(&format!("`{flag}`")), "{refused}");

        ceiling.allow(flag);
        assert_eq!(problems(&compile_with(&files, Some(ceiling))), "");
        assert_eq!(problems(&compile(&files)), "");
    }
}

#[test]
fn on_a_named_account_a_rule_over_the_ceiling_is_left_out() {
    let file = definition(
        "c",
        &format!(
            "serviceAccount: mine, {}",
            config("receivers: {k8s_objects: {objects: [{name: secrets}, {name: pods}]}}")
        ),
    );
    let desired = compile_with(&[("c.yaml", &file)], Some(Ceiling::default()));
    let unit = desired.units.values().next().unwrap();
    assert!(
        unit.is_applicable()
            && problems(&desired).contains("not granted to the ServiceAccount mine")
    );
    assert_eq!(
        body(unit, "ClusterRole", "")["rules"],
        json!([{"apiGroups": [""], "resources": ["pods"], "verbs": ["list"]}])
    );
    assert_eq!(
        body(unit, "ClusterRoleBinding", "")["subjects"][0]["name"],
        "mine"
    );
    let kinds: Vec<_> = unit.objects.iter().map(|object| &object.id.kind).collect();
    assert!(!kinds.contains(&&Kind::SERVICE_ACCOUNT), "{kinds:?}");
}

#[test]
fn no_message_quotes_a_secrets_value() {
    for data in [
        "data: {k: 'hunter2!'}",
        "stringData: {k: [hunter2]}",
        "stringData: hunter2",
        "stringData: {k: \"hunter2}",
        "stringData: {k: *hunter2}",
        "stringData: {k: !hunter2 x, k: y}",
    ] {
        let reported = problems(&compile(&[(
            "s.yaml",
            &format!(
                "apiVersion: v1\nkind: Secret\nmetadata: {{name: s, namespace: ns}}\n{data}\n"
            ),
        )]));
        assert!(
            reported.starts_with("Error s.yaml:") && !reported.contains("hunter2"),
            "{data}: {reported}"
        );
    }
}
