//! Sets of fields, in the form in which `managedFields` holds them.
//!
//! A set is a tree of maps. `f:NAME` steps into a field, `k:{…}` and `v:…` into a list's item, and `.` or an empty map
//! marks a member.

use serde_json::{Value, json};

use super::json::{self, entries, items};

pub type Path = Vec<String>;

/// The path through the fields of these names.
pub fn path(names: &[&str]) -> Path {
    names.iter().map(|name| format!("f:{name}")).collect()
}

/// The fields of `desired` that `set` lacks.
///
/// A member with nothing below it is an atomic value, unless the kind has no schema for it: `doubt_leaves` lists
/// such maps as missing too.
pub fn missing(set: &Value, desired: &Value, doubt_leaves: bool) -> Vec<Path> {
    let mut desired = desired.clone();
    // The server tracks no owner for these.
    json::remove(&mut desired, "apiVersion");
    json::remove(&mut desired, "kind");
    json::remove(&mut desired["metadata"], "name");
    json::remove(&mut desired["metadata"], "namespace");
    let mut found = Vec::new();
    compare(set, &desired, doubt_leaves, &mut Vec::new(), &mut found);
    found
}

fn is_leaf(set: &Value) -> bool {
    entries(set).next().is_none()
}

fn compare(
    set: &Value,
    desired: &Value,
    doubt_leaves: bool,
    path: &mut Path,
    found: &mut Vec<Path>,
) {
    if is_leaf(set) && !path.is_empty() && !(doubt_leaves && desired.is_object()) {
        return;
    }
    let fields = entries(desired).map(|(name, value)| (format!("f:{name}"), value));
    let list = items(desired)
        .iter()
        .map(|item| (item_step(set, item), item));
    for (step, value) in fields.chain(list) {
        let inner = &set[&step];
        path.push(step);
        if !inner.is_null() {
            compare(inner, value, doubt_leaves, path, found);
        } else if value.as_array().is_none_or(|list| !list.is_empty()) {
            // An empty keyed list has no items to own, so it is never in a set.
            found.push(path.clone());
        }
        path.pop();
    }
}

/// The step for `item` in a list's set. If the set lacks it, a step in the form of its neighbours'.
fn item_step(set: &Value, item: &Value) -> String {
    let mut neighbour = None;
    for (step, _) in entries(set) {
        let Some(key) = parse_key(step) else { continue };
        if has_key(item, &key) {
            return step.clone();
        }
        neighbour.get_or_insert(key);
    }
    match neighbour {
        Some(key) => key_step(item, entries(&key).map(|(field, _)| field.as_str())),
        None => format!("v:{item}"),
    }
}

/// The fields and values of a step `k:{…}`.
fn parse_key(step: &str) -> Option<Value> {
    serde_json::from_str(step.strip_prefix("k:")?).ok()
}

fn has_key(item: &Value, key: &Value) -> bool {
    entries(key).all(|(field, value)| match &item[field] {
        // A key's field may be left to its default, as a port's protocol is.
        Value::Null if field == "protocol" => value.is_null() || value == "TCP",
        Value::Null => true,
        written => written == value,
    })
}

pub fn key_step<'a>(item: &Value, fields: impl IntoIterator<Item = &'a str>) -> String {
    let value = |field| {
        if field == "protocol" && item[field].is_null() {
            json!("TCP")
        } else {
            item[field].clone()
        }
    };
    let pairs = fields.into_iter().map(|field| (field, value(field)));
    format!("k:{}", pairs.collect::<Value>())
}

/// The members that have nothing below them. A list's item that is owned as a whole counts as one.
pub fn leaves(set: &Value) -> Vec<Path> {
    let mut found = Vec::new();
    for (step, inner) in entries(set).filter(|(step, _)| *step != ".") {
        let below = if step.starts_with("k:") && !inner["."].is_null() {
            Vec::new()
        } else {
            leaves(inner)
        };
        if below.is_empty() {
            found.push(vec![step.clone()]);
        }
        for mut path in below {
            path.insert(0, step.clone());
            found.push(path);
        }
    }
    found
}

pub fn contains(set: &Value, path: &[String]) -> bool {
    !path.iter().fold(set, |set, step| &set[step]).is_null()
}

