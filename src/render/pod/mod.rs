//! The collector's pod template.

mod environment;
mod volumes;

use k8s_openapi::api::core::v1::{Container, EnvVar};
use serde_json::{Value, json};

pub use self::environment::{each_name_once, from_field};
use self::environment::{injected, joined};
pub use self::volumes::{config_volume, users_mounts, users_volumes};
use self::volumes::{mounts, volumes};
use super::compact::compact;
use super::inputs::Inputs;
use super::meta::Part;
use super::ports::{self, Port};
use crate::collector::flags;
use crate::collector::health::{self, Probe};
use crate::collector::injected::{GO_MAX_PROCS, GO_MEMORY_LIMIT};
use crate::collector::ports::monitoring_port;
use crate::definition::spec::{ProbeTimings, Spec, given};
use crate::object::entries;
use crate::object::names::COLLECTOR_CONTAINER;

pub fn template(part: &Part, inputs: &Inputs, config: &Value) -> Value {
    let spec = part.spec;
    let mut annotations = part.pod_annotations();
    if !spec.observability.metrics.disable_prometheus_annotations {
        let port = monitoring_port(inputs.listeners).to_string();
        for (key, value) in [("scrape", "true"), ("port", &port), ("path", "/metrics")] {
            annotations
                .entry(format!("prometheus.io/{key}"))
                .or_insert(value.to_owned());
        }
    }
    let files: Vec<_> = entries(&config["data"])
        .map(|(file, _)| file.as_str())
        .collect();
    let sources: Vec<_> = files.iter().map(|file| format!("/conf/{file}")).collect();
    let mut containers = vec![container(part, inputs, &sources, mounts(part))];
    containers.extend(users_containers(&spec.additional_containers));
    let labels = part.labels(&part.name());
    json!({
        "metadata": compact(json!({"labels": labels, "annotations": annotations})),
        "spec": compact(json!({
            "affinity": spec.affinity,
            "containers": containers,
            "dnsConfig": spec.pod_dns_config,
            "dnsPolicy": dns_policy(spec),
            "enableServiceLinks": spec.enable_service_links,
            "hostAliases": spec.host_aliases,
            "hostNetwork": spec.host_network,
            "hostPID": spec.host_pid,
            "hostUsers": spec.host_users,
            "imagePullSecrets": spec.image_pull_secrets,
            "initContainers": users_containers(&spec.init_containers),
            "nodeSelector": spec.node_selector,
            "priorityClassName": spec.priority_class_name,
            "securityContext": spec.pod_security_context,
            "serviceAccountName": part.account(),
            "shareProcessNamespace": spec.share_process_namespace,
            "terminationGracePeriodSeconds": spec.termination_grace_period_seconds,
            "tolerations": spec.tolerations,
            "topologySpreadConstraints": spec.topology_spread_constraints,
            "volumes": volumes(part, config, &files),
        })),
    })
}

pub fn users_containers(containers: &[Container]) -> Vec<Value> {
    containers.iter().map(users_container).collect()
}

fn users_container(container: &Container) -> Value {
    let mut container = container.clone();
    container.env = container.env.as_deref().map(each_name_once);
    json!(container)
}

pub fn dns_policy(spec: &Spec) -> &str {
    let dns = spec.pod_dns_config.as_ref();
    let nameservers = dns.and_then(|dns| dns.nameservers.as_deref());
    if let Some(policy) = given(&spec.dns_policy) {
        policy
    } else if nameservers.is_some_and(|servers| !servers.is_empty()) {
        "None"
    } else if spec.host_network == Some(true) {
        "ClusterFirstWithHostNet"
    } else {
        "ClusterFirst"
    }
}

/// The collector's container. It reads its config from each of `sources` in turn.
pub fn container(part: &Part, inputs: &Inputs, sources: &[String], mounts: Vec<Value>) -> Value {
    let spec = part.spec;
    let mut args = Vec::new();
    for source in sources {
        args.push(format!("--config={source}"));
    }
    args.extend(flags::arguments(part.definition));
    let ours = inputs.collector.injected.iter();
    let implied = ours
        .map(|name| injected(COLLECTOR_CONTAINER, name))
        .collect();
    let ports: Vec<_> = ports::in_pod(inputs.ports)
        .map(Port::of_container)
        .collect();
    let probe = |timings| probe(inputs, timings);
    compact(json!({
        "name": COLLECTOR_CONTAINER,
        "image": part.image,
        "imagePullPolicy": spec.image_pull_policy,
        "command": spec.command,
        "args": args,
        "env": joined(implied, &spec.env),
        "envFrom": spec.env_from,
        "ports": ports,
        "resizePolicy": spec.resize_policy,
        "resources": spec.resources,
        "lifecycle": spec.lifecycle,
        "securityContext": spec.security_context,
        "livenessProbe": probe(&spec.liveness_probe),
        "readinessProbe": probe(&spec.readiness_probe),
        "startupProbe": probe(&spec.startup_probe),
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "volumeMounts": mounts,
    }))
}

/// `implied`, the Go runtime's limits, then `declared`.
pub fn environment(container: &str, mut implied: Vec<Value>, declared: &[EnvVar]) -> Vec<Value> {
    implied.extend([GO_MEMORY_LIMIT, GO_MAX_PROCS].map(|name| injected(container, name)));
    joined(implied, declared)
}

fn probe(inputs: &Inputs, timings: &Option<ProbeTimings>) -> Option<Value> {
    let (kind, port) = health::probe(inputs.collector, inputs.listeners)?;
    let mut probe = compact(json!(timings));
    match kind {
        Probe::Http { path, is_tls } => {
            let scheme = is_tls.then_some("HTTPS");
            probe["httpGet"] = compact(json!({"path": path, "port": port, "scheme": scheme}));
        }
        Probe::Grpc => probe["grpc"] = json!({"port": port}),
        Probe::Connect => probe["tcpSocket"] = json!({"port": port}),
    }
    Some(probe)
}

#[cfg(test)]
mod tests;
