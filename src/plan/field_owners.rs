//! Edits of `managedFields` that move fields to or from our manager without changing any value.

use serde_json::{Value, json};

use crate::object::fields::{self, Path};
use crate::object::{items, marks, text};

/// Managers that deploy whole objects. They tell the maker of an object that has no field in common with ours.
const DEPLOYERS: [&str; 8] = [
    "manager",
    "opentelemetry-operator",
    "helm",
    "helm-controller",
    "kustomize-controller",
    "kubectl",
    "kubectl-client-side-apply",
    "kubectl-create",
];

/// The `managedFields` of a live object, with the entry of our applies set apart.
pub struct FieldOwners {
    ours: Value,
    others: Vec<Value>,
}

impl FieldOwners {
    pub fn of(live: &Value, manager: &str) -> Self {
        let mut owners = Self {
            ours: new_entry(manager, "Apply", &live["apiVersion"]),
            others: Vec::new(),
        };
        for entry in items(&live["metadata"]["managedFields"]) {
            if is_entry_of(entry, manager, "Apply") {
                owners.ours = entry.clone();
            } else {
                owners.others.push(entry.clone());
            }
        }
        owners
    }

    /// Makes the fields of whoever made the object ours, so that our next apply drops those that we don't declare.
    pub fn inherit(mut self, desired: &Value) -> Self {
        let maker = self.maker(desired);
        let is_makers = |entry: &mut Value| is_main(entry) && maker == entry["manager"];
        let ours = &mut self.ours["fieldsV1"];
        for entry in self.others.extract_if(.., is_makers) {
            fields::unite(ours, &entry["fieldsV1"]);
        }
        // An entry with no fields would be dropped, and with it the mark that the object is ours.
        let hash = fields::path(&["metadata", "annotations", marks::HASH]);
        fields::insert(ours, &hash);
        fields::remove(ours, &fields::path(&["metadata", "ownerReferences"]));
        self.release_replicas()
    }

    /// The manager that has most in common with `desired`, or null if none looks like the object's maker.
    fn maker(&self, desired: &Value) -> Value {
        let rank = |entry: &&Value| {
            let in_common = fields::overlap(&entry["fieldsV1"], desired);
            let is_deployer = DEPLOYERS.contains(&text(&entry["manager"]));
            (in_common, is_deployer)
        };
        let entries = self.others.iter().filter(|entry| is_main(entry));
        match entries.max_by_key(rank) {
            Some(entry) if rank(&entry) > (0, false) => entry["manager"].clone(),
            _ => Value::Null,
        }
    }

    /// A field that nobody holds keeps its value when we stop declaring it.
    pub fn release_replicas(mut self) -> Self {
        let replicas = fields::path(&["spec", "replicas"]);
        fields::remove(&mut self.ours["fieldsV1"], &replicas);
        self
    }

    /// Takes `paths` from everyone else, so that our next apply removes them in the same write that replaces them.
    pub fn claim(mut self, paths: &[Path]) -> Self {
        for path in paths {
            for entry in &mut self.others {
                fields::remove(&mut entry["fieldsV1"], path);
            }
            fields::insert(&mut self.ours["fieldsV1"], path);
        }
        self
    }

    /// Moves what we hold at and below `paths` to `manager`, so that our applies leave it alone.
    pub fn give(mut self, paths: &[Path], manager: &str) -> Self {
        let mut given = json!({});
        for path in paths {
            fields::unite(&mut given, &fields::part(&self.ours["fieldsV1"], path));
            fields::remove(&mut self.ours["fieldsV1"], path);
        }
        if given == json!({}) {
            return self;
        }
        let mut entries = self.others.iter();
        let place = entries.position(|entry| is_entry_of(entry, manager, "Update"));
        let mut entry = match place {
            Some(place) => self.others.remove(place),
            None => new_entry(manager, "Update", &self.ours["apiVersion"]),
        };
        fields::unite(&mut entry["fieldsV1"], &given);
        self.others.push(entry);
        self
    }

    /// Whether our next apply removes `path` as things stand.
    pub fn holds_alone(&self, path: &Path) -> bool {
        holds(&self.ours, path) && !self.others.iter().any(|entry| holds(entry, path))
    }

    /// Who else holds `path`. If nobody does, as after a removal, whoever wrote last.
    pub fn rival(&self, path: Option<&Path>) -> Option<&str> {
        let is_writer = |entry: &&Value| entry["subresource"] != "status";
        let writers = || self.others.iter().filter(is_writer);
        let holder = path.and_then(|path| writers().find(|entry| holds(entry, path)));
        let latest = writers().max_by_key(|entry| text(&entry["time"]));
        holder.or(latest).map(|entry| text(&entry["manager"]))
    }

