//! Starts watches and stores the state, as the controller asks for it.

use super::cluster::Cluster;
use super::outages::{Outages, WriteFault};
use super::watches::Watches;
use crate::compile::Desired;
use crate::model::state::State;
use crate::object::{Kind, Resource};
use crate::problem::Problem;
use crate::rbac::daemon::rendered_kinds;

/// Returns a warning for each kind that can't be watched.
pub fn watch(
    kinds: impl IntoIterator<Item = Kind>,
    watches: &mut Watches,
    cluster: &Cluster,
    outages: &Outages,
) -> Vec<Problem> {
    let mut warnings = Vec::new();
    for kind in kinds {
        if let Err(problem) = watches.track(&kind, cluster, outages) {
            warnings.push(problem.into_warning());
        }
    }
    warnings
}

pub fn list_owned(
    desired: &Desired,
    watches: &mut Watches,
    cluster: &Cluster,
    outages: &Outages,
) -> Result<Vec<Resource>, Problem> {
    let of_commit = desired.owners.keys().filter_map(|id| id.kind.known());
    let mut resources: Vec<_> = rendered_kinds().chain(of_commit).cloned().collect();
    resources.sort_by(|a, b| a.kind.cmp(&b.kind));
    resources.dedup_by(|a, b| a.kind == b.kind);
    for resource in &resources {
        watches.track(&resource.kind, cluster, outages)?;
    }
    Ok(resources)
}

pub fn store_state(
    state: State,
    cluster: &mut Cluster,
    outages: &mut Outages,
) -> Result<(), Problem> {
    let fault = outages.state_write.take();
    if fault != Some(WriteFault::Refused) {
        cluster.state = Some(state);
    }
    match fault {
        Some(_) => Err(Problem::error("cannot write the state").fix("see the cause")),
        None => Ok(()),
    }
}
