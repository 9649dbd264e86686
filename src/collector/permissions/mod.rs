//! The rights that a config needs, each with the line that needs it.

mod allocator;
mod components;
mod prometheus;

use super::env::is_open;
use super::{Class, Collector, Component, Version};
use crate::definition::Node;
use crate::object::{marks, names};
use crate::problem::{Position, Problem};
use crate::rbac::Right;

const ENDPOINT_SLICES: &str = "endpointslices.discovery.k8s.io";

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

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Holder {
    Collector,
    Allocator,
}

/// Rights on one resource, and why they are needed.
#[derive(Clone, Debug)]
pub struct Grant {
    pub holder: Holder,
    pub rights: Vec<Right>,
    pub component: Box<str>,
    pub at: Position,
    pub why: &'static str,
}

/// The namespaces that a component keeps to. Empty for the whole cluster.
type Scope = [String];
const CLUSTER: &Scope = &[];

/// Collects grants while a component's settings are read.
struct Needs<'a> {
    collector: &'a Collector<'a>,
    holder: Holder,
    component: String,
    /// The line and the reason that the next grants are credited to.
    at: Position,
    why: &'static str,
    grants: Vec<Grant>,
    problems: &'a mut Vec<Problem>,
}

pub fn derive(collector: &Collector, problems: &mut Vec<Problem>) -> Vec<Grant> {
    if collector
        .definition
        .annotations
        .get(marks::DERIVE_RBAC)
        .is_some_and(|switch| switch == "false")
    {
        return Vec::new();
    }
    let (holder, at) = (Holder::Collector, Position::default());
    let mut needs = Needs {
        collector,
        holder,
        component: String::new(),
        at,
        why: "",
        grants: Vec::new(),
        problems,
    };
    for component in &collector.components {
        needs.visit(*component, component.id.to_owned());
    }
    allocator::derive(&mut needs);
    needs.grants
}

fn receiver_creator(needs: &mut Needs, settings: &Node) {
    let creator = needs.component.clone();
    for (id, template) in settings.get("receivers").entries() {
        let settings = template.entry("config").unwrap_or(template);
        needs.visit(
            Component {
                class: Class::Receiver,
                id,
                settings,
            },
            format!("{creator} > {id}"),
        );
    }
}

impl Needs<'_> {
    fn visit(&mut self, component: Component, label: String) {
        let row = COMPONENTS
            .iter()
            .find(|(class, names, _)| *class == component.class && component.is(names));
        if let Some((_, _, read)) = row {
            (self.holder, self.component, self.at) =
                (Holder::Collector, label, component.settings.at);
            read(self, component.settings);
        }
    }

    /// Credits the next grants to `setting`, or, if that is left to its default, to the last line credited.
    fn because(&mut self, setting: &Node, why: &'static str) -> &mut Self {
        if setting.at.line > 0 {
            self.at = setting.at;
        }
        self.why = why;
        self
    }

    fn grant(&mut self, verbs: &[&str], targets: &[&str], scope: &Scope) -> &mut Self {
        targets.iter().fold(self, |needs, target| {
            needs.grant_named(verbs, target, None, scope)
        })
    }

    fn grant_named(
        &mut self,
        verbs: &[&str],
        target: &str,
        name: Option<&str>,
        scope: &Scope,
    ) -> &mut Self {
        let namespaces: Vec<_> = scope.iter().map(|namespace| Some(&**namespace)).collect();
        for namespace in if scope.is_empty() {
            &[None][..]
        } else {
            &namespaces
        } {
            let rights = Right::each(verbs, target)
                .map(|right| right.within(*namespace).named(name))
                .collect();
            let (holder, at, why) = (self.holder, self.at, self.why);
            self.grants.push(Grant {
                holder,
                rights,
                component: self.component.as_str().into(),
                at,
                why,
            });
        }
        self
    }

    fn home(&self) -> Vec<String> {
        vec![self.collector.definition.namespace.clone()]
    }

    fn assume(&mut self, setting: &Node, assumption: &str) {
        let cause = format!(
            "a setting of `{}` is known only at run time, so {assumption}",
            self.component
        );
        self.warn(
            setting,
            cause,
            "write the value here, or as a literal `value` under `spec.env`",
        );
    }

    fn warn(&mut self, setting: &Node, cause: String, fix: &str) {
        self.problems
            .push(Problem::warning(cause).fix(fix).at(if setting.at.line > 0 {
                setting.at
            } else {
                self.at
            }));
    }

    /// A setting that is given and known. For one that is not known, `assumption` is reported.
    fn text(&mut self, setting: &Node, assumption: &str) -> Option<String> {
        let text = self
            .collector
            .env
            .scalar(setting)
            .filter(|text| !text.is_empty())?;
        if is_open(&text) {
            self.assume(setting, assumption);
            return None;
        }
        Some(text)
    }

    /// A switch. One that is not known counts as `widest`, the value that needs more rights.
    fn switch(&mut self, setting: &Node, default: bool, widest: bool) -> bool {
        match self.text(setting, &format!("it is taken as {widest}")) {
            Some(text) => text.eq_ignore_ascii_case("true"),
            None if setting.is_null() => default,
            None => widest,
        }
    }

    fn is_on(&mut self, setting: &Node) -> bool {
        self.switch(setting, false, true)
    }

    /// The namespaces of a setting that is one name or a list of them.
    fn scope(&mut self, setting: &Node) -> Vec<String> {
        let written = if setting.text().is_some() {
            std::slice::from_ref(setting)
        } else {
            setting.items()
        };
        let mut namespaces = Vec::new();
        for node in written {
            match self.text(node, "its rights are granted in every namespace") {
                Some(namespace) if names::is_dns_label(&namespace) => namespaces.push(namespace),
                Some(invalid) => {
                    self.warn(
                        node,
                        format!("`{invalid}` can't be a namespace"),
                        "correct it",
                    );
                    namespaces.extend(self.home());
                }
                None => return Vec::new(),
            }
        }
        namespaces
    }

    /// Whether the component calls with the pod's own account. `default` is its `auth_type` when none is given.
    fn uses_account(&mut self, settings: &Node, default: &str) -> bool {
        let setting = settings.get("auth_type");
        let assumed = if setting.is_null() {
            default
        } else {
            "serviceAccount"
        };
        self.text(setting, "it is taken as serviceAccount")
            .as_deref()
            .unwrap_or(assumed)
            == "serviceAccount"
    }

    /// Whether the collector may be (older than, at least) `release`. Both hold if its image doesn't tell.
    fn straddles(&mut self, release: Version) -> (bool, bool) {
        let Some(version) = self.collector.version else {
            let (component, (major, minor)) = (&self.component, release);
            let cause = format!(
                "the image's tag is no collector version, so `{component}` gets what it needs both before and since {major}.{minor}"
            );
            self.warn(
                &Node::default(),
                cause,
                "tag the image with the collector's version to grant less",
            );
            return (true, true);
        };
        (version < release, version >= release)
    }
}

#[cfg(test)]
mod tests;
