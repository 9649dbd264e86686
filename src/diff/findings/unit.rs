//! All the findings about one unit.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashSet};

use super::accounts::Accounts;
use super::form::Form;
use super::pipelines::{self, Config};
use super::pod::{Pod, attribute};
use super::{
    destinations, exposure, injection, objects, placement, privileges, programs, receivers, rights,
    secrets, settings,
};
use crate::diff::drawing::{self, Drawing};
use crate::diff::finding::Section::{
    Added, Deleted, NoLongerCollected, Replaced, Restarts, Settings,
};
use crate::diff::finding::{Finding, Section};
use crate::diff::forecast::{Action, Change};
use crate::diff::side::Side;
use crate::object::injection::Role;
use crate::object::kind::OPERATOR_GROUP;
use crate::object::{UnitId, text};

pub struct Examiner<'a> {
    before: &'a Side<'a>,
    after: &'a Side<'a>,
    accounts: Accounts<'a>,
    /// Those that were pulled from before. Only a new container needs them.
    repositories: OnceCell<HashSet<String>>,
}

impl<'a> Examiner<'a> {
    pub fn new(before: &'a Side<'a>, after: &'a Side<'a>) -> Self {
        Self {
            before,
            after,
            accounts: Accounts::new(after),
            repositories: OnceCell::new(),
        }
    }

    /// `changes` are all those of one unit.
    pub fn examine(&self, changes: &[Change]) -> (BTreeSet<Finding>, Option<Drawing>) {
        let unit = &changes[0].unit;
        let before = Form::new(self.before, changes);
        let after = Form::new(self.after, changes);
        let mut found = BTreeSet::new();
        found.extend(rights::of_roles(&before, &after));
        found.extend(exposure::changed(&before, &after));
        found.extend(self.of_pods(unit, &before, &after));
        found.extend(of_data(changes, &before, &after));
        if let Some(pod) = after.pod(false) {
            let changed = secrets::changed_variables(pod, self.before, self.after);
            found.extend(destinations::by_secrets(
                &before.config,
                &after.config,
                &changed,
            ));
        }
        found.extend(of_settings(changes, &before, &after));
        for change in changes {
            found.extend(objects::changed(change));
            found.extend(rights::of_binding(change, &self.accounts));
            if change.action == Action::Adopt {
                found.insert(about(Settings, change).and("is taken over"));
            }
        }
        let is_written = changes.iter().any(|change| change.after.is_some());
        if found.is_empty() && is_written {
            found
                .insert(Settings.says("is written again, in a form that may differ: see its diff"));
        }
        found.extend(of_actions(changes));
        (found, drawing::of(unit, &before.config, &after.config))
    }

    fn of_pods(&self, unit: &UnitId, before: &Form, after: &Form) -> Vec<Finding> {
        let mut found = Vec::new();
        for of_allocator in [false, true] {
            if let Some(pod) = after.pod(of_allocator) {
                let is_new = before.pod(of_allocator).is_none();
                let has_agents = injection::role(after) == Some(Role::Instrumentation);
                let unusual = (is_new && has_agents).then(|| injection::unusual_part(pod));
                let pod = unusual
                    .as_ref()
                    .and_then(|it| Pod::of(pod.id, it))
                    .unwrap_or(pod);
                let own = self.of_pod(unit, before.pod(of_allocator), pod).into_iter();
                found.extend(own.map(|finding| attribute(pod.workload, finding)));
            }
        }
        found
    }

    fn of_pod(&self, unit: &UnitId, before: Option<Pod>, after: Pod) -> Vec<Finding> {
        let was_in_use = |repository: &str| {
            let in_use = self
                .repositories
                .get_or_init(|| programs::repositories(self.before));
            in_use.contains(repository)
        };
        let mut found = privileges::gained(before, after);
        found.extend(secrets::of_pod(before, after));
        found.extend(programs::changed(before, after, &was_in_use));
        found.extend(self.accounts.taken_up(unit, before, after));
        found.extend(destinations::detours(before, after));
        if let Some(before) = before {
            found.extend(placement::narrowed(before, after));
        }
        found
    }
}

