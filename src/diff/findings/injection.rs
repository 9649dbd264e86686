//! What changes in the sidecar or the agents that others' pods get.

use serde_json::{Value, json};

use super::destinations;
use super::fields::Field;
use super::form::{Form, parse};
use super::pod::Pod;
use crate::diff::finding::Section::{
    Added, NewDestinations, NoLongerCollected, PowerGained, Settings,
};
use crate::diff::finding::{Finding, beyond};
use crate::diff::forecast::Change;
use crate::diff::unified::without_bookkeeping;
use crate::object::injection::{self, Payload, Role};
use crate::object::{entries, items, marks, remove, text};
use crate::render::injection::instrumentation::{COMMON, DERIVED, SEPARATOR};
use crate::render::injection::{default_image, sidecar};

const ADDS_CONTAINERS: &str = "adds containers to the pods that ask for it";

pub fn role(form: &Form) -> Option<Role> {
    let mark = &form.pod(false)?.workload["metadata"]["labels"][injection::MARK];
    Role::ALL.into_iter().find(|role| mark == role.name())
}

/// A new Instrumentation less the agents that are as every one has them, whose commands would drown the rest.
pub fn unusual_part(pod: Pod) -> Value {
    let defaults: Vec<_> = Payload::languages().filter_map(default_image).collect();
    let mut body = pod.workload.clone();
    let is_usual = |agent: &Value| {
        let has_own_context = !agent["securityContext"].is_null();
        !has_own_context && defaults.iter().any(|image| agent["image"] == **image)
    };
    let spec = &mut body["template"]["spec"];
    if let Some(agents) = spec["initContainers"].as_array_mut() {
        agents.retain(|agent| !is_usual(agent));
    }
    if let Some(holders) = spec["containers"].as_array_mut() {
        holders.retain(|holder| {
            items(&holder["env"])
                .iter()
                .any(|it| !it["valueFrom"].is_null())
        });
    }
    body
}

pub fn changed(before: &Form, after: &Form) -> Vec<Finding> {
    let mut found = beyond(endpoints(after), endpoints(before));
    let [old, new] = [before, after].map(|form| role(form).zip(form.pod(false)));
    match (old, new) {
        (None, Some((role, _))) => {
            found.push(Added.says(format!("new {}", role.name())));
            found.push(PowerGained.says(ADDS_CONTAINERS));
        }
        (Some((role, _)), None) => {
            found.push(
                NoLongerCollected.says(format!("new pods no longer get this {}", role.name())),
            );
        }
        (Some((_, old)), Some((_, new))) => {
            Field::default().compare(Some(&settings(old)), Some(&settings(new)), &mut found);
            found.extend(consequences(old.workload, new.workload));
        }
        (None, None) => {}
    }
    found
}

/// Of a definition that is applied as it is written.
pub fn for_operator(change: &Change) -> Vec<Finding> {
    let Some(after) = change
        .after
        .as_ref()
        .filter(|_| change.id.kind.is_for_injection())
    else {
        return Vec::new();
    };
    let before = change.before.as_ref().unwrap_or(&Value::Null);
    let config = |body: &Value| parse(&body["spec"]["config"].to_string());
    let mut found = destinations::gained(&config(before), &config(after));
    let endpoint =
        |body: &Value| Vec::from_iter(body["spec"]["exporter"]["endpoint"].as_str().map(sends_to));
    found.extend(beyond(endpoint(after), endpoint(before)));
    if before.is_null() {
        found.push(PowerGained.says(ADDS_CONTAINERS));
    }
    found
}

fn sends_to(endpoint: &str) -> Finding {
    NewDestinations
        .says("has applications send to")
        .and(endpoint)
}

fn endpoints(form: &Form) -> Vec<Finding> {
    let pod = form
        .pod(false)
        .filter(|_| role(form) == Some(Role::Instrumentation));
    let holders = pod
        .into_iter()
        .flat_map(|pod| items(&pod.spec["containers"]));
    let variables = holders.flat_map(|holder| items(&holder["env"]));
    let is_endpoint =
        |it: &&Value| text(&it["name"]).ends_with("_ENDPOINT") && it["value"].is_string();
    let finding = |it: &Value| sends_to(text(&it["value"]));
    variables.filter(is_endpoint).map(finding).collect()
}

fn consequences(before: &Value, after: &Value) -> Vec<Finding> {
    let [old, new] = [before, after].map(|body| &body["metadata"]["annotations"]);
    let is_changed = |payload: &Payload| {
        let key = payload.key(injection::REVISION);
        !old[&key].is_null() && old[&key] != new[&key]
    };
    let changed: Vec<_> = Payload::ALL
        .into_iter()
        .filter(is_changed)
        .map(Payload::name)
        .collect();
    let mut found = Vec::new();
    if !changed.is_empty() {
        let finding =
            Settings.says("running pods keep what they have until their owners restart them");
        found.push(finding.and(format_args!("({})", changed.join(", "))));
    }
    if old[injection::ONLY] == "true" && new[injection::ONLY] == "false" {
        found.push(NoLongerCollected.says(
            "new pods that ask with `true` get nothing, as the namespace has a second definition",
        ));
    }
    found
}

/// The parameter by its containers' names, less what is said in better words.
fn settings(pod: Pod) -> Value {
    let mut body = without_bookkeeping(pod.workload.clone());
    let mut annotations = body["metadata"]["annotations"].take();
    if let Some(annotations) = annotations.as_object_mut() {
        annotations.retain(|key, _| !injection::is_mark(key) && key != marks::UNIT);
    }
    let mut all = json!({
        "metadata": {"labels": body["metadata"]["labels"], "annotations": annotations},
        "volumes": pod.spec["volumes"],
        "imagePullSecrets": pod.spec["imagePullSecrets"],
    });
    for (key, value) in entries(&body["template"]["metadata"]["annotations"]) {
        all[key] = value.clone();
    }
    let is_sidecar = sidecar::config_of(pod.workload).is_some();
    for container in pod.containers() {
        let mut spec = container.spec.clone();
        remove(&mut spec, "image");
        super::settings::remove_source_defaults(&mut spec);
        if let Some(variables) = spec["env"]
            .as_array_mut()
            .filter(|_| container.is_rendered())
        {
            variables.retain(|it| it["name"] != sidecar::CONFIG_VARIABLE);
        }
        // An Instrumentation's are named as the fields that they come from.
        match container.name.split_once(SEPARATOR) {
            _ if is_sidecar => all["containers"][container.name] = spec,
            Some((language, name)) if container.is_init => all[language][name] = spec,
            _ if container.name == COMMON => {
                all["env"] = spec["env"].take();
                all["resourceAttributes"] = spec["args"].take();
            }
            _ if container.name == DERIVED => all["variables"] = spec["env"].take(),
            _ => all[container.name]["env"] = spec["env"].take(),
        }
    }
    if let Some(config) = sidecar::config_of(pod.workload) {
        all["config"] = parse(config).to_json();
    }
    all
}
