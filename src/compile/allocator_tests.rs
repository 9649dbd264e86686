//! A `TargetAllocator` and the collector that names it.

use serde_json::{Value, json};

use super::{Compiler, Desired, Settings, Unit};
use crate::model::snapshot::{File, Snapshot};
use crate::object::{UnitId, items, text};
use crate::rbac::{granted_by, phrases};
use crate::testing::{body, compile, config, definition, problems, resource};

const PODS: &str =
    "{job_name: pods, kubernetes_sd_configs: [{role: pod}], relabel_configs: [{replacement: $$1}]}";
const NODES: &str = "{job_name: nodes, kubernetes_sd_configs: [{role: node}], relabel_configs: [{replacement: $1}]}";

fn collector(name: &str, jobs: &str) -> String {
    let receivers = config(&format!(
        "receivers: {{prometheus: {{config: {{scrape_configs: [{jobs}]}}}}}}"
    ));
    let labels = "namespace: ns, labels: {opentelemetry.io/target-allocator: ta}";
    definition(name, &format!("mode: statefulset, {receivers}")).replace("namespace: ns", labels)
}

fn allocator(spec: &str) -> String {
    resource("TargetAllocator", "ta", spec)
}

fn units(desired: &Desired) -> [&Unit; 2] {
    ["ns/c", "TargetAllocator.opentelemetry.io/ns/ta"].map(|id| &*desired.units[&UnitId::from(id)])
}

fn file_of(unit: &Unit, config_map: &str, file: &str) -> Value {
    serde_saphyr::from_str(text(&body(unit, "ConfigMap", config_map)["data"][file])).unwrap()
}

fn job_names(allocator: &Unit) -> Vec<String> {
    let config = file_of(allocator, "ta-", "targetallocator.yaml");
    let jobs = items(&config["config"]["scrape_configs"]).iter();
    jobs.map(|job| text(&job["job_name"]).to_owned()).collect()
}

#[test]
fn each_side_learns_of_the_other_in_whichever_order_they_are_read() {
    let written = allocator(&format!(
        "scrapeConfigs: [{NODES}], mtls: {{enabled: true}}"
    ));
    let named = collector("c", PODS);
    let in_one = format!("{named}---\n{written}");
    for files in [
        &[("a.yaml", &*written), ("b.yaml", &named)][..],
        &[("a.yaml", &named), ("b.yaml", &written)],
        &[("a.yaml", &in_one)],
    ] {
        let desired = compile(files);
        assert_eq!(problems(&desired), "");
        let [collector, allocator] = units(&desired);
        let config = file_of(allocator, "ta-", "targetallocator.yaml");
        assert_eq!(job_names(allocator), ["nodes", "pods"]);
        for job in items(&config["config"]["scrape_configs"]) {
            assert_eq!(job["relabel_configs"][0]["replacement"], "$1");
        }
        assert_eq!(
            config["collector_selector"]["matchLabels"]["app.kubernetes.io/instance"],
            "ns.c"
        );

        let receiver = &file_of(collector, "c-", "collector.yaml")["receivers"]["prometheus"];
        assert_eq!(
            receiver["target_allocator"]["endpoint"],
            "https://ta-targetallocator:443"
        );
        assert_eq!(receiver["config"], json!({}));
        let volumes = &body(collector, "StatefulSet", "c")["spec"]["template"]["spec"]["volumes"];
        let issued = body(allocator, "Certificate", "ta-ta-client");
        assert_eq!(
            volumes[1]["secret"]["secretName"],
            issued["spec"]["secretName"]
        );
    }
}

#[test]
fn each_unit_grants_what_its_own_jobs_need_to_the_account_that_needs_it() {
    let kubelets = "{job_name: k, scheme: https, bearer_token_file: /var/run/secrets/kubernetes.io/serviceaccount/token, \
                    kubernetes_sd_configs: [{role: node}]}";
    let written = allocator(&format!("scrapeConfigs: [{kubelets}]"));
    let desired = compile(&[("a.yaml", &written), ("c.yaml", &collector("c", PODS))]);
    let grants = |unit: &Unit| {
        let bindings = unit.objects.iter().filter(|it| it.id.kind.is_binding());
        Vec::from_iter(bindings.map(|binding| {
            let binding = binding.body();
            let role = body(
                unit,
                text(&binding["roleRef"]["kind"]),
                text(&binding["roleRef"]["name"]),
            );
            let rights: Vec<_> = granted_by(&role)
                .unwrap()
                .into_iter()
                .map(|(_, it)| it)
                .collect();
            format!(
                "{}: {}",
                text(&binding["subjects"][0]["name"]),
                phrases(&rights).join(" and ")
            )
        }))
    };
    let [collector, allocator] = units(&desired);
    assert_eq!(
        grants(collector),
        ["ta-targetallocator: list, watch pods cluster-wide"]
    );
    assert_eq!(
        grants(allocator),
        [
            "c-collector: get nodes/metrics cluster-wide",
            "ta-targetallocator: list, watch nodes cluster-wide",
            "ta-targetallocator: list, watch pods in ns",
        ]
    );
}

