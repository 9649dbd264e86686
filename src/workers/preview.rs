//! Asks the cluster what a sync would do. No Lease is held for it, so the write gate lets only dry runs through.

use std::collections::BTreeMap;

use futures::{StreamExt, TryStreamExt, stream};

use super::context::JobContext;
use super::dry_run::DryRun;
use super::watches;
use crate::cluster::objects::Location;
use crate::compile::Desired;
use crate::controller::job::Stop;
use crate::diff::{self, Change};
use crate::model::state::State;
use crate::problem::Problem;

/// What the API server says to the objects of a commit.
pub struct Preview {
    pub cluster: diff::Cluster,
    /// All but the deletions, which follow from `cluster`.
    pub changes: Vec<Change>,
    /// The refusals, each placed in its unit's file.
    pub problems: Vec<Problem>,
}

pub async fn run(
    context: &JobContext,
    desired: &Desired,
    state: Option<State>,
) -> Result<Preview, Problem> {
    watches::list_owned(context, desired).await?;
    let dry_run = DryRun::new(context, desired);
    let mut units = Vec::new();
    let mut tries = Vec::new();
    for unit in desired.units.values().filter(|unit| unit.is_applicable()) {
        units.push(unit);
        tries.push(dry_run.try_unit(unit));
    }
    let tries = stream::iter(tries).buffered(context.settings.concurrency);
    let outcomes: Vec<_> = tries.collect().await;

    let mut changes = Vec::new();
    let mut refusing = BTreeMap::new();
    for (unit, outcome) in units.into_iter().zip(outcomes) {
        match outcome {
            Ok(found) => changes.extend(found),
            Err(stop) => _ = refusing.insert(unit.id.clone(), unit.own(into_problem(stop))),
        }
    }
    Ok(Preview {
        problems: refusing.values().cloned().collect(),
        cluster: diff::Cluster {
            observed: std::mem::take(&mut *context.live.observed()),
            state,
            refusing,
        },
        changes,
    })
}

pub async fn read_earlier_forms(
    context: &JobContext,
    changes: &mut [Change],
) -> Result<(), Problem> {
    let mut readings = Vec::new();
    for change in changes {
        readings.push(read_earlier_form(context, change));
    }
    let readings = stream::iter(readings).buffer_unordered(context.settings.concurrency);
    readings.try_collect().await.map_err(into_problem)
}

async fn read_earlier_form(context: &JobContext, change: &mut Change) -> Result<(), Stop> {
    let Some(id) = &change.compared_with else {
        return Ok(());
    };
    let resource = match id.kind.known() {
        Some(known) => Some(known.clone()),
        None => context.discovery.catalog().remove(&id.kind),
    };
    if let Some(resource) = &resource {
        let present = context.read(Location::new(resource, id)).await?;
        change.before = present.map(|present| present.json);
    }
    Ok(())
}

fn into_problem(stop: Stop) -> Problem {
    match stop {
        Stop::Failed(problem) | Stop::NoNamespace(problem) => problem,
        Stop::Waiting(reason) => Problem::error(reason),
        Stop::Interrupted => Problem::error("a preview writes nothing"),
    }
}
