//! ServiceMonitors for the Prometheus Operator.

use serde_json::{Value, json};

use super::meta::Part;
use super::ports::Port;
use super::services::TYPE_LABEL;
use crate::definition::spec::OwnMetrics;

pub fn of_collector(part: &Part, ports: &[Port]) -> Vec<Value> {
    let asked = &part.spec.observability.metrics;
    let exported: Vec<_> = ports
        .iter()
        .filter(|port| port.exports_metrics)
        .map(|port| port.name.as_str())
        .collect();
    let name = part.named("-monitoring-collector");
    let own = monitor(part, asked, &name, Some("monitoring"), &["monitoring"]);
    let of_exporters = monitor(part, asked, &part.name(), Some("base"), &exported);
    own.into_iter().chain(of_exporters).collect()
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
    let mut monitor = part.object(
        "monitoring.coreos.com/v1",
        "ServiceMonitor",
        name,
        json!({"spec": spec}),
    );
    for (key, value) in &asked.extra_labels {
        monitor["metadata"]["labels"][key] = value.as_str().into();
    }
    Some(monitor)
}
