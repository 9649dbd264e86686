//! Every field that a change touches, so that nothing goes unsaid for want of words.

use serde_json::{Value, json};

use super::fields::Field;
use super::form::{COLLECTOR_FILE, Form, parse};
use super::pod::{self, Pod, attribute};
use crate::diff::finding::Finding;
use crate::diff::finding::Section::Added;
use crate::diff::forecast::Change;
use crate::diff::unified::without_bookkeeping;
use crate::object::names::{ALLOCATOR_CONTAINER, COLLECTOR_CONTAINER, CONFIG_VOLUME};
use crate::object::{Kind, entries, marks, remove, text};

const VERSION_LABEL: &str = "app.kubernetes.io/version";
const ALLOCATOR_CONFIG_HASH: &str = "opentelemetry-targetallocator-config/hash";

pub fn of_manifest(change: &Change) -> Vec<Finding> {
    let mut found = Vec::new();
    match (&change.before, &change.after) {
        (Some(before), Some(after)) => {
            let root = Field::default().hiding_values(change.id.kind == Kind::SECRET);
            let [before, after] = [before, after].map(|body| unsaid(&change.id.kind, body));
            root.compare(Some(&before), Some(&after), &mut found);
        }
        (None, Some(_)) => found.push(Added.says(format!("new {}", change.id.kind))),
        (_, None) => {}
    }
    found
}

/// For a collector that exists on both sides. Its objects repeat each other, so paths leave out what tells them apart.
pub fn of_collector(changes: &[Change], before: &Form, after: &Form) -> Vec<Finding> {
    let mut found = Vec::new();
    let files = |form: &Form| form.config_map.as_ref().map(config_files);
    if before.config_map != after.config_map {
        Field::default().compare(files(before).as_ref(), files(after).as_ref(), &mut found);
    }
    let mut has_new_image = false;
    let mut pods = Vec::new();
    for of_allocator in [false, true] {
        if let Some((old, new)) = before.pod(of_allocator).zip(after.pod(of_allocator)) {
            has_new_image |=
                old.spec["containers"][0]["image"] != new.spec["containers"][0]["image"];
            pods.push((old, new));
        }
    }
    for (old, new) in pods {
        let own = of_workload(old, new, has_new_image).into_iter();
        found.extend(own.map(|finding| attribute(new.workload, finding)));
    }
    if after.pod(true).is_some() && before.pod(true).is_some() {
        let (old, new) = (&before.allocator_config, &after.allocator_config);
        Field::root("allocator").compare(Some(old), Some(new), &mut found);
    }
    for change in changes {
        found.extend(of_other_object(change, has_new_image));
    }
    found
}

/// The config as `config`, and each further file by its name.
fn config_files(config_map: &Value) -> Value {
    let mut files = json!({});
    for (file, content) in entries(&config_map["data"]) {
        let name = if file == COLLECTOR_FILE {
            "config"
        } else {
            file
        };
        files[name] = parse(text(content)).to_json();
    }
    files
}

fn of_workload(before: Pod, after: Pod, has_new_image: bool) -> Vec<Finding> {
    let mut found = Vec::new();
    let [old, new] = [before, after].map(|pod| {
        let body = unsaid_of_collector(&pod.id.kind, pod.workload, has_new_image);
        workload_parts(body)
    });
    for (old, new) in old.iter().zip(&new) {
        Field::default().compare(Some(old), Some(new), &mut found);
    }
    found
}

/// A workload in parts whose fields are named much as in a definition.
fn workload_parts(mut body: Value) -> [Value; 4] {
    let mut spec = remove(&mut body, "spec").unwrap_or_default();
    let mut template = remove(&mut spec, "template").unwrap_or_default();
    let mut pod = template["spec"].take();
    pod["pod"] = template["metadata"].take();
    remove(&mut pod["pod"]["annotations"], ALLOCATOR_CONFIG_HASH);
    // The server copies `serviceAccountName` here.
    remove(&mut pod, "serviceAccount");
    if let Value::Array(volumes) = &mut pod["volumes"] {
        volumes.retain(|volume| volume["name"] != CONFIG_VOLUME);
    }
    let is_own =
        |it: &Value| [COLLECTOR_CONTAINER, ALLOCATOR_CONTAINER].contains(&text(&it["name"]));
    let mut container = json!({});
    if let Value::Array(containers) = &mut pod["containers"]
        && let Some(index) = containers.iter().position(is_own)
    {
        container = containers.remove(index);
    }
    if let Some(security) = remove(&mut pod, "securityContext") {
        pod["podSecurityContext"] = security;
    }
    [body, spec, pod, container]
}

fn of_other_object(change: &Change, has_new_image: bool) -> Vec<Finding> {
    let kind = &change.id.kind;
    let Some(after) = &change.after else {
        return Vec::new();
    };
    let is_said_elsewhere = kind.is_role() || kind.is_binding() || *kind == Kind::CONFIG_MAP;
    let mut found = Vec::new();
    match &change.before {
        _ if is_said_elsewhere => {}
        None => found.push(Added.says(format!("new {kind}"))),
        Some(_) if kind.is_workload() => {}
        Some(before) => {
            let [mut old, mut new] =
                [before, after].map(|it| unsaid_of_collector(kind, it, has_new_image));
            // Most objects have the same labels and annotations as the workload, and then the lines are the same too.
            let [old_metadata, new_metadata] =
                [&mut old, &mut new].map(|it| remove(it, "metadata"));
            Field::root("metadata").compare(
                old_metadata.as_ref(),
                new_metadata.as_ref(),
                &mut found,
            );
            Field::root(&format!("{kind} ")).compare(Some(&old), Some(&new), &mut found);
        }
    }
    found
        .into_iter()
        .map(|finding| attribute(after, finding))
        .collect()
}

/// The body less our marks, and less the fields for which there are better words.
fn unsaid(kind: &Kind, body: &Value) -> Value {
    let mut body = without_bookkeeping(body.clone());
    remove(&mut body["metadata"]["labels"], marks::OWNER);
    remove(&mut body["metadata"]["annotations"], marks::UNIT);
    if kind.is_role() {
        remove(&mut body, "rules");
    }
    if kind.is_binding() {
        remove(&mut body, "roleRef");
        remove(&mut body, "subjects");
    }
    if let Some(spec) = pod::spec_place(&body).and_then(|place| body.pointer_mut(place)) {
        for field in ["containers", "initContainers"] {
            let containers = spec.get_mut(field).and_then(Value::as_array_mut);
            for container in containers.into_iter().flatten() {
                remove(container, "image");
                remove_source_defaults(container);
            }
        }
    }
    body
}

/// The server fills these in within fields that count as ours, and a workload that is yet to be made lacks them.
pub fn remove_source_defaults(container: &mut Value) {
    let variables = container.get_mut("env").and_then(Value::as_array_mut);
    for variable in variables.into_iter().flatten() {
        for (place, field, default) in [
            ("/valueFrom/fieldRef", "apiVersion", "v1"),
            ("/valueFrom/resourceFieldRef", "divisor", "0"),
        ] {
            if let Some(source) = variable
                .pointer_mut(place)
                .filter(|it| it[field] == default)
            {
                remove(source, field);
            }
        }
    }
}

fn unsaid_of_collector(kind: &Kind, body: &Value, has_new_image: bool) -> Value {
    let mut body = unsaid(kind, body);
    for place in ["/metadata/labels", "/spec/template/metadata/labels"] {
        if let Some(labels) = body.pointer_mut(place).filter(|_| has_new_image) {
            remove(labels, VERSION_LABEL);
        }
    }
    body
}
