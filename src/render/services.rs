//! The collector's Services.

use serde_json::{Value, json};

use super::compact::compact;
use super::inputs::Inputs;
use super::meta::{NAME_LABEL, Part};
use super::ports::Port;
use crate::collector::ports::{Purpose, monitoring_port};
use crate::definition::spec::{IngressType, Mode, given};

pub const TYPE_LABEL: &str = "operator.opentelemetry.io/collector-service-type";

pub fn all(part: &Part, inputs: &Inputs) -> Vec<Value> {
    let spec = part.spec;
    let ports_for = |purpose| {
        inputs
            .ports
            .iter()
            .filter(|port| port.purpose == purpose)
            .map(Port::of_service)
            .collect::<Vec<_>>()
    };
    let mut data = ports_for(Purpose::Data);
    if spec.ingress.kind == Some(IngressType::Route) {
        // OpenShift's router knows gRPC without TLS by this name.
        for port in &mut data {
            if port["appProtocol"] == "grpc" {
                port["appProtocol"] = "h2c".into();
            }
        }
    }
    let mut services = Vec::new();
    if !data.is_empty() {
        let traffic_policy = match spec.mode {
            Mode::DaemonSet => "Local",
            _ => "Cluster",
        };
        let routing = compact(json!({
            "ports": data,
            "internalTrafficPolicy": traffic_policy,
            "sessionAffinity": given(&spec.session_affinity),
            "sessionAffinityConfig": spec.session_affinity_config,
            "trafficDistribution": spec.traffic_distribution,
        }));
        let mut headless = service(part, "headless", routing.clone());
        headless["spec"]["clusterIP"] = "None".into();
        let metadata = &mut headless["metadata"];
        metadata["labels"][NAME_LABEL] = part.labels(&part.name()).remove(NAME_LABEL).into();
        metadata["annotations"]["service.beta.openshift.io/serving-cert-secret-name"] =
            format!("{}-tls", part.named("-collector-headless")).into();
        services.extend([service(part, "base", routing), headless]);
    }
    let number = monitoring_port(inputs.listeners);
    let monitoring =
        json!({"name": "monitoring", "port": number, "targetPort": number, "protocol": "TCP"});
    services.push(service(part, "monitoring", json!({"ports": [monitoring]})));
    let extensions = ports_for(Purpose::Extension);
    if !extensions.is_empty() {
        services.push(service(part, "extension", json!({"ports": extensions})));
    }
    services
}

fn service(part: &Part, role: &str, routing: Value) -> Value {
    let mut spec = compact(json!({
        "type": "ClusterIP",
        "sessionAffinity": "None",
        "selector": part.selector(),
        "ipFamilies": part.spec.ip_families,
        "ipFamilyPolicy": part.spec.ip_family_policy,
    }));
    for (key, value) in crate::object::entries(&routing) {
        spec[key] = value.clone();
    }
    let name = if role == "base" {
        part.name()
    } else {
        part.named(&format!("-collector-{role}"))
    };
    let mut service = part.object("v1", "Service", &name, json!({"spec": spec}));
    let labels = &mut service["metadata"]["labels"];
    labels[TYPE_LABEL] = role.into();
    if matches!(role, "headless" | "monitoring") {
        labels[format!("operator.opentelemetry.io/collector-{role}-service")] = "Exists".into();
    }
    service
}
