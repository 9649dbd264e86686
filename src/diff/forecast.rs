//! What a sync would do, object by object.

use serde::Serialize;
use serde_json::Value;

use crate::model::status::Kept;
use crate::object::{ObjectId, UnitId};
use crate::problem::Problem;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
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
    /// The object that `before` has yet to be read from.
    pub compared_with: Option<ObjectId>,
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
            compared_with: None,
        }
    }
}

#[derive(Debug, Default)]
pub struct Forecast {
    pub from: String,
    pub to: String,
    pub changes: Vec<Change>,
    pub kept: Vec<Kept>,
    /// Why the deletions would wait for confirmation.
    pub hold: Option<String>,
    pub problems: Vec<Problem>,
}
