//! Whether the objects that a unit refers to are ready for it.

use super::context::View;
use crate::model::live::LiveObject;
use crate::object::{ObjectId, UnitId};
use crate::plan::step::{Step, step};
use crate::plan::widen;

/// Whether the object is as the commit has it, or is none of the commit's business.
pub fn is_in_place(id: &ObjectId, view: View) -> bool {
    let live = view.observed.get(id);
    let own_unit = UnitId::manifest(id);
    let owner = view.goal.desired.owners.get(id).unwrap_or(&own_unit);
    let Some(owner) = view.goal.unit(owner) else {
        // It is someone else's business, unless a file that can't be read may hold it.
        return !(live.is_some_and(LiveObject::is_ours) && view.preserves(&own_unit));
    };
    let Some(object) = owner.object(id).filter(|_| owner.error().is_none()) else {
        return false;
    };
    [object.hash, widen::hash(object)].into_iter().any(|hash| {
        match step(object, hash, live, &view.settings.instance) {
            Step::Nothing | Step::Verify => true,
            // A binding must not grant what someone has put into a role by hand.
            Step::Suspended => !id.kind.is_role(),
            _ => false,
        }
    })
}
