//! An object's change as lines of YAML, with no credential in them.

use std::time::Duration;

use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use super::Change;
use crate::object::{Kind, marks, remove, to_yaml};
use crate::secret::{self, HIDDEN};

const CONTEXT_LINES: usize = 3;

/// Lines that start with `+`, `-`, a space or `@@`.
pub fn unified(change: &Change) -> String {
    let [before, after] =
        [&change.before, &change.after].map(|body| body.clone().map(|body| to_yaml(&tidy(body))).unwrap_or_default());
    let [shown_before, shown_after] = [&before, &after].map(|yaml| mask(yaml, change.id.kind == Kind::SECRET));
    // The real lines are compared, so that a hidden value still shows as changed.
    let [old, new] = [&before, &after].map(|yaml| yaml.lines().collect::<Vec<_>>());
    let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_slices(&old, &new);
    let mut text = String::new();
    for group in diff.grouped_ops(CONTEXT_LINES) {
        text += &format!("{}\n", similar::udiff::UnifiedHunkHeader::new(&group));
        for line in group.iter().flat_map(|operation| diff.iter_changes(operation)) {
            let shown = match line.tag() {
                ChangeTag::Insert => line.new_index().map(|index| &shown_after[index]),
                ChangeTag::Delete | ChangeTag::Equal => line.old_index().map(|index| &shown_before[index]),
            };
            text += &format!("{}{}\n", line.tag(), shown.map_or("", String::as_str));
        }
    }
    text
}

/// Drops what the server or we keep for the record. The hash of a Secret would also let its value be guessed.
fn tidy(mut body: Value) -> Value {
    remove(&mut body, "status");
    let metadata = &mut body["metadata"];
    for field in ["managedFields", "resourceVersion", "uid", "generation", "creationTimestamp"] {
        remove(metadata, field);
    }
    if let Some(annotations) = metadata.get_mut("annotations").and_then(Value::as_object_mut) {
        let records =
            [marks::HASH, "kubectl.kubernetes.io/last-applied-configuration", "deployment.kubernetes.io/revision"];
        annotations.retain(|key, _| !records.iter().any(|record| key.starts_with(record)));
    }
    body
}

/// One line for each line of `yaml`.
fn mask(yaml: &str, is_secret: bool) -> Vec<String> {
    let (mut in_data, mut after_credential_name, mut hidden_below) = (false, false, None);
    let mask_line = |line: &str| {
        let content = line.trim_start_matches([' ', '-']);
        let indent = line.len() - content.len();
        if hidden_below.is_some_and(|parent| indent > parent || content.is_empty()) {
            return format!("{}{HIDDEN}", " ".repeat(indent));
        }
        let (key, value) = content.split_once(": ").unwrap_or((content.trim_end_matches(':'), ""));
        let name = key.trim_matches(['"', '\'']);
        if indent == 0 {
            in_data = is_secret && matches!(key, "data" | "stringData");
        }
        let is_reference =
            value.trim_matches(['"', '\'']).trim_start_matches("Bearer ").starts_with("${") && !value.contains(":-");
        let is_credential = secret::names_a_credential(name) && !matches!(value, "true" | "false")
            || (after_credential_name && name == "value");
        let is_hidden = !value.is_empty() && (in_data || name == marks::REFERENCES || (is_credential && !is_reference));
        after_credential_name = name == "name" && secret::names_a_credential(value);
        hidden_below = is_hidden.then_some(indent);
        if is_hidden { format!("{}{key}: {HIDDEN}", &line[..indent]) } else { secret::hide(line, [""; 0]) }
    };
    yaml.lines().map(mask_line).collect()
}
