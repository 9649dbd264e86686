//! Takes in how a job has ended.

use super::attempt::{Attempt, Purpose, Writing};
use super::context::Context;
use super::effect::{Effect, Level};
use super::job::{Change, Done, Replaced, Replacing, Stop};
use super::record::Record;
use super::stored_form::StoredForm;
use super::target::Target;
use crate::model::event::EventReason;
use crate::model::state::AppliedKind;
use crate::model::status::Tally;
use crate::object::{Kind, ObjectId, UnitId, pod_spec};
use crate::problem::Problem;

/// What a job's end means to the sync.
#[derive(Default)]
pub struct Findings {
    pub tally: Tally,
    /// An absent unit's object could not be deleted.
    pub failed_removal: Option<Problem>,
    /// The commit was compiled with a wrong idea of some kind, so what it seems to lack may be in it.
    pub has_misread_kind: bool,
    pub was_interrupted: bool,
}

pub struct JobResults<'a, 'cx> {
    pub unit: &'a UnitId,
    pub attempt: &'a mut Attempt,
    pub record: &'a mut Record,
    pub cx: &'a mut Context<'cx>,
    pub findings: Findings,
}

impl JobResults<'_, '_> {
    pub fn take(mut self, purpose: Purpose, result: Result<Done, Stop>) -> Findings {
        match result {
            Ok(done) => self.succeeded(purpose, done),
            Err(stop) => self.stopped(purpose, stop),
        }
        self.findings
    }

    fn succeeded(&mut self, purpose: Purpose, done: Done) {
        match (purpose, done) {
            (Purpose::Prepare(ids), Done::Prepared { kinds, left_out }) => {
                self.attempt.prepared.extend(ids);
                self.remember_kinds(kinds);
                for (id, problem) in left_out {
                    self.pass_over(id, problem);
                }
            }
            (Purpose::Write(writing), Done::Applied { change, warnings }) => {
                self.keep_warnings(&writing.id, warnings);
                self.applied(writing, change);
            }
            (_, Done::NeedsReplacement(replacing)) => self.begin_replacement(replacing),
            (Purpose::Replace { id, uid }, Done::Replaced(replaced)) => {
                self.end_replacement(id, &uid, replaced);
            }
            (Purpose::Delete(id), Done::Deleted(was_deleted)) => {
                if was_deleted {
                    self.findings.tally.deleted += 1;
                    self.attempt.deleted.push(id.clone());
                }
                self.attempt.passed_over.push(id);
            }
            (Purpose::ExplainFight(id), Done::Explained(cause)) => self.explain_fight(id, &cause),
            (Purpose::DeletePod(id), Done::Deleted(was_deleted)) => {
                if was_deleted {
                    let text = format!("deleted {id}, so that its workload replaces it");
                    self.cx.log(Level::Info, Some(self.unit), &text);
                }
                self.attempt.passed_over.push(id);
            }
            (Purpose::Remember { form, news }, _) => self.record.stored.note_written(form, news),
            (Purpose::ForgetForm, _) => self.record.stored = StoredForm::default(),
            (Purpose::LoadForm, Done::Recovered(objects)) => {
                self.record.stored.note_loaded(self.unit, objects);
                self.record.restore_last_good(self.cx.observed);
            }
            (_, Done::Recovered(objects)) => self.record.last_good.recover(self.unit, objects),
            _ => {}
        }
    }

    fn stopped(&mut self, purpose: Purpose, stop: Stop) {
        let is_about_namespace = matches!(stop, Stop::NoNamespace(_));
        let problem = match stop {
            Stop::Failed(problem) | Stop::NoNamespace(problem) => problem,
            Stop::Waiting(reason) => {
                self.findings.has_misread_kind = matches!(purpose, Purpose::Prepare(_));
                return self.attempt.wait_for(reason);
            }
            Stop::Interrupted => {
                self.findings.was_interrupted = true;
                return self.attempt.wait_for("writes are stopped".to_owned());
            }
        };
        match purpose {
            Purpose::Write(writing) if is_about_namespace && self.is_abroad(&writing.id) => {
                let note = no_rights_in(writing.id.namespace.as_deref().unwrap_or_default());
                self.pass_over(writing.id, note);
            }
            Purpose::Write(writing) if self.attempt.is_applying() => {
                self.attempt.outcome.refused = Some((writing.id, writing.hash));
                self.attempt.fail(problem);
            }
            // The pods that come back could not start without it.
            Purpose::Write(writing)
                if self.attempt.is_reverting() && pod_spec::may_depend_on(&writing.id.kind) =>
            {
                self.attempt.fail(problem);
            }
            Purpose::DeletePod(id) if !matches!(self.attempt.target, Target::Stage { .. }) => {
                self.pass_over(id, problem);
            }
            Purpose::Remember { .. } | Purpose::LoadForm | Purpose::ForgetForm => {
                self.attempt.outcome.note(problem);
            }
            Purpose::Delete(id) if matches!(self.attempt.target, Target::Remove(_)) => {
                self.findings.failed_removal = Some(problem.of_unit(self.unit));
                self.attempt.passed_over.push(id);
            }
            Purpose::Write(Writing { id, .. })
            | Purpose::Delete(id)
            | Purpose::ExplainFight(id) => {
                self.pass_over(id, problem);
            }
            // The order of old configs is not worth holding up a rollout.
            Purpose::MarkUsed => self
                .cx
                .log_problem(Some(self.unit), &problem.into_warning()),
            _ => self.attempt.fail(problem),
        }
    }

