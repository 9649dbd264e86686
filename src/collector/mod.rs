//! What a collector's config implies: its ports, its permissions and its mistakes.

pub mod env;
pub mod lint;
pub mod permissions;
pub mod ports;

use self::env::Env;
use crate::definition::{Definition, Node};
use crate::model::pipeline::Pipeline;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Receiver,
    Processor,
    Exporter,
    Extension,
}

impl Class {
    pub const IN_PIPELINES: [Self; 3] = [Self::Receiver, Self::Processor, Self::Exporter];

    /// The key under which the config defines such components, and under which `service` lists them.
    pub fn section(self) -> &'static str {
        match self {
            Self::Receiver => "receivers",
            Self::Processor => "processors",
            Self::Exporter => "exporters",
            Self::Extension => "extensions",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Component<'a> {
    pub class: Class,
    /// `type` or `type/name`.
    pub id: &'a str,
    pub settings: &'a Node,
}

impl Component<'_> {
    /// Whether its type is among `names`. Underscores don't count, as most types gained them under an alias.
    pub fn is(&self, names: &[&str]) -> bool {
        let letters = |name: &'_ str| {
            name.bytes()
                .take_while(|byte| *byte != b'/')
                .filter(|byte| *byte != b'_')
                .collect::<Vec<_>>()
        };
        let own = letters(self.id);
        names.iter().any(|name| letters(name) == own)
    }
}

/// A collector's release, as (major, minor).
pub type Version = (u32, u32);

/// The release that an image's tag names.
pub fn version(image: &str) -> Option<Version> {
    let mut parts = tag(image)?.trim_start_matches('v').split('.');
    let release = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
    // Vendors and users number their own builds in their own ways, and no collector before 0.60 is still in use.
    (release.0 == 0 && release.1 >= 60 && parts.next().is_some()).then_some(release)
}

pub fn tag(image: &str) -> Option<&str> {
    let named = image.split('@').next()?;
    Some(named.rsplit('/').next()?.split_once(':')?.1)
}

/// A definition together with what is known of the process that will run it.
pub struct Collector<'a> {
    pub definition: &'a Definition,
    pub env: Env,
    pub version: Option<Version>,
    /// The components that `service` uses. All others are never started.
    pub components: Vec<Component<'a>>,
}

impl<'a> Collector<'a> {
    pub fn new(definition: &'a Definition, image: &str) -> Self {
        let config = &definition.config;
        let mut components = Vec::new();
        for class in Class::IN_PIPELINES.into_iter().chain([Class::Extension]) {
            let used: std::collections::HashSet<_> =
                mentions(config, class).filter_map(Node::text).collect();
            let defined = config
                .get(class.section())
                .entries()
                .filter(|(id, _)| used.contains(id));
            components.extend(defined.map(|(id, settings)| Component {
                class,
                id,
                settings,
            }));
        }
        // The order in the file has no meaning, so it must not show in what is rendered.
        components.sort_by_key(|component| (component.class as u8, component.id));
        let mut collector = Self {
            definition,
            env: Env::default(),
            version: version(image),
            components,
        };
        collector.env = Env::of(definition, collector.reads_kubelet());
        collector
    }

    pub fn reads_kubelet(&self) -> bool {
        self.components
            .iter()
            .any(|component| component.class == Class::Receiver && component.is(&["kubelet_stats"]))
    }

    pub fn pipelines(&self) -> Vec<Pipeline> {
        let pipeline = |(name, lists): (&str, &Node)| {
            let [receivers, processors, exporters] = Class::IN_PIPELINES.map(|class| {
                lists
                    .get(class.section())
                    .items()
                    .iter()
                    .filter_map(Node::text)
                    .map(str::to_owned)
                    .collect()
            });
            Pipeline {
                name: name.to_owned(),
                receivers,
                processors,
                exporters,
            }
        };
        self.definition
            .config
            .dig(&["service", "pipelines"])
            .entries()
            .map(pipeline)
            .collect()
    }
}

/// Every place where `service` names a component of this class.
fn mentions(config: &Node, class: Class) -> impl Iterator<Item = &Node> {
    let service = config.get("service");
    let owners: Vec<_> = match class {
        Class::Extension => vec![service],
        _ => service
            .get("pipelines")
            .entries()
            .map(|(_, pipeline)| pipeline)
            .collect(),
    };
    owners
        .into_iter()
        .flat_map(move |owner| owner.get(class.section()).items())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_release_tag_is_a_version() {
        for (image, want) in [
            ("otel/collector:0.158.0", Some((0, 158))),
            ("host:5000/collector:v0.99.1-arm64@sha256:ab", Some((0, 99))),
            ("host:5000/collector", None),
            ("collector:latest", None),
            ("collector@sha256:0.1.2", None),
            ("jaeger:2.5.0", None),
            ("our-build:0.3.1", None),
        ] {
            assert_eq!(version(image), want, "{image}");
        }
    }
}
