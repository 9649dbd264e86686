//! Deletes a leftover, or takes our fields off it, but only ever in a version that was judged.

use serde_json::json;

use super::context::{JobContext, TRIES, keeps_changing};
use crate::cluster::call::{Call, Reply};
use crate::cluster::objects::{Dependents, Location};
use crate::controller::job::{Done, Stop};
use crate::model::live::LiveObject;
use crate::plan::leftovers::{self, Leftover, PruneDecision};

pub async fn run(context: &JobContext, leftover: &Leftover, version: &str) -> Result<Done, Stop> {
    let id = &leftover.id;
    let failed = |error| context.stop(error, format!("delete {id}"));
    let found = context.discovery.resolve_any(&id.kind, version).await;
    let Some(resource) = found.map_err(failed)? else {
        // It went with its CRD.
        context.forget(id, &leftover.live.uid);
        return Ok(Done::Deleted(false));
    };
    let at = Location::new(&resource, id);
    let mut live = leftover.live.clone();
    for _ in 0..TRIES {
        let call = match leftover.decision {
            PruneDecision::Delete => at.delete(&live, Dependents::Delete),
            PruneDecision::Release => release(context, at, &live),
            _ => return Ok(Done::Deleted(false)),
        };
        match context.api.call(&call).await {
            Ok(reply) => {
                record(context, leftover, &reply);
                return Ok(Done::Deleted(leftover.decision == PruneDecision::Delete));
            }
            Err(error) if error.is_outdated() || error.code() == 404 => {}
            Err(error) => return Err(failed(error)),
        }
        match context.read(at).await? {
            Some(now) if is_as_judged(leftover, &now.live) => live = now.live,
            Some(now) if now.live.uid == live.uid => return Ok(Done::Deleted(false)),
            _ => {
                context.forget(id, &live.uid);
                return Ok(Done::Deleted(false));
            }
        }
    }
    Err(keeps_changing(id, "deleted"))
}

/// An apply of no fields at all. With the uid, it can't create the Namespace again if its owner has just deleted it.
fn release(context: &JobContext, at: Location<'_>, live: &LiveObject) -> Call {
    let bare = json!({
        "apiVersion": "v1",
        "kind": "Namespace",
        "metadata": {"name": at.id.name, "uid": live.uid},
    });
    at.apply(bare, Some(&live.version), &context.manager, false)
}

/// An object that stays, or that waits for a finalizer, comes back in the answer.
fn record(context: &JobContext, leftover: &Leftover, reply: &Reply) {
    let id = &leftover.id;
    let stays = leftover.decision == PruneDecision::Release;
    match context.parse(id, reply) {
        Ok(after) if stays || after.terminating.is_some() => context.record(id, after),
        _ => context.forget(id, &leftover.live.uid),
    }
}

/// Whether the object has changed in nothing that its judgement rested on.
fn is_as_judged(leftover: &Leftover, now: &LiveObject) -> bool {
    now.uid == leftover.live.uid
        && now.unit == leftover.live.unit
        && leftovers::decide(&leftover.id, now) == leftover.decision
}
