//! Which units need a look after something has happened.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::context::Context;
use super::goal::{Goal, Standing};
use super::units::Units;
use crate::model::observed::Changes;
use crate::object::{Kind, ObjectId, UnitId};

pub fn objects_changed(changes: &Changes, units: &mut Units, cx: &mut Context) {
    if !units.is_ready {
        return;
    }
    let mut affected = BTreeSet::new();
    for (id, unit) in changes {
        let owner = cx.goal.desired.owners.get(id);
        affected.extend(owner.into_iter().chain(unit).cloned());
        if owner.is_none() && unit.is_none() {
            affected.extend(keepers_of(id, units));
        }
        for unblocked in unblocked_by(id, units, cx) {
            units.end_backoff(&unblocked);
            affected.insert(unblocked);
        }
    }
    for id in &affected {
        units.touch(id, cx);
    }
}

/// The units that are kept at a form with this object. A stranger's object of that name may have stood in the way.
fn keepers_of(id: &ObjectId, units: &Units) -> Vec<UnitId> {
    let kept = units.groups.absent.iter().chain(&units.groups.failing);
    let has_it = |unit: &&UnitId| units.records.get(unit).last_good.object(id).is_some();
    kept.filter(has_it).cloned().collect()
}

/// The units whose next try may well succeed, now that this object has changed.
fn unblocked_by(id: &ObjectId, units: &Units, cx: &Context) -> Vec<UnitId> {
    let Some(live) = cx.observed.get(id) else {
        let owner = cx.goal.desired.owners.get(id);
        let was_refused = |owner: &&UnitId| {
            let refused = &units.records.get(owner).outcome.refused;
            refused.as_ref().is_some_and(|(refused, _)| refused == id)
        };
        return owner.filter(was_refused).into_iter().cloned().collect();
    };
    if id.kind != Kind::NAMESPACE || live.terminating.is_some() {
        return Vec::new();
    }
    let is_inside = |unit: &&UnitId| {
        let mut objects = cx
            .goal
            .unit(unit)
            .into_iter()
            .flat_map(|form| &form.objects);
        objects.any(|object| object.id.namespace.as_ref() == Some(&id.name))
    };
    let retrying = units.groups.retrying.iter();
    retrying.filter(is_inside).cloned().collect()
}

pub fn time_has_come(id: &UnitId, units: &mut Units, cx: &mut Context) {
    if let Some(record) = units.records.get_mut(id)
        && record.wake_at.take_if(|at| *at <= cx.now).is_some()
    {
        units.touch(id, cx);
    }
}

/// `cx.goal` has just taken the place of `earlier`.
pub fn goal_changed(earlier: &Goal, units: &mut Units, cx: &Context) {
    let before = &earlier.desired.units;
    let after = &cx.goal.desired.units;
    for (id, form) in after {
        if before.get(id).is_none_or(|old| !Arc::ptr_eq(old, form)) {
            units.deferred.insert(id.clone());
        }
    }
    let removed = before.keys().filter(|id| !after.contains_key(id));
    units.deferred.extend(removed.cloned());
    units.deferred.extend(units.groups.all().cloned());
    if earlier.standing != Standing::Current {
        defer_all(units, cx);
    }
    retry_now(units);
    units.totals.has_misread_kind = false;
}

pub fn defer_all(units: &mut Units, cx: &Context) {
    let in_commit = cx.goal.desired.units.keys();
    let in_cluster = cx.observed.objects().units();
    let all = in_commit.chain(in_cluster).chain(units.records.ids());
    units.deferred.extend(all.cloned());
}

/// Has the next waves take the units that are backing off.
pub fn retry_now(units: &mut Units) {
    for id in units.groups.retrying.clone() {
        units.end_backoff(&id);
        units.deferred.insert(id);
    }
}

/// What drifted in a pause is repaired at once. What was committed in it waits for a sync, which keeps the order.
pub fn resumed(units: &mut Units, cx: &mut Context) {
    let desired = cx.goal.desired.clone();
    for (id, form) in &desired.units {
        if form.is_applicable() && !units.records.get(id).has_tried(form) {
            units.totals.was_interrupted |= units.deferred.insert(id.clone());
        }
    }
    let known: BTreeSet<_> = units.records.ids().cloned().collect();
    for id in &known {
        units.touch(id, cx);
    }
}
