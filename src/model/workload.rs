//! What a Deployment, DaemonSet or StatefulSet says of its pods, in one shape.

use std::collections::HashMap;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;

use super::pod::{Pod, PodGroup, Uses};
use super::startup::Startup;
use crate::object::ObjectId;
use crate::object::marks;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Workload {
    pub generation: i64,
    /// Its controller has seen its latest spec.
    pub observed: bool,
    pub wanted: i64,
    pub updated: i64,
    pub available: i64,
    pub existing: i64,
    /// The count is in the spec, as it isn't for a DaemonSet.
    pub counted: bool,
    /// All of its pods were available at some time since its spec or its count last changed.
    pub was_complete: bool,
    /// Why its controller has given up.
    pub stuck: Option<Box<str>>,
    /// Deleting it would delete its PersistentVolumeClaims.
    pub deletes_claims: bool,
    pub pods: Option<PodGroup>,
    /// The revision of its present template, which only a StatefulSet tells.
    pub revision: Option<Box<str>>,
    /// What its pod template names.
    pub uses: Uses,
    pub startup: Startup,
    /// What earlier templates named, for as long as pods of theirs may run.
    pub old_pods_use: Uses,
    /// It was first seen in the middle of a rollout, so `old_pods_use` is not the whole story.
    pub has_unknown_pods: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    replicas: Option<i64>,
    selector: Selector,
    template: Template,
    persistent_volume_claim_retention_policy: HashMap<String, String>,
    volume_claim_templates: Vec<serde::de::IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Selector {
    match_labels: HashMap<String, String>,
}

impl Spec {
    /// A selector that was kept from another's workload may not tell its pods apart.
    fn telling_labels(&self) -> &HashMap<String, String> {
        let labels = &self.template.metadata.labels;
        if labels.contains_key(marks::COLLECTOR) {
            labels
        } else {
            &self.selector.match_labels
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Template {
    metadata: TemplateMetadata,
    spec: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TemplateMetadata {
    labels: HashMap<String, String>,
    annotations: HashMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    observed_generation: i64,
    desired_number_scheduled: i64,
    #[serde(alias = "currentNumberScheduled")]
    replicas: i64,
    #[serde(alias = "updatedNumberScheduled")]
    updated_replicas: i64,
    #[serde(alias = "numberAvailable")]
    available_replicas: i64,
    update_revision: Option<Box<str>>,
    conditions: Vec<Condition>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Condition {
    r#type: String,
    status: String,
    reason: String,
    message: String,
}

impl Condition {
    fn is_stuck(&self) -> bool {
        self.reason == "ProgressDeadlineExceeded"
            || (self.r#type == "ReplicaFailure" && self.status == "True")
    }
}

fn read<T: DeserializeOwned + Default>(raw: Option<&RawValue>) -> T {
    let parsed = raw.and_then(|raw| serde_json::from_str(raw.get()).ok());
    parsed.unwrap_or_default()
}

impl Workload {
    pub fn parse(
        id: &ObjectId,
        generation: i64,
        spec: Option<&RawValue>,
        status: Option<&RawValue>,
    ) -> Self {
        let spec: Spec = read(spec);
        let status: Status = read(status);
        let namespace = id.namespace.as_deref();
        let observed = status.observed_generation >= generation;
        let conditions = || status.conditions.iter().filter(|_| observed);
        let stuck = conditions().find(|condition| condition.is_stuck());
        let had_finished = conditions().any(|found| found.reason == "NewReplicaSetAvailable");
        let when_deleted = spec
            .persistent_volume_claim_retention_policy
            .get("whenDeleted");
        let mut workload = Self {
            generation,
            observed,
            wanted: spec.replicas.unwrap_or(status.desired_number_scheduled),
            updated: status.updated_replicas,
            available: status.available_replicas,
            existing: status.replicas,
            counted: spec.replicas.is_some(),
            was_complete: had_finished && status.available_replicas == 0,
            stuck: stuck.map(|found| format!("{}: {}", found.reason, found.message).into()),
            deletes_claims: !spec.volume_claim_templates.is_empty()
                && when_deleted.is_some_and(|policy| policy == "Delete"),
            pods: PodGroup::of(namespace, spec.telling_labels()),
            revision: status.update_revision.clone().filter(|_| observed),
            uses: Uses::of(&spec.template.spec, namespace),
            startup: Startup::of(&spec.template.spec, &spec.template.metadata.annotations),
            old_pods_use: Uses::default(),
            has_unknown_pods: false,
        };
        workload.was_complete |= workload.is_complete();
        workload.has_unknown_pods = generation > 1 && workload.has_old_pods();
        workload
    }

    /// Pods of an earlier template may run. Until the controller has seen the spec, any pod may be one.
    pub fn has_old_pods(&self) -> bool {
        let current = if self.observed { self.updated } else { 0 };
        self.existing > current
    }

    /// Whether the pod looks like one of its present template.
    pub fn resembles(&self, pod: &Pod) -> bool {
        pod.startup == self.startup && pod.uses.includes(&self.uses)
    }

    /// Every pod that it should have is of its present template.
    pub fn is_rolled_out(&self) -> bool {
        self.observed && self.updated >= self.wanted && !self.has_old_pods()
    }

    pub fn is_complete(&self) -> bool {
        self.is_rolled_out() && self.available >= self.wanted
    }

    /// It can stand in for another. A DaemonSet that no node matches is complete, and can't.
    pub fn is_serving(&self) -> bool {
        self.is_complete() && (self.available > 0 || self.counted)
    }

    /// Its controller owes it pods. A StatefulSet makes them one by one, so it owes none while one is starting.
    pub fn lacks_pods(&self) -> bool {
        let waits_for_one = self.counted && self.available < self.existing;
        self.observed && self.existing < self.wanted && !waits_for_one
    }

    pub fn inherit_from(&mut self, earlier: &Self) {
        let is_unchanged = self.generation == earlier.generation && self.wanted == earlier.wanted;
        self.was_complete |= earlier.was_complete && is_unchanged;
        self.has_unknown_pods &= earlier.has_unknown_pods;
        if self.has_old_pods() {
            let before = earlier.uses.iter().chain(earlier.old_pods_use.iter());
            self.old_pods_use = before.collect();
        }
    }
}
