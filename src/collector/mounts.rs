//! The volumes that the collector's container sees, by path.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use crate::object::names::COLLECTOR_CONTAINER;
use crate::object::{items, pod_spec, text};

#[derive(Clone, Copy)]
pub struct Mount<'a> {
    /// The entry of `volumeMounts`.
    pub mount: &'a Value,
    /// `None` for a StatefulSet's claim, which is no entry of `volumes`.
    pub volume: Option<&'a Value>,
}

impl Mount<'_> {
    pub fn is_read_only(&self) -> bool {
        let holds_data = |volume: &Value| {
            let sources = ["configMap", "downwardAPI", "projected", "secret"];
            sources.iter().any(|source| volume[source].is_object())
        };
        self.mount["readOnly"] == true || self.volume.is_some_and(holds_data)
    }
}

/// Keyed by the names in each mount's path.
pub struct Mounts<'a>(BTreeMap<Vec<&'a str>, Mount<'a>>);

/// The names in a path.
pub fn steps(path: &str) -> Vec<&str> {
    let mut steps: Vec<_> = path.split('/').collect();
    steps.retain(|step| !matches!(*step, "" | "."));
    steps
}

impl<'a> Mounts<'a> {
    /// Takes them from a collector's rendered objects, so that the volumes which we add count too.
    pub fn of(bodies: &'a [Value]) -> Self {
        let mut pods = bodies.iter().map(|body| &pod_spec::template(body)["spec"]);
        let is_collector = |pod: &&Value| pod["containers"][0]["name"] == COLLECTOR_CONTAINER;
        let pod = pods.find(is_collector).unwrap_or(&Value::Null);
        let by_name = |volume: &'a Value| (text(&volume["name"]), volume);
        let volumes: HashMap<_, _> = items(&pod["volumes"]).iter().map(by_name).collect();
        let mut mounts = BTreeMap::new();
        for mount in items(&pod["containers"][0]["volumeMounts"]) {
            let volume = volumes.get(text(&mount["name"])).copied();
            mounts.insert(steps(text(&mount["mountPath"])), Mount { mount, volume });
        }
        Self(mounts)
    }

    /// The innermost mount that holds `path`, and the names that lead from it to `path`.
    pub fn holding(&self, path: &'a str) -> Option<(Mount<'a>, Vec<&'a str>)> {
        let steps = steps(path);
        (0..=steps.len()).rev().find_map(|depth| {
            let mount = self.0.get(&steps[..depth])?;
            Some((*mount, steps[depth..].to_vec()))
        })
    }

    pub fn any_beneath(&self, folder: &'a str) -> bool {
        let folder = steps(folder);
        let next = self.0.range(folder.clone()..).next();
        next.is_some_and(|(path, _)| path.starts_with(&folder))
    }
}
