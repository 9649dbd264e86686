//! What a collector's config implies: its ports, its permissions and its mistakes.

mod address;
pub mod allocator;
pub mod catalogue;
mod component;
pub mod destinations;
pub mod env;
pub mod files;
pub mod flags;
pub mod health;
pub mod image;
pub mod injected;
pub mod lint;
mod listener;
mod merge;
pub mod mounts;
pub mod own_metrics;
pub mod permissions;
pub mod ports;
pub mod resolved;
pub mod signals;
mod sockets;
mod unopened;

use self::component::mentions;
pub use self::component::{Class, Component, is_type, pipelines, places};
use self::env::Env;
use self::image::Image;
pub use self::image::Version;
pub use self::merge::merge;
use self::resolved::Resolved;
use crate::definition::spec::Mode;
use crate::definition::{Definition, Node};
use crate::model::pipeline::Pipeline;

/// A definition together with what is known of the process that will run it.
pub struct Collector<'a> {
    pub definition: &'a Definition,
    pub env: Env,
    pub image: Image,
    /// The image's presumed release, which picks the rights. What is sure is in `image.release`.
    pub version: Option<Version>,
    pub resolved: Resolved<'a>,
    /// The names of the variables that we add to its container.
    pub injected: Vec<&'static str>,
}

impl<'a> Collector<'a> {
    pub fn new(definition: &'a Definition, image: &str) -> Self {
        let declared = Env::of(definition, &[injected::POD_NAME]);
        let resolved = Resolved::of(definition, &declared);
        let injected = injected::names(definition, &resolved.config, &declared);
        let image = Image::of(image, &definition.annotations);
        Self {
            definition,
            env: Env::of(definition, &injected),
            image,
            version: image.presumed_release,
            resolved,
            injected,
        }
    }

    /// The components in use once flags, `a::b` keys and the variables that we can see have had their effect.
    pub fn started(&self) -> Vec<Component<'_>> {
        component::in_use(&self.resolved.config)
    }

    pub fn receivers(&self) -> impl Iterator<Item = Component<'_>> {
        self.started()
            .into_iter()
            .filter(|component| component.class == Class::Receiver)
    }

    /// Has no meaning for a DaemonSet.
    pub fn most_replicas(&self) -> u32 {
        let spec = &self.definition.spec;
        let scaled = spec.autoscaler().and_then(|scaler| scaler.max_replicas);
        scaled.or(spec.replicas).unwrap_or(1)
    }

    pub fn may_run_several_pods(&self) -> bool {
        self.definition.spec.mode == Mode::DaemonSet || self.most_replicas() > 1
    }

    pub fn extensions(&self) -> Vec<String> {
        let listed = component::mentions(&self.resolved.config, Class::Extension);
        listed.filter_map(Node::text).map(str::to_owned).collect()
    }

    pub fn pipelines(&self) -> Vec<Pipeline> {
        component::pipelines(&self.resolved.config)
    }
}
