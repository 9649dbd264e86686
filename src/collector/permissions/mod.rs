//! The rights that a config needs, each with the line that needs it.

mod allocator;
mod components;
mod needs;
mod prometheus;

use self::needs::Needs;
pub use self::needs::{Grant, Holder};
use super::{Class, Collector, Component};
use crate::definition::Node;
use crate::object::marks;
use crate::problem::Problem;

/// A type of component that calls Kubernetes: its class, its names, and what reads its settings.
type Row = (Class, &'static [&'static str], fn(&mut Needs, &Node));

static COMPONENTS: &[Row] = &[
    (Class::Receiver, &["prometheus"], prometheus::receiver),
    (
        Class::Receiver,
        &["kubelet_stats"],
        components::kubelet_stats,
    ),
    (Class::Receiver, &["k8s_cluster"], components::cluster),
    (Class::Receiver, &["k8s_objects"], components::objects),
    (Class::Receiver, &["k8s_events"], components::events),
    (Class::Receiver, &["receiver_creator"], receiver_creator),
    (
        Class::Receiver,
        &["awscontainerinsightreceiver", "aws_container_insights"],
        components::container_insights,
    ),
    (
        Class::Processor,
        &["k8s_attributes"],
        components::attributes,
    ),
    (
        Class::Processor,
        &["resource_detection"],
        components::resource_detection,
    ),
    (
        Class::Exporter,
        &["load_balancing"],
        components::load_balancing,
    ),
    (Class::Exporter, &["datadog"], components::datadog),
    (Class::Extension, &["k8s_observer"], components::observer),
    (
        Class::Extension,
        &["k8s_leader_elector"],
        components::leader_elector,
    ),
];

pub fn derive(collector: &Collector, problems: &mut Vec<Problem>) -> Vec<Grant> {
    let switch = collector.definition.annotations.get(marks::DERIVE_RBAC);
    if switch.is_some_and(|value| value == "false") {
        return Vec::new();
    }
    needed(collector, problems)
}

/// As [`derive`], even where the definition turns that off.
pub fn needed(collector: &Collector, problems: &mut Vec<Problem>) -> Vec<Grant> {
    let mut needs = Needs::new(collector, problems);
    for component in collector.started() {
        visit(&mut needs, component, component.id.to_owned());
    }
    allocator::derive(&mut needs);
    needs.into_grants()
}

/// Derives the rights of one component, which messages call `label`.
fn visit(needs: &mut Needs, component: Component, label: String) {
    let row = COMPONENTS
        .iter()
        .find(|(class, names, _)| *class == component.class && component.is(names));
    if let Some((_, _, read)) = row {
        needs.holder = Holder::Collector;
        needs.component = label;
        needs.at = component.settings.at;
        read(needs, component.settings);
    }
}

fn receiver_creator(needs: &mut Needs, settings: &Node) {
    let creator = needs.component.clone();
    for (id, template) in settings.get("receivers").entries() {
        let settings = template.entry("config").unwrap_or(template);
        let component = Component {
            class: Class::Receiver,
            id,
            settings,
        };
        visit(needs, component, format!("{creator} > {id}"));
    }
}

#[cfg(test)]
mod tests;
