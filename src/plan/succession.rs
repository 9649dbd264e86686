//! Units that leave Git in the commit in which others come, as they do in a rename or a move.
//!
//! Nothing tells which newcomer stands for which leaver, so all leavers wait for all newcomers.

use std::collections::BTreeSet;

use super::protection::ProtectedUnits;
use super::rollout;
use crate::compile::{Desired, Unit};
use crate::model::observed::Observed;
use crate::model::state::Succession;
use crate::model::workload::Workload;
use crate::object::UnitId;

/// The successions after a commit with this `change`. A newcomer counts for as long as the commit may have it.
pub fn after_commit(
    earlier: &[Succession],
    mut change: Succession,
    desired: &Desired,
    protected: &ProtectedUnits,
) -> Vec<Succession> {
    let has = |unit: &UnitId| desired.units.contains_key(unit);
    let mut successions = Vec::new();
    for succession in earlier {
        let mut succession = succession.clone();
        let has_all_newcomers = succession.arriving.iter().all(has);
        succession
            .arriving
            .retain(|unit| has(unit) || protected.covers(unit));
        succession.leaving.retain(|unit| !has(unit));
        // The newcomer was itself renamed, as when a mistake in its name is mended.
        if !has_all_newcomers && !change.arriving.is_empty() {
            change.leaving.append(&mut succession.leaving);
            change.arriving.append(&mut succession.arriving);
        }
        successions.push(succession);
    }
    successions.push(change);
    successions.retain(|it| !it.leaving.is_empty() && !it.arriving.is_empty());
    successions
}

/// Whether the newcomers can take over. `is_applied` tells whether a unit is in place in the commit's form.
pub fn is_complete(
    succession: &Succession,
    desired: &Desired,
    observed: &Observed,
    is_applied: impl Fn(&Unit) -> bool,
) -> bool {
    let leavers = succession.leaving.iter();
    let mut old_workloads = leavers.flat_map(|unit| rollout::live_workloads(unit, observed));
    // A pod that is restarting counts too, as the newcomer's may never start.
    let has_any_pod =
        |it: &Workload| it.available > 0 || it.existing > 0 || observed.pods().any_in(it.pods);
    let has_old_capacity = old_workloads.any(has_any_pod);
    let old_names: BTreeSet<_> = succession.leaving.iter().map(UnitId::name).collect();
    succession.arriving.iter().all(|id| {
        let Some(unit) = desired.units.get(id) else {
            return false;
        };
        let needs_pods = has_old_capacity || old_names.contains(id.name());
        let has_pods = || rollout::all_workloads(unit, observed, Workload::is_serving);
        unit.unmanaged || (is_applied(unit) && (!needs_pods || has_pods()))
    })
}

/// The leaver that `newcomer` stands for, where that is plain: its namesake, or the largest if no other newcomer
/// lacks a workload.
pub fn predecessor<'a>(
    newcomer: &UnitId,
    successions: &'a [Succession],
    observed: &Observed,
) -> Option<&'a UnitId> {
    let mut successions = successions.iter();
    let succession = successions.find(|it| it.arriving.contains(newcomer))?;
    let has_workload = |unit: &&UnitId| rollout::live_workloads(unit, observed).next().is_some();
    let leavers: Vec<_> = succession.leaving.iter().filter(has_workload).collect();
    let namesake = leavers.iter().find(|unit| unit.name() == newcomer.name());
    let mut others = succession.arriving.iter().filter(|it| *it != newcomer);
    let has_rival = others.any(|it| it.is_collector() && !has_workload(&it));
    let count = |unit: &&&UnitId| rollout::largest_count([**unit], observed);
    let largest = leavers.iter().max_by_key(count);
    namesake.or(largest.filter(|_| !has_rival)).copied()
}
