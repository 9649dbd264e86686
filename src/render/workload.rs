//! The Deployment, DaemonSet or StatefulSet, and its autoscaler.

use serde_json::{Value, json};

use super::compact::compact;
use super::meta::Part;
use crate::definition::inherited;
use crate::definition::spec::{Autoscaler, Mode, PodManagementPolicy, given};
use crate::object::{names, remove};

/// A StatefulSet's name and an 11-character hash must fit in one label.
const STATEFUL_SET_NAME_LIMIT: usize = 52;
const DEFAULT_CPU_TARGET: u32 = 90;

fn kind_and_name(part: &Part) -> (&'static str, String) {
    let (kind, name) = match part.spec.mode {
        Mode::DaemonSet => ("DaemonSet", part.name()),
        Mode::StatefulSet => (
            "StatefulSet",
            names::object_name(
                &part.definition.name,
                part.suffix(),
                STATEFUL_SET_NAME_LIMIT,
            ),
        ),
        Mode::Deployment | Mode::Sidecar => ("Deployment", part.name()),
    };
    (kind, part.inherited_name().unwrap_or(name))
}

pub fn workload(part: &Part, template: Value) -> Value {
    let spec = part.spec;
    let replicas = spec.replicas.filter(|_| spec.autoscaler().is_none());
    let mut fields = compact(match spec.mode {
        Mode::DaemonSet => json!({"updateStrategy": spec.daemon_set_update_strategy}),
        Mode::Deployment | Mode::Sidecar => {
            json!({"replicas": replicas, "strategy": spec.deployment_update_strategy})
        }
        Mode::StatefulSet => stateful_set_fields(part, replicas),
    });
    if let Some(limit) = spec.revision_history_limit {
        fields["revisionHistoryLimit"] = limit.into();
    }
    let selector = inherited::selector(&part.definition.annotations);
    fields["selector"] = json!({"matchLabels": selector.unwrap_or_else(|| part.selector())});
    fields["template"] = template;
    let (kind, name) = kind_and_name(part);
    part.object("apps/v1", kind, &name, json!({"spec": fields}))
}

fn stateful_set_fields(part: &Part, replicas: Option<u32>) -> Value {
    let spec = part.spec;
    let headless = part.named("-collector-headless");
    let mut claims = Vec::new();
    for template in &spec.volume_claim_templates {
        let mut claim = json!(template);
        remove(&mut claim, "status");
        claims.push(claim);
    }
    json!({
        "replicas": replicas,
        "serviceName": given(&spec.service_name).unwrap_or(&headless),
        "podManagementPolicy": spec.pod_management_policy.unwrap_or(PodManagementPolicy::Parallel),
        "persistentVolumeClaimRetentionPolicy": spec.persistent_volume_claim_retention_policy,
        "volumeClaimTemplates": claims,
    })
}

fn scaling_metrics(scaler: &Autoscaler) -> Vec<Value> {
    let utilization = |resource: &str, percent: u32| {
        let target = json!({"type": "Utilization", "averageUtilization": percent});
        json!({"type": "Resource", "resource": {"name": resource, "target": target}})
    };
    let mut metrics = Vec::new();
    if let Some(percent) = scaler.target_memory_utilization {
        metrics.push(utilization("memory", percent));
    }
    if let Some(percent) = scaler.target_cpu_utilization {
        metrics.push(utilization("cpu", percent));
    }
    metrics.extend(scaler.metrics.iter().map(|metric| json!(metric)));
    if metrics.is_empty() {
        metrics.push(utilization("cpu", DEFAULT_CPU_TARGET));
    }
    metrics
}

pub fn autoscaler(part: &Part) -> Option<Value> {
    let scaler = part.spec.autoscaler()?;
    let (kind, name) = kind_and_name(part);
    let spec = compact(json!({
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": kind, "name": name},
        "minReplicas": scaler.min_replicas.or(part.spec.replicas).unwrap_or(1).max(1),
        "maxReplicas": scaler.max_replicas,
        "metrics": scaling_metrics(scaler),
        "behavior": scaler.behavior,
    }));
    Some(part.object(
        "autoscaling/v2",
        "HorizontalPodAutoscaler",
        &part.inherited_name().unwrap_or_else(|| part.name()),
        json!({"spec": spec}),
    ))
}
