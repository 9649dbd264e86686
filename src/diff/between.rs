//! Compares two commits, with no cluster at hand.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use globset::GlobSet;
use serde_json::Value;

use super::conclude::conclude_on;
use super::forecast::{Action, Change, Forecast};
use super::imagined::ImaginedDaemon;
use super::imagined_jobs::Cluster;
use super::remarks;
use crate::compile::{Desired, ReferenceHashes};
use crate::model::observed::Observed;
use crate::model::settings::{Limits, Operation, Settings};
use crate::model::state::Origin;
use crate::object::{Instance, ObjectId};
use crate::plan::replacement;
use crate::problem::Problem;

/// What `desired` would change on a cluster that holds just `base`.
pub fn between(
    mut base: Desired,
    mut desired: Desired,
    instance: &Instance,
    limits: Limits,
) -> Forecast {
    desired.recall(&base);
    for side in [&mut base, &mut desired] {
        ReferenceHashes::default().annotate(&mut side.units, &[], instance);
    }
    for workload in ReferenceHashes::in_doubt(&desired)
        .iter()
        .filter_map(|id| body_in(&base, id))
    {
        ReferenceHashes::keep(&mut desired, &workload, instance);
    }
    let base = Arc::new(base);
    let mut daemon = ImaginedDaemon::new(Cluster::default(), settings(instance, limits));
    daemon.sync(&base, None);
    let (changes, refusals) = writes(&base, &desired, daemon.observed());
    let mut forecast = conclude_on(daemon, desired.into(), changes);
    forecast.take_deleted(bodies_in(&base, forecast.deleted_ids()));
    forecast.former_configs = bodies_in(&base, forecast.former_config_ids());
    forecast.problems.extend(refusals);
    forecast.warnings = new_warnings(&base, &forecast.desired);
    let desired = &forecast.desired;
    forecast
        .warnings
        .extend(remarks::newly_silenced(&base, desired));
    forecast
        .problems
        .extend(remarks::unknown_forms(&base, desired));
    forecast.remarks = remarks::findings(&base, desired);
    forecast
}

/// A warning that has only moved to another line is not new.
fn new_warnings(base: &Desired, desired: &Desired) -> Vec<Problem> {
    let identity = |problem: &Problem| {
        let subject = problem.unit.clone().or(problem.file.clone());
        (subject, problem.cause.clone())
    };
    let known: HashSet<_> = base.problems().into_iter().map(identity).collect();
    let warnings = desired.problems().into_iter().filter(|it| !it.is_error());
    let new = warnings.filter(|warning| !known.contains(&identity(warning)));
    new.cloned().collect()
}

fn bodies_in(commit: &Desired, ids: Vec<ObjectId>) -> BTreeMap<ObjectId, Value> {
    let with_body = |id: ObjectId| body_in(commit, &id).map(|body| (id, body));
    ids.into_iter().filter_map(with_body).collect()
}

fn settings(instance: &Instance, limits: Limits) -> Settings {
    Settings {
        instance: instance.clone(),
        state_namespace: String::new(),
        namespaces: Vec::new(),
        origin: Origin::default(),
        rebind: false,
        adopt: GlobSet::empty(),
        may_loosen_pod_security: false,
        limits,
        concurrency: 1,
        operation: Operation::Once,
        flow_interval: None,
        soak: None,
        judges_commits: false,
        policies: Default::default(),
    }
}

fn body_in(commit: &Desired, id: &ObjectId) -> Option<Value> {
    let unit = commit.units.get(commit.owners.get(id)?)?;
    let object = unit.object(id).filter(|_| unit.is_applicable())?;
    Some(object.body())
}

/// The objects that would be written, and the replacements among them that would be refused.
fn writes(base: &Desired, desired: &Desired, observed: &Observed) -> (Vec<Change>, Vec<Problem>) {
    let mut changes = Vec::new();
    let mut refusals = Vec::new();
    for unit in desired.units.values().filter(|unit| unit.is_applicable()) {
        for object in &unit.objects {
            let id = &object.id;
            let live = observed.get(id);
            if live.is_some_and(|live| live.hash == Some(object.hash)) {
                continue;
            }
            let before = live.and_then(|_| body_in(base, id));
            let after = object.body();
            let action = match before.as_ref().zip(live) {
                Some((before, live)) if replacement::is_foreseen(&id.kind, &after, before) => {
                    let way = replacement::way(&id.kind, &after, before);
                    let refusal = replacement::permit(id, &after, live, &way).err();
                    refusals.extend(refusal.map(|problem| unit.own(problem)));
                    Action::Replace
                }
                Some(_) => Action::Update,
                None => Action::Create,
            };
            changes.push(Change::new(&unit.id, id, action, before, Some(after)));
        }
    }
    (changes, refusals)
}
