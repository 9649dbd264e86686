//! One unit of the commit, as the status shows it.

use super::context::View;
use super::record::Record;
use super::rollouts::shown;
use super::{flow_status, verdict};
use crate::compile::Unit;
use crate::model::status::{ObjectStatus, UnitStatus};
use crate::model::team::TeamStatus;
use crate::object::Object;
use crate::plan::step::{Step, step};
use crate::plan::widen;
use crate::problem::Problem;

pub fn of(form: &Unit, record: &Record, is_detailed: bool, view: View) -> UnitStatus {
    let verdict = verdict::of(form, record, view);
    let error = record.error(form);
    let other_problems = form
        .problems
        .iter()
        .filter(|it| Some(*it) != error.as_ref());
    let mut warnings: Vec<_> = other_problems.cloned().collect();
    warnings.extend_from_slice(view.goal.desired.warnings_of(&form.id));
    let from_cluster = cluster_warnings(form, record, view).into_iter();
    warnings.extend(from_cluster.map(|problem| form.own(problem)));
    let mut status = UnitStatus {
        id: form.id.to_string(),
        file: form.file.to_string(),
        state: verdict.health,
        detail: verdict.detail,
        last_words: verdict.last_words,
        flow: flow_status::of(form, record, view),
        rollout: shown::of_unit(form, record, view),
        error,
        warnings,
        awaits_old_pods: record.outcome.awaits_old_pods,
        ..UnitStatus::default()
    };
    let running = record.running(form);
    if let Some(outline) = &running.outline {
        status.mode = Some(outline.mode.name().to_owned());
        status.pipelines = outline.pipelines.to_vec();
        status.extensions = outline.extensions.to_vec();
        status.sends_to = view.goal.desired.sends_to(running, status.flow.as_ref());
        for team in running.teams() {
            let flow = status.flow.as_ref();
            status.teams.push(TeamStatus::of(
                &team.layer,
                team.form,
                &outline.pipelines,
                flow,
            ));
        }
        if is_detailed {
            status.components = view.goal.desired.components_of(form).to_vec();
        }
    }
    if is_detailed {
        let objects = form.objects.iter();
        status.objects = objects.map(|object| object_status(object, view)).collect();
        status.permissions = form.permissions();
    } else if let Some(flow) = &mut status.flow {
        flow.components = Vec::new();
    }
    status
}

fn cluster_warnings(form: &Unit, record: &Record, view: View) -> Vec<Problem> {
    let mut found: Vec<_> = record.notes().cloned().collect();
    for (id, warning) in &record.warnings {
        found.push(Problem::warning(format!("{id}: {warning}")));
    }
    found.extend(record.fights.explanations(view.now).cloned());
    for id in form.objects.iter().map(|object| &object.id) {
        let Some(live) = view.observed.get(id) else {
            continue;
        };
        if live.suspended {
            let cause = format!("{id} is suspended, so it is neither repaired nor updated");
            found.push(Problem::warning(cause).fix("remove its annotation otelsync/suspend"));
        }
        if !live.additions.is_empty() {
            let additions = live.additions.join(", ");
            found.push(Problem::warning(format!(
                "others have added to {id}: {additions}"
            )));
        }
    }
    found
}

fn object_status(object: &Object, view: View) -> ObjectStatus {
    let live = view.observed.get(&object.id);
    let state = match step(object, object.hash, live, &view.settings.instance) {
        _ if live.is_none() => "missing",
        Step::Nothing | Step::Verify => "in sync",
        Step::Apply if live.and_then(|it| it.hash) == Some(widen::hash(object)) => "widened",
        Step::Apply if live.is_some_and(|it| it.is_staged) => "staged",
        Step::Apply => "out of sync",
        Step::Claim => "not ours",
        Step::Suspended => "suspended",
        Step::AwaitDeletion => "being deleted",
    };
    ObjectStatus {
        object: object.id.to_string(),
        state: state.to_owned(),
    }
}
