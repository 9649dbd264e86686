//! Has a real collector validate a rendered config.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use crate::collector::env::references;
use crate::compile::Unit;
use crate::object::{Kind, entries, items, text};
use crate::problem::{Problem, shorten};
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
    let last = |is_it: fn(&Kind) -> bool| {
        unit.objects
            .iter()
            .rfind(|object| is_it(&object.id.kind))
            .map(|object| object.body())
    };
    let parts = last(|kind| *kind == Kind::CONFIG_MAP).zip(last(Kind::is_workload));
    let Some((config, workload)) = parts.filter(|_| unit.outline.is_some() && unit.is_applicable())
    else {
        return Ok(None);
    };
    let failed = |error| {
        Problem::error(format!("can't run {}: {error}", binary.display()))
            .fix("check --collector-binary")
    };
    let (folder, container) = (
        tempfile::tempdir().map_err(failed)?,
        &workload["spec"]["template"]["spec"]["containers"][0],
    );

    // Without our own variables, a config in a pull request can't make it print the pipeline's secrets.
    let mut command = Command::new(which::which(binary).unwrap_or(binary.to_owned()));
    command.env_clear().arg("validate");
    let (mut is_guessing, mut values) = (false, Vec::new());
    for (name, content) in entries(&config["data"]) {
        std::fs::write(folder.path().join(name), text(content)).map_err(failed)?;
        command.arg(format!(
            "--config=file:{}",
            folder.path().join(name).display()
        ));
        for reference in references(text(content)) {
            let declared = items(&container["env"])
                .iter()
                .find(|variable| variable["name"] == reference.name);
            let value = declared.and_then(|variable| variable["value"].as_str());
            // These would steer the process itself.
            let is_unsafe = reference.name.starts_with("LD_") || reference.name.starts_with("GO");
            if !is_unsafe && (declared.is_some() || reference.default.is_none()) {
                command.env(reference.name, value.unwrap_or(PLACEHOLDER));
                is_guessing |= value.is_none();
                values.extend(value.filter(|_| secret::names_a_credential(reference.name)));
            }
        }
    }
    command.args(
        items(&container["args"])
            .iter()
            .map(text)
            .filter(|flag| flag.starts_with("--feature-gates=") || flag.starts_with("--set=")),
    );
    let Err(message) = process::run(&mut command, TIMEOUT, 1 << 16).map_err(failed)? else {
        return Ok(None);
    };
    let message = secret::hide(
        &message.split_whitespace().collect::<Vec<_>>().join(" "),
        values,
    );
    let problem = Problem::error(format!(
        "the collector rejects this config: {}",
        shorten(message.trim_start_matches("Error: "), 600)
    ));
    let is_unsure = OUTSIDE_POD.iter().any(|sign| message.contains(sign))
        || (is_guessing
            && (message.contains(PLACEHOLDER) || message.contains("unconvertible type 'string'")));
    Ok(Some(
        unit.own(match is_unsure {
            true => problem
                .into_warning()
                .fix("this may only be because it ran outside its pod"),
            false => problem.fix("correct the config"),
        }),
    ))
}
