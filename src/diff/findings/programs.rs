//! The code that a pod runs: its containers, their images and their commands.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::pod::{Container, Pod};
use crate::diff::finding::Section::{Images, PowerGained};
use crate::diff::finding::{Finding, beyond};
use crate::diff::side::Side;
use crate::object::{items, text};

const OFFICIAL: [&str; 2] = ["docker.io/otel/", "ghcr.io/open-telemetry/"];
/// The places in a container's spec that hold a command.
const COMMANDS: [(&str, &str); 6] = [
    ("/command", "command"),
    ("/lifecycle/postStart/exec/command", "postStart hook"),
    ("/lifecycle/preStop/exec/command", "preStop hook"),
    ("/livenessProbe/exec/command", "liveness probe"),
    ("/readinessProbe/exec/command", "readiness probe"),
    ("/startupProbe/exec/command", "startup probe"),
];

struct Image<'a> {
    registry: &'a str,
    /// With the registry, and spelled out in full.
    repository: String,
    /// The tag, the digest or both.
    version: &'a str,
}

impl<'a> Image<'a> {
    fn parse(image: &'a str) -> Self {
        let before_digest = image.split('@').next().unwrap_or_default();
        let name = match before_digest.rsplit_once(':') {
            Some((name, tag)) if !tag.contains('/') => name,
            _ => before_digest,
        };
        let version = match image[name.len()..].trim_start_matches([':', '@']) {
            "" => "latest",
            version => version,
        };
        let (registry, path) = match name.split_once('/') {
            Some((host, path)) if host.contains(['.', ':']) || host == "localhost" => (host, path),
            _ => ("docker.io", name),
        };
        let is_library = registry == "docker.io" && !path.contains('/');
        let folder = if is_library { "library/" } else { "" };
        Self {
            registry,
            repository: format!("{registry}/{folder}{path}"),
            version,
        }
    }

    fn is_official(&self) -> bool {
        OFFICIAL
            .iter()
            .any(|start| self.repository.starts_with(start))
    }
}

fn image_of(container: Container<'_>) -> &str {
    text(&container.spec["image"])
}

/// The repositories that the workloads of one side pull from.
pub fn repositories(side: &Side) -> HashSet<String> {
    let mut found = HashSet::new();
    for workload in side.all(|kind| kind.is_workload()) {
        for container in items(&workload["spec"]["template"]["spec"]["containers"]) {
            found.insert(Image::parse(text(&container["image"])).repository);
        }
    }
    found
}

/// `was_in_use` tells whether any workload pulled from a repository before.
pub fn changed(before: Option<Pod>, after: Pod, was_in_use: &dyn Fn(&str) -> bool) -> Vec<Finding> {
    let earlier = before.into_iter().flat_map(Pod::containers);
    let earlier: HashMap<_, _> = earlier.map(|it| ((it.name, it.is_init), it)).collect();
    let mut found = Vec::new();
    for container in after.containers() {
        let earlier = earlier.get(&(container.name, container.is_init)).copied();
        let mut own = new_commands(earlier, container);
        match earlier {
            Some(earlier) => own.extend(changed_image(image_of(earlier), image_of(container))),
            None => found.extend(new_container(container, was_in_use)),
        }
        found.extend(own.into_iter().map(|finding| container.attribute(finding)));
    }
    found
}

fn new_container(container: Container, was_in_use: &dyn Fn(&str) -> bool) -> Option<Finding> {
    let written = image_of(container);
    let image = Image::parse(written);
    let is_foreign = !image.is_official() && !was_in_use(&image.repository);
    let finding = if !container.is_rendered() {
        let kind = if container.is_init {
            "init container"
        } else {
            "container"
        };
        let finding = PowerGained.says(format!("new {kind}"));
        finding.and(format_args!("{} with the image {written}", container.name))
    } else if is_foreign {
        PowerGained
            .says("image from a repository not used before:")
            .and(written)
    } else {
        return None;
    };
    Some(finding.dangerous_if(is_foreign))
}

fn changed_image(before: &str, after: &str) -> Option<Finding> {
    if before == after {
        return None;
    }
    let old = Image::parse(before);
    let new = Image::parse(after);
    let in_full = format!("{before} → {after}");
    if old.repository == new.repository {
        let versions = format!("{} → {}", old.version, new.version);
        let is_respelled = old.version == new.version;
        return Some(
            Images
                .says("image")
                .and(if is_respelled { in_full } else { versions }),
        );
    }
    let place = if old.registry == new.registry {
        "repository"
    } else {
        "registry"
    };
    let finding = PowerGained.says(format!("image from another {place}:"));
    Some(finding.and(in_full).dangerous_if(!new.is_official()))
}

/// A command line is free text, which may hold a credential, so only the program and the flags' names are said.
fn new_commands(before: Option<Container>, after: Container) -> Vec<Finding> {
    let earlier = before.map_or(&Value::Null, |container| container.spec);
    let mut found = Vec::new();
    for (place, name) in COMMANDS {
        if let Some(command) = after.spec.pointer(place)
            && earlier.pointer(place) != Some(command)
        {
            let program = text(&command[0]).split_whitespace().next();
            let finding = PowerGained.says(format!("new {name}, which runs"));
            found.push(finding.and(program.unwrap_or_default()));
        }
    }
    // All the arguments of a new container are new, and it has a line of its own.
    if before.is_some() || after.is_rendered() {
        for argument in beyond(arguments(after.spec), arguments(earlier)) {
            found.push(PowerGained.says("new argument").and(flag_name(argument)));
        }
    }
    found
}

/// Less those that name the rendered config.
fn arguments(container: &Value) -> impl Iterator<Item = &str> {
    let all = items(&container["args"]).iter().map(text);
    all.filter(|it| !it.starts_with("--config=/conf/") && *it != "--config=env:OTEL_CONFIG")
}

/// `--flag`, or for the collector's `--set` also the setting that it overrides.
fn flag_name(argument: &str) -> String {
    let mut parts = argument.split(['=', ' ']);
    match (parts.next(), parts.next()) {
        (Some("--set"), Some(setting)) => format!("--set={setting}"),
        (Some(flag), _) if flag.starts_with("--") => flag.to_owned(),
        _ => "(see the diff)".to_owned(),
    }
}
