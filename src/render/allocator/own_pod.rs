//! The settings for its pod that a `TargetAllocator` has, and `spec.targetAllocator` lacks.

use serde_json::{Value, json};

use crate::collector::flags;
use crate::definition::TargetAllocator;
use crate::object::{entries, items};
use crate::render::compact::compact;
use crate::render::{pod, ports};

pub fn extend(template: &mut Value, written: &TargetAllocator) {
    let spec = &written.definition.spec;
    let extra_ports = ports::assign(spec, &[]);
    let extra_ports: Vec<_> = extra_ports.iter().map(ports::Port::of_container).collect();
    let of_container = json!({
        "args": flags::arguments(&written.definition).collect::<Vec<_>>(),
        "envFrom": spec.env_from,
        "imagePullPolicy": spec.image_pull_policy,
        "lifecycle": spec.lifecycle,
        "livenessProbe": written.own.liveness_probe,
        "ports": extra_ports,
        "readinessProbe": written.own.readiness_probe,
        "resizePolicy": spec.resize_policy,
        "volumeMounts": spec.volume_mounts,
    });
    add(&mut template["spec"]["containers"][0], of_container);
    let of_pod = json!({
        "containers": pod::users_containers(&spec.additional_containers),
        "dnsConfig": spec.pod_dns_config,
        "dnsPolicy": pod::dns_policy(spec),
        "enableServiceLinks": spec.enable_service_links,
        "hostAliases": spec.host_aliases,
        "hostNetwork": spec.host_network,
        "hostPID": spec.host_pid,
        "hostUsers": spec.host_users,
        "initContainers": pod::users_containers(&spec.init_containers),
        "priorityClassName": spec.priority_class_name,
        "shareProcessNamespace": spec.share_process_namespace,
        "terminationGracePeriodSeconds": spec.termination_grace_period_seconds,
        "volumes": spec.volumes,
    });
    add(&mut template["spec"], of_pod);
}

/// A list is added to, and any other field is replaced.
fn add(target: &mut Value, fields: Value) {
    for (key, value) in entries(&compact(fields)) {
        target[key] = match value {
            Value::Array(more) => [items(&target[key]), more].concat().into(),
            other => other.clone(),
        };
    }
}
