//! All that must come before an object is deleted for the sake of a change that the API server refuses in place.

use serde_json::{Value, json};

use super::applying::{Applying, Next};
use super::context::JobContext;
use crate::cluster::objects::{FullObject, Location};
use crate::controller::job::{Done, Replacing, Stop};
use crate::model::live::Ownership;
use crate::model::state::Replacement;
use crate::object::fields::{self, Path};
use crate::object::{ObjectId, marks};
use crate::plan::additions;
use crate::plan::replacement::{self, Way};

/// The object that is to take another's place.
pub struct NewObject {
    way: Way,
    pub body: Value,
    /// The fields of `body` that others had added to the old object's spec.
    added_by_others: Vec<Path>,
}

/// Makes sure that `old` may be deleted, and that the server would take the new object. It changes nothing.
pub async fn check(
    context: &JobContext,
    at: Location<'_>,
    body: &Value,
    old: &FullObject,
) -> Result<NewObject, Stop> {
    let way = replacement::way(&at.id.kind, body, &old.json);
    replacement::permit(at.id, body, &old.live, &way)?;
    let mut body = body.clone();
    let mut added_by_others = Vec::new();
    if at.id.kind.is_workload() && old.live.is_ours() {
        added_by_others = additions::copy(&mut body, &old.json, &context.field_owners(old));
    }
    let checked = at.check_replacement(&context.api, &body, &old.json).await;
    checked.map_err(|error| context.refused(at, &body, error))?;
    Ok(NewObject {
        way,
        body,
        added_by_others,
    })
}

/// Makes `old` ready for its deletion, which is a job of its own.
pub async fn prepare(
    applying: &Applying<'_>,
    body: &Value,
    old: &FullObject,
) -> Result<Next, Stop> {
    let id = applying.at.id;
    let new_object = check(applying.context, applying.at, body, old).await?;
    if old.live.ownership != Ownership::Proven {
        return claim_owner_label(applying, old).await;
    }
    let keeps_pods = match new_object.way {
        Way::Relabel(patch) => {
            return match applying.patch(old, patch).await? {
                Next::Reread => Ok(Next::Reread),
                _ => Err(relabelling(id)),
            };
        }
        Way::KeepPods if is_relabelling(old) => return Err(relabelling(id)),
        Way::KeepPods => true,
        Way::Recreate => false,
    };
    let owners = applying.context.field_owners(old);
    let replacing = Replacing {
        replacement: Replacement {
            unit: applying.unit.clone(),
            uid: old.live.uid.to_string(),
            body: new_object.body,
            carried: replacement::carried(body, &old.json, &owners),
            added_by_others: new_object.added_by_others,
        },
        old: Some(old.live.clone()),
        keeps_pods,
    };
    Ok(Next::Done(Done::NeedsReplacement(replacing.into())))
}

/// Nothing is deleted without our label in our manager's hands, and here no apply can put it there.
/// It takes two patches: one sets the label, and the next claims it.
async fn claim_owner_label(applying: &Applying<'_>, old: &FullObject) -> Result<Next, Stop> {
    let context = applying.context;
    let patch = if old.json["metadata"]["labels"][marks::OWNER].is_null() {
        json!({"metadata": {"labels": {marks::OWNER: context.instance().name()}}})
    } else {
        let label = fields::path(&["metadata", "labels", marks::OWNER]);
        context.field_owners(old).claim(&[label]).into_patch()
    };
    applying.patch(old, patch).await
}

/// Whether some of the workload's pods have yet to get the labels of its next selector.
fn is_relabelling(old: &FullObject) -> bool {
    let workload = old.live.workload.as_ref();
    let is_complete = workload.is_some_and(|workload| workload.is_complete());
    replacement::is_relabelled(&old.json) && !is_complete
}

fn relabelling(id: &ObjectId) -> Stop {
    Stop::Waiting(format!(
        "the pods of {id} are getting the labels of its new selector"
    ))
}
