//! ServiceMonitors and PodMonitors for the Prometheus Operator.

use serde_json::{Value, json};

use super::meta::{Part, instance_label};
use super::ports::Port;
use super::services::TYPE_LABEL;
use crate::collector::ports::Purpose;
use crate::definition::spec::OwnMetrics;
use crate::object::injection::SIDECAR_LABEL;

pub fn of_collector(part: &Part, ports: &[Port]) -> Vec<Value> {
    let asked = &part.spec.observability.metrics;
    let exported = exported(ports);
    let name = part.named("-monitoring-collector");
    let own = monitor(part, asked, &name, Some("monitoring"), &["monitoring"]);
    let of_exporters = monitor(part, asked, &part.name(), Some("base"), &exported);
    own.into_iter().chain(of_exporters).collect()
}

fn exported(ports: &[Port]) -> Vec<&str> {
    let exporting = ports.iter().filter(|port| port.exports_metrics);
    exporting.map(|port| port.name.as_str()).collect()
}

/// Scrapes the sidecar in every pod that has it, which may be in any namespace.
pub fn of_sidecar(part: &Part, ports: &[Port]) -> Option<Value> {
    let asked = &part.spec.observability.metrics;
    let label = instance_label(&part.definition.namespace, &part.definition.name);
    let own = ports
        .iter()
        .filter(|port| port.purpose == Purpose::OwnMetrics);
    let names = own.map(|port| port.name.as_str()).chain(exported(ports));
    let spec = json!({
        "jobLabel": SIDECAR_LABEL,
        "podMetricsEndpoints": names.map(|port| json!({"port": port})).collect::<Vec<_>>(),
        "namespaceSelector": {"any": true},
        "selector": {"matchLabels": {SIDECAR_LABEL: label}},
    });
    asked
        .enable_metrics
        .then(|| labelled(part, asked, "PodMonitor", &part.name(), spec))
}

/// Scrapes `ports` of the part's Service of the given type.
pub fn monitor(
    part: &Part,
    asked: &OwnMetrics,
    name: &str,
    service: Option<&str>,
    ports: &[&str],
) -> Option<Value> {
    if !asked.enable_metrics || ports.is_empty() {
        return None;
    }
    let mut selector = part.selector();
    if let Some(role) = service {
        selector.insert(TYPE_LABEL.to_owned(), role.to_owned());
    }
    let spec = json!({
        "endpoints": ports.iter().map(|port| json!({"port": port})).collect::<Vec<_>>(),
        "namespaceSelector": {"matchNames": [part.definition.namespace]},
        "selector": {"matchLabels": selector},
    });
    Some(labelled(part, asked, "ServiceMonitor", name, spec))
}

fn labelled(part: &Part, asked: &OwnMetrics, kind: &str, name: &str, spec: Value) -> Value {
    let mut monitor = part.object(
        "monitoring.coreos.com/v1",
        kind,
        name,
        json!({"spec": spec}),
    );
    for (key, value) in &asked.extra_labels {
        monitor["metadata"]["labels"][key] = value.as_str().into();
    }
    monitor
}
