//! Definitions that take layers.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{Compiler, Desired, Settings, Unit};
use crate::model::snapshot::{File, Snapshot};
use crate::object::{Digest, UnitId};
use crate::testing::{compile, only_unit, problems};

const BASE: &str = "image: 'c:0.165.0', config: {receivers: {nop: {}}, exporters: {debug: {}}, \
                    service: {pipelines: {logs: {receivers: [nop], exporters: [debug]}}}}";

pub(super) fn layer(name: &str, spec: &str) -> String {
    format!("apiVersion: otelsync/v1\nkind: Layer\nmetadata: {{name: {name}}}\nspec: {{{spec}}}\n")
}

fn taking(layers: &str, spec: &str) -> String {
    format!(
        "apiVersion: opentelemetry.io/v1beta1\nkind: OpenTelemetryCollector\n\
         metadata: {{name: c, namespace: ns, annotations: {{otelsync/layers: '{layers}'}}}}\nspec: {{{spec}}}\n"
    )
}

pub(super) fn snapshot(files: &[(&str, &str)]) -> Snapshot {
    let file = |(path, text): &(&str, &str)| File {
        path: (*path).into(),
        content: Ok((*text).to_owned().into()),
    };
    Snapshot {
        files: files.iter().map(file).collect(),
        ..Snapshot::default()
    }
}

pub(super) fn keeping_documents() -> Compiler {
    Compiler::new(Settings {
        keeps_documents: true,
        ..Settings::default()
    })
}

pub(super) fn unit<'a>(desired: &'a Desired, id: &str) -> &'a Arc<Unit> {
    &desired.units[&UnitId::from(id)]
}

/// The definition takes `base`, and then `a` and `b`.
fn merged(a: &str, b: &str, own: &str) -> Desired {
    let texts = [
        layer("base", BASE),
        layer("a", a),
        layer("b", b),
        taking("base, a b", own),
    ];
    let files: Vec<_> = ["base.yaml", "a.yaml", "b.yaml", "c.yaml"]
        .into_iter()
        .zip(texts.iter().map(|it| &**it))
        .collect();
    keeping_documents().compile(&snapshot(&files), &Default::default())
}

fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap()
}

fn processors(list: &str) -> String {
    let defined = "memory_limiter: {check_interval: 1s, limit_mib: 9}, batch: {}, batch/2: {}, x: {}, y: {}, z: {}";
    format!(
        "config: {{processors: {{{defined}}}, service: {{pipelines: {{logs: {{processors: {list}}}}}}}}}"
    )
}

