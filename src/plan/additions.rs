//! Copies what others have added to a workload's spec into the workload that replaces it.

use serde_json::Value;

use super::clashes;
use super::field_owners::FieldOwners;
use crate::object::fields::{self, Path};
use crate::object::{entries, items};

/// Copies each addition of `old` that can stand beside what `body` declares, and returns their paths.
pub fn copy(body: &mut Value, old: &Value, owners: &FieldOwners) -> Vec<Path> {
    let mut excluded = clashes::find(body, old);
    // The count is carried over apart, and the selector is often the very reason for the replacement.
    excluded.push(fields::path(&["spec", "replicas"]));
    excluded.push(fields::path(&["spec", "selector"]));
    let spec = fields::path(&["spec"]);
    let mut copied = Vec::new();
    for path in owners.held_by_others() {
        let is_excluded = excluded.iter().any(|prefix| path.starts_with(prefix));
        if path.starts_with(&spec)
            && !is_excluded
            && let Some(extended) = with_field(body, old, &path)
        {
            *body = extended;
            copied.push(path);
        }
    }
    copied
}

/// `ours` with the value that `theirs` has at `path`. `None` if ours has a value there, or no place for one.
fn with_field(ours: &Value, theirs: &Value, path: &[String]) -> Option<Value> {
    let Some((step, rest)) = path.split_first() else {
        return ours.is_null().then(|| theirs.clone());
    };
    let Some(name) = step.strip_prefix("f:") else {
        return with_item(items(ours), items(theirs), step, rest).map(Value::from);
    };
    let value = with_field(&ours[name], theirs.get(name)?, rest)?;
    let mut map = ours.as_object().cloned().unwrap_or_default();
    map.insert(name.to_owned(), value);
    Some(map.into())
}

fn with_item(ours: &[Value], theirs: &[Value], step: &str, rest: &[String]) -> Option<Vec<Value>> {
    let their_place = theirs.iter().position(|item| is_item_at(item, step))?;
    let their_item = &theirs[their_place];
    let mut list = ours.to_vec();
    match list.iter_mut().find(|item| is_item_at(item, step)) {
        Some(item) => *item = with_field(item, their_item, rest)?,
        // Another order would make another pod template, and so restart the pods.
        None if rest.is_empty() => list.insert(their_place.min(ours.len()), their_item.clone()),
        // It was added to an item that we have dropped.
        None => return None,
    }
    Some(list)
}

fn is_item_at(item: &Value, step: &str) -> bool {
    let Some((form, json)) = step.split_at_checked(2) else {
        return false;
    };
    let key: Value = serde_json::from_str(json).unwrap_or_default();
    if form == "v:" {
        return key == *item;
    }
    let names = entries(&key).map(|(name, _)| name.as_str());
    fields::key_step(item, names) == format!("k:{key}")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn workload(container: Value) -> Value {
        json!({"spec": {"template": {"spec": {"containers": [container]}}}})
    }

    /// The old workload, of whose spec `kubectl` holds `set`.
    fn edited(mut old: Value, set: Value) -> (Value, FieldOwners) {
        let entry = json!({"manager": "kubectl", "fieldsV1": {"f:spec": set}});
        old["metadata"]["managedFields"] = json!([entry]);
        let owners = FieldOwners::of(&old, "us");
        (old, owners)
    }

    #[test]
    fn an_addition_is_copied_where_it_can_stand() {
        let variable = |name| json!({"name": name, "value": "theirs"});
        let ours = json!({"name": "A", "value": "ours"});
        let by_reference = json!({"name": "A", "valueFrom": {"fieldRef": {}}});
        let added = json!({r#"k:{"name":"B"}"#: {".": {}, "f:name": {}, "f:value": {}}});
        let changed = json!({r#"k:{"name":"A"}"#: {"f:value": {}}});
        let clashing = json!({r#"k:{"name":"A"}"#: {"f:valueFrom": {"f:fieldRef": {}}}});
        for (case, container, old_env, set, want) in [
            (
                "added",
                "c",
                json!([variable("B"), ours]),
                added.clone(),
                json!([variable("B"), ours]),
            ),
            (
                "changed",
                "c",
                json!([variable("A")]),
                changed,
                json!([ours]),
            ),
            (
                "clashing",
                "c",
                json!([by_reference]),
                clashing,
                json!([ours]),
            ),
            (
                "in a container that is gone",
                "renamed",
                json!([variable("B")]),
                added,
                json!([ours]),
            ),
        ] {
            let containers = json!({r#"k:{"name":"c"}"#: {"f:env": set}});
            let set = json!({"f:template": {"f:spec": {"f:containers": containers}}});
            let (old, owners) = edited(workload(json!({"name": "c", "env": old_env})), set);
            let mut body = workload(json!({"name": container, "env": [ours]}));
            let copied = copy(&mut body, &old, &owners);
            let want = workload(json!({"name": container, "env": want}));
            assert_eq!(body, want, "{case}");
            assert_eq!(copied.len(), usize::from(case == "added"), "{case}");
        }
    }

    #[test]
    fn a_restart_is_copied_and_the_count_is_not() {
        let template = json!({"metadata": {"annotations": {"restartedAt": "noon"}}});
        let old = json!({"spec": {"replicas": 5, "template": template}});
        let annotations = json!({"f:annotations": {".": {}, "f:restartedAt": {}}});
        let set = json!({"f:replicas": {}, "f:template": {"f:metadata": annotations}});
        let (old, owners) = edited(old, set);
        let mut body = json!({"spec": {}});
        copy(&mut body, &old, &owners);
        assert_eq!(body, json!({"spec": {"template": template}}));
    }
}
