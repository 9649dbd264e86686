//! What the state must say before a commit is applied, and after.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::context::{Context, View};
use super::goal::Goal;
use super::units::Units;
use super::{pruner, turnover};
use crate::compile::Desired;
use crate::model::state::{AppliedKind, State};
use crate::object::{Kind, Resource, UnitId};
use crate::plan::protection::{Past, ProtectedUnits};
use crate::plan::{orphans, succession};

/// Records the source. If the state is new and objects of ours aren't, they may be another source's.
pub fn bind(desired: &Desired, listed: &[Resource], cx: &mut Context) {
    let objects = cx.observed.objects().iter();
    let ours = objects.filter(|(_, live)| live.unit.is_some());
    let found: BTreeSet<_> = ours.map(|(id, _)| &id.kind).collect();
    let wanted: BTreeSet<_> = desired.owners.keys().map(|id| &id.kind).collect();
    let is_in_use = |it: &&Resource| found.contains(&it.kind) || wanted.contains(&it.kind);
    let in_use = listed.iter().filter(is_in_use);

    let state = &mut cx.store.wanted;
    state.unconfirmed |= state.source.is_none() && !found.is_empty();
    state.source = Some(cx.settings.origin.clone());
    state.kinds.extend(in_use.map(AppliedKind::from));
}

/// Makes a goal of the commit, and puts what a restart could not work out again into the wanted state.
pub fn prepare(desired: Arc<Desired>, units: &Units, cx: &mut Context) -> Goal {
    let view = cx.view();
    let absent = orphans::absent(&desired, view.observed);
    let protected = protected_units(&desired, absent.clone(), view);
    let change = turnover::of(&desired, absent, &protected, &units.records, view);
    let state = &mut cx.store.wanted;
    state.successions = succession::after_commit(&state.successions, change, &desired, &protected);
    state.protected = protected.by_file.clone();
    // A unit that has come back is asked about anew when it next leaves.
    state.confirmed.retain(|id| !desired.units.contains_key(id));
    Goal::new(desired, protected)
}

fn protected_units(desired: &Desired, mut absent: BTreeSet<UnitId>, view: View) -> ProtectedUnits {
    if desired.unparsed.is_empty() {
        return ProtectedUnits::default();
    }
    let past = Past {
        desired: view.goal.as_read(),
        by_file: &view.state().protected,
    };
    let remembered = past.by_file.values().flatten();
    let known = remembered.chain(view.goal.desired.units.keys());
    absent.extend(known.filter(|id| !desired.units.contains_key(id)).cloned());
    ProtectedUnits::of(desired, past, &absent)
}

/// Names the goal as the commit that the cluster is kept at.
pub fn name_commit(goal: &Goal, state: &mut State) {
    state.commit = goal.commit().map(str::to_owned);
    state.units = Some(goal.fingerprints.clone());
    state.unmanaged = goal.unmanaged.clone();
}

/// Takes back [`prepare`] and [`name_commit`], for a commit that did not become the goal.
pub fn revert(earlier: State, state: &mut State) {
    state.commit = earlier.commit;
    state.units = earlier.units;
    state.unmanaged = earlier.unmanaged;
    state.protected = earlier.protected;
    state.confirmed = earlier.confirmed;
    state.successions = earlier.successions;
}

/// Records the goal as applied, and drops the kinds that have no objects left, whose rights the admin may take away.
pub fn record(units: &Units, cx: &mut Context) {
    let view = cx.view();
    let mut kinds = view.state().kinds.clone();
    kinds.retain(|applied| may_be_in_use(&applied.kind(), units, view));

    let state = &mut cx.store.wanted;
    name_commit(cx.goal, state);
    state.kinds = kinds;
}

fn may_be_in_use(kind: &Kind, units: &Units, view: View) -> bool {
    let goal = view.goal;
    let groups = &units.groups;
    let is_settled =
        goal.is_whole && groups.failing.is_empty() && view.state().replacements.is_empty();
    if goal.kinds.contains(kind) || !is_settled || !pruner::doubted_scopes(kind, view).is_empty() {
        return true;
    }
    let with_other_objects = groups
        .absent
        .iter()
        .chain(&groups.with_leftovers)
        .chain(&goal.unmanaged);
    let mut objects = with_other_objects.flat_map(|unit| view.observed.objects().ids_of(unit));
    objects.any(|id| id.kind == *kind)
}