#[test]
fn maps_and_lists_merge_and_the_definition_has_the_last_word() {
    const LOGS: &str = "/config/service/pipelines/logs";
    let listed = format!("{LOGS}/processors");
    let env = "env: [{name: A, value: a}, {name: B, value: b}]";
    let every = "config: {processors: {x: {}}, service: {pipelines: {'*': {processors: [x]}}}}";
    let traces =
        "config: {service: {pipelines: {traces: {receivers: [nop]}, '*': {exporters: [debug]}}}}";
    let nop = "config: {exporters: {nop: {}}, service: {pipelines: {logs: {exporters: [nop]}}}}";
    for (a, b, own, pointer, want) in [
        (
            "nodeSelector: {a: b}",
            "nodeSelector: {c: d}",
            "nodeSelector: {a: e}",
            "/nodeSelector",
            "{a: e, c: d}",
        ),
        ("replicas: 2", "replicas: 2", "", "/replicas", "2"),
        (
            "replicas: 2",
            "replicas: 3",
            "replicas: 4",
            "/replicas",
            "4",
        ),
        (
            "replicas: 2",
            "replicas: 3",
            "replicas: {$patch: delete}",
            "/replicas",
            "null",
        ),
        (
            "nodeSelector: {a: b}",
            "",
            "nodeSelector: {$patch: replace, c: d}",
            "/nodeSelector",
            "{c: d}",
        ),
        (
            "",
            "",
            &processors("[x]")
                .replace("logs:", "'*': {processors: [memory_limiter, batch]}, logs:"),
            &listed,
            "[memory_limiter, x, batch]",
        ),
        (
            "",
            "",
            &processors("[x, batch]").replace("logs:", "'*': {processors: [batch]}, logs:"),
            &listed,
            "[x, batch]",
        ),
        (
            "volumes: [{name: v, emptyDir: {}}], volumeMounts: [{name: v, mountPath: /a, subPath: x}]",
            "",
            "volumeMounts: [{name: v, mountPath: /a}]",
            "/volumeMounts",
            "[{name: v, mountPath: /a}]",
        ),
        (
            "topologySpreadConstraints: [{topologyKey: z, whenUnsatisfiable: DoNotSchedule, maxSkew: 5}, {topologyKey: z, whenUnsatisfiable: ScheduleAnyway, maxSkew: 1}]",
            "",
            "topologySpreadConstraints: [{topologyKey: z, whenUnsatisfiable: DoNotSchedule, maxSkew: 3}]",
            "/topologySpreadConstraints",
            "[{topologyKey: z, whenUnsatisfiable: DoNotSchedule, maxSkew: 3}, {topologyKey: z, whenUnsatisfiable: ScheduleAnyway, maxSkew: 1}]",
        ),
        ("command: [a, b]", "", "command: [c]", "/command", "[c]"),
        (
            env,
            "env: [{name: C, value: c}]",
            "env: [{name: B, $patch: delete}]",
            "/env",
            "[{name: A, value: a}, {name: C, value: c}]",
        ),
        (
            env,
            env,
            "env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]",
            "/env",
            "[{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}, {name: B, value: b}]",
        ),
        (
            env,
            "",
            "env: [{name: C, value: c}, {name: A, value: $(C)}]",
            "/env",
            "[{name: C, value: c}, {name: A, value: $(C)}, {name: B, value: b}]",
        ),
        (
            env,
            "",
            "env: [{$patch: replace}, {name: C, value: c}]",
            "/env",
            "[{name: C, value: c}]",
        ),
        (
            "initContainers: [{name: i, image: i}]",
            "initContainers: [{name: i, env: [{name: A}]}]",
            "initContainers: [{name: i, env: [{name: B}]}]",
            "/initContainers",
            "[{name: i, image: i, env: [{name: A}, {name: B}]}]",
        ),
        (
            "tolerations: [{key: a}]",
            "tolerations: [{key: a}, {key: b}]",
            "tolerations: [{key: b, $patch: delete}, {key: c}]",
            "/tolerations",
            "[{key: a}, {key: c}]",
        ),
        (
            &processors("[x, batch]"),
            &processors("[memory_limiter, y, x]"),
            &processors("[batch/2, z]"),
            &listed,
            "[memory_limiter, x, y, z, batch, batch/2]",
        ),
        (
            &processors("[x, y]"),
            "",
            &processors("[z, y, x]"),
            &listed,
            "[z, y, x]",
        ),
        (
            &processors("[x, batch]"),
            "",
            &processors("[batch, x]"),
            &listed,
            "[batch, x]",
        ),
        (
            &processors("[x, y]"),
            "",
            &processors("[{$patch: delete, name: x}]"),
            &listed,
            "[y]",
        ),
        (
            nop,
            "",
            "config: {exporters: {debug: {$patch: delete}}}",
            LOGS,
            "{receivers: [nop], exporters: [nop]}",
        ),
        (
            every,
            "",
            traces,
            "/config/service/pipelines/traces",
            "{receivers: [nop], processors: [x], exporters: [debug]}",
        ),
        (
            every,
            traces,
            "config: {service: {pipelines: {logs: {$patch: delete}}}}",
            LOGS,
            "null",
        ),
    ] {
        let desired = merged(a, b, own);
        let collector = unit(&desired, "ns/c");
        assert_eq!(collector.error(), None, "{a} | {b} | {own}");
        let plain = collector.plain.as_deref().unwrap();
        assert_eq!(
            *plain["spec"].pointer(pointer).unwrap_or(&Value::Null),
            yaml(want),
            "{a} | {b} | {own}"
        );
        assert!(collector.matches(&only_unit(&plain.to_string())), "{plain}");
    }
}

