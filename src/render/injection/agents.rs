//! The containers and volumes that bring each language's agent. Their names and paths are the operator's.

use k8s_openapi::api::core::v1::EnvVar;
use serde_json::{Value, json};

use super::web_servers;
use crate::definition::instrumentation::{Section, Spec};
use crate::definition::spec::given;
use crate::object::injection::Payload;
use crate::render::compact::compact;
use crate::render::inputs::Images;
use crate::render::pod::each_name_once;

const STEM: &str = "opentelemetry-auto-instrumentation";
const DEFAULT_SIZE_LIMIT: &str = "200Mi";
/// The policy puts `-musl` here, or nothing.
pub const LIBC: &str = "{libc}";

#[derive(Default)]
pub struct Agent {
    pub containers: Vec<Value>,
    pub volumes: Vec<Value>,
    /// For the containers that are instrumented.
    pub variables: Vec<EnvVar>,
    /// The folder of a web server's config, and its main file.
    pub config: Option<(String, String)>,
}

/// A change to one of these would make every pod that has it outdated, so they never change.
pub fn default_image(language: Payload) -> Option<String> {
    let (project, name, tag) = match language {
        Payload::Java => ("operator", "java", "2.34.0"),
        Payload::NodeJs => ("operator", "nodejs", "0.83.1-2"),
        Payload::Python => ("operator", "python", "0.66b3"),
        Payload::DotNet => ("operator", "dotnet", "1.20.0"),
        Payload::Go => ("go-instrumentation", "go", "v0.24.0"),
        Payload::ApacheHttpd | Payload::Nginx => ("operator", "apache-httpd", "1.0.4"),
        Payload::Sdk | Payload::Sidecar | Payload::Php | Payload::Ruby => return None,
    };
    Some(format!(
        "ghcr.io/open-telemetry/opentelemetry-{project}/autoinstrumentation-{name}:{tag}"
    ))
}

/// Of the agent's container and of its volume.
pub fn name(language: Payload) -> String {
    format!("{STEM}-{language}")
}

pub fn folder(language: Payload) -> String {
    format!("/otel-auto-instrumentation-{language}")
}

pub fn of(language: Payload, spec: &Spec, images: &Images) -> Agent {
    let Some(section) = spec.section(language) else {
        return Agent::default();
    };
    let chosen = given(section.image).or(images.agents.get(&language).map(String::as_str));
    let common = compact(json!({
        "image": chosen.map(str::to_owned).or_else(|| default_image(language)),
        "imagePullPolicy": spec.image_pull_policy,
        "resources": resources(language, section),
        "securityContext": compact(json!(spec.init_container_security_context)),
    }));
    let mut agent = Agent {
        variables: each_name_once(section.env),
        ..Agent::default()
    };
    if let Some(server) = web_servers::of(language, spec) {
        agent.containers = server.containers(&common);
        agent.volumes = vec![
            empty_volume(&web_servers::config_volume(language), section),
            volume(&web_servers::agent_volume(language), section),
        ];
        agent.config = Some((server.folder, server.file));
    } else if language == Payload::Go {
        agent.containers = vec![go(spec, common)];
        agent.volumes =
            vec![json!({"name": "kernel-debug", "hostPath": {"path": "/sys/kernel/debug"}})];
    } else {
        agent.containers = copiers(language, spec, common);
        agent.volumes = vec![volume(&name(language), section)];
    }
    agent
}

/// Containers that copy the agent from their image to its volume.
fn copiers(language: Payload, spec: &Spec, mut container: Value) -> Vec<Value> {
    let folder = folder(language);
    container["name"] = name(language).into();
    container["volumeMounts"] = json!([{"name": name(language), "mountPath": folder}]);
    container["command"] = match language {
        Payload::Java => json!(["cp", "/javaagent.jar", format!("{folder}/javaagent.jar")]),
        Payload::Python => json!(["cp", "-r", format!("/autoinstrumentation{LIBC}/."), folder]),
        _ => json!(["cp", "-r", "/autoinstrumentation/.", folder]),
    };
    let mut containers = vec![container.clone()];
    let extensions = spec
        .java
        .extensions
        .iter()
        .filter(|_| language == Payload::Java);
    for (index, extension) in extensions.enumerate() {
        container["name"] = format!("{STEM}-extension-{index}").into();
        container["image"] = extension.image.as_str().into();
        container["command"] = json!([
            "cp",
            "-r",
            format!("{}/.", extension.dir),
            format!("{folder}/extensions")
        ]);
        containers.push(container.clone());
    }
    containers
}

/// It runs beside the application, and attaches to its process with eBPF.
fn go(spec: &Spec, mut container: Value) -> Value {
    container["name"] = STEM.into();
    container["volumeMounts"] = json!([{"name": "kernel-debug", "mountPath": "/sys/kernel/debug"}]);
    container["securityContext"] = match &spec.go.security_context {
        Some(context) => json!(context),
        None => json!({"privileged": true, "runAsUser": 0}),
    };
    container
}

fn resources(language: Payload, section: Section) -> Value {
    let (cpu, memory) = match language {
        Payload::Java | Payload::Python | Payload::Go => ("50m", "64Mi"),
        Payload::ApacheHttpd | Payload::Nginx => ("1m", "128Mi"),
        _ => ("50m", "128Mi"),
    };
    let mut resources = compact(json!(section.resources));
    // A default beside a written value could make a request exceed its limit.
    if resources["limits"].is_null() && resources["requests"].is_null() {
        resources["limits"] = json!({"cpu": "500m", "memory": "256Mi"});
        resources["requests"] = json!({"cpu": cpu, "memory": memory});
    }
    resources
}

fn volume(name: &str, section: Section) -> Value {
    match section.claim {
        Some(claim) => json!({"name": name, "ephemeral": {"volumeClaimTemplate": claim}}),
        None => empty_volume(name, section),
    }
}

fn empty_volume(name: &str, section: Section) -> Value {
    let limit = section
        .size_limit
        .map_or(DEFAULT_SIZE_LIMIT, |limit| &limit.0);
    json!({"name": name, "emptyDir": {"sizeLimit": limit}})
}
