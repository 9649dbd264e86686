//! Finds out whether objects that bear the right hash still have all that it stands for.

use super::context::JobContext;
use crate::cluster::objects::Location;
use crate::controller::job::{Done, Stop};
use crate::model::live::{Integrity, LiveObject};
use crate::object::Object;
use crate::plan::step;

pub async fn run(context: &JobContext, objects: &[Object]) -> Result<Done, Stop> {
    for object in objects {
        let resource = context.resolve(object).await?;
        let at = Location::new(&resource, &object.id);
        context.watch(at).await?;
        if let Some(live) = context.live.get(&object.id) {
            check(context, at, object, &live).await;
        }
        // After a restart this goes through every object, with no request to wait for.
        tokio::task::yield_now().await;
    }
    Ok(Done::Checked)
}

/// Records the answer too. In doubt it is `Drifted`, as an apply then mends the object or tells what is wrong.
pub async fn check(
    context: &JobContext,
    at: Location<'_>,
    object: &Object,
    live: &LiveObject,
) -> Integrity {
    let holds_all = step::lost_fields(object, live, context.instance()).is_empty();
    let integrity = if holds_all || apply_changes_nothing(context, at, object, live).await {
        Integrity::Intact
    } else {
        Integrity::Drifted
    };
    let mut observed = context.live.observed();
    observed.set_integrity(&object.id, live, integrity);
    integrity
}

async fn apply_changes_nothing(
    context: &JobContext,
    at: Location<'_>,
    object: &Object,
    live: &LiveObject,
) -> bool {
    let body = step::body(object, Some(live), context.instance());
    let call = at.dry_run_apply(&body, &context.manager, step::forces(Some(live)));
    let Ok(reply) = context.api.call(&call).await else {
        return false;
    };
    let result = context.parse(at.id, &reply);
    result.is_ok_and(|result| result.our_fields == live.our_fields)
}