#[test]
fn each_problem_is_in_the_file_that_its_value_came_from() {
    let undefined = "config: {service: {pipelines: {logs: {exporters: [none]}}}}";
    let local = "config: {receivers: {otlp: {protocols: {grpc: {endpoint: 'localhost:1'}}}}, service: {pipelines: {logs: {receivers: [otlp]}}}}";
    let disagreement =
        "ns/c: the layers `a` (a.yaml:4) and `b` (b.yaml:4) disagree on `spec.replicas`";
    for (a, b, own, wanted) in [
        (
            "replicas: 2",
            "replicas: 3",
            "",
            &[
                &*format!("Error a.yaml:4:8: {disagreement}"),
                &format!("Error b.yaml:4:8: {disagreement}"),
            ][..],
        ),
        (
            "env: [{name: A, value: a}]",
            "env: [{name: A, value: b}]",
            "",
            &["Error a.yaml:4:14", "Error b.yaml:4:14"],
        ),
        (
            "",
            undefined,
            "",
            &["Error b.yaml:4:58: ns/c: `none` is used but is not defined"],
        ),
        (local, "", "", &["Warning a.yaml:4:"]),
        (
            "replcias: 1",
            "",
            "",
            &[
                "Error a.yaml:4:8: Layer.otelsync/a: unknown field `spec.replcias`",
                "Error c.yaml:3:50: ns/c: its layer `a` has an error in a.yaml",
            ],
        ),
        (
            "env: [{name: A, $patch: delete}]",
            "",
            "",
            &[
                "Error a.yaml:4:24: Layer.otelsync/a: a layer only adds",
                "Error a.yaml",
                "Error c.yaml",
            ],
        ),
        (
            "replicas: 2",
            "",
            "replicas: null",
            &["Warning c.yaml:4:8: ns/c: `spec.replicas` has no value here"],
        ),
        (
            "",
            "",
            "replicas: {$patch: delete}",
            &["Warning c.yaml:4:19: ns/c: this removes nothing"],
        ),
        (
            "command: [a]",
            "",
            "command: [{$patch: delete, name: a}]",
            &["Error c.yaml:4:19: ns/c: the items of this list have no key"],
        ),
        (
            "",
            "",
            "config: {$patch: merge}",
            &["Error c.yaml:4:17: ns/c: `$patch` has a value that it can't take"],
        ),
    ] {
        let found = problems(&merged(a, b, own));
        assert_eq!(found.lines().count(), wanted.len(), "{found}");
        assert!(
            wanted.iter().all(|want| found.contains(want)),
            "{wanted:?}\n{found}"
        );
    }

    let events = "config: {receivers: {k8s_events: {}}, service: {pipelines: {logs: {receivers: [k8s_events]}}}}";
    let desired = merged(events, "", "");
    let collector = unit(&desired, "ns/c");
    assert_eq!(collector.permissions()[0].place, "a.yaml:4");
    let files = desired
        .components_of(collector)
        .iter()
        .map(|it| it.file.as_deref());
    assert_eq!(
        Vec::from_iter(files),
        [Some("base.yaml"), Some("a.yaml"), Some("base.yaml")]
    );

    let quiet = format!("# otelsync/silence: localhost\n{}", layer("a", local));
    assert_eq!(
        problems(&compile(&[
            ("a.yaml", &quiet),
            ("b.yaml", &layer("b", BASE)),
            ("c.yaml", &taking("a, b", ""))
        ])),
        ""
    );
}

