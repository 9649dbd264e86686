//! The components of a config.

use std::collections::HashSet;
use std::sync::Arc;

use crate::definition::Node;
use crate::model::component::{ComponentPlace, Role};
use crate::model::pipeline::Pipeline;
use crate::problem::Position;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Receiver,
    Processor,
    Exporter,
    Extension,
}

impl Class {
    pub const ALL: [Self; 4] = [
        Self::Receiver,
        Self::Processor,
        Self::Exporter,
        Self::Extension,
    ];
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
    pub fn is(&self, names: &[&str]) -> bool {
        is_type(self.id, names)
    }
}

/// Whether the type in `id` is among `names`. Underscores don't count, as most types gained them under an alias.
pub fn is_type(id: &str, names: &[&str]) -> bool {
    names
        .iter()
        .any(|name| type_letters(name).eq(type_letters(id)))
}

/// The type in `type/name`, less its underscores.
fn type_letters(id: &str) -> impl Iterator<Item = u8> {
    let of_type = id.bytes().take_while(|byte| *byte != b'/');
    of_type.filter(|byte| *byte != b'_')
}

/// The components that `service` uses. All others are never started.
pub fn in_use(config: &Node) -> Vec<Component<'_>> {
    let mut components = Vec::new();
    for class in Class::ALL {
        let used: HashSet<_> = mentions(config, class).filter_map(Node::text).collect();
        for (id, settings) in config.get(class.section()).entries() {
            if used.contains(id) {
                components.push(Component {
                    class,
                    id,
                    settings,
                });
            }
        }
    }
    // The order in the file has no meaning, so it must not show in what is rendered.
    components.sort_by_key(|component| (component.class as u8, component.id));
    components
}

pub fn pipelines(config: &Node) -> Vec<Pipeline> {
    let pipeline = |(name, lists): (&str, &Node)| {
        let ids = |class: Class| {
            let listed = lists.get(class.section()).items().iter();
            listed.filter_map(Node::text).map(str::to_owned).collect()
        };
        Pipeline {
            name: name.to_owned(),
            receivers: ids(Class::Receiver),
            processors: ids(Class::Processor),
            exporters: ids(Class::Exporter),
        }
    };
    let pipelines = config.dig(&["service", "pipelines"]);
    pipelines.entries().map(pipeline).collect()
}

/// Where each component that a pipeline uses is defined.
pub fn places(
    config: &Node,
    layer_file: impl Fn(Position) -> Option<Arc<str>>,
) -> Vec<ComponentPlace> {
    let mut places = Vec::new();
    for (role, section, listed_as) in [
        (Role::Receiver, "receivers", Class::Receiver),
        (Role::Processor, "processors", Class::Processor),
        (Role::Connector, "connectors", Class::Exporter),
        (Role::Exporter, "exporters", Class::Exporter),
    ] {
        let used: HashSet<_> = mentions(config, listed_as).filter_map(Node::text).collect();
        let defined = config.get(section).entries();
        for (id, _) in defined.filter(|(id, _)| used.contains(id)) {
            let at = config.locate(&[section, id]);
            let id = id.into();
            places.push(ComponentPlace {
                role,
                id,
                file: layer_file(at),
                line: at.line,
            });
        }
    }
    places
}

/// Every place where `service` names a component of this class.
pub fn mentions(config: &Node, class: Class) -> impl Iterator<Item = &Node> {
    let service = config.get("service");
    let pipelines = service.get("pipelines").entries();
    let owners: Vec<_> = match class {
        Class::Extension => vec![service],
        _ => pipelines.map(|(_, pipeline)| pipeline).collect(),
    };
    owners
        .into_iter()
        .flat_map(move |owner| owner.get(class.section()).items())
}

#[cfg(test)]
mod tests {
    use crate::testing::only_unit;

    const CONFIG: &str = "
    receivers:
      otlp:
        protocols: {grpc: {}}
      nop:
    processors:
      batch: {}
    connectors:
      forward:
    exporters:
      otlp: &backend
        endpoint: a.example.com:4317
      otlp/copy: *backend
      <<:
        debug: {}
    service:
      pipelines:
        logs: {receivers: [otlp], processors: [batch], exporters: [forward]}
        logs/out: {receivers: [forward], exporters: [otlp, otlp/copy, debug]}
";

    /// `spec` starts on line 6.
    fn lines(version: &str, spec: &str) -> Vec<String> {
        let unit = only_unit(&format!(
            "apiVersion: opentelemetry.io/{version}\nkind: OpenTelemetryCollector\n\
             metadata: {{name: c, namespace: ns}}\nspec:\n  image: c:0.165.0\n  {spec}"
        ));
        let outline = unit
            .outline
            .unwrap_or_else(|| panic!("{:?}", unit.problems));
        let places = outline.components.iter();
        places
            .map(|it| format!("{} {} {}", it.role, it.id, it.line))
            .collect()
    }

    #[test]
    fn a_component_is_at_the_line_of_its_key_in_a_map_or_a_block_of_text() {
        let want = [
            "receiver otlp 8",
            "processor batch 12",
            "connector forward 14",
            "exporter otlp 16",
            "exporter otlp/copy 18",
            "exporter debug 20",
        ];
        assert_eq!(lines("v1beta1", &format!("config:{CONFIG}")), want);
        assert_eq!(lines("v1alpha1", &format!("config: |{CONFIG}")), want);
    }

    #[test]
    fn a_component_with_no_line_of_its_own_is_at_what_brings_it() {
        let service = "service: {pipelines: {logs: {receivers: [nop], exporters: [debug]}}}";
        let quoted =
            format!("config: \"receivers: {{nop: }}\\nexporters: {{debug: }}\\n{service}\"");
        assert_eq!(
            lines("v1alpha1", &quoted),
            ["receiver nop 6", "exporter debug 6"]
        );

        let by_flag = format!(
            "config: {{receivers: {{nop: }}, {service}}}\n  args:\n    set: exporters.debug.verbosity=basic"
        );
        assert_eq!(
            lines("v1beta1", &by_flag),
            ["receiver nop 6", "exporter debug 7"]
        );
    }
}
