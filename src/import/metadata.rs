//! Tells what people wrote from what tools and the API server have added.

use serde_json::{Value, json};

use crate::object::entries;
use crate::render::is_tracking;

fn is_from_a_tool(key: &str) -> bool {
    let prefixes = [
        "helm.sh/",
        "checksum/config",
        "instrumentation.opentelemetry.io/default-auto-instrumentation-",
    ];
    is_tracking(key)
        || key.ends_with("/last-applied-configuration")
        || key == "app.kubernetes.io/managed-by"
        || prefixes.iter().any(|prefix| key.starts_with(prefix))
}

pub fn users_metadata(metadata: &Value) -> Value {
    let mut kept = json!({"name": metadata["name"]});
    if let Some(namespace) = metadata.get("namespace") {
        kept["namespace"] = namespace.clone();
    }
    for section in ["labels", "annotations"] {
        for (key, value) in entries(&metadata[section]).filter(|(key, _)| !is_from_a_tool(key)) {
            kept[section][key] = value.clone();
        }
    }
    kept
}

pub fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(entries) => entries.values().all(is_empty),
        Value::Bool(_) | Value::Number(_) => false,
    }
}