#[test]
fn a_name_means_the_nearest_layer_and_never_a_guess() {
    let placed = |namespace: &str, replicas: u8| {
        layer(
            &format!("a, namespace: {namespace}"),
            &format!("{BASE}, replicas: {replicas}"),
        )
    };
    let (own, everywhere, other, third) = (
        placed("ns", 1),
        placed("''", 2),
        placed("other", 3),
        placed("third", 4),
    );
    let garbled = format!("{own}]");
    let teams = layer("a, namespace: ns", "attachTo: ns/c");
    for (written, first, second, want) in [
        ("a", &*own, &*everywhere, "1"),
        ("a", &other, &everywhere, "2"),
        ("a", &other, "", "3"),
        ("other/a", &own, &other, "3"),
        ("a", &other, &third, "`a` could mean other/a or third/a"),
        ("a", &garbled, &everywhere, "its layer `a` may be in 1.yaml"),
        ("a", &format!("{teams}]"), &everywhere, "2"),
        (
            "a",
            &garbled.replace("name: a", "name: data"),
            &everywhere,
            "2",
        ),
        ("a", &own, &own, "its layer `a` is defined twice"),
        ("a", &teams, "", "is a team's layer"),
        ("third/a", &everywhere, "", "there is no layer `third/a`"),
        ("pod-logs", "", "", "the built-in one is `pod-logs@v1`"),
        ("pod-logs@v9", "", "", "did you mean `pod-logs@v1`"),
    ] {
        let files = [
            ("1.yaml", first),
            ("2.yaml", second),
            ("c.yaml", &taking(written, "")),
        ];
        let desired = keeping_documents().compile(&snapshot(&files), &Default::default());
        let collector = unit(&desired, "ns/c");
        let found = match collector.error() {
            Some(error) => error.to_string(),
            None => collector.plain.as_ref().unwrap()["spec"]["replicas"].to_string(),
        };
        assert!(
            found == want || (want.len() > 1 && found.contains(want)),
            "{written}: {found}"
        );
        assert_eq!(collector.objects.is_empty(), want.len() > 1);
    }
}

#[test]
fn a_change_to_a_layer_compiles_its_users_again_and_no_other() {
    let mut compiler = Compiler::new(Settings::default());
    let mut next = |replicas: u8| {
        let layers = format!(
            "{}---\n{}",
            layer("a", &format!("{BASE}, replicas: {replicas}")),
            layer("b", BASE)
        );
        let other = taking("b", "").replace("name: c", "name: d");
        compiler.compile(
            &snapshot(&[
                ("l.yaml", &layers),
                ("c.yaml", &taking("a", "")),
                ("d.yaml", &other),
            ]),
            &Default::default(),
        )
    };
    let (before, after) = (next(1), next(2));
    assert!(!unit(&before, "ns/c").matches(unit(&after, "ns/c")));
    assert!(Arc::ptr_eq(unit(&before, "ns/d"), unit(&after, "ns/d")));
    assert!(unit(&after, "Layer.otelsync/a").objects.is_empty());
    assert!(compile(&[("l.yaml", &layer("a", BASE))]).is_empty());
}

#[test]
fn a_layer_may_make_a_sidecar_and_serve_a_definition_of_either_version() {
    let old = taking("a", "config: 'exporters: {debug: {verbosity: basic}}'")
        .replace("v1beta1", "v1alpha1");
    let saved_on_windows = format!(
        "\u{feff}---\n{}",
        layer("a", &format!("{BASE}, mode: sidecar"))
    )
    .replace('\n', "\r\n");
    let desired = keeping_documents().compile(
        &snapshot(&[("a.yaml", &saved_on_windows), ("c.yaml", &old)]),
        &Default::default(),
    );
    let collector = unit(&desired, "ns/c");
    assert!(collector.has_parameter(), "{}", problems(&desired));
    let plain = collector.plain.as_ref().unwrap();
    assert_eq!(plain["apiVersion"], "opentelemetry.io/v1beta1");
    assert_eq!(
        plain["spec"]["config"]["exporters"],
        json!({"debug": {"verbosity": "basic"}})
    );
}

/// A digest that changes here would roll collectors on an upgrade. Add a new version of the layer instead.
#[test]
fn built_in_layers_are_clean_and_never_change() {
    let own = "image: 'otel/opentelemetry-collector-k8s:0.159.0', config: {exporters: {debug: {}}, service: {pipelines: {'*': {exporters: [debug]}}}}";
    let mut digests = String::new();
    for layers in [
        "pod-logs@v1",
        "host-metrics@v1",
        "kubelet-metrics@v1",
        "cluster-metrics@v1",
        "cluster-events@v1",
        "cluster-events@v1, kubernetes-attributes@v1",
        "pod-logs@v1, host-metrics@v1, kubelet-metrics@v1, kubernetes-attributes-on-node@v1",
    ] {
        let desired = keeping_documents().compile(
            &snapshot(&[("c.yaml", &taking(layers, own))]),
            &Default::default(),
        );
        assert_eq!(problems(&desired), "", "{layers}");
        digests += &format!(
            "{} {layers}\n",
            Digest::of_json(unit(&desired, "ns/c").plain.as_ref().unwrap()).short()
        );
    }
    insta::assert_snapshot!(digests);
}
