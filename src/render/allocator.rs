//! The Target Allocator, and the change that makes the Prometheus receiver ask it.

use serde_json::{Value, json};

use super::certificates::{self, AUTHORITY_FILE, CERTIFICATE_FILE, KEY_FILE, Side};
use super::compact::compact;
use super::inputs::Inputs;
use super::meta::Part;
use super::{monitors, pod, policies, roles};
use crate::collector::env::Env;
use crate::collector::permissions::Holder;
use crate::definition::allocator::{Allocator, Filter, Strategy};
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
    let Some(receiver) = config
        .pointer_mut("/receivers/prometheus")
        .filter(|node| node.is_null() || node.is_object())
    else {
        return;
    };
    let service = part.named("-targetallocator");
    let mut client = remove(receiver, "target_allocator")
        .filter(Value::is_object)
        .unwrap_or_default();
    client["endpoint"] = format!("http://{service}:80").into();
    client["collector_id"] = "${POD_NAME}".into();
    if let Some(interval) = given(&allocator.collector_target_reload_interval)
        .or(client["interval"].is_null().then_some("30s"))
    {
        client["interval"] = interval.into();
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
    let secure = allocator.mtls.enabled;

    let mut objects = roles::identity(&part, inputs.grants);
    objects.push(part.object(
        "v1",
        "ConfigMap",
        &name,
        json!({"data": {CONFIG_FILE: to_yaml(&config)}}),
    ));
    let mut ports = vec![
        json!({"name": "targetallocation", "port": 80, "targetPort": "http", "protocol": "TCP"}),
    ];
    ports.extend(
        secure
            .then(|| json!({"name": "targetallocation-https", "port": 443, "targetPort": "https", "protocol": "TCP"})),
    );
    let service = compact(json!({
        "type": "ClusterIP", "selector": part.selector(), "ports": ports,
        "ipFamilies": part.spec.ip_families, "ipFamilyPolicy": part.spec.ip_family_policy,
    }));
    objects.push(part.object("v1", "Service", &name, json!({"spec": service})));
    objects.extend(policies::allocator_network(
        &part,
        if secure {
            &[HTTP_PORT, HTTPS_PORT]
        } else {
            &[HTTP_PORT]
        },
    ));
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

fn config(collector: &Part, allocator: &Allocator, env: &Env) -> Value {
    let mut scraping = collector
        .definition
        .config
        .dig(&["receivers", "prometheus", "config"])
        .clone();
    // The allocator reads Prometheus' own syntax: it neither fills variables nor takes `$$` for `$`.
    scraping.walk_mut(&mut |node| {
        if let Data::Text(text) = &mut node.data {
            *text = env.expand(text).replace("$$", "$");
        }
    });
    let monitors = &allocator.prometheus_cr;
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
    let https = json!({
        "enabled": true, "listen_addr": format!(":{HTTPS_PORT}"),
        "ca_file_path": AUTHORITY_FILE, "tls_cert_file_path": CERTIFICATE_FILE, "tls_key_file_path": KEY_FILE,
    });
    let mut config = compact(json!({
        "collector_selector": {"matchLabels": collector.selector()},
        "allocation_strategy": allocator.allocation_strategy,
        "collector_not_ready_grace_period": given(&allocator.collector_not_ready_grace_period).unwrap_or("30s"),
        "allow_insecure_auth_secrets": allocator.allow_insecure_auth_secrets.then_some(true),
        "config": compact(json!({
            "global": scraping.get("global").to_json(),
            "scrape_configs": scraping.get("scrape_configs").to_json(),
        })),
        "prometheus_cr": monitors.enabled.then_some(watched),
        "https": allocator.mtls.enabled.then_some(https),
    }));
    config["filter_strategy"] = if matches!(allocator.filter_strategy, Some(Filter::Off)) {
        ""
    } else {
        "relabel-config"
    }
    .into();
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
    let with =
        |first: Value, second: Option<Value>| [first].into_iter().chain(second).collect::<Vec<_>>();
    let container = compact(json!({
        "name": ALLOCATOR_CONTAINER,
        "image": part.image,
        "env": pod::environment(ALLOCATOR_CONTAINER, vec![pod::from_field("OTELCOL_NAMESPACE", "metadata.namespace")], &allocator.env),
        "ports": with(port("http", HTTP_PORT), allocator.mtls.enabled.then(|| port("https", HTTPS_PORT))),
        "livenessProbe": probe("/livez"),
        "readinessProbe": probe("/readyz"),
        "resources": allocator.resources,
        "securityContext": allocator.security_context,
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "volumeMounts": with(json!({"name": VOLUME, "mountPath": "/conf"}), certificates::mount(part)),
    }));
    let source = json!({"name": part.name(), "items": [{"key": CONFIG_FILE, "path": CONFIG_FILE}]});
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
            "volumes": with(pod::config_volume(VOLUME, source), certificates::volume(part, Side::Server)),
        })),
    })
}
