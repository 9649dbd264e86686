//! The Deployment, DaemonSet or StatefulSet, and its autoscaler.

use serde_json::{Value, json};

use super::compact::compact;
use super::meta::Part;
use crate::definition::spec::{Mode, PodManagementPolicy, given};
use crate::object::{names, remove};

/// A StatefulSet's name and an 11-character hash must fit in one label.
const STATEFUL_SET_NAME_LIMIT: usize = 52;
const DEFAULT_CPU_TARGET: u32 = 90;

fn kind_and_name(part: &Part) -> (&'static str, String) {
    match part.spec.mode {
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
    }
}

pub fn workload(part: &Part, template: Value) -> Value {
    let spec = part.spec;
    let replicas = spec.replicas.filter(|_| spec.autoscaler().is_none());
    let claims = spec.volume_claim_templates.iter().map(|claim| {
        let mut claim = json!(claim);
        remove(&mut claim, "status");
        claim
    });
    let mut fields = compact(match spec.mode {
        Mode::DaemonSet => json!({"updateStrategy": spec.daemon_set_update_strategy}),
        Mode::Deployment | Mode::Sidecar => {
            json!({"replicas": replicas, "strategy": spec.deployment_update_strategy})
        }
        Mode::StatefulSet => json!({
            "replicas": replicas,
            "serviceName": given(&spec.service_name).map_or_else(|| part.named("-collector-headless"), str::to_owned),
            "podManagementPolicy": spec.pod_management_policy.unwrap_or(PodManagementPolicy::Parallel),
            "persistentVolumeClaimRetentionPolicy": spec.persistent_volume_claim_retention_policy,
            "volumeClaimTemplates": claims.collect::<Vec<_>>(),
        }),
    });
    fields["selector"] = json!({"matchLabels": part.selector()});
    fields["template"] = template;
    let (kind, name) = kind_and_name(part);
    part.object("apps/v1", kind, &name, json!({"spec": fields}))
}

pub fn autoscaler(part: &Part) -> Option<Value> {
    let scaler = part.spec.autoscaler()?;
    let has_target = scaler.target_memory_utilization.is_some() || !scaler.metrics.is_empty();
    let cpu = scaler
        .target_cpu_utilization
        .or((!has_target).then_some(DEFAULT_CPU_TARGET));
    let utilization = [("memory", scaler.target_memory_utilization), ("cpu", cpu)]
        .into_iter()
        .filter_map(|(name, percent)| {
            let target = json!({"type": "Utilization", "averageUtilization": percent?});
            Some(json!({"type": "Resource", "resource": {"name": name, "target": target}}))
        });
    let (kind, name) = kind_and_name(part);
    let spec = compact(json!({
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": kind, "name": name},
        "minReplicas": scaler.min_replicas.or(part.spec.replicas).unwrap_or(1).max(1),
        "maxReplicas": scaler.max_replicas,
        "metrics": utilization.chain(scaler.metrics.iter().map(|metric| json!(metric))).collect::<Vec<_>>(),
        "behavior": scaler.behavior,
    }));
    Some(part.object(
        "autoscaling/v2",
        "HorizontalPodAutoscaler",
        &part.name(),
        json!({"spec": spec}),
    ))
}
