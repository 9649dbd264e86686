//! What the state must say before a commit is applied, and after.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::context::{Context, View};
use super::goal::Goal;
use super::turnover;
use super::units::Units;
use crate::compile::Desired;
use crate::model::state::{AppliedKind, State};
use crate::object::{Resource, UnitId};
use crate::plan::protection::{Past, ProtectedUnits};
use crate::plan::{kinds, orphans, succession};

/// Records the source. If the state is new and objects of ours aren't, they may be another source's.
pub fn bind(desired: &Desired, listed: &[Resource], cx: &mut Context) {
    let objects = cx.observed.objects().iter();
    let ours = objects.filter(|(_, live)| live.unit.is_some());
    let found: Vec<_> = ours.map(|(id, _)| id).collect();
    let wanted = desired.owners.keys();
    let in_use = wanted.chain(found.iter().copied());

    let state = &mut cx.store.wanted;
    state.unconfirmed |= state.source.is_none() && !found.is_empty();
    state.source = Some(cx.settings.origin.clone());
    for id in in_use.filter(|id| cx.observed.is_watched(id)) {
        if let Some(resource) = listed.iter().find(|it| it.kind == id.kind) {
            let entry = kinds::entry_for(resource, id, &cx.settings.namespaces, cx.observed);
            state.kinds.insert(entry);
        }
    }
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
    state.has_newer_definitions |= has_newer_definitions(&desired);
    // A unit that has come back is asked about anew when it next leaves.
    state.confirmed.retain(|id| !desired.units.contains_key(id));
    Goal::new(desired, protected)
}

fn has_newer_definitions(desired: &Desired) -> bool {
    desired.units.values().any(|it| it.is_beyond_first_format())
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
    state.has_newer_definitions = earlier.has_newer_definitions;
}

/// Records the goal as applied, and drops the kinds that have no objects left, whose rights the admin may take away.
pub fn record(units: &Units, cx: &mut Context) {
    let view = cx.view();
    let applied = view.state().kinds.iter();
    let kinds = applied.flat_map(|it| still_in_use(it, units, view));
    let kinds = kinds.collect();
    // A unit that has failed, or whose prune waits, still runs as an earlier commit had it.
    let is_all_applied = is_settled(units, view) && units.groups.absent.is_empty();

    let state = &mut cx.store.wanted;
    if state.has_newer_definitions && is_all_applied {
        state.has_newer_definitions = has_newer_definitions(&cx.goal.desired);
    }
    name_commit(cx.goal, state);
    state.kinds = kinds;
}

fn is_settled(units: &Units, view: View) -> bool {
    view.goal.is_whole && units.groups.failing.is_empty() && view.state().replacements.is_empty()
}

/// What is left of an entry. One for all namespaces may give way to those of the namespaces that have objects.
fn still_in_use(applied: &AppliedKind, units: &Units, view: View) -> Vec<AppliedKind> {
    let goal = view.goal;
    let groups = &units.groups;
    let scope = applied.scope();
    if goal.scopes.contains(&scope)
        || !is_settled(units, view)
        || !kinds::doubted(applied, &view.settings.namespaces, view.observed).is_empty()
    {
        return vec![applied.clone()];
    }
    let with_other_objects = groups
        .absent
        .iter()
        .chain(&groups.with_leftovers)
        .chain(&goal.unmanaged);
    let others = with_other_objects.flat_map(|unit| view.observed.objects().ids_of(unit));
    let objects = goal.desired.owners.keys().chain(others);
    let mut held = objects.filter(|id| scope.holds(id));
    if applied.namespace.is_some() {
        return Vec::from_iter(held.next().map(|_| applied.clone()));
    }
    let narrowed = |id| AppliedKind {
        namespace: kinds::usual_namespace(id),
        ..applied.clone()
    };
    held.map(narrowed).collect()
}
