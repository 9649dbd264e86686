//! What the controller knows, as the status.

use super::context::View;
use super::goal::Standing;
use super::journal::Journal;
use super::rollouts::shown;
use super::units::Units;
use super::{pruner, unit_status, verdict};
use crate::compile::Unit;
use crate::model::health::Health;
use crate::model::rollout::{Phase, Rollout};
use crate::model::status::{Census, Detail, Kept, Status, UnitStatus};
use crate::object::UnitId;
use crate::plan::health::Verdict;
use crate::plan::leftovers::{self, BEING_DELETED, Leftover, PruneDecision};
use crate::plan::{health, recovery, rollout};

pub fn of(detail: &Detail, units: &Units, journal: &Journal, view: View) -> Status {
    let desired = &view.goal.desired;
    let mut described = Vec::with_capacity(desired.units.len());
    for (id, form) in &desired.units {
        let is_detailed = detail.covers(id);
        let mut unit = unit_status::of(form, units.records.get(id), is_detailed, view);
        if is_detailed {
            unit.commits = units.commits.of(id, view.now);
        }
        if let Some(flow) = unit.flow.as_mut().filter(|_| detail.names(id)) {
            flow.history = units.records.get(id).flow.tracker.history();
        }
        described.push(unit);
    }
    described.extend(units_without_form(view));
    // Not in the census: those who act on it would take a unit that is Failed in Git for one that has recovered.
    if view.goal.standing.is_unread() {
        described.extend(units_in_cluster(|_| true, view));
    }
    if view.goal.as_read().is_none() {
        for unit in &mut described {
            let form = Unit::of_objects(unit.id.as_str().into(), Vec::new());
            unit.rollout = shown::of_unit(&form, units.records.get(&form.id), view);
        }
    }
    let problems = journal.problems.iter().chain(desired.file_problems());
    Status {
        commit: view.goal.commit().map(str::to_owned),
        message: desired.revision.message.clone(),
        paused: view.is_paused(),
        source: journal.source.clone(),
        incomplete: view.goal.as_read().is_none(),
        catching_up: !units.are_listed,
        problems: problems.cloned().collect(),
        hold: view.state().hold.clone(),
        rollouts: view
            .state()
            .rollouts
            .iter()
            .map(shown::of_rollout)
            .collect(),
        last_sync: journal.last.clone(),
        last_change: journal.last_change.clone(),
        syncs: journal.syncs.iter().cloned().collect(),
        units: described,
        kept: kept(units, view),
        ..Status::of(view.settings)
    }
}

pub fn census(units: &Units, view: View) -> Census {
    let held = view.state().hold.iter().flat_map(|hold| &hold.units);
    let mut census = Census {
        paused: view.is_paused(),
        held: held.map(UnitId::to_string).collect(),
        ..Census::default()
    };
    for (id, form) in &view.goal.desired.units {
        let record = units.records.get(id);
        let verdict = verdict::of(form, record, view);
        census.count(id, verdict.health);
        if form.runs_collectors() && view.settings.flow_interval.is_some() {
            let tracker = &record.flow.tracker;
            census.flow.count(id, tracker.verdict(), tracker.rates());
        }
        census.unsettled += usize::from(is_unsettled(form, verdict.health, units, view));
    }
    for unit in units_without_form(view) {
        census.count(&unit.id, unit.state);
        census.unsettled += usize::from(unit.state == Health::Progressing);
    }
    for (_, member) in view.state().rollouts.iter().flat_map(Rollout::collectors) {
        *census.phases.entry(member.phase).or_default() += 1;
    }
    census
}

fn is_unsettled(form: &Unit, health: Health, units: &Units, view: View) -> bool {
    let record = units.records.get(&form.id);
    let is_in_motion = match view.state().member(&form.id) {
        Some(member) if member.phase == Phase::RolledBack => {
            units.has_work(&form.id) || shown::is_going_back(member, record, view)
        }
        Some(member) => health != Health::Failed && member.phase != Phase::Done,
        // Its form is being stored.
        None => record.rollout.report.is_some() && units.has_work(&form.id),
    };
    match health {
        _ if is_in_motion => true,
        Health::Progressing => true,
        Health::Degraded => recovery::is_possible(form, view.observed),
        Health::Healthy => {
            let has_pending_deletes = units.groups.with_pending_deletes.contains(&form.id);
            has_pending_deletes && rollout::has_old_pods(form, view.observed)
        }
        Health::Failed | Health::Unmanaged => false,
    }
}

/// Units that are meant to be there, although their file or the whole commit can't be read.
fn units_without_form(view: View) -> Vec<UnitStatus> {
    if view.goal.standing == Standing::Lost {
        return units_in_cluster(|id| view.preserves(id), view);
    }
    let mut found = Vec::new();
    for file in view
        .goal
        .desired
        .unparsed
        .iter()
        .filter(|it| it.is_broken())
    {
        let error = file.problems.iter().find(|problem| problem.is_error());
        found.extend(view.goal.lost_in(file).map(|id| UnitStatus {
            id: id.to_string(),
            file: file.path.to_string(),
            state: Health::Failed,
            error: error.cloned(),
            ..UnitStatus::default()
        }));
    }
    found
}

/// All that is known of these is how their pods are doing.
fn units_in_cluster(is_listed: impl Fn(&UnitId) -> bool, view: View) -> Vec<UnitStatus> {
    let in_cluster = view.observed.objects().units();
    let mut listed: Vec<_> = in_cluster.filter(|id| is_listed(id)).collect();
    listed.sort();
    let describe = |id: &UnitId| {
        let verdict = match view.state().unmanaged.contains(id) {
            true => Verdict::new(Health::Unmanaged, "neither applied nor pruned"),
            false => health::of_unit(id, view.observed, |_| true),
        };
        UnitStatus {
            id: id.to_string(),
            state: verdict.health,
            detail: verdict.detail,
            last_words: verdict.last_words,
            ..UnitStatus::default()
        }
    };
    listed.into_iter().map(describe).collect()
}

fn kept(units: &Units, view: View) -> Vec<Kept> {
    let mut kept = Vec::new();
    if view.goal.as_read().is_none() {
        return kept;
    }
    for (unit, mut found) in pruner::plan(units, &[], view).units {
        leftovers::spare_used(&unit, &mut found, view.observed);
        kept.extend(found.iter().filter_map(|it| describe_kept(&unit, it)));
    }
    let with_leftovers = units.groups.with_leftovers.iter();
    let forms = with_leftovers.filter_map(|id| view.goal.unit(id));
    for form in forms.filter(|form| form.is_applicable()) {
        let found = view.leftovers_of(form);
        kept.extend(found.iter().filter_map(|it| describe_kept(&form.id, it)));
    }
    kept
}

fn describe_kept(unit: &UnitId, leftover: &Leftover) -> Option<Kept> {
    let reason = match (leftover.decision, leftover.live.terminating.as_deref()) {
        (PruneDecision::Archive, _) => return None,
        (PruneDecision::Keep(BEING_DELETED), Some(finalizers)) if !finalizers.is_empty() => {
            format!("{BEING_DELETED}, and waits for {finalizers}")
        }
        (PruneDecision::Keep(reason) | PruneDecision::Wait(reason), _) => reason.to_owned(),
        (PruneDecision::Delete | PruneDecision::Release, _) => "it is due to be pruned".to_owned(),
    };
    Some(Kept {
        unit: unit.to_string(),
        object: leftover.id.to_string(),
        reason,
        awaits_old_pods: leftover.awaits_old_pods(),
    })
}