fn of_data(changes: &[Change], before: &Form, after: &Form) -> Vec<Finding> {
    let writes_nothing = changes.iter().all(|change| change.after.is_none());
    if writes_nothing && after.pod(false).is_none() {
        let deletes_pods = |it: &Change| {
            it.before.as_ref().is_some_and(|body| {
                Pod::of(&it.id, body).is_some() && injection::role(before).is_none()
            })
        };
        let words = if changes[0].unit.is_collector() {
            "removed with all pipelines"
        } else {
            "removed with all pods"
        };
        return Vec::from_iter(
            changes
                .iter()
                .any(deletes_pods)
                .then(|| NoLongerCollected.says(words)),
        );
    }
    let mut found = destinations::gained(&before.config, &after.config);
    found.extend(destinations::lost(&before.config, &after.config));
    found.extend(destinations::proxies(before, after));

    let old = Config::new(&before.config);
    let new = Config::new(&after.config);
    found.extend(pipelines::changed(&old, &new));
    let exporters = pipelines::used(&new.json, "exporters");
    found.extend(destinations::weakened(&old.json, &new.json, &exporters));
    found.extend(destinations::of_extensions(&old.json, &new.json));
    found.extend(receivers::changed(&old.json, &new.json));

    let old_jobs = receivers::jobs(&old.json, &before.allocator_config);
    let new_jobs = receivers::jobs(&new.json, &after.allocator_config);
    found.extend(receivers::narrowed_jobs(&old_jobs, &new_jobs));
    found.extend(receivers::narrowed_monitors(
        &before.allocator_config,
        &after.allocator_config,
    ));
    found
}

fn of_settings(changes: &[Change], before: &Form, after: &Form) -> Vec<Finding> {
    let is_for_operator = |change: &Change| change.id.kind.group == OPERATOR_GROUP;
    if !changes[0].unit.is_rendered() || changes.iter().any(is_for_operator) {
        let settings = changes.iter().flat_map(settings::of_manifest);
        return settings
            .chain(changes.iter().flat_map(injection::for_operator))
            .collect();
    }
    if [before, after]
        .into_iter()
        .any(|form| injection::role(form).is_some())
    {
        let others = changes.iter().filter(|it| it.id.kind.name == "PodMonitor");
        let mut found = injection::changed(before, after);
        found.extend(others.flat_map(settings::of_manifest));
        return found;
    }
    let is_allocator = !changes[0].unit.is_collector();
    match (before.pod(is_allocator), after.pod(is_allocator)) {
        (Some(_), Some(_)) => settings::of_collector(changes, before, after),
        (None, Some(pod)) => {
            let image = text(&pod.spec["containers"][0]["image"]);
            let words = format!("as a {} of the image {image}", pod.id.kind);
            let what = if is_allocator {
                "new Target Allocator"
            } else {
                "new collector"
            };
            vec![Added.says(what).and(words)]
        }
        (_, None) => Vec::new(),
    }
}

fn of_actions(changes: &[Change]) -> Vec<Finding> {
    let deletes_workload = changes
        .iter()
        .any(|change| change.id.kind.is_workload() && change.action == Action::Delete);
    let mut found = Vec::new();
    for change in changes {
        if change.restarts_pods(deletes_workload) {
            found.push(about(Restarts, change));
        }
        match change.action {
            Action::Replace => found.push(about(Replaced, change)),
            Action::Delete => found.push(about(Deleted, change)),
            _ => {}
        }
    }
    found
}

/// A finding that names the changed object.
fn about(section: Section, change: &Change) -> Finding {
    let kind = change.id.kind.to_string();
    Finding {
        in_general: Some(kind.clone()),
        ..section.says(kind).and(change.id.path())
    }
}
