//! Which units have left Git, and whether they may be deleted.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use super::fate::{self, Leftover, PRUNING_OFF, PruneDecision, STILL_BOUND};
use super::shields::ProtectedUnits;
use crate::cluster::observed::Observed;
use crate::compile::{Desired, Unit};
use crate::model::settings::Limits;
use crate::model::state::{Hold, State};
use crate::object::{Kind, ObjectId, UnitId};
use crate::rbac::daemon::rendered_kinds;

const SHORTEST_COMMIT_PREFIX: usize = 7;
pub const HELD: &str = "the prune is held until it is confirmed";

pub struct Situation<'a> {
    pub desired: &'a Desired,
    pub observed: &'a Observed,
    pub shields: &'a ProtectedUnits,
    pub state: &'a State,
    /// Kinds whose list failed.
    pub doubted: &'a BTreeSet<Kind>,
    /// Units that could not be applied.
    pub failing: &'a BTreeSet<UnitId>,
    /// The commits that this sync's requests confirm.
    pub confirmations: &'a [String],
    pub limits: Limits,
}

#[derive(Debug, Default)]
pub struct Pruning {
    pub units: BTreeMap<UnitId, Vec<Leftover>>,
    pub hold: Option<Hold>,
    /// Units whose deletion is confirmed.
    pub confirmed: BTreeSet<UnitId>,
    /// The state is still younger than objects that might be pruned.
    pub unconfirmed: bool,
}

pub fn absent(desired: &Desired, observed: &Observed) -> BTreeSet<UnitId> {
    observed
        .units()
        .filter(|unit| !desired.units.contains_key(unit))
        .cloned()
        .collect()
}

/// Why a unit's old objects may not be deleted now, if they may not.
pub fn bar(limits: Limits, state: &State) -> Option<&'static str> {
    if limits.prunes {
        state.unconfirmed.then_some(HELD)
    } else {
        Some(PRUNING_OFF)
    }
}

pub fn names_commit(written: &str, commit: &str) -> bool {
    written.len() >= SHORTEST_COMMIT_PREFIX && commit.starts_with(written)
}

pub fn plan(situation: &Situation) -> Pruning {
    let Situation {
        desired,
        observed,
        state,
        limits,
        ..
    } = situation;
    let mut pruning = Pruning::default();
    for unit in absent(desired, observed) {
        let unwanted = observed
            .of_unit(&unit)
            .filter(|(id, _)| !desired.owners.contains_key(id));
        let mut leftovers: Vec<_> = unwanted.map(|(id, seen)| Leftover::new(id, seen)).collect();
        fate::settle(&mut leftovers);
        if let Some(reason) = doubt(&unit, &leftovers, situation) {
            leftovers.iter_mut().for_each(|left| left.spare(reason));
        }
        pruning
            .units
            .extend((!leftovers.is_empty()).then_some((unit, leftovers)));
    }
    spare_dependencies(&mut pruning.units, situation);
    spare_containers(&mut pruning.units, situation);

    let is_doomed = |leftovers: &[Leftover]| {
        leftovers
            .iter()
            .any(|left| left.fate == PruneDecision::Delete)
    };
    let mut doomed: BTreeSet<_> = pruning
        .units
        .iter()
        .filter(|(_, leftovers)| is_doomed(leftovers))
        .map(|(unit, _)| unit.clone())
        .collect();
    let is_present = |unit: &&UnitId| {
        pruning.units.contains_key(*unit)
            || !situation.doubted.is_empty() && !desired.units.contains_key(*unit)
    };
    let mut confirmed: BTreeSet<_> = state.confirmed.iter().filter(is_present).cloned().collect();
    doomed.retain(|unit| !confirmed.contains(unit));
    let has_old_objects = |unit: &&Arc<Unit>| {
        unit.is_applicable() && is_doomed(&fate::retire(unit, desired, observed, None))
    };
    let retiring: Vec<_> = desired
        .units
        .values()
        .take_while(|_| state.unconfirmed)
        .filter(has_old_objects)
        .collect();
    doomed.extend(retiring.iter().map(|unit| unit.id.clone()));
    let mut hold = hold(&doomed, situation, |unit| is_present(&unit));

    let confirms = |commit: &str| {
        situation
            .confirmations
            .iter()
            .any(|written| names_commit(written, commit))
    };
    let is_confirmed =
        confirms(&desired.revision.id) || hold.as_ref().is_some_and(|hold| confirms(&hold.commit));
    if let Some(lifted) = hold.take_if(|_| is_confirmed) {
        confirmed.extend(lifted.units);
    }
    let is_clear = retiring.is_empty()
        && pruning
            .units
            .values()
            .flatten()
            .all(|left| fate::fate(&left.id, &left.seen) != PruneDecision::Delete);
    pruning.unconfirmed =
        state.unconfirmed && !is_confirmed && !(is_clear && situation.doubted.is_empty());
    for (unit, leftovers) in &mut pruning.units {
        let reason = if !limits.prunes {
            Some(PRUNING_OFF)
        } else {
            (hold.is_some() && !confirmed.contains(unit)).then_some(HELD)
        };
        reason
            .into_iter()
            .for_each(|reason| leftovers.iter_mut().for_each(|left| left.spare(reason)));
    }
    spare_containers(&mut pruning.units, situation);
    // With pruning off no new hold is needed, but one that stands must outlast the flag.
    pruning.hold = hold.filter(|_| limits.prunes || state.hold.is_some());
    pruning.confirmed = confirmed;
    pruning
}

