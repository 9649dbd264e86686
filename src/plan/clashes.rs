//! Parts of a live object that make even a forced apply invalid, because they can't stand beside what we declare.

use serde_json::Value;

use crate::object::fields::{self, Path, key_step};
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
    let path = fields::path(&["spec"]);
    find_below("spec", &desired["spec"], &live["spec"], &path)
}

/// `name` is that of the field that holds both values, or of the list whose items they are.
fn find_below(name: &str, desired: &Value, live: &Value, path: &[String]) -> Vec<Path> {
    if live.is_array() {
        find_in_list(name, items(desired), items(live), path)
    } else {
        find_in_map(name, desired, live, path)
    }
}

fn find_in_map(name: &str, desired: &Value, live: &Value, path: &[String]) -> Vec<Path> {
    let mut found = Vec::new();
    for (field, theirs) in entries(live) {
        let path = [path, &[format!("f:{field}")]].concat();
        let ours = &desired[field];
        if !ours.is_null() {
            found.extend(find_below(field, ours, theirs, &path));
        } else if is_excluded(name, field, desired) {
            found.push(path);
        }
    }
    found
}

fn find_in_list(name: &str, desired: &[Value], live: &[Value], path: &[String]) -> Vec<Path> {
    let Some(keys) = desired.first().and_then(|item| list_keys(name, item)) else {
        return Vec::new();
    };
    let step = |item: &Value| key_step(item, keys.iter().copied());
    let mut found = Vec::new();
    for theirs in live {
        let path = [path, &[step(theirs)]].concat();
        let has_our_name = desired.iter().any(|ours| ours["name"] == theirs["name"]);
        match desired.iter().find(|ours| step(ours) == step(theirs)) {
            Some(ours) => found.extend(find_below(name, ours, theirs, &path)),
            // A port whose number was edited is a new entry, with the name of ours.
            None if name == "ports" && has_our_name => found.push(path),
            None => {}
        }
    }
    found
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
    let is_declared = |other: &&str| !desired[other].is_null();
    match (parent, field) {
        // A volume has a name and one source.
        ("volumes", _) => true,
        (_, "rollingUpdate") => desired["type"].is_string() && desired["type"] != "RollingUpdate",
        ("rollingUpdate", _) => false,
        _ => ALTERNATIVES
            .iter()
            .any(|set| set.contains(&field) && set.iter().any(is_declared)),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_cant_stand_beside_ours_clashes() {
        let pod = |container| json!({"template": {"spec": {"containers": [container]}}});
        let their_env = json!([{"name": "A", "valueFrom": {}}, {"name": "B", "valueFrom": {}}]);
        for (ours, live, want) in [
            (
                json!({"ports": [{"name": "a", "port": 1}]}),
                json!({"ports": [{"name": "a", "port": 2}, {"name": "b", "port": 3}]}),
                "spec.ports[2 TCP]",
            ),
            (
                json!({"strategy": {"type": "Recreate"}}),
                json!({"strategy": {"rollingUpdate": {}}, "paused": true}),
                "spec.strategy.rollingUpdate",
            ),
            (
                pod(json!({"name": "c", "env": [{"name": "A", "value": "1"}]})),
                pod(json!({"name": "c", "command": ["x"], "env": their_env})),
                "spec.template.spec.containers[c].env[A].valueFrom",
            ),
            (
                json!({"volumes": [{"name": "a", "emptyDir": {}}]}),
                json!({"volumes": [{"name": "a", "secret": {}}, {"name": "b", "secret": {}}]}),
                "spec.volumes[a].secret",
            ),
        ] {
            let found = find(&json!({"spec": ours}), &json!({"spec": live}));
            let shown: Vec<_> = found.iter().map(|path| fields::show(path)).collect();
            assert_eq!(shown, [want]);
        }
    }
}
