//! What a sync would do, object by object.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

use super::finding::Finding;
use crate::compile::Desired;
use crate::model::status::Kept;
use crate::object::names::CONFIG_VOLUME;
use crate::object::{Kind, ObjectId, UnitId, items};
use crate::problem::Problem;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Create,
    Update,
    Adopt,
    Replace,
    Delete,
}

#[derive(Debug)]
pub struct Change {
    pub unit: UnitId,
    pub id: ObjectId,
    pub action: Action,
    pub before: Option<Value>,
    pub after: Option<Value>,
}

impl Change {
    pub fn new(
        unit: &UnitId,
        id: &ObjectId,
        action: Action,
        before: Option<Value>,
        after: Option<Value>,
    ) -> Self {
        Self {
            unit: unit.clone(),
            id: id.clone(),
            action,
            before,
            after,
        }
    }

    pub fn restarts_pods(&self, unit_deletes_workload: bool) -> bool {
        if !self.id.kind.is_workload() {
            return false;
        }
        match (&self.before, &self.after) {
            (Some(before), Some(after)) => before["spec"]["template"] != after["spec"]["template"],
            // It takes the place of a workload of another kind or name.
            (None, Some(_)) => unit_deletes_workload,
            (_, None) => false,
        }
    }
}

#[derive(Debug, Default)]
pub struct Forecast {
    pub desired: Arc<Desired>,
    /// Sorted by unit.
    pub changes: Vec<Change>,
    /// The configs that the changed workloads mounted before. A new config has a new name, so no change holds them.
    pub former_configs: BTreeMap<ObjectId, Value>,
    /// What no object's change shows, by unit or file.
    pub remarks: Vec<(String, Finding)>,
    pub kept: Vec<Kept>,
    /// Why the deletions would wait for confirmation.
    pub hold: Option<String>,
    pub problems: Vec<Problem>,
    /// The warnings that the change brings.
    pub warnings: Vec<Problem>,
}

impl Forecast {
    /// A cluster doesn't tell which warnings are new, so those of the units that change stand in for them.
    pub fn warn_of_changed_units(&mut self) {
        for changes in self.changes.chunk_by(|a, b| a.unit == b.unit) {
            let unit = self.desired.units.get(&changes[0].unit);
            let own = unit.iter().flat_map(|unit| &unit.problems);
            let problems = own.chain(self.desired.warnings_of(&changes[0].unit));
            self.warnings
                .extend(problems.filter(|it| !it.is_error()).cloned());
        }
    }

    /// The objects whose bodies [`Self::take_deleted`] needs.
    pub fn deleted_ids(&self) -> Vec<ObjectId> {
        let deletions = self.changes.iter().filter(|it| it.action == Action::Delete);
        deletions.map(|change| change.id.clone()).collect()
    }

    pub fn take_deleted(&mut self, mut bodies: BTreeMap<ObjectId, Value>) {
        for change in &mut self.changes {
            if change.action == Action::Delete {
                change.before = bodies.remove(&change.id);
            }
        }
    }

    /// The objects that belong in `former_configs`, once the deleted ones are known.
    pub fn former_config_ids(&self) -> Vec<ObjectId> {
        let earlier = self.changes.iter().filter_map(|it| it.before.as_ref());
        earlier.filter_map(mounted_config).collect()
    }
}

/// The config of a collector's workload.
pub fn mounted_config(workload: &Value) -> Option<ObjectId> {
    let mut volumes = items(&workload["spec"]["template"]["spec"]["volumes"]).iter();
    let volume = volumes.find(|volume| volume["name"] == CONFIG_VOLUME)?;
    let namespace = workload["metadata"]["namespace"].as_str();
    let name = volume["configMap"]["name"].as_str()?;
    Some(ObjectId::new(Kind::CONFIG_MAP, namespace, name))
}
