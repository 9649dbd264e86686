//! The next job that brings a unit closer to its target.

use super::attempt::{Attempt, Next, Purpose};
use super::context::View;
use super::form_steps::FormSteps;
use super::goal::Standing;
use super::job::{Job, Replacing};
use super::last_good;
use super::record::Record;
use super::target::Target;
use crate::compile::Unit;
use crate::object::{ObjectId, UnitId};
use crate::plan::leftovers::{self, Leftover};
use crate::problem::Problem;

const MOST_REPEATABLE_JOBS: usize = 12;

/// `is_busy` tells whether work on another unit is queued or under way.
pub fn next(
    id: &UnitId,
    attempt: &mut Attempt,
    record: &Record,
    is_busy: &dyn Fn(&UnitId) -> bool,
    view: View,
) -> Next {
    if attempt.has_stopped || view.is_paused() || view.goal.standing == Standing::Unread {
        return Next::End;
    }
    if attempt.repeatable_jobs > MOST_REPEATABLE_JOBS {
        let problem = Problem::error(format!("{id} keeps changing while it is applied"));
        attempt.fail(problem.fix("find what else writes it"));
        return Next::End;
    }
    if let Some(replacement) = replacement(id, attempt, view) {
        return replacement;
    }
    let next = match attempt.target.clone() {
        Target::Leave => None,
        Target::Recover => Some(recovery(id, view)),
        Target::Remove(approved) => removal(id, &approved, attempt, view),
        Target::Keep(form) => FormSteps::new(&form, attempt, record, view).next(is_busy),
        Target::Apply(form) => {
            let write = FormSteps::new(&form, attempt, record, view).next(is_busy);
            write.or_else(|| cleanup(&form, attempt, view))
        }
    };
    next.unwrap_or(Next::End)
}

/// What the form no longer has is deleted only after all that it has is written.
fn cleanup(form: &Unit, attempt: &mut Attempt, view: View) -> Option<Next> {
    attempt.is_written = !attempt.has_stopped && attempt.outcome.waiting.is_none();
    if !attempt.is_written {
        return None;
    }
    deletion(view.leftovers_of(form), attempt, view)
}

/// A replacement is finished before all else, whatever has become of the commit: its object may be gone meanwhile.
fn replacement(id: &UnitId, attempt: &mut Attempt, view: View) -> Option<Next> {
    let replacing = attempt.replacing.take().or_else(|| {
        let mut unfinished = view.state().replacements.iter();
        let replacement = unfinished.find(|it| it.unit == *id)?.clone();
        Some(Box::new(Replacing {
            replacement,
            old: None,
            keeps_pods: false,
        }))
    })?;
    let purpose = Purpose::Replace {
        id: ObjectId::of(&replacing.replacement.body),
        uid: replacing.replacement.uid.clone(),
    };
    attempt.repeatable_jobs += 1;
    Some(Next::Run(Job::Replace(replacing), purpose))
}

fn api_version(id: &ObjectId, view: View) -> Option<Box<str>> {
    let mut kinds = view.state().kinds.iter();
    match kinds.find(|applied| applied.kind() == id.kind) {
        Some(applied) => Some(applied.version().into()),
        // The kind was dropped from the state before this object showed up in its watch.
        None => id.kind.known().map(|known| (*known.version).into()),
    }
}

fn recovery(id: &UnitId, view: View) -> Next {
    let objects = last_good::recoverable(id, view.observed).into_iter();
    let with_versions = objects.filter_map(|id| Some((id.clone(), api_version(id, view)?)));
    Next::Run(Job::Recover(with_versions.collect()), Purpose::Recover)
}

/// Each object is judged again just before it goes, as the cluster may have changed since the approval.
fn removal(id: &UnitId, approved: &[ObjectId], attempt: &Attempt, view: View) -> Option<Next> {
    let mut found = leftovers::of_absent(id, &view.goal.desired, view.observed);
    leftovers::spare_used(id, &mut found, view.observed);
    found.retain(|leftover| approved.contains(&leftover.id));
    deletion(found, attempt, view)
}

fn deletion(leftovers: Vec<Leftover>, attempt: &Attempt, view: View) -> Option<Next> {
    let can_go = |it: &Leftover| {
        !attempt.passed_over.contains(&it.id) && view.observed.is_certain_of(&it.id)
    };
    leftovers
        .into_iter()
        .filter(Leftover::is_due)
        // Workloads come first, and one that could not be deleted still needs the rest.
        .take_while(|it| can_go(it) || !it.id.kind.is_workload())
        .filter(can_go)
        .find_map(|leftover| {
            let version = api_version(&leftover.id, view)?;
            let purpose = Purpose::Delete(leftover.id.clone());
            Some(Next::Run(Job::Delete { leftover, version }, purpose))
        })
}
