//! Tells of each change once: in the log, as an Event, and in the list of syncs.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;

use super::plan::health::{self, Verdict};
use super::{Engine, Goal};
use crate::cluster::events::Reason;
use crate::compile::{Desired, Unit};
use crate::model::health::Health;
use crate::model::state::Hold;
use crate::model::status::SyncReport;
use crate::object::UnitId;
use crate::problem::{Problem, one_line};

const SYNCS_KEPT: usize = 20;

/// What the passes have found that belongs to no unit.
#[derive(Default)]
pub struct Journal {
    pub syncing: bool,
    pub fetch_error: Option<Problem>,
    pub problems: Vec<Problem>,
    /// The newest first. Polls that found nothing to do are left out.
    pub syncs: VecDeque<SyncReport>,
    pub last: Option<SyncReport>,
}

fn log(problem: &Problem) {
    let line = one_line(&problem.to_string());
    if problem.is_error() {
        tracing::error!("{line}")
    } else {
        tracing::warn!("{line}")
    }
}

impl Engine {
    /// The unit's state, and the error if it has failed.
    pub(super) fn verdict(&self, unit: &Unit) -> (Verdict, Option<Problem>) {
        let (outcome, is_tried) = self.record(&unit.id, |record| {
            (record.outcome.clone(), record.has_tried(unit))
        });
        let error = unit.error().cloned().or(outcome
            .error
            .filter(|_| is_tried)
            .map(|problem| unit.own(problem)));
        let plain = |health, detail: &str| Verdict {
            health,
            detail: detail.to_owned(),
            last_words: None,
        };
        let observed = self.live.observed();
        let verdict = if error.is_some() {
            plain(Health::Failed, "")
        } else if unit.unmanaged {
            plain(Health::Unmanaged, "neither applied nor pruned")
        } else if !is_tried {
            plain(
                Health::Progressing,
                if self.api.fence.is_paused() {
                    "waits for `resume`"
                } else {
                    "being applied"
                },
            )
        } else if let Some(waiting) = &outcome.waiting {
            plain(Health::Progressing, waiting)
        } else if let Some(absent) = unit
            .objects
            .iter()
            .find(|object| object.id.kind.is_workload() && observed.get(&object.id).is_none())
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
        let Some(unit) = goal.desired.units.get(id) else {
            return;
        };
        let (verdict, error) = self.verdict(unit);
        let (reason, trouble) = match (verdict.health, error) {
            (_, Some(error)) => (Reason::Failed, Some(error.to_string())),
            // The count of pods may change many times within one spell of trouble.
            (Health::Degraded, _) => (Reason::Degraded, Some(format!("{id} is degraded"))),
            (Health::Progressing, _)
                if self.record(id, |record| {
                    !record.has_tried(unit)
                        || record
                            .announced
                            .as_ref()
                            .is_some_and(|said| said.ends_with(" is degraded"))
                }) =>
            {
                return;
            }
            _ => (Reason::Recovered, None),
        };
        let (earlier, new_notes) = self.record(id, |record| {
            let new_notes: Vec<_> = record
                .outcome
                .notes
                .iter()
                .filter(|note| !record.logged_notes.contains(note))
                .cloned()
                .collect();
            record.logged_notes = record.outcome.notes.clone();
            (
                std::mem::replace(&mut record.announced, trouble.clone()),
                new_notes,
            )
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
        for problem in desired
            .file_problems()
            .filter(|problem| !known.contains(problem))
        {
            log(problem);
            if problem.is_error() {
                self.emit(None, Reason::Failed, &problem.to_string());
            }
        }
        for unit in desired
            .units
            .values()
            .filter(|unit| !unit.problems.is_empty())
        {
            let known = earlier
                .units
                .get(&unit.id)
                .map_or(&[][..], |before| &before.problems);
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
            problems.push(Problem::warning(
                "no commit has been read since the start, so nothing is repaired or pruned",
            ));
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
                unit.error()
                    .cloned()
                    .or_else(|| applying().map(|problem| unit.own(problem)))
            };
            goal.desired.units.values().filter_map(failure).collect()
        };
        let paused = self
            .api
            .fence
            .is_paused()
            .then(|| Problem::error("the instance is paused").fix("run `otelsync resume`"));
        let general = problems
            .iter()
            .chain(goal.desired.file_problems())
            .filter(|problem| problem.is_error());
        report.failed = failures.len();
        report.error = general.chain(&failures).next().cloned().or(paused).or(self
            .state
            .get()
            .hold
            .as_ref()
            .map(Hold::problem));
        report.ok = report.error.is_none();
        report.seconds = began.elapsed().as_secs_f64();
        self.metrics.count_sync(&report);

        let mut journal = self.journal.lock();
        problems
            .iter()
            .filter(|problem| !journal.problems.contains(problem))
            .for_each(log);
        let repeats = journal
            .last
            .as_ref()
            .is_some_and(|last| (&last.commit, &last.error) == (&report.commit, &report.error));
        if !(repeats && report.changes.is_empty() && report.is_routine()) {
            tracing::info!("{}", report.summary());
            journal.syncs.push_front(report.clone());
            journal.syncs.truncate(SYNCS_KEPT);
        }
        (journal.syncing, journal.problems, journal.last) = (false, problems, Some(report.clone()));
        self.progressed.notify_waiters();
        report
    }
}
