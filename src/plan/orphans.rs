//! Which of the units that have left Git may be deleted.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::hold::{self, Prune};
use super::leftovers::{self, Leftover, PruneDecision, spare_all};
use super::protection::ProtectedUnits;
use super::{dependents, succession};
use crate::compile::{Desired, Unit};
use crate::model::observed::Observed;
use crate::model::scope::Scope;
use crate::model::settings::Limits;
use crate::model::state::{Hold, State, Succession};
use crate::object::{ObjectId, UnitId, pod_spec};
use crate::rbac::daemon::rendered_kinds;

pub const HELD: &str = "the prune is held until it is confirmed";
pub const PRUNING_OFF: &str = "pruning is off (--prune=false)";

pub struct Situation<'a> {
    pub desired: &'a Desired,
    pub observed: &'a Observed,
    pub state: &'a State,
    pub protected: &'a ProtectedUnits,
    /// Units that are in the cluster and not in the commit.
    pub absent: &'a BTreeSet<UnitId>,
    /// Units of the commit that have objects which they no longer ask for.
    pub with_leftovers: &'a BTreeSet<UnitId>,
    /// Units of the commit that have an error, or could not be applied.
    pub failing: &'a BTreeSet<UnitId>,
    pub is_applied: &'a dyn Fn(&Unit) -> bool,
    /// Whether a collector that is rolled back would need the object.
    pub is_needed_to_go_back: &'a dyn Fn(&ObjectId) -> bool,
    /// Parts of the cluster that may hold objects of ours, and whose picture can't be trusted.
    pub doubted: &'a [Scope],
    /// The commits that this sync's requests confirm.
    pub confirmations: &'a [String],
    pub limits: Limits,
}

/// The decisions on absent units. Its other fields are the state's, as they are to be stored before any deletion.
#[derive(Debug, Default)]
pub struct Pruning {
    pub units: BTreeMap<UnitId, Vec<Leftover>>,
    pub hold: Option<Hold>,
    pub confirmed: BTreeSet<UnitId>,
    pub unconfirmed: bool,
    pub successions: Vec<Succession>,
}

pub fn absent(desired: &Desired, observed: &Observed) -> BTreeSet<UnitId> {
    let units = observed.objects().units();
    units
        .filter(|unit| !desired.units.contains_key(unit))
        .cloned()
        .collect()
}

/// Why no object at all may be deleted now, not even one that a unit of the commit has left behind.
pub fn general_reason_to_keep(limits: Limits, state: &State) -> Option<&'static str> {
    if limits.prunes {
        state.unconfirmed.then_some(HELD)
    } else {
        Some(PRUNING_OFF)
    }
}

fn has_deletion(leftovers: &[Leftover]) -> bool {
    let mut decisions = leftovers.iter().map(|leftover| leftover.decision);
    decisions.any(|decision| decision == PruneDecision::Delete)
}

/// Whether any of them would be deleted, were it judged alone.
fn is_deletable(leftovers: &[Leftover]) -> bool {
    let mut alone = leftovers
        .iter()
        .map(|it| leftovers::decide(&it.id, &it.live));
    alone.any(|decision| decision == PruneDecision::Delete)
}

