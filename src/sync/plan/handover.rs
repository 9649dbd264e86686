//! Edits of `managedFields` that move fields to or from our manager without changing any value.

use serde_json::{Value, json};

use crate::object::fields::{self, Path};
use crate::object::{items, text};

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

/// The entries of a live object, with ours set apart.
pub struct Ledger {
    ours: Value,
    others: Vec<Value>,
}

fn replicas() -> Path {
    vec!["f:spec".to_owned(), "f:replicas".to_owned()]
}

impl Ledger {
    pub fn of(live: &Value, manager: &str) -> Self {
        let is_ours = |entry: &Value| {
            entry["manager"] == manager
                && entry["operation"] == "Apply"
                && entry["subresource"].is_null()
        };
        let (mut ours, others): (Vec<_>, Vec<_>) = items(&live["metadata"]["managedFields"])
            .iter()
            .cloned()
            .partition(is_ours);
        let fresh = || json!({"manager": manager, "operation": "Apply", "apiVersion": live["apiVersion"], "fieldsType": "FieldsV1", "fieldsV1": {}});
        Self {
            ours: ours.pop().unwrap_or_else(fresh),
            others,
        }
    }

    /// Makes the fields of whoever made the object ours, so that our next apply drops those that we don't declare.
    pub fn inherit(mut self, desired: &Value) -> Self {
        let main = || {
            self.others
                .iter()
                .filter(|entry| entry["subresource"].is_null())
        };
        let rank = |entry: &&Value| {
            (
                fields::overlap(&entry["fieldsV1"], desired),
                DEPLOYERS.contains(&text(&entry["manager"])),
            )
        };
        let maker = main()
            .max_by_key(rank)
            .filter(|entry| rank(entry) > (0, false))
            .map(|entry| entry["manager"].clone());
        for entry in self.others.extract_if(.., |entry| {
            entry["subresource"].is_null() && Some(&entry["manager"]) == maker.as_ref()
        }) {
            fields::unite(&mut self.ours["fieldsV1"], &entry["fieldsV1"]);
        }
        // An entry with no fields would be dropped, and with it the mark that the object is ours.
        fields::insert(
            &mut self.ours["fieldsV1"],
            &["f:metadata", "f:annotations", "f:otelsync/hash"].map(str::to_owned),
        );
        fields::remove(
            &mut self.ours["fieldsV1"],
            &["f:metadata", "f:ownerReferences"].map(str::to_owned),
        );
        self.release_replicas()
    }

    /// A field that nobody holds keeps its value when we stop declaring it.
    pub fn release_replicas(mut self) -> Self {
        fields::remove(&mut self.ours["fieldsV1"], &replicas());
        self
    }

    /// Takes `paths` from everyone else, so that our next apply removes them in the same write that replaces them.
    pub fn claim(mut self, paths: &[Path]) -> Self {
        for path in paths {
            self.others
                .iter_mut()
                .for_each(|entry| fields::remove(&mut entry["fieldsV1"], path));
            fields::insert(&mut self.ours["fieldsV1"], path);
        }
        self
    }

    /// Whether our next apply removes `path` as things stand.
    pub fn holds_alone(&self, path: &Path) -> bool {
        fields::contains(&self.ours["fieldsV1"], path)
            && !self
                .others
                .iter()
                .any(|entry| fields::contains(&entry["fieldsV1"], path))
    }

    /// Who else holds `path`. If nobody does, as after a removal, whoever wrote last.
    pub fn rival(&self, path: &Path) -> Option<&str> {
        let writers = || {
            self.others
                .iter()
                .filter(|entry| entry["subresource"] != "status")
        };
        let holder = writers().find(|entry| fields::contains(&entry["fieldsV1"], path));
        holder
            .or(writers().max_by_key(|entry| text(&entry["time"])))
            .map(|entry| text(&entry["manager"]))
    }

    /// Whether another manager holds a label or an annotation.
    pub fn others_hold(&self, section: &str, key: &str) -> bool {
        let path = [
            "f:metadata".to_owned(),
            format!("f:{section}"),
            format!("f:{key}"),
        ];
        self.others.iter().any(|entry| {
            entry["subresource"].is_null() && fields::contains(&entry["fieldsV1"], &path)
        })
    }

    pub fn into_patch(mut self) -> Value {
        self.others.push(self.ours);
        json!({"metadata": {"managedFields": self.others}})
    }
}
