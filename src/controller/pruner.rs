//! Removes the units that have left Git, in rounds: plan, store what the plan has decided, and only then delete.

use std::time::Duration;

use super::context::{Context, View};
use super::effect::{Effect, Level};
use super::input::Timer;
use super::store::Ticket;
use super::target::Approval;
use super::units::Units;
use crate::model::event::EventReason;
use crate::model::rollout::Rollout;
use crate::object::{Object, ObjectId, UnitId, pod_spec};
use crate::plan::orphans::{Pruning, Situation};
use crate::plan::{kinds, rollout};
use crate::problem::Problem;

/// Between syncs, this much news of the cluster is gathered for one round.
const GATHERING: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Pruner {
    stage: Stage,
    /// The commits that the present sync confirms.
    confirmations: Vec<String>,
    /// The last sync left deletions that only wait for the cluster.
    has_waiting: bool,
    is_timer_set: bool,
    /// Why the state could not be stored, so that nothing was deleted.
    pub failure: Option<Problem>,
}

#[derive(Default)]
enum Stage {
    #[default]
    Idle,
    Planning,
    Saving(Round),
    Removing {
        deleted_before: usize,
    },
}

struct Round {
    ticket: Ticket,
    due: Vec<(UnitId, Approval)>,
    has_new_hold: bool,
    was_unconfirmed: bool,
}

impl Pruner {
    pub fn begin(&mut self, confirmations: &[String]) {
        self.stage = Stage::Planning;
        self.confirmations = confirmations.to_vec();
    }

    /// Nothing more is deleted until the next [`Self::begin`].
    pub fn stop(&mut self) {
        *self = Self {
            is_timer_set: self.is_timer_set,
            ..Self::default()
        };
    }

    pub fn is_idle(&self) -> bool {
        matches!(self.stage, Stage::Idle)
    }

    /// The cluster has changed, which may be what a deletion waits for.
    pub fn note_change(&mut self, units: &Units, cx: &mut Context) {
        let is_needed = self.has_waiting || !units.groups.with_pending_deletes.is_empty();
        if is_needed && !self.is_timer_set {
            self.is_timer_set = true;
            let at = cx.now + GATHERING;
            cx.effects.push(Effect::WakeAt(at, Timer::Pruning));
        }
    }

    pub fn wake(&mut self, is_syncing: bool, units: &mut Units, cx: &mut Context) {
        self.is_timer_set = false;
        if is_syncing || !self.is_idle() {
            return self.note_change(units, cx);
        }
        let with_pending_deletes = units
            .groups
            .with_pending_deletes
            .difference(&units.groups.retrying);
        for id in with_pending_deletes.cloned().collect::<Vec<_>>() {
            units.touch(&id, cx);
        }
        if self.has_waiting {
            self.begin(&[]);
        }
    }

    /// Goes on by one stage, and tells whether it could.
    pub fn advance(&mut self, units: &mut Units, cx: &mut Context) -> bool {
        let is_blocked = match &self.stage {
            Stage::Idle => true,
            Stage::Planning => false,
            Stage::Saving(round) => {
                cx.store.result(round.ticket).is_none() && !cx.store.is_paused()
            }
            Stage::Removing { .. } => !units.are_awaited_done(),
        };
        if is_blocked {
            return false;
        }
        self.stage = match std::mem::take(&mut self.stage) {
            _ if !may_prune(units, cx.view()) => Stage::Idle,
            Stage::Planning => Stage::Saving(self.plan_round(units, cx)),
            Stage::Saving(round) => self.remove(round, units, cx),
            // One deletion may free another, as the last object of a Namespace does.
            Stage::Removing { deleted_before } if units.totals.tally.deleted > deleted_before => {
                Stage::Planning
            }
            Stage::Removing { .. } | Stage::Idle => Stage::Idle,
        };
        true
    }

