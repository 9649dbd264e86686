//! The differential test: the real operator and otelsync get the same definitions, and their objects are compared.
//!
//! `OTELSYNC_SEED=N` adds the definitions of another seed to those of every run.

mod cluster;
mod compare;
mod generate;
mod injection;
mod intended;
mod isolation;
mod outcome;
mod take_over;

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};

use self::cluster::Cluster;
use self::compare::shown;
use self::generate::Generator;
use self::intended::Intended;
use self::outcome::Outcome;
use crate::harness::daemon::otelsync;
use crate::harness::process::{Scratch, run};
use crate::harness::{documents, items, project, text};

const PAGE: &str = "docs/operator-differences.md";
const MIXES_PER_SEED: usize = 90;

struct Case {
    definition: Value,
    theirs: Outcome,
    ours: Outcome,
}

#[test]
fn we_differ_from_the_operator_only_as_the_manual_says() {
    isolation::with_only_loopback(Cluster::prepare, || {
        let cases = give_to_both(definitions());
        let record = Path::new(env!("CARGO_TARGET_TMPDIR")).join("operator-differences.json");
        write_record(&cases, &record);
        let mut complaints = unaccounted(&cases);
        complaints.extend(fields_never_compared(&cases));
        assert!(
            complaints.is_empty(),
            "{}\n\nMend the rendering, or {PAGE}. The definitions are in {}",
            complaints.join("\n"),
            record.display()
        );
        assert_notices_faults(&cases);
        let compared = cases.iter().filter(|case| case.objects().is_some()).count();
        println!("{} definitions, {compared} rendered by both", cases.len());
    });
}

fn definitions() -> Vec<Value> {
    let extra_seed = std::env::var("OTELSYNC_SEED").ok();
    let extra_seed = extra_seed.map(|seed| seed.parse().expect("OTELSYNC_SEED is a number"));
    let mut definitions = generate::edges();
    for seed in [1].into_iter().chain(extra_seed) {
        let mut generator = Generator::new(seed);
        definitions.extend((0..MIXES_PER_SEED).map(|_| generator.definition()));
    }
    let numbered = definitions.into_iter().enumerate();
    numbered
        .map(|(number, definition)| generate::complete(definition, &format!("case-{number}")))
        .collect()
}

fn give_to_both(definitions: Vec<Value>) -> Vec<Case> {
    let cluster = Cluster::start();
    let mut cases = Vec::new();
    for definition in definitions {
        let namespace = text(&definition["metadata"]["namespace"]);
        for name in [namespace, &generate::watched_namespace(namespace)] {
            cluster.plane.admin.create_namespace(name);
        }
        // Ours are dry runs, and come first, as the operator's objects take the same names.
        let ours = render(&cluster, &definition);
        let theirs = cluster.reconcile(&definition).map(|()| Vec::new());
        cases.push(Case {
            definition,
            theirs,
            ours,
        });
    }
    for object in cluster.objects() {
        let instance = text(&object["metadata"]["labels"]["app.kubernetes.io/instance"]);
        let (namespace, _) = instance.split_once('.').unwrap();
        let is_owner = |case: &&mut Case| case.definition["metadata"]["namespace"] == namespace;
        if let Ok(objects) = &mut cases.iter_mut().find(is_owner).unwrap().theirs {
            objects.push(object);
        }
    }
    cases
}

fn render(cluster: &Cluster, definition: &Value) -> Outcome {
    let folder = Scratch::new();
    folder.write("collector.json", format!("{definition:#}"));
    let ran = run(otelsync().args(["render", "."]).current_dir(&*folder));
    if ran.code != 0 {
        let error = ran.stderr.lines().find(|line| line.starts_with("error"));
        return Err(error.expect(&ran.stderr).to_owned());
    }
    let objects = documents(&ran.stdout);
    objects
        .iter()
        .map(|object| cluster.with_defaults(object))
        .collect()
}

impl Case {
    fn objects(&self) -> Option<(&[Value], &[Value])> {
        Some((self.theirs.as_ref().ok()?, self.ours.as_ref().ok()?))
    }

    fn differences(&self) -> Vec<String> {
        compare::differences(&self.theirs, &self.ours)
    }
}

