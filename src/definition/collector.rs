//! An `OpenTelemetryCollector`, read and checked against the rules of its format.

use super::allocator::Allocator;
use super::document::Document;
use super::node::Node;
use super::spec::{Labels, Spec};
use super::{config_keys, header, pod_checks, spec_checks, typed};
use crate::problem::{Position, Problem};

#[derive(Debug)]
pub struct Definition {
    pub namespace: String,
    pub name: String,
    pub labels: Labels,
    pub annotations: Labels,
    pub spec: Spec,
    pub config: Node,
    /// The `TargetAllocator` that serves it. `spec.targetAllocator` then holds what a collector must know of that.
    pub linked_allocator: Option<String>,
    written_spec: Node,
}

impl Definition {
    pub fn new(document: Document, spec: Spec, config: Node) -> Self {
        Self {
            namespace: document.namespace,
            name: document.name,
            labels: document.labels,
            annotations: document.annotations,
            spec,
            config,
            linked_allocator: None,
            written_spec: document.spec,
        }
    }

    /// The name that its Target Allocator's objects are named after.
    pub fn allocator_name(&self) -> &str {
        self.linked_allocator.as_deref().unwrap_or(&self.name)
    }

    /// The Target Allocator that is rendered with it.
    pub fn own_allocator(&self) -> Option<&Allocator> {
        self.spec
            .allocator()
            .filter(|_| self.linked_allocator.is_none())
    }

    /// A part of `spec` as it is written.
    pub fn written(&self, path: &[&str]) -> &Node {
        self.written_spec.dig(path)
    }

    /// Where a part of `spec` is written.
    pub fn locate(&self, path: &[&str]) -> Position {
        self.written_spec.locate(path)
    }
}

pub fn read(mut document: Document, problems: &mut Vec<Problem>) -> Option<Definition> {
    let written = &mut document.spec;
    if !written.is_map() {
        let problem = Problem::error("`spec` is missing or is not a map").at(written.at);
        problems.push(problem.fix("add it, with a `config`"));
        return None;
    }
    let mut config = take_config(written, problems);
    config_keys::remove_extra(&mut config, problems);
    let spec = typed::read(written, "spec", problems)?;
    spec_checks::check(&spec, written, &config, problems);
    pod_checks::check(&spec, written, problems);
    config
        .is_map()
        .then(|| Definition::new(document, spec, config))
}

/// Takes `config` out of `spec`, and reports it unless it is a map.
fn take_config(spec: &mut Node, problems: &mut Vec<Problem>) -> Node {
    let config = spec.take("config").unwrap_or(Node {
        at: spec.at,
        ..Node::default()
    });
    if config.text().is_some() {
        let cause = "in v1beta1, `spec.config` is a map and not text";
        let fix = format!(
            "remove the `|` after it, or use apiVersion {}",
            header::V1ALPHA1
        );
        problems.push(Problem::error(cause).fix(fix).at(config.at));
    } else if !config.is_map() {
        let problem = Problem::error("`spec.config` is missing").at(config.at);
        problems.push(problem.fix("add the collector's config"));
    }
    config
}
