//! Has a real collector validate a rendered config.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};

use crate::collector::env::references;
use crate::compile::Unit;
use crate::model::component::ComponentPlace;
use crate::object::{Kind, entries, items, pod_spec, text};
use crate::problem::{Position, Problem, shorten};
use crate::render::injection::sidecar;
use crate::{process, secret};

const TIMEOUT: Duration = Duration::from_secs(60);
/// Stands in for values that only the pod knows. It passes for a host, a name or a token.
const PLACEHOLDER: &str = "127.0.0.1";
/// Signs that the collector looked for something that is there only in its pod.
const OUTSIDE_POD: [&str; 4] = [
    "no such file or directory",
    "KUBERNETES_SERVICE_HOST",
    "/var/run/secrets",
    "directory must exist",
];

/// The collector's objection, if it has one. The error is for a collector that can't be run at all.
pub fn unit(binary: &Path, unit: &Unit) -> Result<Option<Problem>, Problem> {
    if unit.outline.is_none() || !unit.is_applicable() {
        return Ok(None);
    }
    let Some((config, workload)) = config_and_pod(unit) else {
        return Ok(None);
    };
    let container = &pod_spec::template(&workload)["spec"]["containers"][0];
    let environment = Environment::of(&config, container);
    let failed = |error| {
        Problem::error(format!("can't run {}: {error}", binary.display()))
            .fix("check --collector-binary")
    };

    let mut command = Command::new(which::which(binary).unwrap_or(binary.to_owned()));
    // Without our own variables, a config in a pull request can't make it print the pipeline's secrets.
    command.env_clear().envs(&environment.variables);
    command.arg("validate");
    let folder = tempfile::tempdir().map_err(failed)?;
    for (name, content) in entries(&config["data"]) {
        let file = folder.path().join(name);
        std::fs::write(&file, text(content)).map_err(failed)?;
        command.arg(format!("--config=file:{}", file.display()));
    }
    for flag in items(&container["args"]).iter().map(text) {
        if flag.starts_with("--feature-gates=") || flag.starts_with("--set=") {
            command.arg(flag);
        }
    }
    match process::run(&mut command, TIMEOUT, 1 << 16).map_err(failed)? {
        Ok(_) => Ok(None),
        Err(message) => Ok(unit
            .shown(objection(&message, &environment))
            .map(|it| at_layer(it, unit))),
    }
}

/// Moves an objection to the layer that defines the component which it names.
fn at_layer(objection: Problem, unit: &Unit) -> Problem {
    let components = unit.outline.iter().flat_map(|outline| &outline.components);
    let is_named = |it: &&ComponentPlace| {
        let id = &it.id;
        [format!("{}s::{id}:", it.role), format!("\"{id}\"")]
            .iter()
            .any(|form| objection.cause.contains(form))
    };
    let named = components.filter(is_named).max_by_key(|it| it.id.len());
    match named.and_then(|it| Some((it.file.as_deref()?, it.line))) {
        Some((file, line)) => objection.at(Position::new(line, 1)).in_file(file),
        None => objection,
    }
}

/// The collector's ConfigMap and its workload, or what stands for those in a sidecar.
fn config_and_pod(unit: &Unit) -> Option<(Value, Value)> {
    if let Some(parameter) = last_body(unit, |kind| *kind == Kind::POD_TEMPLATE) {
        // As the kubelet passes it on.
        let config = sidecar::config_of(&parameter)?.replace("$$", "$");
        return Some((json!({"data": {"collector.yaml": config}}), parameter));
    }
    let config = last_body(unit, |kind| *kind == Kind::CONFIG_MAP)?;
    Some((config, last_body(unit, Kind::is_workload)?))
}

fn last_body(unit: &Unit, is_wanted: fn(&Kind) -> bool) -> Option<Value> {
    let object = unit
        .objects
        .iter()
        .rfind(|object| is_wanted(&object.id.kind))?;
    Some(object.body())
}

/// The variables that a config refers to, as near to the pod's as can be known.
#[derive(Default)]
struct Environment<'a> {
    variables: BTreeMap<&'a str, &'a str>,
    /// The values to keep out of messages.
    credentials: Vec<&'a str>,
    has_placeholder: bool,
}

impl<'a> Environment<'a> {
    fn of(config: &'a Value, container: &'a Value) -> Self {
        let mut environment = Self::default();
        let files = entries(&config["data"]).map(|(_, content)| text(content));
        for reference in files.flat_map(references) {
            let name = reference.name;
            // These would steer the process itself.
            if name.starts_with("LD_") || name.starts_with("GO") {
                continue;
            }
            let declared = items(&container["env"])
                .iter()
                .find(|variable| variable["name"] == name);
            match declared {
                Some(variable) => environment.set(name, variable["value"].as_str()),
                None if reference.default.is_none() => environment.set(name, None),
                None => {}
            }
        }
        environment
    }

    fn set(&mut self, name: &'a str, value: Option<&'a str>) {
        self.variables.insert(name, value.unwrap_or(PLACEHOLDER));
        match value {
            None => self.has_placeholder = true,
            Some(value) if secret::names_a_credential(name) => self.credentials.push(value),
            Some(_) => {}
        }
    }
}

/// An error, or a warning where the collector may have failed only for want of its pod.
fn objection(message: &str, environment: &Environment) -> Problem {
    let words: Vec<_> = message.split_whitespace().collect();
    let message = secret::hide(&words.join(" "), &environment.credentials);
    let cause = shorten(message.trim_start_matches("Error: "), 600);
    let problem = Problem::error(format!("the collector rejects this config: {cause}"));

    let misses_pod = OUTSIDE_POD.iter().any(|sign| message.contains(sign));
    let blames_placeholder =
        message.contains(PLACEHOLDER) || message.contains("unconvertible type 'string'");
    if misses_pod || (environment.has_placeholder && blames_placeholder) {
        problem
            .into_warning()
            .named("collector-objection")
            .fix("this may only be because it ran outside its pod")
    } else {
        problem.fix("correct the config")
    }
}
