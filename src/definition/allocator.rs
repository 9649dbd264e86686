//! `spec.targetAllocator` of an `OpenTelemetryCollector`.

use k8s_openapi::api::core::v1 as core;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::shared::{DisruptionBudget, Labels, Observability};

/// By this label a collector names the `TargetAllocator` that serves it.
pub const LABEL: &str = "opentelemetry.io/target-allocator";

#[derive(Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Allocator {
    pub enabled: bool,
    pub allocation_strategy: Strategy,
    pub filter_strategy: Option<Filter>,
    pub allow_insecure_auth_secrets: bool,
    pub collector_not_ready_grace_period: Option<String>,
    pub collector_target_reload_interval: Option<String>,
    #[serde(rename = "prometheusCR")]
    pub prometheus_cr: PrometheusCr,
    pub mtls: Mtls,
    pub telemetry: Telemetry,

    pub affinity: Option<core::Affinity>,
    pub env: Vec<core::EnvVar>,
    pub image: Option<String>,
    pub node_selector: Labels,
    pub observability: Observability,
    pub pod_disruption_budget: Option<DisruptionBudget>,
    pub pod_security_context: Option<core::PodSecurityContext>,
    pub replicas: Option<u32>,
    pub resources: Option<core::ResourceRequirements>,
    pub revision_history_limit: Option<u32>,
    pub security_context: Option<core::SecurityContext>,
    pub service_account: Option<String>,
    pub tolerations: Vec<core::Toleration>,
    pub topology_spread_constraints: Vec<core::TopologySpreadConstraint>,
}

#[derive(Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Strategy {
    LeastWeighted,
    #[default]
    ConsistentHashing,
    PerNode,
}

#[derive(Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Filter {
    RelabelConfig,
    None,
    #[serde(rename(deserialize = ""))]
    Off,
}

#[derive(Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct PrometheusCr {
    pub enabled: bool,
    pub allow_namespaces: Vec<String>,
    pub deny_namespaces: Vec<String>,
    pub secret_namespaces: Vec<String>,
    #[serde(rename = "denyFSAccessThroughSMs")]
    pub deny_fs_access_through_sms: bool,
    pub evaluation_interval: Option<String>,
    pub scrape_interval: Option<String>,
    pub scrape_classes: Vec<serde_json::Value>,
    pub scrape_protocols: Vec<String>,
    pub pod_monitor_selector: Option<LabelSelector>,
    pub pod_monitor_namespace_selector: Option<LabelSelector>,
    pub probe_selector: Option<LabelSelector>,
    pub probe_namespace_selector: Option<LabelSelector>,
    pub scrape_config_selector: Option<LabelSelector>,
    pub scrape_config_namespace_selector: Option<LabelSelector>,
    pub service_monitor_selector: Option<LabelSelector>,
    pub service_monitor_namespace_selector: Option<LabelSelector>,
}

#[derive(Clone, Debug, PartialEq, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Mtls {
    pub enabled: bool,
    /// True unless set to false, in which case `tls` names the certificates.
    pub use_cert_manager: Option<bool>,
    pub tls: Certificates,
}

#[derive(Clone, Debug, PartialEq, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Certificates {
    pub certificate_authority_certificate: Option<Authority>,
    pub client_certificate: Option<KeyPair>,
    pub server_certificate: Option<KeyPair>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Authority {
    pub config_map: Option<KeyReference>,
    pub secret: Option<KeyReference>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct KeyPair {
    pub certificate_secret: KeyReference,
    pub key_secret: KeyReference,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct KeyReference {
    pub name: String,
    pub key: Option<String>,
}

/// Where the allocator sends its own metrics.
#[derive(Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Telemetry {
    pub metrics: OwnMetrics,
}

#[derive(Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct OwnMetrics {
    pub readers: Vec<MetricReader>,
}

#[derive(Debug, Deserialize, Serialize, JsonSchema)]
pub struct MetricReader {
    pub periodic: Option<PeriodicReader>,
}

#[derive(Debug, Deserialize, Serialize, JsonSchema)]
pub struct PeriodicReader {
    pub interval: Option<String>,
    pub timeout: Option<String>,
    pub exporter: MetricExporter,
}

#[derive(Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MetricExporter {
    pub otlp_grpc: Option<OtlpExporter>,
    pub otlp_http: Option<OtlpExporter>,
}

#[derive(Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OtlpExporter {
    pub endpoint: String,
    #[serde(default)]
    pub headers: Vec<OtlpHeader>,
    pub temporality_preference: Option<Temporality>,
    /// Only for gRPC.
    pub tls: Option<OtlpTls>,
}

#[derive(Debug, Deserialize, Serialize, JsonSchema)]
pub struct OtlpHeader {
    pub name: String,
    pub value: String,
}

#[derive(Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Temporality {
    Cumulative,
    Delta,
    LowMemory,
}

#[derive(Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct OtlpTls {
    pub insecure: bool,
}

impl Allocator {
    pub fn metric_readers(&self) -> impl Iterator<Item = &PeriodicReader> {
        let readers = self.telemetry.metrics.readers.iter();
        readers.filter_map(|reader| reader.periodic.as_ref())
    }

    pub fn exports_telemetry(&self) -> bool {
        self.metric_readers().next().is_some()
    }
}

impl PrometheusCr {
    /// No selector selects nothing, and an empty one selects everything.
    pub fn selects_any(&self) -> bool {
        self.service_monitor_selector.is_some()
            || self.pod_monitor_selector.is_some()
            || self.probe_selector.is_some()
            || self.scrape_config_selector.is_some()
    }
}

impl Mtls {
    pub fn uses_cert_manager(&self) -> bool {
        self.enabled && self.use_cert_manager != Some(false)
    }
}
