//! PodDisruptionBudgets and NetworkPolicies.

use serde_json::{Value, json};

use super::compact::compact;
use super::meta::Part;
use super::ports::{self, Port};
use crate::definition::spec::{DisruptionBudget, Mode};

const API_SERVER_PORTS: [u16; 3] = [443, 6443, 8443];
/// OpenShift's DNS pods listen on 5353.
const DNS_PORTS: [u16; 2] = [53, 5353];

pub fn collector_budget(part: &Part) -> Option<Value> {
    (part.spec.mode != Mode::DaemonSet)
        .then(|| budget(part, part.spec.pod_disruption_budget.as_ref()))
}

pub fn budget(part: &Part, asked: Option<&DisruptionBudget>) -> Value {
    let mut spec = match asked {
        Some(DisruptionBudget {
            min_available: Some(least),
            ..
        }) => json!({"minAvailable": least}),
        Some(DisruptionBudget {
            max_unavailable: Some(most),
            ..
        }) => json!({"maxUnavailable": most}),
        _ => json!({"maxUnavailable": 1}),
    };
    spec["selector"] = json!({"matchLabels": part.selector()});
    part.object(
        "policy/v1",
        "PodDisruptionBudget",
        &part.inherited_name().unwrap_or_else(|| part.name()),
        json!({"spec": spec}),
    )
}

pub fn collector_network(part: &Part, ports: &[Port]) -> Option<Value> {
    let open: Vec<_> = ports::in_pod(ports)
        .map(|port| json!({"port": port.in_pod(), "protocol": port.protocol}))
        .collect();
    // A rule with no ports would admit everything.
    let rules = if open.is_empty() {
        json!([])
    } else {
        json!([{"ports": open}])
    };
    network(part, json!({"policyTypes": ["Ingress"], "ingress": rules}))
}

/// The API server's address differs from cluster to cluster, so egress is limited by port alone.
pub fn allocator_network(part: &Part, listening: &[u16]) -> Option<Value> {
    let tcp = |port: &u16| json!({"port": port, "protocol": "TCP"});
    let udp = |port: &u16| json!({"port": port, "protocol": "UDP"});
    let own: Vec<_> = listening.iter().map(tcp).collect();
    // Its own metrics may go to any address and port.
    if part.spec.target_allocator.exports_telemetry() {
        let spec = json!({"policyTypes": ["Ingress"], "ingress": [{"ports": own}]});
        return network(part, spec);
    }
    let api_server: Vec<_> = API_SERVER_PORTS.iter().map(tcp).collect();
    let dns: Vec<_> = DNS_PORTS
        .iter()
        .flat_map(|port| [tcp(port), udp(port)])
        .collect();
    let spec = json!({
        "policyTypes": ["Ingress", "Egress"],
        "ingress": [{"ports": own}],
        "egress": [{"ports": api_server}, {"ports": dns}],
    });
    network(part, spec)
}

fn network(part: &Part, mut spec: Value) -> Option<Value> {
    if !part.spec.network_policy.enabled {
        return None;
    }
    spec["podSelector"] = json!({"matchLabels": part.selector()});
    let name = part.named(&format!("{}-networkpolicy", part.suffix()));
    let fields = json!({"spec": compact(spec)});
    Some(part.object("networking.k8s.io/v1", "NetworkPolicy", &name, fields))
}