pub fn insert(set: &mut Value, path: &[String]) {
    unite(set, &nested(path, json!({})));
}

/// The members of `set` at and below `path`, as a set of their own.
pub fn part(set: &Value, path: &[String]) -> Value {
    match path.iter().fold(set, |set, step| &set[step]) {
        Value::Null => json!({}),
        inner => nested(path, inner.clone()),
    }
}

fn nested(path: &[String], inner: Value) -> Value {
    let steps = path.iter().rev();
    steps.fold(inner, |inner, step| json!({step: inner}))
}

/// Removes `path`, all below it, and the steps to it that then lead nowhere.
pub fn remove(set: &mut Value, path: &[String]) {
    let Some((step, rest)) = path.split_first() else {
        return;
    };
    if rest.is_empty() {
        json::remove(set, step);
    } else if contains(set, path) {
        remove(&mut set[step], rest);
        if is_leaf(&set[step]) {
            json::remove(set, step);
        }
    }
}

pub fn unite(set: &mut Value, other: &Value) {
    for (step, theirs) in entries(other) {
        let ours = &mut set[step];
        if ours.is_null() {
            *ours = theirs.clone();
            continue;
        }
        // An empty map stops marking a member once it has entries, so `.` must take over.
        let needs_mark = is_leaf(ours) != is_leaf(theirs);
        unite(ours, theirs);
        if needs_mark {
            ours["."] = json!({});
        }
    }
}

/// How many members `set` and `desired` have in common.
pub fn overlap(set: &Value, desired: &Value) -> usize {
    let fields = entries(desired).map(|(name, value)| (&set[format!("f:{name}")], value));
    let list = items(desired)
        .iter()
        .map(|item| (&set[item_step(set, item)], item));
    let count = |(inner, value): (&Value, &Value)| match inner.as_object() {
        Some(below) if below.is_empty() => 1,
        Some(_) => overlap(inner, value),
        None => 0,
    };
    fields.chain(list).map(count).sum()
}

/// A path as people write it, such as `spec.ports[4317 TCP].name`.
pub fn show(path: &[String]) -> String {
    let shown: String = path.iter().map(|step| show_step(step)).collect();
    shown.trim_start_matches('.').to_owned()
}

fn show_step(step: &str) -> String {
    if let Some(name) = step.strip_prefix("f:") {
        return format!(".{name}");
    }
    let key = parse_key(step).unwrap_or_default();
    let values: Vec<_> = entries(&key).map(|(_, value)| value.to_string()).collect();
    format!("[{}]", values.join(" ").replace('"', ""))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn service_set() -> Value {
        let port = json!({".": {}, "f:port": {}, "f:name": {}});
        let ports = json!({r#"k:{"port":80,"protocol":"TCP"}"#: port});
        json!({"f:spec": {"f:selector": {}, "f:ports": ports}})
    }

    #[test]
    fn finds_what_a_manager_no_longer_holds() {
        for (spec, want) in [
            (
                json!({"selector": {"a": "b"}, "ports": [{"port": 80, "name": "x"}], "externalIPs": []}),
                vec![],
            ),
            (
                json!({"ports": [{"port": 80, "targetPort": 1}]}),
                vec!["spec.ports[80 TCP].targetPort"],
            ),
            (
                json!({"ports": [{"port": 80, "protocol": "UDP"}]}),
                vec!["spec.ports[80 UDP]"],
            ),
            (json!({"type": "ClusterIP"}), vec!["spec.type"]),
        ] {
            let mut set = service_set();
            set["f:metadata"] = json!({});
            let found = missing(
                &set,
                &json!({"kind": "Service", "metadata": {"name": "a"}, "spec": spec}),
                false,
            );
            assert_eq!(
                found.iter().map(|path| show(path)).collect::<Vec<_>>(),
                want
            );
        }
    }

    #[test]
    fn removing_undoes_inserting() {
        let mut set = service_set();
        let path = ["f:spec", "f:strategy", "f:rollingUpdate"].map(str::to_owned);
        insert(&mut set, &path);
        assert!(contains(&set, &path));
        remove(&mut set, &path);
        assert_eq!(set, service_set());
    }
}
