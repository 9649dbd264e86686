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
    let [before, after] = [&change.before, &change.after].map(|body| {
        body.clone()
            .map(|body| to_yaml(&tidy(body)))
            .unwrap_or_default()
    });
    let [shown_before, shown_after] =
        [&before, &after].map(|yaml| mask(yaml, change.id.kind == Kind::SECRET));
    // The real lines are compared, so that a hidden value still shows as changed.
    let [old, new] = [&before, &after].map(|yaml| yaml.lines().collect::<Vec<_>>());
    let diff = TextDiff::configure()
        .timeout(Duration::from_secs(1))
        .diff_slices(&old, &new);
    let mut text = String::new();
    for group in diff.grouped_ops(CONTEXT_LINES) {
        text += &format!("{}\n", similar::udiff::UnifiedHunkHeader::new(&group));
        for line in group
            .iter()
            .flat_map(|operation| diff.iter_changes(operation))
        {
            let shown = match line.tag() {
                ChangeTag::Insert => line.new_index().map(|index| &shown_after[index]),
                ChangeTag::Delete | ChangeTag::Equal => {
                    line.old_index().map(|index| &shown_before[index])
                }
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
    for field in [
        "managedFields",
        "resourceVersion",
        "uid",
        "generation",
        "creationTimestamp",
    ] {
        remove(metadata, field);
    }
    if let Some(annotations) = metadata
        .get_mut("annotations")
        .and_then(Value::as_object_mut)
    {
        let records = [
            marks::HASH,
            "kubectl.kubernetes.io/last-applied-configuration",
            "deployment.kubernetes.io/revision",
        ];
        annotations.retain(|key, _| !records.iter().any(|record| key.starts_with(record)));
    }
    body
}

/// One line for each line of `yaml`.
fn mask(yaml: &str, is_secret: bool) -> Vec<String> {
    // The keys that lead to the current line, each with its indentation.
    let mut parents = Vec::<(usize, String)>::new();
    let (mut after_credential_name, mut hidden_below) = (false, None);
    let mask_line = |line: &str| {
        let content = line.trim_start_matches([' ', '-']);
        let indent = line.len() - content.len();
        if hidden_below.is_some_and(|parent| indent > parent || content.is_empty()) {
            return format!("{}{HIDDEN}", " ".repeat(indent));
        }
        let (key, value) = content
            .split_once(": ")
            .or(content.strip_suffix(':').map(|key| (key, "")))
            .unwrap_or(("", content));
        let name = key.trim_matches(['"', '\'']);
        parents.retain(|(depth, _)| *depth < indent);
        let is_under = |test: &dyn Fn(&str) -> bool| parents.iter().any(|(_, parent)| test(parent));
        // Some tools keep a copy of the whole Secret in an annotation.
        let is_secrets = is_secret
            && is_under(&|parent| matches!(parent, "data" | "stringData" | "annotations"))
            && !name.starts_with("otelsync/");
        // A pod's `secret:` only refers to one.
        let is_credential = secret::names_a_credential(name)
            || is_under(&|parent| parent != "secret" && secret::names_a_credential(parent))
            || (after_credential_name && name == "value");
        let is_reference = value
            .trim_matches(['"', '\''])
            .trim_start_matches("Bearer ")
            .starts_with("${")
            && !value.contains(":-");
        let is_telling = !is_reference && !matches!(value, "true" | "false" | "null" | "{}");
        let is_hidden = !value.is_empty()
            && (is_secrets
                || name == marks::REFERENCES
                || (is_credential && is_telling)
                || secret::assigns_a_credential(value));
        after_credential_name = name == "name" && secret::names_a_credential(value);
        hidden_below = is_hidden.then_some(indent);
        parents.push((indent, name.to_owned()));
        if is_hidden {
            format!("{}{HIDDEN}", &line[..line.len() - value.len()])
        } else {
            secret::hide(line, [""; 0])
        }
    };
    yaml.lines().map(mask_line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_hidden_in_each_of_their_usual_places() {
        for yaml in [
            "api:\n  key: hunter2",
            "headers:\n  x-vendor: hunter2",
            "headers:\n- key: Authorization\n  value: hunter2",
            "tokens:\n- hunter2",
            "key_pem: |\n  a\n\n  hunter2",
            "env:\n- name: DB_PASS\n  value: hunter2",
            "args:\n- --set=exporters.a.password=hunter2",
            "endpoint: https://host/?token=hunter2",
            "endpoint: https://me:hunter2@host",
        ] {
            let masked = mask(
                &format!("{yaml}\nsecret:\n  secretName: shown\ntoken: ${{env:SHOWN}}"),
                false,
            );
            assert_eq!(
                masked[yaml.lines().count() + 1..],
                ["  secretName: shown", "token: ${env:SHOWN}"]
            );
            assert!(!masked.concat().contains("hunter2"), "{masked:?}");
        }
        assert!(
            !mask("metadata:\n  annotations:\n    copy: hunter2", true)
                .concat()
                .contains("hunter2")
        );
    }
}