    fn plan_round(&mut self, units: &mut Units, cx: &mut Context) -> Round {
        let objects = cx.observed.objects();
        units.groups.absent.retain(|unit| objects.has_unit(unit));
        let pruning = plan(units, &self.confirmations, cx.view());
        let mut leftovers = pruning.units.values().flatten();
        self.has_waiting = leftovers.any(|it| it.is_waiting() || it.is_due());

        let mut due = Vec::new();
        for (unit, leftovers) in &pruning.units {
            let cleared = leftovers.iter().filter(|it| it.is_due());
            let approval: Approval = cleared.map(|it| it.id.clone()).collect();
            if !approval.is_empty() && !units.totals.failed_removals.contains_key(unit) {
                due.push((unit.clone(), approval));
            }
        }
        let stored = cx.store.stored();
        let was_unconfirmed = stored.unconfirmed;
        let held_commit = stored.hold.as_ref().map(|hold| &hold.commit);
        let has_new_hold = pruning.hold.as_ref().map(|hold| &hold.commit) != held_commit;

        let state = &mut cx.store.wanted;
        state.hold = pruning.hold;
        state.confirmed = pruning.confirmed;
        state.unconfirmed = pruning.unconfirmed;
        state.successions = pruning.successions;
        Round {
            ticket: cx.store.save(),
            due,
            has_new_hold,
            was_unconfirmed,
        }
    }

    fn remove(&mut self, round: Round, units: &mut Units, cx: &mut Context) -> Stage {
        if let Some(Err(problem)) = cx.store.result(round.ticket) {
            self.failure = Some(problem);
            return Stage::Idle;
        }
        if let Some(hold) = cx.store.wanted.hold.as_ref().filter(|_| round.has_new_hold) {
            let text = hold.problem().to_string();
            cx.log(Level::Warn, None, &text);
            cx.send_event(None, EventReason::PruneHeld, text);
        }
        let deleted_before = units.totals.tally.deleted;
        if round.was_unconfirmed && !cx.store.wanted.unconfirmed {
            for id in units.groups.with_leftovers.clone() {
                units.start(&id, cx);
            }
        }
        for (id, approval) in round.due {
            units.remove(&id, approval, cx);
        }
        Stage::Removing { deleted_before }
    }
}

/// Whether every unit of the commit has had its try, and the commit means what it seems to.
fn may_prune(units: &Units, view: View) -> bool {
    !view.is_paused() && units.deferred.is_empty() && !units.totals.has_misread_kind
}

/// What would become of each absent unit now.
pub fn plan(units: &Units, confirmations: &[String], view: View) -> Pruning {
    let applied = view.state().kinds.iter();
    let doubted: Vec<_> = applied
        .flat_map(|it| kinds::doubted(it, &view.settings.namespaces, view.observed))
        .collect();
    let situation = Situation {
        desired: &view.goal.desired,
        observed: view.observed,
        state: view.state(),
        protected: &view.goal.protected,
        absent: &units.groups.absent,
        with_leftovers: &units.groups.with_leftovers,
        failing: &units.groups.failing,
        is_applied: &|form| units.records.get(&form.id).has_applied(form),
        is_needed_to_go_back: &|id| is_needed_to_go_back(id, units, view),
        doubted: &doubted,
        confirmations,
        limits: view.settings.limits,
    };
    situation.plan()
}

/// Where a collector's stored form has not been loaded, anything beside it may be.
fn is_needed_to_go_back(id: &ObjectId, units: &Units, view: View) -> bool {
    if !pod_spec::may_depend_on(&id.kind) {
        return false;
    }
    let namespace = id.namespace.as_deref();
    let is_named_by = |workload: &Object| {
        let spec = &workload.body()["spec"]["template"]["spec"];
        pod_spec::dependencies(spec, namespace).contains(id)
    };
    let members = view.state().rollouts.iter().flat_map(Rollout::collectors);
    let pinned = members
        .filter(|(_, member)| member.pinned)
        .map(|(it, _)| it);
    let mut beside = pinned.filter(|unit| unit.namespace() == namespace);
    beside.any(|unit| match units.records.get(unit).stored.form() {
        Some(form) => rollout::workloads(form).any(is_named_by),
        None => true,
    })
}
