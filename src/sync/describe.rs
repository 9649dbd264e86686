//! Tells what the engine knows: as the status, and, once for each change, in the log and as Events.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;

use super::plan::fate::{self, BEING_DELETED, Fate, Leftover};
use super::plan::health::{self, Health, Verdict};
use super::plan::{self, Step};
use super::{Engine, Goal};
use crate::cluster::events::Reason;
use crate::cluster::state::Hold;
use crate::compile::{Desired, Unit};
use crate::object::UnitId;
use crate::problem::{Problem, one_line};
use crate::report::status::{self, Detail, Kept, ObjectStatus, Status, SyncReport, UnitStatus};

const SYNCS_KEPT: usize = 20;

/// What the passes have found that belongs to no unit.
#[derive(Default)]
pub struct Journal {
    pub syncing: bool,
    pub fetch_error: Option<Problem>,
    problems: Vec<Problem>,
    /// The newest first. Polls that found nothing to do are left out.
    pub syncs: VecDeque<SyncReport>,
    last: Option<SyncReport>,
}

pub fn held(hold: &Hold) -> Problem {
    let fix = format!(
        "if that is meant, run `otelsync trigger --confirm-prune {}`, or pass that flag to `sync`",
        hold.commit
    );
    Problem::error(format!("the prune of {} unit(s) is held: {}", hold.units.len(), hold.reason)).fix(fix)
}

fn log(problem: &Problem) {
    let line = one_line(&problem.to_string());
    if problem.is_error() { tracing::error!("{line}") } else { tracing::warn!("{line}") }
}

impl Engine {
    /// The unit's state, and the error if it has failed.
    fn verdict(&self, unit: &Unit) -> (Verdict, Option<Problem>) {
        let (outcome, is_tried) = self.record(&unit.id, |record| (record.outcome.clone(), record.has_tried(unit)));
        let error = unit.error().cloned().or(outcome.error.filter(|_| is_tried).map(|problem| unit.own(problem)));
        let plain = |health, detail: &str| Verdict { health, detail: detail.to_owned(), last_words: None };
        let observed = self.live.observed();
        let verdict = if error.is_some() {
            plain(Health::Failed, "")
        } else if unit.unmanaged {
            plain(Health::Unmanaged, "neither applied nor pruned")
        } else if !is_tried {
            plain(Health::Progressing, if self.api.fence.is_paused() { "waits for `resume`" } else { "being applied" })
        } else if let Some(waiting) = &outcome.waiting {
            plain(Health::Progressing, waiting)
        } else if let Some(absent) =
            unit.objects.iter().find(|object| object.id.kind.is_workload() && observed.get(&object.id).is_none())
        {
            plain(Health::Progressing, &format!("{} is missing", absent.id))
        } else {
            health::of_unit(&unit.id, &observed, |id| unit.object(id).is_some())
        };
        (verdict, error)
    }

    /// Logs and sends an Event if the unit has run into trouble or out of it.
    pub(super) fn announce(&self, id: &UnitId, goal: &Goal) {
        self.progressed.notify_waiters();
        let Some(unit) = goal.desired.units.get(id) else { return };
        let (verdict, error) = self.verdict(unit);
        let (reason, trouble) = match (verdict.health, error) {
            (_, Some(error)) => (Reason::Failed, Some(error.to_string())),
            // The count of pods may change many times within one spell of trouble.
            (Health::Degraded, _) => (Reason::Degraded, Some(format!("{id} is degraded"))),
            (Health::Progressing, _)
                if self.record(id, |record| {
                    !record.has_tried(unit)
                        || record.announced.as_ref().is_some_and(|said| said.ends_with(" is degraded"))
                }) =>
            {
                return;
            }
            _ => (Reason::Recovered, None),
        };
        let (earlier, new_notes) = self.record(id, |record| {
            let new_notes: Vec<_> =
                record.outcome.notes.iter().filter(|note| !record.logged_notes.contains(note)).cloned().collect();
            record.logged_notes = record.outcome.notes.clone();
            (std::mem::replace(&mut record.announced, trouble.clone()), new_notes)
        });
        new_notes.into_iter().for_each(|note| log(&unit.own(note)));
        if earlier == trouble {
            return;
        }
        let note = match trouble {
            Some(trouble) if reason == Reason::Degraded => format!("{trouble}: {}", verdict.detail),
            Some(trouble) => trouble,
            None => format!("{id} has recovered"),
        };
        match reason {
            Reason::Failed => tracing::error!("{}", one_line(&note)),
            Reason::Degraded => tracing::warn!("{}", one_line(&note)),
            _ => tracing::info!("{note}"),
        }
        self.emit(Some(unit), reason, &note);
    }

