//! The checks and writes that bring a unit's objects to a form.
//!
//! Widen, roll and narrow are no stages that must be remembered. While old pods may run, an object that serves pods is
//! written in its wide shape; workloads come after what they need; and once the old pods are gone, the wide shape is
//! simply not the wanted one any more.

use super::attempt::{Attempt, Next, Purpose, Writing};
use super::context::View;
use super::job::{Job, Preparation, Write};
use super::record::Record;
use super::references;
use super::target::Target;
use crate::compile::Unit;
use crate::model::live::{Integrity, LiveObject};
use crate::object::{Digest, Kind, Object, UnitId};
use crate::plan::step::{Step, step};
use crate::plan::widen::{self, Shape};
use crate::plan::{configs, order, rollout, succession};
use crate::problem::Problem;

pub struct FormSteps<'a> {
    form: &'a Unit,
    attempt: &'a mut Attempt,
    record: &'a Record,
    view: View<'a>,
    has_old_pods: bool,
}

/// An object that is not known to be as it should.
struct Open<'a> {
    object: &'a Object,
    step: Step,
    /// What the live object should be known by.
    hash: Digest,
}

impl Open<'_> {
    fn needs_write(&self) -> bool {
        matches!(self.step, Step::Apply | Step::Claim | Step::AwaitDeletion)
    }
}

impl<'a> FormSteps<'a> {
    pub fn new(
        form: &'a Unit,
        attempt: &'a mut Attempt,
        record: &'a Record,
        view: View<'a>,
    ) -> Self {
        // Even with no old pod left, a canary may have to give way to one.
        let is_staging = matches!(attempt.target, Target::Stage { .. });
        Self {
            form,
            attempt,
            record,
            view,
            has_old_pods: is_staging
                || (form.id.is_rendered() && may_have_old_pods(form, record, view)),
        }
    }

    /// `None` if no check or write is left to do.
    pub fn next(mut self, is_busy: &dyn Fn(&UnitId) -> bool) -> Option<Next> {
        let open = self.open_objects();
        if let Some(check) = self.verification(&open).or_else(|| self.preparation(&open)) {
            return Some(check);
        }
        let writes: Vec<_> = open.iter().filter(|it| it.needs_write()).collect();
        if writes.is_empty() || !self.check_references(is_busy) {
            return None;
        }
        writes.iter().find_map(|open| self.write(open, &writes))
    }