#[test]
fn a_change_to_one_file_reaches_the_unit_of_the_other() {
    let mut compiler = Compiler::new(Settings::default());
    let mut next = |collector: Option<String>| {
        let texts = [
            (
                "a.yaml",
                Some(allocator(&format!("scrapeConfigs: [{NODES}]"))),
            ),
            ("c.yaml", collector),
        ];
        let file = |(path, text): (&str, Option<String>)| {
            Some(File {
                path: path.into(),
                content: Ok(text?.into()),
            })
        };
        let snapshot = Snapshot {
            files: texts.into_iter().filter_map(file).collect(),
            ..Snapshot::default()
        };
        let desired = compiler.compile(&snapshot, &Default::default());
        job_names(&desired.units[&UnitId::from("TargetAllocator.opentelemetry.io/ns/ta")])
    };
    assert_eq!(next(None), ["nodes"]);
    assert_eq!(next(Some(collector("c", PODS))), ["nodes", "pods"]);
    assert_eq!(
        next(Some(collector("c", "{job_name: other}"))),
        ["nodes", "other"]
    );
    assert_eq!(next(None), ["nodes"]);
}

#[test]
fn neither_is_applied_on_a_guess_about_the_other() {
    let good = collector("c", PODS);
    for (written, named, want) in [
        (
            allocator("replicas: many"),
            good.clone(),
            "ns/c: its allocator, TargetAllocator.opentelemetry.io/ns/ta, has an error",
        ),
        (
            allocator(""),
            collector("c", &format!("{PODS}, {PODS}")),
            "ns/ta: its collector, ns/c, has an error",
        ),
        (
            allocator(""),
            good.replace("statefulset", "nonsense"),
            "ns/ta: its collector, ns/c, has an error",
        ),
        (
            allocator(""),
            format!("{good}]"),
            "ns/ta: its collector may be in c.yaml, which can't be read",
        ),
        (
            allocator(""),
            format!("{good}---\n{}", collector("d", PODS)),
            "both ns/c and ns/d name this allocator",
        ),
        (
            allocator(&format!("scrapeConfigs: [{PODS}]")),
            good.clone(),
            "two jobs are named `pods`",
        ),
        (
            allocator("scrapeConfig: []"),
            good.clone(),
            "unknown field `spec.scrapeConfig`; did you mean `scrapeConfigs`",
        ),
        (
            allocator("mode: daemonset"),
            good.clone(),
            "unknown field `spec.mode`",
        ),
    ] {
        let desired = compile(&[("a.yaml", &written), ("c.yaml", &named)]);
        let found = problems(&desired);
        let line = found.lines().find(|line| line.contains(want));
        assert!(
            line.is_some_and(|it| it.starts_with("Error")),
            "wanted: {want}\ngot: {found}"
        );
    }
}

#[test]
fn its_pod_takes_the_fields_that_an_embedded_allocator_lacks() {
    let spec = "args: {zap-log-level: debug}, priorityClassName: high, volumes: [{name: v, emptyDir: {}}], \
                volumeMounts: [{name: v, mountPath: /v}], readinessProbe: {tcpSocket: {port: 8080}}, \
                additionalContainers: [{name: proxy, image: p}], replicas: 2";
    let desired = compile(&[
        ("a.yaml", &allocator(spec)),
        ("c.yaml", &collector("c", PODS)),
    ]);
    let deployment = body(units(&desired)[1], "Deployment", "ta-targetallocator");
    let pod = &deployment["spec"]["template"]["spec"];
    let container = &pod["containers"][0];
    assert_eq!(deployment["spec"]["replicas"], 2);
    assert_eq!(container["args"], json!(["--zap-log-level=debug"]));
    assert_eq!(
        container["readinessProbe"],
        json!({"tcpSocket": {"port": 8080}})
    );
    assert_eq!(container["volumeMounts"][1]["mountPath"], "/v");
    assert_eq!(
        [
            &pod["priorityClassName"],
            &pod["containers"][1]["name"],
            &pod["volumes"][1]["name"]
        ],
        ["high", "proxy", "v"]
    );
}

#[test]
fn a_mode_that_does_not_suit_the_allocator_is_told() {
    for (mode, spec, want) in [
        ("daemonset", "allocationStrategy: per-node", ""),
        (
            "statefulset",
            "allocationStrategy: per-node",
            "nobody scrapes on nodes",
        ),
        ("deployment", "", "moves all targets"),
        ("sidecar", "", "can't serve a sidecar"),
    ] {
        let named = collector("c", PODS).replace("statefulset", mode);
        let found = problems(&compile(&[
            ("a.yaml", &allocator(spec)),
            ("c.yaml", &named),
        ]));
        assert!(
            found.contains(want) && found.is_empty() == want.is_empty(),
            "{mode}: {found}"
        );
    }
}

#[test]
fn another_allocator_gets_other_roles_so_that_the_first_keeps_its_own_meanwhile() {
    let bindings = |name: &str| {
        let written = resource("TargetAllocator", name, "");
        let named = collector("c", PODS).replace("allocator: ta", &format!("allocator: {name}"));
        let desired = compile(&[("a.yaml", &written), ("c.yaml", &named)]);
        let objects = desired.units[&UnitId::from("ns/c")].objects.iter();
        Vec::from_iter(
            objects
                .map(|it| it.id.clone())
                .filter(|id| id.kind.is_binding()),
        )
    };
    let (old, new) = (bindings("old"), bindings("new"));
    assert!(!old.is_empty() && old.iter().all(|id| !new.contains(id)));
}