/// Why it is not certain that the unit has left Git, or that all of it is known.
fn doubt(unit: &UnitId, leftovers: &[Leftover], situation: &Situation) -> Option<&'static str> {
    let Situation {
        desired,
        shields,
        doubted,
        failing,
        ..
    } = situation;
    let is_broken = |other: &UnitId| {
        failing.contains(other)
            || desired
                .units
                .get(other)
                .is_some_and(|unit| unit.error().is_some())
    };
    let may_be_it = |other: &&UnitId| other.name() == unit.name() && is_broken(other);
    let is_in_doubt = |kind: &Kind| doubted.contains(kind);
    if shields.cover(unit) {
        Some("a file that can't be read may hold it")
    } else if desired.units.keys().any(|other| may_be_it(&other)) {
        Some("a unit of the same name is failing, and may be it with a typo")
    } else if leftovers.iter().any(|left| is_in_doubt(&left.id.kind))
        || (unit.is_collector() && rendered_kinds().any(|resource| is_in_doubt(&resource.kind)))
    {
        Some("a kind that it may have objects of can't be listed")
    } else {
        None
    }
}

/// A unit that stays as it was may still use a plain object that has left Git.
fn spare_dependencies(units: &mut BTreeMap<UnitId, Vec<Leftover>>, situation: &Situation) {
    let Situation {
        desired,
        observed,
        failing,
        ..
    } = situation;
    if !units.values().flatten().any(Leftover::is_due) {
        return;
    }
    let stuck = desired
        .units
        .values()
        .filter(|unit| unit.error().is_some() || failing.contains(&unit.id));
    let kept = units
        .values()
        .flatten()
        .filter(|left| !left.is_due() && left.seen.terminating.is_none())
        .map(|left| &left.id);
    let staying: Vec<_> = stuck
        .flat_map(|unit| {
            observed
                .ids_of(&unit.id)
                .map(|id| (id, unit.id.is_collector()))
        })
        .filter(|(id, is_derived)| !(*is_derived && id.kind.is_binding()))
        .map(|(id, _)| id)
        .chain(kept)
        .cloned()
        .collect();
    for (unit, left) in units
        .iter_mut()
        .flat_map(|(unit, leftovers)| leftovers.iter_mut().map(move |left| (unit, left)))
    {
        let (id, is_plain) = (left.id.clone(), !unit.is_collector());
        let is_near = |other: &ObjectId| id.namespace.is_none() || other.namespace == id.namespace;
        let may_be_bound = is_plain
            && staying
                .iter()
                .any(|other| other.kind.is_binding() && is_near(other));
        if id.kind.is_role()
            && (may_be_bound
                || desired
                    .units
                    .values()
                    .any(|other| other.refers_to.contains(&id)))
        {
            left.spare(STILL_BOUND);
        } else if is_plain
            && [Kind::SECRET, Kind::CONFIG_MAP, Kind::SERVICE_ACCOUNT].contains(&id.kind)
            && staying
                .iter()
                .any(|other| other.kind.is_workload() && is_near(other))
        {
            left.spare("a workload that is not updated may need it");
        }
    }
}

/// Deleting a Namespace or a CRD deletes what is in it, so it waits until nothing of ours there is to stay.
fn spare_containers(units: &mut BTreeMap<UnitId, Vec<Leftover>>, situation: &Situation) {
    let is_container =
        |left: &Leftover| left.fate == PruneDecision::Delete && left.id.kind.is_container();
    if !units.values().flatten().any(is_container) {
        return;
    }
    let going: HashSet<_> = units
        .values()
        .flatten()
        .filter(|left| left.is_due() || left.seen.terminating.is_some())
        .map(|left| left.id.clone())
        .collect();
    let live = situation
        .observed
        .objects()
        .filter(|(id, seen)| seen.is_ours() && !going.contains(id))
        .map(|(id, _)| id);
    let staying: Vec<&ObjectId> = live.chain(situation.desired.owners.keys()).collect();
    for left in units
        .values_mut()
        .flatten()
        .filter(|left| is_container(left))
    {
        let contains = |id: &&ObjectId| match left.id.kind == Kind::NAMESPACE {
            true => id.namespace.as_ref() == Some(&left.id.name),
            false => situation.desired.catalog.get(&id.kind).is_some_and(|kind| {
                format!("{}.{}", kind.plural, kind.kind.group) == *left.id.name
            }),
        };
        if staying.iter().any(contains) || !situation.doubted.is_empty() {
            left.spare("it may hold objects that stay");
        }
    }
}

/// A hold stands as long as any of its units does, and takes in later removals.
fn hold(
    doomed: &BTreeSet<UnitId>,
    situation: &Situation,
    is_present: impl Fn(&UnitId) -> bool,
) -> Option<Hold> {
    let Situation {
        desired,
        observed,
        state,
        limits,
        ..
    } = situation;
    let commit = desired.revision.id.clone();
    if let Some(earlier) = state
        .hold
        .as_ref()
        .filter(|hold| hold.units.iter().any(&is_present))
    {
        let units = earlier
            .units
            .iter()
            .filter(|unit| is_present(unit))
            .chain(doomed)
            .cloned()
            .collect();
        // Confirming a commit must not delete more than was shown for it.
        let commit = if doomed.is_subset(&earlier.units) {
            earlier.commit.clone()
        } else {
            commit
        };
        return Some(Hold {
            commit,
            units,
            reason: earlier.reason.clone(),
        });
    }
    let (count, all) = (doomed.len(), observed.units().count());
    let reason = if count == 0 {
        return None;
    } else if desired.units.is_empty() {
        "nothing is left in the repository's path".to_owned()
    } else if state.unconfirmed {
        "objects of this instance were there before its state was".to_owned()
    } else if count > limits.most || (count > limits.few && count * 100 > all * limits.percent) {
        format!("it would remove {count} of {all} units")
    } else {
        return None;
    };
    Some(Hold {
        commit,
        reason,
        units: doomed.clone(),
    })
}