    /// A unit's first error is left to [`Self::announce`].
    pub(super) fn log_new_problems(&self, earlier: &Desired, desired: &Desired) {
        let known: BTreeSet<_> = earlier.file_problems().collect();
        for problem in desired.file_problems().filter(|problem| !known.contains(problem)) {
            log(problem);
            if problem.is_error() {
                self.emit(None, Reason::Failed, &problem.to_string());
            }
        }
        for unit in desired.units.values().filter(|unit| !unit.problems.is_empty()) {
            let known = earlier.units.get(&unit.id).map_or(&[][..], |before| &before.problems);
            unit.problems
                .iter()
                .filter(|problem| Some(*problem) != unit.error() && !known.contains(problem))
                .for_each(log);
        }
    }

    pub(super) fn note_fetch(&self, error: Option<&Problem>) {
        self.journal.lock().fetch_error = error.cloned();
        match error {
            None => drop(self.metrics.last_fetch.set(Timestamp::now().as_second())),
            Some(_) => drop(self.metrics.failed_fetches.inc()),
        }
    }

    pub(super) fn close_pass(
        &self,
        mut report: SyncReport,
        began: Instant,
        errors: Vec<Problem>,
        warnings: Vec<Problem>,
    ) -> SyncReport {
        let goal = self.goal();
        let mut problems = [errors, warnings].concat();
        if goal.desired.revision.id.is_empty() {
            problems
                .push(Problem::warning("no commit has been read since the start, so nothing is repaired or pruned"));
        }
        let failures: Vec<_> = {
            let records = self.records.lock();
            let failure = |unit: &Arc<Unit>| {
                let applying = || {
                    records
                        .get(&unit.id)
                        .filter(|record| record.outcome.error.is_some() && record.has_tried(unit))?
                        .outcome
                        .error
                        .clone()
                };
                unit.error().cloned().or_else(|| applying().map(|problem| unit.own(problem)))
            };
            goal.desired.units.values().filter_map(failure).collect()
        };
        let paused =
            self.api.fence.is_paused().then(|| Problem::error("the instance is paused").fix("run `otelsync resume`"));
        let general = problems.iter().chain(goal.desired.file_problems()).filter(|problem| problem.is_error());
        report.failed = failures.len();
        report.error = general.chain(&failures).next().cloned().or(paused).or(self.state.get().hold.as_ref().map(held));
        report.ok = report.error.is_none();
        report.seconds = began.elapsed().as_secs_f64();
        self.metrics.count_sync(&report);

        let mut journal = self.journal.lock();
        problems.iter().filter(|problem| !journal.problems.contains(problem)).for_each(log);
        let repeats =
            journal.last.as_ref().is_some_and(|last| (&last.commit, &last.error) == (&report.commit, &report.error));
        if !(repeats && report.changes.is_empty() && report.is_routine()) {
            tracing::info!("{}", report.summary());
            journal.syncs.push_front(report.clone());
            journal.syncs.truncate(SYNCS_KEPT);
        }
        (journal.syncing, journal.problems, journal.last) = (false, problems, Some(report.clone()));
        self.progressed.notify_waiters();
        report
    }

    pub fn status(&self, detail: &Detail) -> Status {
        let (goal, state) = (self.goal(), self.state.get());
        let mut kept: Vec<_> = self
            .plan_pruning(&goal, &[])
            .units
            .iter()
            .flat_map(|(unit, leftovers)| describe_kept(unit, leftovers))
            .collect();
        if goal.desired.revision.id.is_empty() {
            kept.clear();
        }
        let mut units = Vec::with_capacity(goal.desired.units.len());
        for unit in goal.desired.units.values() {
            if unit.is_applicable() {
                let leftovers = fate::retire(unit, &goal.desired, &self.live.observed(), self.settings.limits.prunes);
                kept.extend(describe_kept(&unit.id, &leftovers));
            }
            units.push(self.describe(unit, detail.covers(&unit.id)));
        }
        // A unit whose file can't be read has failed, although the commit no longer names it.
        for file in goal.desired.opaque.iter().filter(|file| file.is_broken()) {
            for id in goal.shields.by_file.get(&*file.path).into_iter().flatten() {
                let error = file.problems.iter().find(|problem| problem.is_error()).cloned();
                units.push(UnitStatus {
                    id: id.to_string(),
                    file: file.path.to_string(),
                    state: Health::Failed,
                    error,
                    ..UnitStatus::default()
                });
            }
        }
        let journal = self.journal.lock();
        let problems = journal.problems.iter().chain(goal.desired.file_problems()).cloned().chain(self.events.denial());
        Status {
            commit: Some(goal.desired.revision.id.clone()).filter(|id| !id.is_empty()),
            message: goal.desired.revision.message.clone(),
            paused: state.paused,
            syncing: journal.syncing,
            problems: problems.collect(),
            hold: state.hold.clone(),
            last_sync: journal.last.clone(),
            syncs: journal.syncs.iter().cloned().collect(),
            units,
            kept,
            ..Status::of(&self.settings)
        }
    }

