//! A `TargetAllocator`. Its `spec` has most of a collector's `spec.targetAllocator`, and the pod's fields of a
//! collector's `spec`, so it is read as those two and then checked and rendered by the same code.

use k8s_openapi::api::core::v1::Probe;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::allocator::Allocator;
use super::collector::Definition;
use super::document::Document;
use super::node::{Data, Node};
use super::spec::Spec;
use super::{pod_checks, spec_checks, typed};
use crate::problem::Problem;

pub const ALLOCATOR_FIELDS: [&str; 21] = [
    "affinity",
    "allocationStrategy",
    "allowInsecureAuthSecrets",
    "collectorNotReadyGracePeriod",
    "env",
    "filterStrategy",
    "image",
    "mtls",
    "nodeSelector",
    "observability",
    "podDisruptionBudget",
    "podSecurityContext",
    "prometheusCR",
    "replicas",
    "resources",
    "revisionHistoryLimit",
    "securityContext",
    "serviceAccount",
    "telemetry",
    "tolerations",
    "topologySpreadConstraints",
];
pub const POD_FIELDS: [&str; 29] = [
    "additionalContainers",
    "args",
    "dnsPolicy",
    "enableServiceLinks",
    "envFrom",
    "hostAliases",
    "hostNetwork",
    "hostPID",
    "hostUsers",
    "imagePullPolicy",
    "imagePullSecrets",
    "initContainers",
    "ipFamilies",
    "ipFamilyPolicy",
    "lifecycle",
    "managementState",
    "networkPolicy",
    "podAnnotations",
    "podDnsConfig",
    "ports",
    "priorityClassName",
    "resizePolicy",
    "sessionAffinity",
    "sessionAffinityConfig",
    "shareProcessNamespace",
    "terminationGracePeriodSeconds",
    "trafficDistribution",
    "volumeMounts",
    "volumes",
];
pub const OWN_FIELDS: [&str; 4] = ["global", "livenessProbe", "readinessProbe", "scrapeConfigs"];

/// The fields that only this kind has.
#[derive(Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Own {
    /// Prometheus' global settings. They take the place of the collector's.
    pub global: Map<String, Value>,
    /// Jobs to allocate besides the collector's.
    pub scrape_configs: Vec<Map<String, Value>>,
    pub liveness_probe: Option<Probe>,
    pub readiness_probe: Option<Probe>,
}

#[derive(Debug)]
pub struct TargetAllocator {
    /// As of a collector that has nothing but this allocator.
    pub definition: Definition,
    pub own: Own,
}

pub fn read(mut document: Document, problems: &mut Vec<Problem>) -> Option<TargetAllocator> {
    let written = std::mem::take(&mut document.spec);
    if !written.is_map() && !written.is_null() {
        let problem = Problem::error("`spec` is not a map").at(written.at);
        problems.push(problem.fix("check its indentation"));
        return None;
    }
    let known = [&ALLOCATOR_FIELDS[..], &POD_FIELDS, &OWN_FIELDS].concat();
    for (field, node) in written.entries().filter(|(key, _)| !known.contains(key)) {
        let problem = Problem::error(format!("unknown field `spec.{field}`")).at(node.at);
        let fix = "remove it, or check its indentation";
        problems.push(problem.suggest(field, known.iter().copied(), fix));
    }
    let of_allocator = part(&written, &ALLOCATOR_FIELDS);
    let allocator = typed::read::<Allocator>(&of_allocator, "spec", problems);
    let spec = typed::read::<Spec>(&part(&written, &POD_FIELDS), "spec", problems);
    let own = typed::read::<Own>(&part(&written, &OWN_FIELDS), "spec", problems);
    let (allocator, mut spec, own) = (allocator?, spec?, own?);
    spec.target_allocator = Allocator {
        enabled: true,
        ..allocator
    };

    document.spec = part(&written, &[&POD_FIELDS[..], &OWN_FIELDS].concat());
    *document.spec.slot("targetAllocator")? = of_allocator;
    spec_checks::check_names(&document.spec, problems);
    spec_checks::check_values(&spec, &document.spec, problems);
    spec_checks::check_allocator_settings(&spec.target_allocator, &document.spec, problems);
    pod_checks::check(&spec, &document.spec, problems);
    let definition = Definition::new(document, spec, Node::default());
    Some(TargetAllocator { definition, own })
}

fn part(spec: &Node, fields: &[&str]) -> Node {
    let entries = spec.entries().filter(|(key, _)| fields.contains(key));
    let entries: Vec<_> = entries
        .map(|(key, node)| (key.to_owned(), node.clone()))
        .collect();
    Node {
        at: spec.at,
        data: Data::Map(entries.into()),
    }
}
