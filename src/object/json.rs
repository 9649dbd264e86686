//! Reads JSON whose shape is not certain, and writes it as YAML.

use serde_json::Value;

/// A JSON string's text, and no text for anything else.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A JSON array's items, and none for anything else.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A JSON object's entries, and none for anything else.
pub fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

pub fn remove(object: &mut Value, key: &str) -> Option<Value> {
    object.as_object_mut()?.remove(key)
}

/// The YAML form of `value`, in which every string stays a string to Kubernetes' and the collector's readers.
pub fn to_yaml(value: &Value) -> String {
    // Folding would make a diff of two long values unreadable.
    let options =
        serde_saphyr::ser_options! { folded_wrap_chars: usize::MAX, min_fold_chars: usize::MAX };
    serde_saphyr::to_string_with_options(value, options).expect("every JSON value has a YAML form")
}

/// The documents as one YAML stream.
pub fn to_yaml_stream(documents: impl IntoIterator<Item = Value>) -> String {
    documents
        .into_iter()
        .map(|document| format!("---\n{}", to_yaml(&document)))
        .collect()
}