fn write_record(cases: &[Case], file: &Path) {
    let entry = |case: &Case| {
        json!({
            "definition": case.definition,
            "refusals": [case.theirs.as_ref().err(), case.ours.as_ref().err()],
            "differences": case.differences(),
        })
    };
    let record: Value = cases.iter().map(entry).collect();
    std::fs::write(file, format!("{record:#}")).unwrap();
}

fn intended() -> Intended {
    Intended::read(&std::fs::read_to_string(project(PAGE)).unwrap())
}

fn unaccounted(cases: &[Case]) -> Vec<String> {
    let mut intended = intended();
    let mut first_seen = BTreeMap::new();
    for case in cases {
        let definition = shown(&case.definition);
        let namespace = text(&case.definition["metadata"]["namespace"]);
        for difference in case.differences() {
            if let Some(complaint) = intended.account_for(&difference, &definition) {
                first_seen.entry(complaint).or_insert(namespace);
            }
        }
    }
    let placed = first_seen
        .iter()
        .map(|(complaint, namespace)| format!("{namespace}: {complaint}"));
    placed.chain(intended.never_seen()).collect()
}

/// A field that a new release of the operator adds shows up here.
fn fields_never_compared(cases: &[Case]) -> Vec<String> {
    let crd = cluster::collector_crd();
    let mut versions = items(&crd["spec"]["versions"]).iter();
    let current = versions.find(|version| version["storage"] == true).unwrap();
    let mut complaints = Vec::new();
    for map in [
        "/spec",
        "/spec/autoscaler",
        "/spec/httpRoute",
        "/spec/observability/metrics",
        "/spec/targetAllocator",
        "/spec/targetAllocator/mtls",
        "/spec/targetAllocator/prometheusCR",
    ] {
        let in_schema = map.replace('/', "/properties/") + "/properties";
        let fields = current["schema"]["openAPIV3Schema"].pointer(&in_schema);
        for field in fields.and_then(Value::as_object).expect(map).keys() {
            let pointer = format!("{map}/{field}");
            let sets_it = |case: &Case| {
                case.objects().is_some() && case.definition.pointer(&pointer).is_some()
            };
            if !cases.iter().any(sets_it) {
                complaints.push(format!("no definition that both render sets {pointer}"));
            }
        }
    }
    complaints
}

/// Spoils our objects in one place at a time. No pattern on the page may be so wide that it excuses that.
fn assert_notices_faults(cases: &[Case]) {
    let mut intended = intended();
    let case = &cases[0];
    let definition = shown(&case.definition);
    let (theirs, ours) = case.objects().unwrap();
    let (theirs, ours) = (outcome::tree(theirs), outcome::tree(ours));
    let container = |field: &str| format!("/spec/template/spec/containers/0{field}");
    for (object, pointer, wrong) in [
        ("Deployment", container("/image"), json!("other")),
        ("Deployment", container("/args"), json!([])),
        ("Deployment", container("/env"), json!([])),
        ("Deployment", container("/ports/0/containerPort"), json!(1)),
        ("Deployment", container("/livenessProbe"), Value::Null),
        ("Deployment", "/spec/selector/matchLabels".into(), json!({})),
        (
            "Deployment",
            "/spec/template/spec/volumes".into(),
            json!([]),
        ),
        ("Service", "/spec/ports".into(), json!([])),
        ("Service", "/spec/ports/0/targetPort".into(), json!(1)),
        ("Service", "/spec/ports/0/name".into(), json!("other")),
        ("ServiceAccount", String::new(), Value::Null),
        (
            "PodDisruptionBudget",
            "/spec/maxUnavailable".into(),
            json!(2),
        ),
        ("Rights", "/cluster:pods".into(), Value::Null),
        (
            "Rights",
            "/cluster:pods".into(),
            json!("delete get list watch"),
        ),
        (
            "ConfigMap",
            "/data/receivers/otlp/protocols/grpc/endpoint".into(),
            json!("localhost:4317"),
        ),
    ] {
        let mut spoilt = ours.clone();
        let place = spoilt[format!("{object}/c-collector")].pointer_mut(&pointer);
        *place.expect(&pointer) = wrong;
        let is_noticed = compare::between_trees(&theirs, &spoilt)
            .iter()
            .any(|difference| intended.account_for(difference, &definition).is_some());
        assert!(is_noticed, "a fault at {object}{pointer} would pass");
    }
}
