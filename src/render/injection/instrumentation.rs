//! An `Instrumentation`'s parameter.
//!
//! Its `initContainers` are the agents, each named `LANGUAGE--NAME`. Its `containers` never run: they hold variables
//! and mounts for the application's containers. The API server converts the whole parameter for each pod in the
//! namespace, so what is the same for all definitions stands in the policy.

use serde_json::{Value, json};

use super::agents::{self, Agent};
use super::parameter::Parameter;
use crate::definition::Instrumentation;
use crate::definition::instrumentation::{Exporter, Spec};
use crate::definition::spec::given;
use crate::object::injection::{Payload, Role};
use crate::object::{items, names, text};
use crate::rbac::pod_security::Level;
use crate::render::compact::compact;
use crate::render::inputs::Images;
use crate::render::pod::each_name_once;

/// Holds `spec.env`, the resource attributes as `args`, and the mounts of the certificates.
pub const COMMON: &str = "common";
/// Holds the variables that the other fields of `spec` stand for. All others win over them.
pub const DERIVED: &str = "derived";
pub const SEPARATOR: &str = "--";
/// Settings, each `"true"` or absent.
pub const USES_LABELS: &str = "uses-labels";
pub const ADDS_UIDS: &str = "adds-uids";
/// Setting, ending in a language's name: the folder of a web server's config, and then its main file.
pub const CONFIG_FOLDER: &str = "config-folder-";
pub const CONFIG_FILE: &str = "config-file-";

const NO_AGENT: &str =
    "otelsync has no agent for this language; `inject-sdk` serves one in the image";
const NO_GO: &str = "Go's agent is privileged, which is over the ceiling; \
                     the admin can allow it with `--allow privileged-injection`";

pub fn parameter(written: &Instrumentation, images: &Images, may_be_privileged: bool) -> Value {
    let Instrumentation { document, spec } = written;
    let mut parameter = Parameter::new(
        Role::Instrumentation,
        &document.namespace,
        &document.name,
        &document.labels,
        &document.annotations,
    );
    for (setting, is_on) in [
        (
            USES_LABELS,
            spec.defaults.use_labels_for_resource_attributes,
        ),
        (ADDS_UIDS, spec.resource.add_uid_attributes),
    ] {
        if is_on {
            parameter.set(setting, "true");
        }
    }
    let (mut volumes, mounts) = certificate_volumes(&spec.exporter);
    let attributes = spec.resource.resource_attributes.iter();
    let attributes: Vec<_> = attributes
        .map(|(key, value)| format!("{key}={value}"))
        .collect();
    let common =
        json!({"env": each_name_once(&spec.env), "args": attributes, "volumeMounts": mounts});
    let mut holders = vec![
        holder(COMMON, common),
        holder(DERIVED, json!({"env": derived_variables(spec)})),
    ];
    let shared = json!([holders, volumes, parameter.0["template"]]);

    let mut init_containers = Vec::new();
    for language in Payload::languages() {
        let obstacle = match language {
            Payload::Go if !may_be_privileged => Some(NO_GO),
            Payload::Php | Payload::Ruby => Some(NO_AGENT),
            _ => None,
        };
        if let Some(reason) = obstacle {
            parameter.withhold(language, reason);
            continue;
        }
        let Agent {
            containers,
            volumes: own_volumes,
            variables,
            config,
        } = agents::of(language, spec, images);
        let content = json!([shared, containers, own_volumes, variables, config]);
        parameter.offer(language, &content, Level::of(&containers, &own_volumes));
        if let Some((folder, file)) = config {
            parameter.set(&language.key(CONFIG_FOLDER), &folder);
            parameter.set(&language.key(CONFIG_FILE), &file);
        }
        if !variables.is_empty() {
            holders.push(holder(language.name(), json!({"env": variables})));
        }
        for mut container in containers {
            container["name"] = format!("{language}{SEPARATOR}{}", text(&container["name"])).into();
            init_containers.push(container);
        }
        volumes.extend(own_volumes);
    }
    parameter.with_spec(
        json!({"containers": holders, "initContainers": init_containers, "volumes": volumes}),
    )
}

fn holder(name: &str, fields: Value) -> Value {
    let mut container = compact(fields);
    container["name"] = name.into();
    container["image"] = "none".into();
    container
}

fn derived_variables(spec: &Spec) -> Vec<Value> {
    let tls = &spec.exporter.tls;
    let secret = given(&tls.secret_name).map(|name| certificate_folder("secret", name));
    let config_map = given(&tls.config_map_name).map(|name| certificate_folder("configmap", name));
    let path = |file: &Option<String>, folder: Option<&String>| match (given(file)?, folder) {
        (file, Some(folder)) if !file.starts_with('/') => Some(format!("{folder}/{file}")),
        (file, _) => Some(file.to_owned()),
    };
    let propagators = json!(spec.propagators);
    let propagators: Vec<_> = items(&propagators).iter().map(text).collect();
    let argument = spec.sampler.kind.and(given(&spec.sampler.argument));
    let values = [
        ("OTEL_EXPORTER_OTLP_ENDPOINT", json!(spec.exporter.endpoint)),
        (
            "OTEL_EXPORTER_OTLP_CERTIFICATE",
            json!(path(&tls.ca_file, config_map.as_ref().or(secret.as_ref()))),
        ),
        (
            "OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE",
            json!(path(&tls.cert_file, secret.as_ref())),
        ),
        (
            "OTEL_EXPORTER_OTLP_CLIENT_KEY",
            json!(path(&tls.key_file, secret.as_ref())),
        ),
        ("OTEL_PROPAGATORS", json!(propagators.join(","))),
        ("OTEL_TRACES_SAMPLER", json!(spec.sampler.kind)),
        ("OTEL_TRACES_SAMPLER_ARG", json!(argument)),
    ];
    let set = values
        .into_iter()
        .filter(|(_, value)| !text(value).is_empty());
    set.map(|(name, value)| json!({"name": name, "value": value}))
        .collect()
}

fn certificate_folder(kind: &str, name: &str) -> String {
    format!("/otel-auto-instrumentation-{kind}-{name}")
}

/// The volumes and their mounts. A policy can't see whether the pod's namespace has the certificates, and a pod must
/// start without them, so they are optional.
fn certificate_volumes(exporter: &Exporter) -> (Vec<Value>, Vec<Value>) {
    let tls = &exporter.tls;
    let sources = [
        ("secret", "secret", "secretName", given(&tls.secret_name)),
        (
            "configmap",
            "configMap",
            "name",
            given(&tls.config_map_name),
        ),
    ];
    let with_mount = |(kind, source, key, name): (&str, &str, &str, Option<&str>)| {
        let name = name?;
        let volume =
            names::object_name(&format!("otel-auto-{kind}-{name}"), "", names::LABEL_LIMIT);
        Some((
            json!({"name": volume, source: {key: name, "optional": true}}),
            json!({"name": volume, "mountPath": certificate_folder(kind, name), "readOnly": true}),
        ))
    };
    sources.into_iter().filter_map(with_mount).unzip()
}