impl Situation<'_> {
    pub fn plan(&self) -> Pruning {
        let mut pruning = Pruning {
            units: self.candidates(),
            ..Pruning::default()
        };
        self.spare_dependents(&mut pruning);
        self.decide_hold(&mut pruning);
        for (unit, leftovers) in &mut pruning.units {
            if !self.limits.prunes {
                spare_all(leftovers, PruneDecision::Keep(PRUNING_OFF));
            } else if pruning.hold.is_some() && !pruning.confirmed.contains(unit) {
                spare_all(leftovers, PruneDecision::Keep(HELD));
            }
        }
        self.await_successors(&mut pruning);
        self.spare_dependents(&mut pruning);
        dependents::await_empty_containers(&mut pruning.units, self.desired, self.observed);
        pruning
    }

    /// The objects of each absent unit, spared where it is not certain that the unit is gone and wholly known.
    fn candidates(&self) -> BTreeMap<UnitId, Vec<Leftover>> {
        let mut units = BTreeMap::new();
        if self.absent.is_empty() {
            return units;
        }
        let failing_names: HashSet<_> = self.failing.iter().map(UnitId::name).collect();
        for unit in self.absent {
            let mut leftovers = leftovers::of_absent(unit, self.desired, self.observed);
            if self.protected.covers(unit) {
                let reason = "a file that can't be read may hold it";
                spare_all(&mut leftovers, PruneDecision::Keep(reason));
            } else if failing_names.contains(unit.name()) {
                let reason = "a unit of the same name is failing, and may be it with a typo";
                spare_all(&mut leftovers, PruneDecision::Wait(reason));
            } else if self.may_have_unseen_objects(unit, &leftovers) {
                let reason = "a kind that it may have objects of can't be listed";
                spare_all(&mut leftovers, PruneDecision::Keep(reason));
            } else if leftovers.iter().any(|it| self.may_have_unseen_user(&it.id)) {
                spare_all(
                    &mut leftovers,
                    PruneDecision::Keep(leftovers::UNSEEN_WORKLOAD),
                );
            }
            if leftovers
                .iter()
                .any(|it| (self.is_needed_to_go_back)(&it.id))
            {
                let reason = "a collector may be rolled back to a form that uses it";
                spare_all(&mut leftovers, PruneDecision::Wait(reason));
            }
            if !leftovers.is_empty() {
                units.insert(unit.clone(), leftovers);
            }
        }
        units
    }

    fn may_have_unseen_objects(&self, unit: &UnitId, leftovers: &[Leftover]) -> bool {
        self.doubted.iter().any(|scope| {
            let is_rendered = rendered_kinds().any(|resource| resource.kind == scope.kind);
            let may_hold_more =
                unit.is_rendered() && is_rendered && scope.reaches(unit.namespace());
            may_hold_more || leftovers.iter().any(|leftover| scope.holds(&leftover.id))
        })
    }

    fn may_have_unseen_user(&self, id: &ObjectId) -> bool {
        let is_beside =
            |scope: &Scope| scope.kind.is_workload() && scope.reaches(id.namespace.as_deref());
        pod_spec::may_depend_on(&id.kind) && self.doubted.iter().any(is_beside)
    }

    fn spare_dependents(&self, pruning: &mut Pruning) {
        let units = &mut pruning.units;
        dependents::spare_needed(units, self.failing, self.desired, self.observed);
        dependents::spare_containers(units, self.doubted, self.desired, self.observed);
    }

    /// Whether a unit is absent, and has objects or may have some that we can't see.
    fn may_be_left(&self, unit: &UnitId, pruning: &Pruning) -> bool {
        let is_in_doubt = self
            .doubted
            .iter()
            .any(|scope| scope.reaches(unit.namespace()));
        pruning.units.contains_key(unit) || (is_in_doubt && !self.desired.units.contains_key(unit))
    }

    /// While the state is younger than the objects, even a unit of the commit loses nothing unasked.
    fn unconfirmed_with_leftovers(&self) -> BTreeSet<UnitId> {
        if !self.state.unconfirmed {
            return BTreeSet::new();
        }
        let has_old_objects = |id: &&UnitId| {
            let form = self.desired.units.get(id).filter(|it| it.is_applicable());
            let leftovers = form.map(|form| leftovers::of_form(form, self.desired, self.observed));
            let leftovers = leftovers.unwrap_or_default();
            has_deletion(&leftovers) || leftovers.iter().any(Leftover::is_waiting)
        };
        let with_leftovers = self.with_leftovers.iter();
        with_leftovers.filter(has_old_objects).cloned().collect()
    }

    fn decide_hold(&self, pruning: &mut Pruning) {
        let still_left = |units: &BTreeSet<UnitId>| -> BTreeSet<UnitId> {
            let left = units.iter().filter(|unit| self.may_be_left(unit, pruning));
            left.cloned().collect()
        };
        let mut confirmed = still_left(&self.state.confirmed);
        let earlier_hold = self.state.hold.as_ref();
        let still_held = earlier_hold.map(|hold| still_left(&hold.units));
        let with_leftovers = self.unconfirmed_with_leftovers();
        let mut removed = with_leftovers.clone();
        for (unit, leftovers) in &pruning.units {
            if has_deletion(leftovers) && !confirmed.contains(unit) {
                removed.insert(unit.clone());
            }
        }
        let prune = Prune {
            removed: &removed,
            still_held: still_held.unwrap_or_default(),
            desired: self.desired,
            observed: self.observed,
            state: self.state,
            limits: self.limits,
        };
        let mut hold = prune.hold();

        let is_confirmed = self.confirms(&self.desired.revision.id)
            || hold.as_ref().is_some_and(|it| self.confirms(&it.commit));
        if let Some(lifted) = hold.take_if(|_| is_confirmed) {
            confirmed.extend(lifted.units);
        }
        let has_nothing_to_delete = with_leftovers.is_empty()
            && self.doubted.is_empty()
            && !pruning.units.values().any(|unit| is_deletable(unit));
        pruning.unconfirmed = self.state.unconfirmed && !is_confirmed && !has_nothing_to_delete;
        // With pruning off no new hold is needed, but one that stands must outlast the flag.
        pruning.hold = hold.filter(|_| self.limits.prunes || earlier_hold.is_some());
        pruning.confirmed = confirmed;
    }

    fn confirms(&self, commit: &str) -> bool {
        let mut confirmations = self.confirmations.iter();
        confirmations.any(|written| hold::names_commit(written, commit))
    }

    /// Whether all newcomers can take over but the failing ones, which whoever confirms a prune has seen.
    fn lacks_only_failing(&self, succession: &Succession) -> bool {
        let mut sound = succession.clone();
        sound.arriving.retain(|unit| !self.failing.contains(unit));
        succession::is_complete(&sound, self.desired, self.observed, self.is_applied)
    }

    /// Has leavers wait for their newcomers, and ends each succession that has nothing left to delete.
    fn await_successors(&self, pruning: &mut Pruning) {
        for succession in &self.state.successions {
            let may_be_deleted = |unit: &UnitId| match pruning.units.get(unit) {
                Some(leftovers) => is_deletable(leftovers),
                None => self.may_be_left(unit, pruning),
            };
            if !succession.leaving.iter().any(may_be_deleted) {
                continue;
            }
            pruning.successions.push(succession.clone());
            dependents::spare_rights_in_use(&mut pruning.units, &succession.leaving, self.observed);
            if succession::is_complete(succession, self.desired, self.observed, self.is_applied) {
                continue;
            }
            let may_confirmed_go = self.lacks_only_failing(succession);
            for unit in &succession.leaving {
                if may_confirmed_go && pruning.confirmed.contains(unit) {
                    continue;
                }
                if let Some(leftovers) = pruning.units.get_mut(unit) {
                    spare_all(leftovers, PruneDecision::Wait(leftovers::NOT_REPLACED));
                }
            }
        }
    }
}
