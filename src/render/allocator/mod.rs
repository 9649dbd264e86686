//! The Target Allocator's objects.

mod config;
mod own_pod;
mod receiver;
mod served;

use serde_json::{Value, json};

use self::config::HTTPS_PORT;
pub use self::receiver::redirect_receiver;
pub use self::served::Served;
use super::certificates::{self, Side};
use super::compact::compact;
use super::inputs::{Images, Inputs};
use super::meta::Part;
use super::{monitors, pod, policies, roles};
use crate::collector::allocator::release::Release;
use crate::collector::permissions::{Grant, Holder};
use crate::definition::TargetAllocator;
use crate::definition::allocator::{Allocator, Strategy};
use crate::definition::allocator_kind::Own;
use crate::object::names::ALLOCATOR_CONTAINER;
use crate::object::{Digest, to_yaml};

const CONFIG_FILE: &str = "targetallocator.yaml";
const HTTP_PORT: u16 = 8080;

/// The allocator of `spec.targetAllocator`, or the rights that a `TargetAllocator` needs for this collector's jobs.
pub fn of_collector(collector: &Part, inputs: &Inputs) -> Vec<Value> {
    let definition = collector.definition;
    let Some(allocator) = definition.spec.allocator() else {
        return Vec::new();
    };
    let part = Part {
        holder: Holder::Allocator,
        image: inputs.images.of_allocator(definition),
        ..*collector
    };
    if definition.linked_allocator.is_some() {
        return roles::for_jobs(&part, inputs.grants);
    }
    let served = Served::of(inputs.collector);
    let config = config::config(&part, allocator, Some(&served), &Own::default());
    let template = template(&part, allocator, &config);
    let mut all = certificates::issued(collector);
    all.extend(objects(&part, inputs.grants, &config, template));
    all
}

pub fn of_target_allocator(
    written: &TargetAllocator,
    served: Option<&Served>,
    grants: &[Grant],
    images: &Images,
) -> Vec<Value> {
    let definition = &written.definition;
    let allocator = &definition.spec.target_allocator;
    let collector = Part::collector(definition, images.of_allocator(definition));
    let part = Part {
        holder: Holder::Allocator,
        ..collector
    };
    let config = config::config(&part, allocator, served, &written.own);
    let mut template = template(&part, allocator, &config);
    own_pod::extend(&mut template, written);
    let mut all = certificates::issued(&part);
    if served.is_some() {
        all.extend(roles::for_jobs(&collector, grants));
    }
    all.extend(objects(&part, grants, &config, template));
    all
}

fn objects(part: &Part, grants: &[Grant], config: &Value, template: Value) -> Vec<Value> {
    let allocator = &part.spec.target_allocator;
    let name = part.name();
    let mut listening = vec![HTTP_PORT];
    if allocator.mtls.enabled {
        listening.push(HTTPS_PORT);
    }

    let mut objects = roles::identity(part, grants);
    let data = json!({CONFIG_FILE: to_yaml(config)});
    objects.push(part.object("v1", "ConfigMap", &name, json!({"data": data})));
    objects.push(service(part, allocator));
    objects.extend(policies::allocator_network(part, &listening));
    let deployment = compact(json!({
        "replicas": allocator.replicas,
        "revisionHistoryLimit": allocator.revision_history_limit,
        "selector": {"matchLabels": part.selector()},
        "template": template,
    }));
    objects.push(part.object("apps/v1", "Deployment", &name, json!({"spec": deployment})));
    // Replicas that weigh their collectors would each allocate differently, so there only one may run.
    if allocator.allocation_strategy != Strategy::LeastWeighted
        || allocator.pod_disruption_budget.is_some()
    {
        objects.push(policies::budget(
            part,
            allocator.pod_disruption_budget.as_ref(),
        ));
    }
    objects.extend(monitors::monitor(
        part,
        &allocator.observability.metrics,
        &name,
        None,
        &["targetallocation"],
    ));
    objects
}

fn service(part: &Part, allocator: &Allocator) -> Value {
    let port = |name: &str, number: u16, target: &str| -> Value {
        json!({"name": name, "port": number, "targetPort": target, "protocol": "TCP"})
    };
    let mut ports = vec![port("targetallocation", 80, "http")];
    if allocator.mtls.enabled {
        ports.push(port("targetallocation-https", 443, "https"));
    }
    let spec = compact(json!({
        "type": "ClusterIP",
        "selector": part.selector(),
        "ports": ports,
        "ipFamilies": part.spec.ip_families,
        "ipFamilyPolicy": part.spec.ip_family_policy,
    }));
    part.object("v1", "Service", &part.name(), json!({"spec": spec}))
}

fn template(part: &Part, allocator: &Allocator, config: &Value) -> Value {
    const VOLUME: &str = "ta-internal";
    let mut annotations = part.pod_annotations();
    // The allocator reads its config once, and its ConfigMap keeps one name.
    annotations.insert(
        "opentelemetry-targetallocator-config/hash".to_owned(),
        Digest::of_json(config).to_string(),
    );
    let port =
        |name: &str, number: u16| json!({"name": name, "containerPort": number, "protocol": "TCP"});
    let probe = |path: &str| json!({"httpGet": {"path": path, "port": HTTP_PORT}});
    let mut ports = vec![port("http", HTTP_PORT)];
    if allocator.mtls.enabled {
        ports.push(port("https", HTTPS_PORT));
    }
    let namespace = pod::from_field("OTELCOL_NAMESPACE", "metadata.namespace");
    let mut mounts = vec![json!({"name": VOLUME, "mountPath": "/conf"})];
    mounts.extend(certificates::mount(part));
    let mut args = Vec::new();
    if allocator.prometheus_cr.enabled && Release::of(part.image).needs_monitors_flag() {
        args.push("--enable-prometheus-cr-watcher");
    }
    let container = compact(json!({
        "name": ALLOCATOR_CONTAINER,
        "image": part.image,
        "args": args,
        "env": pod::environment(ALLOCATOR_CONTAINER, vec![namespace], &allocator.env),
        "ports": ports,
        "livenessProbe": probe("/livez"),
        "readinessProbe": probe("/readyz"),
        "resources": allocator.resources,
        "securityContext": allocator.security_context,
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "volumeMounts": mounts,
    }));
    let source = json!({"name": part.name(), "items": [{"key": CONFIG_FILE, "path": CONFIG_FILE}]});
    let mut volumes = vec![pod::config_volume(VOLUME, source)];
    volumes.extend(certificates::volume(part, Side::Server));
    json!({
        "metadata": {"labels": part.labels(&part.name()), "annotations": annotations},
        "spec": compact(json!({
            "affinity": allocator.affinity,
            "containers": [container],
            "imagePullSecrets": part.spec.image_pull_secrets,
            "nodeSelector": allocator.node_selector,
            "securityContext": allocator.pod_security_context,
            "serviceAccountName": part.account(),
            "tolerations": allocator.tolerations,
            "topologySpreadConstraints": allocator.topology_spread_constraints,
            "volumes": volumes,
        })),
    })
}

#[cfg(test)]
mod tests;
