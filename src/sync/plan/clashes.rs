//! Parts of a live object that make even a forced apply invalid, because they can't stand beside what we declare.

use serde_json::Value;

use crate::object::fields::{Path, key_step};
use crate::object::{entries, items};

/// Sets of fields of which a map may have only one.
const ALTERNATIVES: [&[&str]; 4] = [
    &["value", "valueFrom"],
    &[
        "fieldRef",
        "resourceFieldRef",
        "configMapKeyRef",
        "secretKeyRef",
    ],
    &["exec", "httpGet", "tcpSocket", "grpc", "sleep"],
    &["minAvailable", "maxUnavailable"],
];

pub fn find(desired: &Value, live: &Value) -> Vec<Path> {
    let mut found = Vec::new();
    visit(
        "spec",
        &desired["spec"],
        &live["spec"],
        &["f:spec".to_owned()],
        &mut found,
    );
    found
}

fn visit(name: &str, desired: &Value, live: &Value, path: &[String], found: &mut Vec<Path>) {
    let below = |step: String| [path, &[step]].concat();
    for (field, theirs) in entries(live) {
        let ours = &desired[field];
        if !ours.is_null() {
            visit(field, ours, theirs, &below(format!("f:{field}")), found);
        } else if is_excluded(name, field, desired) {
            found.push(below(format!("f:{field}")));
        }
    }
    let Some(keys) = items(desired)
        .first()
        .and_then(|item| list_keys(name, item))
    else {
        return;
    };
    let step = |item: &Value| key_step(item, keys.iter().copied());
    for theirs in items(live) {
        match items(desired)
            .iter()
            .find(|ours| step(ours) == step(theirs))
        {
            Some(ours) => visit(name, ours, theirs, &below(step(theirs)), found),
            // A port whose number was edited is a new entry, with the name of ours.
            None if name == "ports"
                && items(desired)
                    .iter()
                    .any(|ours| ours["name"] == theirs["name"]) =>
            {
                found.push(below(step(theirs)))
            }
            None => {}
        }
    }
}

fn list_keys(list: &str, item: &Value) -> Option<&'static [&'static str]> {
    match list {
        "ports" if item["containerPort"].is_null() => Some(&["port", "protocol"]),
        "ports" => Some(&["containerPort", "protocol"]),
        "containers" | "initContainers" | "env" | "volumes" => Some(&["name"]),
        _ => None,
    }
}

/// Whether what we declare in the map `parent` rules out its `field`.
fn is_excluded(parent: &str, field: &str, desired: &Value) -> bool {
    match (parent, field) {
        ("volumes", _) => true,
        (_, "rollingUpdate") => desired["type"]
            .as_str()
            .is_some_and(|kind| kind != "RollingUpdate"),
        ("rollingUpdate", _) => false,
        _ => ALTERNATIVES
            .iter()
            .any(|set| set.contains(&field) && set.iter().any(|other| !desired[other].is_null())),
    }
}
