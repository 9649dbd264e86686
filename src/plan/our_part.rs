//! Reads back from a live object what one manager has set on it.

use serde_json::{Map, Value};

use crate::model::live::LiveObject;
use crate::object::{Object, entries, items};

/// What we last applied to the object, as far as nobody has changed it since. `json` is the whole of `live`.
pub fn object(live: &LiveObject, json: &Value) -> Option<Object> {
    Some(Object::with_hash(body(live, json)?, live.hash?))
}

/// As [`object`], as a body.
pub fn body(live: &LiveObject, json: &Value) -> Option<Value> {
    let mut body = extract(&live.our_fields.as_ref()?.set(), json);
    // The server tracks no owner for these.
    body["apiVersion"] = json["apiVersion"].clone();
    body["kind"] = json["kind"].clone();
    for key in ["name", "namespace"] {
        if let Some(value) = json["metadata"].get(key) {
            body["metadata"][key] = value.clone();
        }
    }
    Some(body)
}

/// The part of `value` that the field set `set` covers.
pub fn extract(set: &Value, value: &Value) -> Value {
    let is_atomic = entries(set).next().is_none();
    match value {
        Value::Object(fields) if !is_atomic => extract_fields(set, fields).into(),
        Value::Array(_) if !is_atomic => items(value)
            .iter()
            .filter_map(|item| extract_item(set, item))
            .collect(),
        _ => value.clone(),
    }
}

fn extract_fields(set: &Value, fields: &Map<String, Value>) -> Map<String, Value> {
    let mut found = Map::new();
    for (name, value) in fields {
        if let Some(inner) = set.get(format!("f:{name}")) {
            found.insert(name.clone(), extract(inner, value));
        }
    }
    found
}

fn extract_item(set: &Value, item: &Value) -> Option<Value> {
    for (step, inner) in entries(set) {
        let Some((form, text)) = step.split_at_checked(2) else {
            continue;
        };
        let key: Value = serde_json::from_str(text).unwrap_or_default();
        if form == "v:" && key == *item {
            return Some(item.clone());
        }
        if form == "k:" && entries(&key).all(|(field, value)| item[field] == *value) {
            return Some(extract(inner, item));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_others_have_set_is_left_out() {
        let ours = json!({"port": 1, "name": "a", "nodePort": 30000});
        let live = json!({"ports": [ours, {"port": 2}], "selector": {"a": "b"}, "clusterIP": "x"});
        let port = json!({".": {}, "f:port": {}, "f:name": {}});
        let set = json!({"f:ports": {r#"k:{"port":1}"#: port}, "f:selector": {}});
        let want = json!({"ports": [{"port": 1, "name": "a"}], "selector": {"a": "b"}});
        assert_eq!(extract(&set, &live), want);
    }
}
