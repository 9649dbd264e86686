//! The allocator's own config file.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use serde_json::{Value, json};

use super::served::Served;
use crate::collector::allocator::release::Release;
use crate::definition::allocator::{Allocator, Filter, OtlpExporter, PeriodicReader, PrometheusCr};
use crate::definition::allocator_kind::Own;
use crate::definition::spec::given;
use crate::object::{entries, items};
use crate::render::certificates::{AUTHORITY_FILE, CERTIFICATE_FILE, KEY_FILE};
use crate::render::compact::compact;
use crate::render::meta::Part;

pub const HTTPS_PORT: u16 = 8443;

pub fn config(part: &Part, allocator: &Allocator, served: Option<&Served>, own: &Own) -> Value {
    let release = Release::of(part.image);
    let grace_period = given(&allocator.collector_not_ready_grace_period).unwrap_or("30s");
    let filter = match allocator.filter_strategy {
        Some(Filter::Off) => "",
        Some(Filter::None) => "none",
        Some(Filter::RelabelConfig) | None => "relabel-config",
    };
    let pods = served.map(|collector| LabelSelector {
        match_labels: Some(collector.selector.clone()),
        match_expressions: None,
    });
    let mut config = compact(json!({
        "collector_selector": pods.map(|pods| selector(&pods, release)),
        "allocation_strategy": allocator.allocation_strategy,
        "collector_not_ready_grace_period": grace_period,
        "allow_insecure_auth_secrets": allocator.allow_insecure_auth_secrets.then_some(true),
        "config": scraping(served, own),
    }));
    // The empty text has a meaning here, so it must not pass through `compact`.
    config["filter_strategy"] = filter.into();
    if allocator.prometheus_cr.enabled {
        config["prometheus_cr"] = monitor_config(&allocator.prometheus_cr, release);
    }
    if allocator.mtls.enabled {
        config["https"] = json!({
            "enabled": true,
            "listen_addr": format!(":{HTTPS_PORT}"),
            "ca_file_path": AUTHORITY_FILE,
            "tls_cert_file_path": CERTIFICATE_FILE,
            "tls_key_file_path": KEY_FILE,
        });
    }
    if allocator.exports_telemetry() {
        let readers: Value = allocator.metric_readers().map(metric_reader).collect();
        config["telemetry"] = json!({"metrics": {"readers": readers}});
    }
    config
}

/// The allocator's own jobs come before the collector's, and its global settings take the place of theirs.
fn scraping(served: Option<&Served>, own: &Own) -> Value {
    let mut global = json!(served.map(|collector| &collector.global));
    let mut jobs = json!(served.map(|collector| &collector.jobs));
    if !own.global.is_empty() {
        global = json!(own.global);
    }
    if !own.scrape_configs.is_empty() {
        let first = own.scrape_configs.iter().map(|job| json!(job));
        jobs = first.chain(items(&jobs).iter().cloned()).collect();
    }
    compact(json!({"global": global, "scrape_configs": jobs}))
}

/// Camel case stays wherever it is understood, as any change to the config restarts the allocator.
fn selector(selector: &LabelSelector, release: Release) -> Value {
    let camel_case = json!(selector);
    if release.reads_camel_case_selectors() {
        return camel_case;
    }
    entries(&camel_case)
        .map(|(key, terms)| (key.to_lowercase(), terms.clone()))
        .collect()
}

/// Which of the Prometheus Operator's resources the allocator watches.
fn monitor_config(monitors: &PrometheusCr, release: Release) -> Value {
    let mut watched = compact(json!({
        "enabled": true,
        "scrape_interval": given(&monitors.scrape_interval).unwrap_or("30s"),
        "evaluation_interval": monitors.evaluation_interval,
        "scrape_protocols": monitors.scrape_protocols,
        "scrape_classes": monitors.scrape_classes,
        "allow_namespaces": monitors.allow_namespaces,
        "deny_namespaces": monitors.deny_namespaces,
        "secret_namespaces": monitors.secret_namespaces,
        "deny_fs_access_through_sms": monitors.deny_fs_access_through_sms.then_some(true),
    }));
    for (kind, objects, namespaces) in [
        (
            "service_monitor",
            &monitors.service_monitor_selector,
            &monitors.service_monitor_namespace_selector,
        ),
        (
            "pod_monitor",
            &monitors.pod_monitor_selector,
            &monitors.pod_monitor_namespace_selector,
        ),
        (
            "scrape_config",
            &monitors.scrape_config_selector,
            &monitors.scrape_config_namespace_selector,
        ),
        (
            "probe",
            &monitors.probe_selector,
            &monitors.probe_namespace_selector,
        ),
    ] {
        // No selector selects nothing, and an empty one selects everything.
        let objects = objects.as_ref().map(|objects| selector(objects, release));
        let namespaces = namespaces.clone().unwrap_or_default();
        watched[format!("{kind}_selector")] = objects.into();
        watched[format!("{kind}_namespace_selector")] = selector(&namespaces, release);
    }
    watched
}

fn metric_reader(reader: &PeriodicReader) -> Value {
    let milliseconds = |duration: &Option<String>| {
        let duration = humantime::parse_duration(duration.as_deref()?).ok()?;
        u64::try_from(duration.as_millis()).ok()
    };
    let exporter = compact(json!({
        "otlp_grpc": reader.exporter.otlp_grpc.as_ref().map(otlp_exporter),
        "otlp_http": reader.exporter.otlp_http.as_ref().map(otlp_exporter),
    }));
    let periodic = compact(json!({
        "interval": milliseconds(&reader.interval),
        "timeout": milliseconds(&reader.timeout),
        "exporter": exporter,
    }));
    json!({"periodic": periodic})
}

fn otlp_exporter(exporter: &OtlpExporter) -> Value {
    compact(json!({
        "endpoint": exporter.endpoint,
        "headers": exporter.headers,
        "temporality_preference": exporter.temporality_preference,
        "tls": exporter.tls.as_ref().filter(|tls| tls.insecure),
    }))
}
