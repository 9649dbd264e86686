//! What a Deployment, DaemonSet or StatefulSet says of its pods, in one shape.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::object::marks::{COMPONENT_LABEL, INSTANCE_LABEL};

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
    /// The labels that tell its pods from other collectors'.
    pub pods: Option<Box<str>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    replicas: Option<i64>,
    selector: Selector,
    persistent_volume_claim_retention_policy: HashMap<String, String>,
    volume_claim_templates: Vec<serde::de::IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Selector {
    match_labels: HashMap<String, String>,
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

/// Joins a workload to its pods.
pub fn pods_key(labels: &HashMap<String, String>) -> Option<Box<str>> {
    Some(
        format!(
            "{} {}",
            labels.get(INSTANCE_LABEL)?,
            labels.get(COMPONENT_LABEL)?
        )
        .into(),
    )
}

impl Workload {
    pub fn parse(generation: i64, spec: Option<&RawValue>, status: Option<&RawValue>) -> Self {
        let spec: Spec = spec
            .and_then(|raw| serde_json::from_str(raw.get()).ok())
            .unwrap_or_default();
        let status: Status = status
            .and_then(|raw| serde_json::from_str(raw.get()).ok())
            .unwrap_or_default();
        let observed = status.observed_generation >= generation;
        let is_stuck = |condition: &&Condition| {
            condition.reason == "ProgressDeadlineExceeded"
                || (condition.r#type == "ReplicaFailure" && condition.status == "True")
        };
        let stuck = status.conditions.iter().filter(|_| observed).find(is_stuck);
        let had_finished = status
            .conditions
            .iter()
            .any(|condition| condition.reason == "NewReplicaSetAvailable");
        let mut workload = Self {
            generation,
            observed,
            wanted: spec.replicas.unwrap_or(status.desired_number_scheduled),
            updated: status.updated_replicas,
            available: status.available_replicas,
            existing: status.replicas,
            counted: spec.replicas.is_some(),
            was_complete: observed && had_finished && status.available_replicas == 0,
            stuck: stuck
                .map(|condition| format!("{}: {}", condition.reason, condition.message).into()),
            deletes_claims: !spec.volume_claim_templates.is_empty()
                && spec
                    .persistent_volume_claim_retention_policy
                    .get("whenDeleted")
                    .is_some_and(|policy| policy == "Delete"),
            pods: pods_key(&spec.selector.match_labels),
        };
        workload.was_complete |= workload.is_complete();
        workload
    }

    /// No pod of an earlier template is left.
    pub fn is_rolled_out(&self) -> bool {
        self.observed && self.updated >= self.wanted && self.existing <= self.updated
    }

    pub fn is_complete(&self) -> bool {
        self.is_rolled_out() && self.available >= self.wanted
    }

    pub fn succeed(&mut self, earlier: &Self) {
        self.was_complete |= earlier.was_complete
            && (self.generation, self.wanted) == (earlier.generation, earlier.wanted);
    }
}
