//! Leaves empty fields out of what is rendered.

use serde_json::Value;

/// `map` less the entries that say nothing, so that we own no field that the definition doesn't set.
pub fn compact(mut map: Value) -> Value {
    let is_empty = |value: &Value| match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(entries) => entries.is_empty(),
        _ => false,
    };
    if let Some(entries) = map.as_object_mut() {
        entries.retain(|_, value| !is_empty(value));
    }
    map
}
