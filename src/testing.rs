//! What the tests of pure code share.

use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::compile::{Compiler, Desired, Settings, Unit};
use crate::model::snapshot::{File, Revision, Snapshot};
use crate::rbac::ceiling::Ceiling;

/// The same cases on every run. `PROPTEST_CASES` asks for more, with a new seed.
pub fn seeded(cases: u32) -> Config {
    match std::env::var_os("PROPTEST_CASES") {
        Some(_) => Config {
            failure_persistence: None,
            ..Config::default()
        },
        None => Config {
            cases,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::default()
        },
    }
}

pub fn compile_with(files: &[(&str, &str)], ceiling: Option<Ceiling>) -> Desired {
    let file = |(path, text): &(&str, &str)| File {
        path: (*path).into(),
        content: Ok((*text).to_owned().into()),
    };
    let revision = Revision {
        id: crate::object::Digest::of(format!("{files:?}").as_bytes()).to_string(),
        ..Revision::default()
    };
    let snapshot = Snapshot {
        revision,
        files: files.iter().map(file).collect(),
        ..Snapshot::default()
    };
    let settings = Settings {
        ceiling,
        ..Settings::default()
    };
    Compiler::new(settings).compile(&snapshot, &Default::default())
}

pub fn compile(files: &[(&str, &str)]) -> Desired {
    compile_with(files, None)
}

/// A definition in the namespace `ns`. `spec` holds its fields besides the image, in YAML's flow style.
pub fn definition(name: &str, spec: &str) -> String {
    let image = if spec.contains("image:") {
        ""
    } else {
        "image: 'c:0.165.0',"
    };
    format!(
        "apiVersion: opentelemetry.io/v1beta1\n\
         kind: OpenTelemetryCollector\n\
         metadata: {{name: '{name}', namespace: ns}}\n\
         spec: {{{image} {spec}}}\n"
    )
}

/// A `config` whose one pipeline uses all of the components, which are given by section.
pub fn config(components: &str) -> String {
    let mut config: Value = serde_saphyr::from_str(&format!("{{{components}}}")).unwrap();
    for filler in ["receivers", "exporters"] {
        if config[filler].is_null() {
            config[filler] = json!({"nop": {}});
        }
    }
    let ids = |section: &str| {
        crate::object::entries(&config[section])
            .map(|(id, _)| id.clone())
            .collect::<Vec<_>>()
    };
    let pipeline = json!({
        "receivers": ids("receivers"),
        "processors": ids("processors"),
        "exporters": ids("exporters"),
    });
    let extensions = ids("extensions");
    config["service"]["extensions"] = extensions.into();
    config["service"]["pipelines"] = json!({"metrics": pipeline});
    format!("config: {config}")
}

/// The unit `ns/c`, made of `spec` and of a config with `components`.
pub fn unit(spec: &str, components: &str) -> Unit {
    only_unit(&definition("c", &format!("{spec} {}", config(components))))
}

pub fn only_unit(text: &str) -> Unit {
    let desired = compile(&[("c.yaml", text)]);
    match desired.units.values().next() {
        Some(unit) => Unit::clone(unit),
        None => panic!("the file holds no unit: {:?}", desired.unparsed),
    }
}

/// The body of the unit's first object of `kind` whose name starts with `prefix`.
///
/// Panics if there is none: a null in its place would satisfy every check that a field is absent.
#[track_caller]
pub fn body(unit: &Unit, kind: &str, prefix: &str) -> Value {
    for object in &unit.objects {
        if object.id.kind.name == kind && object.id.name.starts_with(prefix) {
            return object.body();
        }
    }
    let objects: Vec<_> = unit
        .objects
        .iter()
        .map(|object| object.id.to_string())
        .collect();
    panic!(
        "{} has no {kind} whose name starts with {prefix:?}\nobjects: {objects:?}\nproblems: {:?}",
        unit.id, unit.problems
    )
}

pub fn problems(desired: &Desired) -> String {
    desired
        .problems()
        .iter()
        .map(|problem| format!("{:?} {problem}\n", problem.severity))
        .collect()
}

#[test]
#[should_panic(expected = "ns/c has no DaemonSet whose name starts with \"c\"")]
fn the_body_of_a_missing_object_fails_the_test() {
    body(&unit("", ""), "DaemonSet", "c");
}

/// One of the operator's v1alpha1 kinds in the namespace `ns`. `spec` holds its fields, in YAML's flow style.
pub fn resource(kind: &str, name: &str, spec: &str) -> String {
    format!(
        "apiVersion: opentelemetry.io/v1alpha1\n\
         kind: {kind}\n\
         metadata: {{name: '{name}', namespace: ns}}\n\
         spec: {{{spec}}}\n"
    )
}
