//! Asks by dry runs whether workloads would be refused, before anything around them is changed.
//!
//! A refusal that an apply would clear, by adoption, by replacement or by removing a clash, is no failure.

use serde_json::Value;

use super::context::JobContext;
use super::{adopt, before_replace};
use crate::cluster::error::ApiError;
use crate::cluster::objects::{FullObject, Location};
use crate::controller::job::{Done, Stop};
use crate::object::{Object, UnitId};
use crate::plan::clashes;

pub async fn run(context: &JobContext, unit: &UnitId, workloads: &[Object]) -> Result<Done, Stop> {
    for workload in workloads {
        let resource = context.resolve(workload).await?;
        let at = Location::new(&resource, &workload.id);
        check(context, unit, at, workload.body()).await?;
    }
    Ok(Done::Checked)
}

async fn check(
    context: &JobContext,
    unit: &UnitId,
    at: Location<'_>,
    body: Value,
) -> Result<(), Stop> {
    let call = match context.live.get(at.id) {
        Some(live) if live.suspended => return Ok(()),
        Some(live) if live.is_ours() => at.dry_run_apply(&body, &context.manager, true),
        // This conflicts with an object that exists, which may be someone else's.
        _ => at
            .apply(body.clone(), None, &context.manager, true)
            .dry_run(),
    };
    let Err(error) = context.api.call(&call).await else {
        return Ok(());
    };
    let may_be_in_the_way = error.is_outdated() || error.code() == 422;
    if !may_be_in_the_way {
        return Err(context.refused(at, &body, error));
    }
    match context.read(at).await? {
        Some(present) => judge(context, unit, at, &body, &present, error).await,
        None if error.is_outdated() => Ok(()),
        None => Err(context.refused(at, &body, error)),
    }
}

/// Tells whether an apply would get past `error`, which may be due to the object that is `present`.
async fn judge(
    context: &JobContext,
    unit: &UnitId,
    at: Location<'_>,
    body: &Value,
    present: &FullObject,
    error: ApiError,
) -> Result<(), Stop> {
    let live = &present.live;
    if !live.is_ours() {
        adopt::check_allowed(&context.settings, unit, at.id, live)?;
    } else if live.suspended {
        return Ok(());
    } else if error.is_immutable() {
        return before_replace::check(context, at, body, present)
            .await
            .map(drop);
    } else if !error.is_outdated() && clashes::find(body, &present.json).is_empty() {
        return Err(context.refused(at, body, error));
    }
    // What is present may hide a fault of our own form, so that is tried alone.
    let alone = at.check_replacement(&context.api, body, &present.json);
    match alone.await {
        Err(error) if matches!(error.code(), 400 | 422) => Err(context.refused(at, body, error)),
        _ => Ok(()),
    }
}
