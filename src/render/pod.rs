//! The collector's pod template.

use k8s_openapi::api::core::v1::EnvVar;
use serde_json::{Value, json};

use super::certificates::{self, Side};
use super::compact::compact;
use super::inputs::Inputs;
use super::meta::Part;
use super::ports;
use crate::collector::env::NODE_NAME;
use crate::collector::ports::{health_check, monitoring_port};
use crate::definition::spec::{MountedConfigMap, ProbeTimings, given};
use crate::object::names::{COLLECTOR_CONTAINER, CONFIG_VOLUME};
use crate::object::{entries, names};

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
    let items: Vec<_> = files
        .iter()
        .map(|file| json!({"key": file, "path": file}))
        .collect();
    let mut volumes = vec![config_volume(
        CONFIG_VOLUME,
        json!({"name": config["metadata"]["name"], "items": items}),
    )];
    volumes.extend(spec.volumes.iter().map(|volume| json!(volume)));
    volumes.extend(
        spec.configmaps
            .iter()
            .map(|mounted| config_volume(&volume_name(mounted), json!({"name": mounted.name}))),
    );
    volumes.extend(certificates::volume(part, Side::Client));

    let has_nameservers = spec
        .pod_dns_config
        .as_ref()
        .is_some_and(|dns| dns.nameservers.iter().flatten().next().is_some());
    let dns_policy =
        given(&spec.dns_policy).unwrap_or(match (has_nameservers, spec.host_network) {
            (true, _) => "None",
            (_, Some(true)) => "ClusterFirstWithHostNet",
            _ => "ClusterFirst",
        });
    let containers = [container(part, inputs, &files)]
        .into_iter()
        .chain(spec.additional_containers.iter().map(|other| json!(other)));
    json!({
        "metadata": compact(json!({"labels": part.labels(&part.name()), "annotations": annotations})),
        "spec": compact(json!({
            "affinity": spec.affinity,
            "containers": containers.collect::<Vec<_>>(),
            "dnsConfig": spec.pod_dns_config,
            "dnsPolicy": dns_policy,
            "hostAliases": spec.host_aliases,
            "hostNetwork": spec.host_network,
            "hostPID": spec.host_pid,
            "hostUsers": spec.host_users,
            "initContainers": spec.init_containers,
            "nodeSelector": spec.node_selector,
            "priorityClassName": spec.priority_class_name,
            "securityContext": spec.pod_security_context,
            "serviceAccountName": part.account(),
            "shareProcessNamespace": spec.share_process_namespace,
            "terminationGracePeriodSeconds": spec.termination_grace_period_seconds,
            "tolerations": spec.tolerations,
            "topologySpreadConstraints": spec.topology_spread_constraints,
            "volumes": volumes,
        })),
    })
}

pub fn config_volume(name: &str, mut source: Value) -> Value {
    source["defaultMode"] = 0o644.into();
    json!({"name": name, "configMap": source})
}

fn volume_name(mounted: &MountedConfigMap) -> String {
    names::object_name(
        &format!("configmap-{}", mounted.name),
        "",
        names::LABEL_LIMIT,
    )
}

fn container(part: &Part, inputs: &Inputs, files: &[&str]) -> Value {
    let spec = part.spec;
    let flags = spec
        .args
        .iter()
        .filter(|(flag, _)| *flag != "config")
        .map(|(flag, value)| format!("--{flag}={value}"));
    let args: Vec<_> = files
        .iter()
        .map(|file| format!("--config=/conf/{file}"))
        .chain(flags)
        .collect();

    let mut implied = vec![from_field("POD_NAME", "metadata.name")];
    implied.extend(
        inputs
            .collector
            .reads_kubelet()
            .then(|| from_field(NODE_NAME, "spec.nodeName")),
    );
    let mut mounts = vec![json!({"name": CONFIG_VOLUME, "mountPath": "/conf"})];
    mounts.extend(spec.volume_mounts.iter().map(|mount| json!(mount)));
    mounts.extend(spec.configmaps.iter().map(|mounted| {
        let folder = format!("configmap-{}", mounted.name);
        let steps = ["/var/conf", mounted.mountpath.trim_matches('/'), &folder];
        let path: Vec<_> = steps.into_iter().filter(|step| !step.is_empty()).collect();
        json!({"name": volume_name(mounted), "mountPath": path.join("/")})
    }));
    mounts.extend(certificates::mount(part));

    let ports = ports::in_pod(inputs.ports).map(|port| {
        compact(json!({"name": port.name, "containerPort": port.in_pod(), "protocol": port.protocol, "hostPort": port.host_port}))
    });
    let probe = |timings| probe(inputs, timings);
    compact(json!({
        "name": COLLECTOR_CONTAINER,
        "image": part.image,
        "imagePullPolicy": spec.image_pull_policy,
        "command": spec.command,
        "args": args,
        "env": environment(COLLECTOR_CONTAINER, implied, &spec.env),
        "envFrom": spec.env_from,
        "ports": ports.collect::<Vec<_>>(),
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

pub fn from_field(name: &str, path: &str) -> Value {
    json!({"name": name, "valueFrom": {"fieldRef": {"fieldPath": path}}})
}

/// `implied`, the Go runtime's limits, then `declared`. An apply takes each name once, so the last one wins.
pub fn environment(container: &str, mut implied: Vec<Value>, declared: &[EnvVar]) -> Vec<Value> {
    implied.extend([("GOMEMLIMIT", "limits.memory"), ("GOMAXPROCS", "limits.cpu")].map(|(name, resource)| {
        json!({"name": name, "valueFrom": {"resourceFieldRef": {"containerName": container, "resource": resource}}})
    }));
    for variable in declared {
        implied.retain(|earlier| earlier["name"] != *variable.name);
        implied.push(json!(variable));
    }
    implied
}

fn probe(inputs: &Inputs, timings: &Option<ProbeTimings>) -> Option<Value> {
    let (listener, settings) = health_check(inputs.listeners)?;
    let mut probe = compact(json!(timings));
    let (path, default) = if settings.get("http").is_map() {
        (settings.dig(&["http", "status", "path"]), "/status")
    } else {
        (settings.get("path"), "/")
    };
    let path = inputs
        .collector
        .env
        .scalar(path)
        .unwrap_or(default.to_owned());
    let scheme = settings.get("tls").entries().next().map(|_| "HTTPS");
    probe["httpGet"] = compact(json!({"path": path, "port": listener.number, "scheme": scheme}));
    Some(probe)
}