    /// How many units are in each state, without the cost of a whole status.
    pub fn census(&self) -> status::Census {
        let (goal, state) = (self.goal(), self.state.get());
        let mut census = status::Census {
            paused: state.paused,
            held: state.hold.as_ref().map_or(0, |hold| hold.units.len()),
            ..status::Census::default()
        };
        goal.desired.units.values().for_each(|unit| *census.units.entry(self.verdict(unit).0.health).or_default() += 1);
        let broken = goal.desired.opaque.iter().filter(|file| file.is_broken());
        *census.units.entry(Health::Failed).or_default() +=
            broken.filter_map(|file| goal.shields.by_file.get(&*file.path)).map(BTreeSet::len).sum::<usize>();
        census
    }

    fn describe(&self, unit: &Unit, in_detail: bool) -> UnitStatus {
        let (verdict, error) = self.verdict(unit);
        let mut warnings: Vec<_> =
            unit.problems.iter().filter(|problem| Some(*problem) != error.as_ref()).cloned().collect();
        let mut found = self.record(&unit.id, |record| {
            let from_server = record.warnings.iter().map(|(id, warning)| Problem::warning(format!("{id}: {warning}")));
            let fights =
                record.fights.iter().filter(|fight| !fight.is_over()).filter_map(|fight| fight.account.clone());
            record.outcome.notes.iter().cloned().chain(from_server).chain(fights).collect::<Vec<_>>()
        });
        let mut objects = Vec::new();
        for object in &unit.objects {
            let (id, seen) = (&object.id, self.live.get(&object.id));
            if let Some(seen) = &seen {
                let suspended =
                    || Problem::warning(format!("{id} is suspended, so it is neither repaired nor updated"));
                found.extend(seen.suspended.then(|| suspended().fix("remove its annotation otelsync/suspend")));
                let added = || Problem::warning(format!("others have added to {id}: {}", seen.additions.join(", ")));
                found.extend((!seen.additions.is_empty()).then(added));
            }
            objects.extend(in_detail.then(|| {
                let state = match plan::step(object, seen.as_deref(), &self.settings.instance) {
                    _ if seen.is_none() => "missing",
                    Step::Nothing | Step::Confirm => "in sync",
                    Step::Ask | Step::Apply => "out of sync",
                    Step::Claim => "not ours",
                    Step::Suspended => "suspended",
                    Step::AwaitDeletion => "being deleted",
                };
                ObjectStatus { object: id.to_string(), state: state.to_owned() }
            }));
        }
        warnings.extend(found.into_iter().map(|problem| unit.own(problem)));
        let outline = unit.outline.as_ref();
        UnitStatus {
            id: unit.id.to_string(),
            file: unit.file.to_string(),
            state: verdict.health,
            detail: verdict.detail,
            last_words: verdict.last_words,
            mode: outline.map(|outline| outline.mode.name().to_owned()),
            pipelines: outline.map(|outline| outline.pipelines.clone()).unwrap_or_default(),
            permissions: if in_detail { status::permissions(unit) } else { Vec::new() },
            error,
            warnings,
            objects,
        }
    }
}

fn describe_kept<'a>(unit: &'a UnitId, leftovers: &'a [Leftover]) -> impl Iterator<Item = Kept> {
    leftovers.iter().filter_map(move |left| {
        let reason = match (left.fate, left.seen.terminating.as_deref()) {
            (Fate::Archive, _) => return None,
            (Fate::Keep(BEING_DELETED), Some(finalizers)) if !finalizers.is_empty() => {
                format!("{BEING_DELETED}, and waits for {finalizers}")
            }
            (Fate::Keep(reason), _) => reason.to_owned(),
            (Fate::Delete | Fate::Release, _) => "it is due to be pruned".to_owned(),
        };
        Some(Kept { unit: unit.to_string(), object: left.id.to_string(), reason })
    })
}
