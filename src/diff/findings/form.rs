//! One unit as it is before a change, or after it.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use super::pod::{Pod, is_allocators};
use crate::collector::env;
use crate::definition::Node;
use crate::definition::node::Data;
use crate::definition::yaml::{self, Dialect};
use crate::diff::forecast::{Change, mounted_config};
use crate::diff::side::Side;
use crate::object::{Kind, ObjectId, entries, items, text};
use crate::render::injection::sidecar;
use crate::secret;

pub const COLLECTOR_FILE: &str = "collector.yaml";
const ALLOCATOR_FILE: &str = "targetallocator.yaml";

#[derive(Default)]
pub struct Form {
    pub objects: BTreeMap<ObjectId, Value>,
    /// The ConfigMap that the collector's pods mount.
    pub config_map: Option<Value>,
    /// The collector's config, with the variables that are known filled in.
    pub config: Node,
    pub allocator_config: Value,
    /// What stands for each of the collector's variables.
    pub variables: HashMap<String, String>,
}

impl Form {
    /// Of the unit that `changes` belong to.
    pub fn new(side: &Side, changes: &[Change]) -> Self {
        let mut form = Self {
            objects: side.of_unit(changes),
            ..Self::default()
        };
        if !changes[0].unit.is_rendered() {
            form.config = form.config_in_manifest().unwrap_or_default();
            return form;
        }
        let allocators = form.objects.values().filter(|body| is_allocators(body));
        let mut files = allocators.filter_map(|body| body["data"][ALLOCATOR_FILE].as_str());
        form.allocator_config = files.next().map(parse).unwrap_or_default().to_json();

        let Some(pod) = form.pod(false) else {
            return form;
        };
        let variables = variables(pod, side);
        let config_map = mounted_config(pod.workload).and_then(|id| side.body(&id));
        let mounted = config_map
            .as_ref()
            .map(|it| text(&it["data"][COLLECTOR_FILE]));
        if let Some(config) = mounted.or(sidecar::config_of(pod.workload)).map(parse) {
            form.config = config;
            fill(&mut form.config, &variables);
        }
        form.config_map = config_map;
        form.variables = variables;
        form
    }

    /// The Target Allocator's pods, or else the unit's own.
    pub fn pod(&self, of_allocator: bool) -> Option<Pod<'_>> {
        let mut pods = self
            .objects
            .iter()
            .filter_map(|(id, body)| Pod::of(id, body));
        pods.find(|pod| is_allocators(pod.workload) == of_allocator)
    }

    /// A collector may also be run from plain manifests.
    fn config_in_manifest(&self) -> Option<Node> {
        let (_, body) = self
            .objects
            .iter()
            .find(|(id, _)| id.kind == Kind::CONFIG_MAP)?;
        let files = entries(&body["data"]).map(|(_, content)| text(content));
        let mut configs = files.filter(|file| file.contains("pipelines")).map(parse);
        configs.find(|config| config.dig(&["service", "pipelines"]).is_map())
    }
}

/// What a collector's ConfigMap holds.
pub fn config_in(config_map: &Value) -> Value {
    parse(text(&config_map["data"][COLLECTOR_FILE])).to_json()
}

/// Null for what is no YAML.
pub fn parse(file: &str) -> Node {
    let documents = yaml::parse(file.as_bytes(), Dialect::Collector).unwrap_or_default();
    documents.into_iter().next().unwrap_or_default()
}

/// What stands for each of the collector's variables: its value, or where that comes from.
fn variables(pod: Pod, side: &Side) -> HashMap<String, String> {
    let data_of = |reference: &Value| {
        let name = reference["name"].as_str()?;
        let id = ObjectId::new(Kind::CONFIG_MAP, pod.id.namespace.as_deref(), name);
        Some(side.body(&id)?["data"].take())
    };
    let mut values = HashMap::new();
    let container = &pod.spec["containers"][0];
    for source in items(&container["envFrom"]) {
        let data = data_of(&source["configMapRef"]).unwrap_or_default();
        for (key, value) in entries(&data) {
            let name = format!("{}{key}", text(&source["prefix"]));
            values.insert(name, text(value).to_owned());
        }
    }
    for variable in items(&container["env"]) {
        let name = text(&variable["name"]);
        let from_map = &variable["valueFrom"]["configMapKeyRef"];
        let from_secret = &variable["valueFrom"]["secretKeyRef"];
        let value = if let Some(secret) = from_secret["name"].as_str() {
            format!("${{{name} from Secret {secret}}}")
        } else if let Some(data) = data_of(from_map) {
            text(&data[text(&from_map["key"])]).to_owned()
        } else if let Some(value) = variable["value"].as_str() {
            value.to_owned()
        } else {
            format!("${{env:{name}}}")
        };
        values.insert(name.to_owned(), value);
    }
    values.retain(|name, value| !secret::names_a_credential(name) && is_short(value));
    values
}

/// Filling in a long value many times would multiply the config's size, and no address is that long.
fn is_short(value: &str) -> bool {
    value.len() <= 512
}

fn fill(config: &mut Node, variables: &HashMap<String, String>) {
    config.walk_mut(&mut |node| {
        let Data::Text(written) = &mut node.data else {
            return;
        };
        let mut filled = String::new();
        let mut from = 0;
        for reference in env::references(written) {
            if let Some(value) = variables.get(reference.name) {
                filled += &written[from..reference.span.start];
                filled += value;
                from = reference.span.end;
            }
        }
        *written = filled + &written[from..];
    });
}
