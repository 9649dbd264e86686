//! A definition to its objects.

mod allocator;
mod certificates;
mod compact;
mod config;
mod exposure;
mod ingress_paths;
pub mod injection;
mod inputs;
mod meta;
mod monitors;
mod pod;
mod policies;
pub mod ports;
mod roles;
mod services;
mod workload;

use serde_json::Value;

pub use self::allocator::{Served, of_target_allocator};
pub use self::ingress_paths::unserved_paths;
pub use self::inputs::{DEFAULT_ALLOCATOR_IMAGE, DEFAULT_COLLECTOR_IMAGE, Images, Inputs};
use self::meta::Part;
pub use self::meta::{account, is_tracking};
use crate::definition::spec::Mode;

/// The objects in the order in which they are applied: what a pod needs comes before its workload.
pub fn objects(inputs: &Inputs) -> Vec<Value> {
    let definition = inputs.collector.definition;
    let part = Part::collector(definition, inputs.images.of_collector(definition));
    if definition.spec.mode == Mode::Sidecar {
        return injection::sidecar::objects(&part, inputs);
    }
    let config = config::config_map(&part, inputs);
    let template = pod::template(&part, inputs, &config);

    let mut objects = roles::identity(&part, inputs.grants);
    objects.extend(allocator::of_collector(&part, inputs));
    objects.push(config);
    objects.extend(services::all(&part, inputs));
    objects.extend(policies::collector_network(&part, inputs.ports));
    objects.push(workload::workload(&part, template));
    objects.extend(workload::autoscaler(&part));
    objects.extend(policies::collector_budget(&part));
    objects.extend(exposure::all(&part, inputs.ports));
    objects.extend(monitors::of_collector(&part, inputs.ports));
    objects
}

#[cfg(test)]
mod tests;
