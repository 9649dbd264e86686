//! A definition to its objects.

mod allocator;
mod certificates;
mod config;
mod exposure;
mod meta;
mod monitors;
mod pod;
mod policies;
pub mod ports;
mod roles;
mod services;
mod workload;

use serde_json::Value;

use self::meta::Part;
pub use self::meta::is_tracking;
use self::ports::Port;
use crate::collector::Collector;
use crate::collector::permissions::Grant;
use crate::collector::ports::Listener;
use crate::definition::Definition;
use crate::definition::spec::given;

/// Changing either of these would roll every collector that names no image, so they never change.
pub const DEFAULT_COLLECTOR_IMAGE: &str =
    "ghcr.io/open-telemetry/opentelemetry-collector-releases/opentelemetry-collector:0.165.0";
pub const DEFAULT_ALLOCATOR_IMAGE: &str =
    "ghcr.io/open-telemetry/opentelemetry-operator/target-allocator:0.165.0";

/// The images for definitions that name none.
#[derive(Clone, Debug)]
pub struct Images {
    pub collector: String,
    pub allocator: String,
}

impl Default for Images {
    fn default() -> Self {
        Self {
            collector: DEFAULT_COLLECTOR_IMAGE.to_owned(),
            allocator: DEFAULT_ALLOCATOR_IMAGE.to_owned(),
        }
    }
}

impl Images {
    pub fn of_collector<'a>(&'a self, definition: &'a Definition) -> &'a str {
        given(&definition.spec.image).unwrap_or(&self.collector)
    }
}

/// All that the objects are made from.
pub struct Inputs<'a> {
    pub collector: &'a Collector<'a>,
    pub listeners: &'a [Listener<'a>],
    pub ports: &'a [Port],
    pub grants: &'a [Grant],
    pub images: &'a Images,
}

/// The objects in the order in which they are applied: what a pod needs comes before its workload.
pub fn objects(inputs: &Inputs) -> Vec<Value> {
    let definition = inputs.collector.definition;
    let part = Part::collector(definition, inputs.images.of_collector(definition));
    let config = config::config_map(&part, inputs);

    let mut objects = roles::identity(&part, inputs.grants);
    objects.extend(certificates::issued(&part));
    objects.extend(allocator::objects(&part, inputs));
    objects.push(config.clone());
    objects.extend(services::all(&part, inputs));
    objects.extend(policies::collector_network(&part, inputs.ports));
    objects.push(workload::workload(
        &part,
        pod::template(&part, inputs, &config),
    ));
    objects.extend(workload::autoscaler(&part));
    objects.extend(policies::collector_budget(&part));
    objects.extend(exposure::all(&part, inputs.ports));
    objects.extend(monitors::of_collector(&part, inputs.ports));
    objects
}

/// `map` less the entries that say nothing, so that we own no field that the definition doesn't set.
fn compact(mut map: Value) -> Value {
    let is_empty = |value: &Value| match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(entries) => entries.is_empty(),
        _ => false,
    };
    if let Some(entries) = map.as_object_mut() {
        entries.retain(|_, value| !is_empty(value));
    }
    map
}

#[cfg(test)]
mod tests;