    fn live(&self, object: &Object) -> Option<&'a LiveObject> {
        self.view.observed.get(&object.id)
    }

    fn is_wide(&self, object: &Object) -> bool {
        self.has_old_pods && widen::applies_to(&object.id.kind)
    }

    fn open_objects(&mut self) -> Vec<Open<'a>> {
        let observed = self.view.observed;
        let may_be_unwatched = observed.has_stopped_watch();
        self.attempt.outcome.awaits_old_pods = false;
        if !may_be_unwatched
            && observed
                .objects()
                .has_intact(&self.form.id, &self.form.objects)
        {
            return Vec::new();
        }
        let mut open = Vec::new();
        for object in order::objects(self.form) {
            if self.would_shut_out_old_pods(object) {
                self.attempt.outcome.awaits_old_pods = true;
                continue;
            }
            let hash = self.wanted_hash(object);
            self.attempt.outcome.awaits_old_pods |= hash != object.hash;
            let step = step(
                object,
                hash,
                self.live(object),
                &self.view.settings.instance,
            );
            let is_done = matches!(step, Step::Nothing | Step::Suspended);
            let is_unwatched = may_be_unwatched && !observed.is_watched(&object.id);
            if (!is_done || is_unwatched) && !self.skips(object, step) {
                open.push(Open { object, step, hash });
            }
        }
        open
    }

    /// A first NetworkPolicy admits only what the new pods listen on.
    fn would_shut_out_old_pods(&self, object: &Object) -> bool {
        self.has_old_pods
            && widen::is_network_policy(&object.id.kind)
            && self.live(object).is_none()
            && self.record.last_good.object(&object.id).is_none()
    }

    fn wanted_hash(&self, object: &Object) -> Digest {
        let live = self.live(object);
        let live_hash = live.and_then(|live| live.hash);
        // A kept unit's object may have been widened for a form that was then refused. That serves the old pods too.
        let may_stay = matches!(self.attempt.target, Target::Keep(_))
            && live.is_some_and(|it| it.integrity != Integrity::Drifted);
        match live_hash {
            Some(hash) if hash == object.hash || may_stay => hash,
            _ if self.is_wide(object) => widen::hash(object),
            _ => object.hash,
        }
    }

    fn skips(&self, object: &Object, step: Step) -> bool {
        let attempt = &*self.attempt;
        let is_same_write = |it: &Writing| it.id == object.id && it.is_wide == self.is_wide(object);
        if attempt.passed_over.contains(&object.id) || attempt.written.iter().any(is_same_write) {
            return true;
        }
        if attempt.is_applying() {
            return false;
        }
        let owner = self.view.goal.desired.owners.get(&object.id);
        let has_moved = owner.is_some_and(|owner| *owner != self.form.id);
        let was_just_refused = self.record.is_backing_off(self.view.now)
            && self.record.outcome.refused == Some((object.id.clone(), object.hash));
        has_moved || was_just_refused || matches!(step, Step::Claim | Step::AwaitDeletion)
    }

    fn verification(&mut self, open: &[Open]) -> Option<Next> {
        let as_known = |open: &Open| match open.hash == open.object.hash {
            true => open.object.clone(),
            false => Object::with_hash(open.object.body(), open.hash),
        };
        let unchecked = open.iter().filter(|open| open.step == Step::Verify);
        let objects: Vec<_> = unchecked.map(as_known).collect();
        if objects.is_empty() {
            return None;
        }
        self.attempt.repeatable_jobs += 1;
        Some(Next::Run(Job::Verify(objects), Purpose::Check))
    }

    fn preparation(&self, open: &[Open]) -> Option<Next> {
        let objects = open.iter().map(|open| open.object);
        let unprepared = objects.filter(|object| !self.attempt.prepared.contains(&object.id));
        let objects: Vec<_> = unprepared.cloned().collect();
        if objects.is_empty() {
            return None;
        }
        let ids: Vec<_> = objects.iter().map(|object| object.id.clone()).collect();
        let kinds = ids.iter().map(|id| &id.kind);
        let preparation = Preparation {
            coming_kinds: kinds.filter(|kind| self.is_coming(kind)).cloned().collect(),
            may_leave_out: ids.iter().all(|id| self.form.may_go_without(&id.kind)),
            objects,
        };
        Some(Next::Run(Job::Prepare(preparation), Purpose::Prepare(ids)))
    }

    /// The API server serves a kind a moment after its CRD is applied.
    fn is_coming(&self, kind: &Kind) -> bool {
        let definition = self.view.goal.definitions.get(kind);
        let is_defined = definition.is_some_and(|id| self.view.observed.get(id).is_some());
        is_defined && self.attempt.is_applying() && !self.record.has_tried(self.form)
    }

    /// Stops the attempt unless all that the form refers to in the repository is as the commit has it.
    fn check_references(&mut self, is_busy: &dyn Fn(&UnitId) -> bool) -> bool {
        let mut referred = self
            .form
            .refers_to
            .iter()
            .filter(|_| self.attempt.is_applying());
        let Some(id) = referred.find(|id| !references::is_in_place(id, self.view)) else {
            return true;
        };
        if self.view.goal.desired.owners.get(id).is_some_and(is_busy) {
            self.attempt
                .wait_for(format!("it needs {id}, which is being applied"));
        } else {
            let problem = Problem::error(format!("it needs {id}, which could not be applied"));
            self.attempt.fail(problem.fix("mend that first"));
        }
        false
    }

    /// The write of one object, or what must come before it. `None` if it must wait and others needn't.
    fn write(&mut self, open: &Open, all: &[&Open]) -> Option<Next> {
        let object = open.object;
        let is_repair = self.is_repair(open);
        let fight = self.record.fights.delaying(&object.id, self.view.now);
        if let Some(fight) = fight.filter(|_| is_repair) {
            let purpose = Purpose::ExplainFight(object.id.clone());
            let is_unexplained = fight.explanation.is_none();
            return is_unexplained.then(|| Next::Run(Job::ExplainFight(object.clone()), purpose));
        }
        // The API server reads all ClusterRoleBindings to admit a role, so new roles are best created before any binding.
        if object.id.kind.is_binding() && std::mem::take(&mut self.attempt.has_new_role) {
            return Some(Next::GiveWay);
        }
        if self.attempt.is_applying() && !is_repair {
            let precaution = self
                .workload_check(object, all)
                .or_else(|| self.config_mark(object));
            if precaution.is_some() {
                return precaution;
            }
        }
        let writing = Writing {
            id: object.id.clone(),
            hash: object.hash,
            is_wide: self.is_wide(object),
            is_repair,
        };
        Some(Next::Run(
            Job::Apply(self.describe_write(object)),
            Purpose::Write(writing),
        ))
    }

    fn is_repair(&self, open: &Open) -> bool {
        let object = open.object;
        let before = self.record.last_good.object(&object.id);
        let was_in_place = before.is_some_and(|before| before.hash == object.hash);
        let Some(live) = self.live(object) else {
            return was_in_place;
        };
        let is_as_we_left_it =
            live.integrity == Integrity::Intact || live.hash == Some(widen::hash(object));
        live.hash == Some(open.hash) || (was_in_place && !is_as_we_left_it)
    }

    /// Nothing that running pods have is changed for the sake of a workload that the server would refuse.
    fn workload_check(&mut self, object: &Object, all: &[&Open]) -> Option<Next> {
        let mut running = rollout::live_workloads(&self.form.id, self.view.observed);
        let affects_pods = self.live(object).is_some() && running.next().is_some();
        if self.attempt.are_workloads_checked
            || !(affects_pods || may_adopt_pods(self.form, self.view))
        {
            return None;
        }
        let is_changed_workload = |other: &&Object| {
            let is_applied = rollout::as_applied(other, self.view.observed).is_some();
            other.id.kind.is_workload() && other.id != object.id && !is_applied
        };
        let others = all.iter().map(|open| open.object);
        let workloads: Vec<_> = others.filter(is_changed_workload).cloned().collect();
        self.attempt.are_workloads_checked = true;
        if workloads.is_empty() {
            return None;
        }
        Some(Next::Run(Job::CheckWorkloads(workloads), Purpose::Check))
    }

    /// Before a workload leaves its config, that is marked as the last one used, if its age would say otherwise.
    fn config_mark(&mut self, object: &Object) -> Option<Next> {
        if !object.id.kind.is_workload()
            || !self.form.id.is_collector()
            || self.attempt.is_config_marked
        {
            return None;
        }
        self.attempt.is_config_marked = true;
        let (id, last_used) = configs::misplaced_config(self.form, &object.id, self.view.observed)?;
        Some(Next::Run(
            Job::MarkUsed { id, last_used },
            Purpose::MarkUsed,
        ))
    }

    fn describe_write(&self, object: &Object) -> Write {
        let shape = if self.is_wide(object) {
            let outgoing = self.record.last_good.outgoing_object(&object.id).cloned();
            Shape::Wide { outgoing }
        } else {
            Shape::Exact
        };
        let is_scaled = self.view.goal.desired.scaled.contains(&object.id);
        Write {
            object: object.clone(),
            shape,
            is_scaled,
            first_count: is_scaled.then(|| self.inherited_count()).flatten(),
            has_running_pods: rollout::all_workloads(self.form, self.view.observed, |it| {
                it.available > 0
            }),
        }
    }

    /// An autoscaler starts a new workload at its minimum, which may be far less than the one that it replaces has.
    fn inherited_count(&self) -> Option<i64> {
        let observed = self.view.observed;
        let successions = &self.view.state().successions;
        let own = rollout::largest_count([&self.form.id], observed);
        let inherited = own.or_else(|| {
            let predecessor = succession::predecessor(&self.form.id, successions, observed);
            rollout::largest_count(predecessor, observed)
        });
        inherited.filter(|count| *count > 1)
    }
}

/// Even with no pod left, the last good workload comes back if the form's own is refused.
fn may_have_old_pods(form: &Unit, record: &Record, view: View) -> bool {
    let mut fallbacks = record
        .last_good
        .form()
        .into_iter()
        .flat_map(|it| rollout::workloads(it));
    let is_other = |old: &Object| form.object(&old.id).is_none_or(|new| new.hash != old.hash);
    let may_fall_back =
        fallbacks.any(is_other) && !rollout::are_workloads_applied(form, view.observed);
    may_fall_back
        || rollout::has_old_pods(form, view.observed)
        || view.may_miss_workload_of(form)
        || may_adopt_pods(form, view)
}

/// Someone else's workload isn't watched, so one may be running wherever adoption is allowed.
fn may_adopt_pods(form: &Unit, view: View) -> bool {
    rollout::workloads(form).any(|workload| {
        let is_ours = view
            .observed
            .get(&workload.id)
            .is_some_and(LiveObject::is_ours);
        !is_ours && view.settings.may_adopt(&form.id, &workload.id.kind)
    })
}
