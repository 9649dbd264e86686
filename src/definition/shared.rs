//! The parts of a `spec` that a collector and its Target Allocator both have.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub type Labels = BTreeMap<String, String>;

#[derive(Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Observability {
    pub metrics: OwnMetrics,
}

#[derive(Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct OwnMetrics {
    /// Renders ServiceMonitors.
    pub enable_metrics: bool,
    #[serde(alias = "DisablePrometheusAnnotations")]
    pub disable_prometheus_annotations: bool,
    /// Labels for the ServiceMonitors.
    pub extra_labels: Labels,
}

#[derive(Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DisruptionBudget {
    pub max_unavailable: Option<IntOrString>,
    pub min_available: Option<IntOrString>,
}