    /// Whether this is a collector's object in another namespace. A missing one of those doesn't hold up the collector.
    fn is_abroad(&self, id: &ObjectId) -> bool {
        self.unit.is_rendered() && id.namespace.as_deref() != self.unit.namespace()
    }

    fn pass_over(&mut self, id: ObjectId, problem: Problem) {
        self.attempt.passed_over.push(id);
        self.attempt.outcome.note(problem);
    }

    /// A kind is in the state before its first object is in the cluster, so that none can be forgotten.
    fn remember_kinds(&mut self, kinds: Vec<AppliedKind>) {
        let store = &mut *self.cx.store;
        let is_stored = kinds.iter().all(|kind| store.stored().kinds.contains(kind));
        let is_wanted = kinds.iter().all(|kind| store.wanted.kinds.contains(kind));
        if !is_stored || !is_wanted {
            store.wanted.kinds.extend(kinds);
            self.attempt.ticket = Some(store.save());
        }
    }

    fn keep_warnings(&mut self, id: &ObjectId, warnings: Vec<String>) {
        let known = self
            .record
            .warnings
            .extract_if(.., |(about, _)| about == id);
        let known: Vec<_> = known.map(|(_, warning)| warning).collect();
        for warning in warnings {
            if !known.contains(&warning) {
                self.cx
                    .log(Level::Warn, Some(self.unit), &format!("{id}: {warning}"));
            }
            self.record.warnings.push((id.clone(), warning));
        }
    }

    fn applied(&mut self, writing: Writing, change: Change) {
        match change {
            Change::None => {}
            Change::Postponed(reason) => self.attempt.outcome.waiting = Some(reason),
            Change::Created | Change::Configured => {
                self.changed(&writing, change == Change::Created)
            }
        }
        self.attempt.written.push(writing);
    }

    fn changed(&mut self, writing: &Writing, was_created: bool) {
        let id = &writing.id;
        self.attempt.has_new_role |= was_created && id.kind == Kind::CLUSTER_ROLE;
        if !self.attempt.counted.contains(id) {
            self.attempt.counted.push(id.clone());
            self.findings.tally.created += usize::from(was_created);
            self.findings.tally.configured += usize::from(!was_created);
        }
        if !writing.is_repair {
            let verb = if was_created { "created" } else { "configured" };
            return self
                .cx
                .log(Level::Debug, Some(self.unit), &format!("{verb} {id}"));
        }
        self.record
            .fights
            .count_repair(id, self.cx.now, self.cx.rng);
        let drift = if was_created { "deleted" } else { "changed" };
        let text = format!("repaired {id}, which was {drift}");
        self.cx.effects.push(Effect::CountRepair);
        self.cx.log(Level::Info, Some(self.unit), &text);
        let form = self.attempt.target.form().map(AsRef::as_ref);
        self.cx.send_event(form, EventReason::Repaired, text);
    }

    fn begin_replacement(&mut self, replacing: Box<Replacing>) {
        let kind = ObjectId::of(&replacing.replacement.body).kind.clone();
        // The state is no place for a Secret or a megabyte of data, and with these two nothing is stranded meanwhile.
        if ![Kind::SECRET, Kind::CONFIG_MAP].contains(&kind) {
            let store = &mut *self.cx.store;
            store
                .wanted
                .replacements
                .push(replacing.replacement.clone());
            self.attempt.ticket = Some(store.save());
        }
        self.attempt.replacing = Some(replacing);
    }

    fn end_replacement(&mut self, id: ObjectId, uid: &str, replaced: Replaced) {
        let store = &mut *self.cx.store;
        store.wanted.replacements.retain(|other| other.uid != uid);
        self.attempt.ticket = Some(store.save());
        match replaced {
            Replaced::Whole => {
                self.cx
                    .log(Level::Info, Some(self.unit), &format!("replaced {id}"));
                self.findings.tally.replaced += 1;
                self.attempt.counted.push(id);
            }
            Replaced::NotBegun => {}
            Replaced::Refused(problem) => self.attempt.fail(problem),
        }
    }

    fn explain_fight(&mut self, id: ObjectId, cause: &str) {
        let explanation = Problem::warning(format!("{cause}, so repairs are slowed"))
            .fix("stop it, or leave that field out of the repository");
        self.cx.log_problem(Some(self.unit), &explanation);
        self.record.fights.explain(&id, explanation);
    }
}

fn no_rights_in(namespace: &str) -> Problem {
    let cause = format!(
        "the namespace {namespace} does not exist or is being deleted, so the collector has no rights in it"
    );
    Problem::warning(cause).fix("they are granted once it is there")
}
