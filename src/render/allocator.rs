//! The Target Allocator, and the change that makes the Prometheus receiver ask it.

use serde_json::{Value, json};

use super::certificates::{self, AUTHORITY_FILE, CERTIFICATE_FILE, KEY_FILE, Side};
use super::compact::compact;
use super::inputs::Inputs;
use super::meta::Part;
use super::{monitors, pod, policies, roles};
use crate::collector::env::Env;
use crate::collector::permissions::Holder;
use crate::definition::allocator::{Allocator, Filter, PrometheusCr, Strategy};
use crate::definition::node::Data;
use crate::definition::spec::given;
use crate::object::names::ALLOCATOR_CONTAINER;
use crate::object::{Digest, remove, to_yaml};

const CONFIG_FILE: &str = "targetallocator.yaml";
const HTTP_PORT: u16 = 8080;
const HTTPS_PORT: u16 = 8443;

pub fn redirect_receiver(part: &Part, config: &mut Value) {
    let Some(allocator) = part.spec.allocator() else {
        return;
    };
    let Some(receiver @ (Value::Null | Value::Object(_))) =
        config.pointer_mut("/receivers/prometheus")
    else {
        return;
    };
    let service = part.named("-targetallocator");
    let mut client = remove(receiver, "target_allocator")
        .filter(Value::is_object)
        .unwrap_or_default();
    client["endpoint"] = format!("http://{service}:80").into();
    client["collector_id"] = "${POD_NAME}".into();
    if let Some(interval) = given(&allocator.collector_target_reload_interval) {
        client["interval"] = interval.into();
    } else if client["interval"].is_null() {
        client["interval"] = "30s".into();
    }
    if allocator.mtls.enabled {
        client["endpoint"] = format!("https://{service}:443").into();
        client["tls"] =
            json!({"ca_file": AUTHORITY_FILE, "cert_file": CERTIFICATE_FILE, "key_file": KEY_FILE});
    }
    receiver["target_allocator"] = client;
    if let Some(scraping) = receiver.get_mut("config") {
        remove(scraping, "scrape_configs");
    }
}

pub fn objects(collector: &Part, inputs: &Inputs) -> Vec<Value> {
    let Some(allocator) = collector.spec.allocator() else {
        return Vec::new();
    };
    let image = given(&allocator.image).unwrap_or(&inputs.images.allocator);
    let part = Part {
        holder: Holder::Allocator,
        image,
        ..*collector
    };
    let name = part.name();
    let config = config(collector, allocator, &inputs.collector.env);
    let mut listening = vec![HTTP_PORT];
    if allocator.mtls.enabled {
        listening.push(HTTPS_PORT);
    }

    let mut objects = roles::identity(&part, inputs.grants);
    let data = json!({CONFIG_FILE: to_yaml(&config)});
    objects.push(part.object("v1", "ConfigMap", &name, json!({"data": data})));
    objects.push(service(&part, allocator));
    objects.extend(policies::allocator_network(&part, &listening));
    let deployment = compact(json!({
        "replicas": allocator.replicas,
        "selector": {"matchLabels": part.selector()},
        "template": template(&part, allocator, &config),
    }));
    objects.push(part.object("apps/v1", "Deployment", &name, json!({"spec": deployment})));
    // Replicas that weigh their collectors would each allocate differently, so there only one may run.
    if allocator.allocation_strategy != Strategy::LeastWeighted
        || allocator.pod_disruption_budget.is_some()
    {
        objects.push(policies::budget(
            &part,
            allocator.pod_disruption_budget.as_ref(),
        ));
    }
    objects.extend(monitors::monitor(
        &part,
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

/// The receiver's jobs and global settings, in Prometheus' own syntax.
fn scrape_config(collector: &Part, env: &Env) -> Value {
    let config = &collector.definition.config;
    let mut scraping = config.dig(&["receivers", "prometheus", "config"]).clone();
    // The allocator neither fills variables nor takes `$$` for `$`.
    scraping.walk_mut(&mut |node| {
        if let Data::Text(text) = &mut node.data {
            *text = env.expand(text).replace("$$", "$");
        }
    });
    compact(json!({
        "global": scraping.get("global").to_json(),
        "scrape_configs": scraping.get("scrape_configs").to_json(),
    }))
}

/// Which of the Prometheus Operator's resources the allocator watches.
fn monitor_config(monitors: &PrometheusCr) -> Value {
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
        watched[format!("{kind}_selector")] = json!(objects);
        watched[format!("{kind}_namespace_selector")] =
            json!(namespaces.clone().unwrap_or_default());
    }
    watched
}

fn config(collector: &Part, allocator: &Allocator, env: &Env) -> Value {
    let grace_period = given(&allocator.collector_not_ready_grace_period).unwrap_or("30s");
    let filter = match allocator.filter_strategy {
        Some(Filter::Off) => "",
        Some(Filter::RelabelConfig) | None => "relabel-config",
    };
    let mut config = compact(json!({
        "collector_selector": {"matchLabels": collector.selector()},
        "allocation_strategy": allocator.allocation_strategy,
        "collector_not_ready_grace_period": grace_period,
        "allow_insecure_auth_secrets": allocator.allow_insecure_auth_secrets.then_some(true),
        "config": scrape_config(collector, env),
    }));
    // The empty text has a meaning here, so it must not pass through `compact`.
    config["filter_strategy"] = filter.into();
    if allocator.prometheus_cr.enabled {
        config["prometheus_cr"] = monitor_config(&allocator.prometheus_cr);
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
    config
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
    let container = compact(json!({
        "name": ALLOCATOR_CONTAINER,
        "image": part.image,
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
            "nodeSelector": allocator.node_selector,
            "securityContext": allocator.pod_security_context,
            "serviceAccountName": part.account(),
            "tolerations": allocator.tolerations,
            "topologySpreadConstraints": allocator.topology_spread_constraints,
            "volumes": volumes,
        })),
    })
}
