//! What rendering is given.

use std::collections::BTreeMap;

use super::ports::Port;
use crate::collector::Collector;
use crate::collector::permissions::Grant;
use crate::collector::ports::Listener;
use crate::definition::Definition;
use crate::definition::spec::given;
use crate::object::injection::Payload;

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
    /// Only those that the admin has changed.
    pub agents: BTreeMap<Payload, String>,
}

impl Default for Images {
    fn default() -> Self {
        Self {
            collector: DEFAULT_COLLECTOR_IMAGE.to_owned(),
            allocator: DEFAULT_ALLOCATOR_IMAGE.to_owned(),
            agents: BTreeMap::new(),
        }
    }
}

impl Images {
    pub fn of_collector<'a>(&'a self, definition: &'a Definition) -> &'a str {
        given(&definition.spec.image).unwrap_or(&self.collector)
    }

    pub fn of_allocator<'a>(&'a self, definition: &'a Definition) -> &'a str {
        given(&definition.spec.target_allocator.image).unwrap_or(&self.allocator)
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
