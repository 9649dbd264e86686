//! What a unit offers to other units and takes from them. The daemon keeps this for every unit, so it is small.

pub mod calls;
pub mod fronts;
pub mod keys;
pub mod services;
pub mod targets;
pub mod traces;

use serde_json::Value;

use self::calls::Call;
use self::fronts::{Front, Label};
use self::keys::{HeldKeys, WantedKey};
use self::services::Service;
use self::targets::Target;
use self::traces::WholeTraces;
use crate::collector::Collector;
use crate::collector::mounts::Mounts;
use crate::collector::ports::Listener;
use crate::definition::Manifest;
use crate::definition::vars::Vars;

#[derive(Debug, Default)]
pub struct Links {
    pub services: Box<[Service]>,
    pub calls: Box<[Call]>,
    /// Those of one exporter are next to each other.
    pub targets: Box<[Target]>,
    pub pod_labels: Box<[Label]>,
    /// Only a plain Service has one.
    pub front: Option<Box<Front>>,
    pub held_keys: Option<Box<HeldKeys>>,
    pub wanted_keys: Box<[WantedKey]>,
    pub whole_traces: Option<Box<WholeTraces>>,
}

impl Links {
    /// `bodies` are the collector's rendered objects. `knows_all_ports` says that it has no listeners but `listeners`.
    pub fn of_collector(
        collector: &Collector,
        listeners: &[Listener],
        knows_all_ports: bool,
        bodies: &[Value],
        mounts: &Mounts,
        vars: &Vars,
    ) -> Self {
        Self {
            services: services::of_collector(collector, listeners, knows_all_ports, bodies).into(),
            calls: calls::of(collector).into(),
            targets: targets::of(collector, vars).into(),
            pod_labels: fronts::pod_labels(bodies),
            front: None,
            held_keys: None,
            wanted_keys: keys::wanted_by_collector(collector, mounts).into(),
            whole_traces: traces::needed_by(collector).map(Box::new),
        }
    }

    /// For objects that offer nothing but their Services.
    pub fn of_services(bodies: &[Value]) -> Self {
        Self {
            services: bodies.iter().filter_map(services::of_body).collect(),
            ..Self::default()
        }
    }

    pub fn of_manifest(manifest: &Manifest) -> Self {
        Self {
            services: services::of_body(&manifest.body).into_iter().collect(),
            front: fronts::of_body(&manifest.body).map(Box::new),
            held_keys: keys::held_by(manifest).map(Box::new),
            wanted_keys: keys::wanted_by_manifest(manifest).into(),
            ..Self::default()
        }
    }

    /// Roughly the memory that it takes.
    pub fn bytes(&self) -> usize {
        const NAME_BYTES: usize = 128;
        let ports = self
            .services
            .iter()
            .map(|service| size_of_val(&*service.ports));
        let held = self.held_keys.iter().flat_map(|held| &held.keys);
        let wanted = self.wanted_keys.iter().flat_map(|wanted| &wanted.any_of);
        let wanted = wanted.map(|(id, key)| NAME_BYTES + id.name.len() + key.len());
        let targets = self.targets.iter();
        let targets = targets.map(|it| NAME_BYTES + it.exporter.len() + it.address.len());
        (self.services.len() + 2 * self.calls.len()) * NAME_BYTES
            + targets.sum::<usize>()
            + size_of_val(&*self.pod_labels)
            + ports.sum::<usize>()
            + held
                .map(|key| 2 * size_of_val(key) + key.len())
                .sum::<usize>()
            + wanted.sum::<usize>()
    }
}
