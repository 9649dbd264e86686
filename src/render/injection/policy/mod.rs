//! Writes the chart's `policies.yaml`: the variables and the mutation of each role's admission policy.
//!
//! The `.cel` files beside this one hold the variables, each under a line `let NAME =`, and `{{NAME}}` there stands
//! for a constant of the code that renders the parameters. CEL has no functions, so a value gets a name within an
//! expression by `[value].map(name, …)[0]`.
//!
//! A policy has one mutation, as an error then leaves the pod whole, and as each costs a conversion of the pod.

mod languages;

use serde_json::{Value, json};

use super::{agents, instrumentation, parameter, sidecar, web_servers};
use crate::object::injection::{self, Payload, Role};
use crate::object::to_yaml;
use crate::render::pod::from_field;

const MUTATION: &str =
    "variables.edits_or_error.map(edit, JSONPatch{op: 'add', path: edit[0], value: edit[1]})";

fn sources(role: Role) -> Vec<&'static str> {
    let own: &[_] = match role {
        Role::Sidecar => &[include_str!("sidecar.cel")],
        Role::Instrumentation => &[
            include_str!("targets.cel"),
            include_str!("environment.cel"),
            include_str!("agents.cel"),
        ],
    };
    [
        &[include_str!("asking.cel")],
        own,
        &[include_str!("adding.cel")],
    ]
    .concat()
}

macro_rules! by_name {
    ($($module:ident::{$($name:ident),*}),*) => {
        vec![$($((stringify!($name), json!($module::$name)),)*)*]
    };
}

fn constants(role: Role) -> Vec<(&'static str, String)> {
    let mut values = by_name![
        injection::{DEFINITION, ONLY, REVISION, WITHHELD, INJECTED, NOT_INJECTED, SIDECAR_LABEL},
        parameter::{LEVEL},
        sidecar::{BORROWED, LABEL},
        instrumentation::{COMMON, DERIVED, SEPARATOR, USES_LABELS, ADDS_UIDS, CONFIG_FOLDER, CONFIG_FILE},
        agents::{LIBC},
        web_servers::{COPIER, SERVICE_VARIABLE}
    ];
    let described = Payload::languages().map(|it| (it.name(), languages::describe(it)));
    values.extend([
        ("prefix", json!(role.prefix())),
        ("languages", described.collect()),
        (
            "language_names",
            Payload::languages().map(Payload::name).collect(),
        ),
        (
            "pod_name",
            from_field("OTEL_RESOURCE_ATTRIBUTES_POD_NAME", "metadata.name"),
        ),
        (
            "pod_uid",
            from_field("OTEL_RESOURCE_ATTRIBUTES_POD_UID", "metadata.uid"),
        ),
        (
            "node_name",
            from_field("OTEL_RESOURCE_ATTRIBUTES_NODE_NAME", "spec.nodeName"),
        ),
        (
            "addresses",
            json!([
                from_field("OTEL_NODE_IP", "status.hostIP"),
                from_field("OTEL_POD_IP", "status.podIP")
            ]),
        ),
    ]);
    let mut constants: Vec<_> = values
        .iter()
        .map(|(name, value)| (*name, literal(value)))
        .collect();
    // The API server's CEL has no `flatten`. This joins `lists`, which holds at most one list for each language.
    let terms =
        (0..Payload::languages().count()).map(|index| format!("dyn(lists)[?{index}].orValue([])"));
    let joined = format!(
        "size(lists) == 1 ? dyn(lists[0]) : {}",
        Vec::from_iter(terms).join(" + ")
    );
    constants.push(("joined", joined));
    constants
}

/// The items of a CEL list or map must all be of one type, which `dyn` is.
fn literal(value: &Value) -> String {
    let item = |value| format!("dyn({})", literal(value));
    match value {
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(item)).join(", ")),
        Value::Object(entries) => {
            let entries = entries
                .iter()
                .map(|(key, value)| format!("{}: {}", json!(key), item(value)));
            format!("{{{}}}", Vec::from_iter(entries).join(", "))
        }
        scalar => scalar.to_string(),
    }
}

fn variables(role: Role) -> Vec<Value> {
    let source = sources(role).concat();
    let lines = source.lines().filter(|line| !line.starts_with("//"));
    let mut source = Vec::from_iter(lines).join("\n");
    for (name, value) in constants(role) {
        source = source.replace(&format!("{{{{{name}}}}}"), &value);
    }
    let variable = |block: &str| {
        let (name, expression) = block.split_once(" =\n").unwrap();
        json!({"name": name, "expression": format!("dyn(\n{}\n)", expression.trim_end())})
    };
    source.split("\nlet ").skip(1).map(variable).collect()
}

#[test]
fn the_charts_policies_have_not_drifted() {
    let policy = |role: Role| {
        let mutation = json!({"patchType": "JSONPatch", "jsonPatch": {"expression": MUTATION}});
        let selector = json!({"matchLabels": {injection::MARK: role.name()}});
        (
            role.name(),
            json!({"selector": selector, "variables": variables(role), "mutations": [mutation]}),
        )
    };
    let head = "# Generated from src/render/injection/policy. To update it, run the tests with OTELSYNC_UPDATE=1.\n";
    let generated = format!(
        "{head}{}",
        to_yaml(&Value::from_iter(Role::ALL.map(policy)))
    );
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/charts/otelsync/policies.yaml");
    if std::env::var_os("OTELSYNC_UPDATE").is_some() {
        std::fs::write(path, &generated).unwrap();
    }
    let is_current = std::fs::read_to_string(path).unwrap() == generated;
    assert!(is_current, "run the tests with OTELSYNC_UPDATE=1");
}