    /// Whether another manager holds a label or an annotation.
    pub fn others_hold(&self, section: &str, key: &str) -> bool {
        let path = fields::path(&["metadata", section, key]);
        let mut entries = self.others.iter();
        entries.any(|entry| is_main(entry) && holds(entry, &path))
    }

    /// The fields that others hold and we don't. What our own patches have set is not among them.
    pub fn held_by_others(&self) -> Vec<Path> {
        let mut paths = Vec::new();
        for entry in &self.others {
            if is_main(entry) && entry["manager"] != self.ours["manager"] {
                paths.extend(fields::leaves(&entry["fieldsV1"]));
            }
        }
        paths.retain(|path| !holds(&self.ours, path));
        paths
    }

    pub fn into_patch(mut self) -> Value {
        self.others.push(self.ours);
        json!({"metadata": {"managedFields": self.others}})
    }
}

fn new_entry(manager: &str, operation: &str, api_version: &Value) -> Value {
    json!({
        "manager": manager,
        "operation": operation,
        "apiVersion": api_version,
        "fieldsType": "FieldsV1",
        "fieldsV1": {},
    })
}

/// Whether the entry is about the object itself, and not about a subresource such as its status.
fn is_main(entry: &Value) -> bool {
    entry["subresource"].is_null()
}

fn is_entry_of(entry: &Value, manager: &str, operation: &str) -> bool {
    is_main(entry) && entry["manager"] == manager && entry["operation"] == operation
}

fn holds(entry: &Value, path: &[String]) -> bool {
    fields::contains(&entry["fieldsV1"], path)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each manager comes with the fields that it holds in the spec. We are `us`.
    fn owners(managers: &[(&str, Value)]) -> FieldOwners {
        let mut entries = Vec::new();
        for (manager, spec) in managers {
            let mut entry = new_entry(manager, "Apply", &json!("apps/v1"));
            entry["fieldsV1"]["f:spec"] = spec.clone();
            entries.push(entry);
        }
        FieldOwners::of(&json!({"metadata": {"managedFields": entries}}), "us")
    }

    fn spec_fields(owners: FieldOwners) -> Value {
        let patch = owners.into_patch();
        let entries = items(&patch["metadata"]["managedFields"]).iter();
        entries
            .map(|entry| (text(&entry["manager"]), entry["fieldsV1"]["f:spec"].clone()))
            .collect()
    }

    fn spec(field: &str) -> Path {
        fields::path(&["spec", field])
    }

    #[test]
    fn only_the_makers_fields_are_inherited_and_never_its_count() {
        let before = owners(&[
            ("maker", json!({"f:a": {}, "f:b": {}, "f:replicas": {}})),
            ("editor", json!({"f:c": {}})),
        ]);
        let after = before.inherit(&json!({"spec": {"a": 1}}));
        let want = json!({"us": {"f:a": {}, "f:b": {}}, "editor": {"f:c": {}}});
        assert_eq!(spec_fields(after), want);
    }

    #[test]
    fn a_claimed_field_is_ours_alone() {
        let shared = json!({"f:a": {}, "f:b": {}});
        let before = owners(&[("us", shared.clone()), ("editor", shared)]);
        assert!(!before.holds_alone(&spec("a")));
        let after = before.claim(&[spec("a")]);
        assert!(after.holds_alone(&spec("a")));
        assert!(!after.holds_alone(&spec("b")));
    }

    #[test]
    fn a_field_is_given_with_all_below_it_and_only_once() {
        let before = owners(&[("us", json!({"f:a": {"f:x": {}}, "f:b": {}}))]);
        let paths = [spec("a"), spec("unheld")];
        let after = before.give(&paths, "next").give(&paths, "next");
        let want = json!({"us": {"f:b": {}}, "next": {"f:a": {"f:x": {}}}});
        assert_eq!(spec_fields(after), want);
    }

    #[test]
    fn the_rival_is_who_holds_the_field() {
        let owners = owners(&[("first", json!({"f:a": {}})), ("last", json!({"f:b": {}}))]);
        assert_eq!(owners.rival(Some(&spec("a"))), Some("first"));
        assert_eq!(owners.rival(Some(&spec("removed"))), Some("last"));
    }
}
