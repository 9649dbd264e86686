//! A `Layer`, read and checked as far as it can be without a definition.

use super::merge::DIRECTIVE;
use crate::definition::document::Document;
use crate::definition::node::Node;
use crate::definition::spec::Spec;
use crate::definition::{config_keys, typed};
use crate::object::{UnitId, names};
use crate::problem::{Position, Problem};

/// By this a definition names its layers.
pub const ANNOTATION: &str = "otelsync/layers";

#[derive(Debug)]
pub struct Written {
    /// Less `attachTo`.
    pub spec: Node,
    /// Only a team's layer has one.
    pub attachment: Option<Attachment>,
}

#[derive(Debug)]
pub struct Attachment {
    /// `None` if it is not written as it should be.
    pub collector: Option<UnitId>,
    pub at: Position,
}

/// The namespace of `document` is empty if it has none.
pub fn read(document: Document, problems: &mut Vec<Problem>) -> Written {
    let Document { mut spec, .. } = document;
    if !spec.is_map() {
        let problem = Problem::error("`spec` is missing or is not a map").at(spec.at);
        problems.push(problem.fix("add it, with the fields that the layer brings"));
    }
    if document.annotations.contains_key(ANNOTATION) {
        let problem = Problem::error("a layer can't take layers");
        problems.push(problem.fix("name both in the definition"));
    }
    let attachment = spec
        .take("attachTo")
        .map(|written| attachment(&written, &document.namespace, problems));
    spec.walk(&mut |node| {
        let cause = format!("a layer only adds, so it can't have `{DIRECTIVE}`");
        let problem = |directive: &Node| {
            Problem::error(cause)
                .fix("write it in the definition")
                .at(directive.at)
        };
        problems.extend(node.entry(DIRECTIVE).map(problem));
    });
    if let Some(config) = spec.get_mut("config") {
        config_keys::remove_extra(config, problems);
        if !config.is_map() {
            let problem = Problem::error("`spec.config` is not a map").at(config.at);
            problems.push(problem.fix("write it as in a v1beta1 definition, with no `|`"));
        }
    }
    let mut fields = spec.clone();
    fields.take("config");
    if fields.is_map() {
        typed::read::<Spec>(&fields, "spec", problems);
    }
    Written { spec, attachment }
}

fn attachment(written: &Node, own_namespace: &str, problems: &mut Vec<Problem>) -> Attachment {
    if own_namespace.is_empty() {
        let problem =
            Problem::error("a layer with `attachTo` is a team's, and this one has no namespace");
        problems.push(
            problem
                .fix("add the team's as `metadata.namespace`")
                .at(written.at),
        );
    }
    let path = written.text().unwrap_or_default();
    let (namespace, name) = path.split_once('/').unwrap_or((own_namespace, path));
    let is_valid = names::is_dns_label(namespace) && names::is_subdomain(name);
    if !is_valid {
        let problem = Problem::error("`spec.attachTo` doesn't name a collector");
        problems.push(problem.fix("write NAMESPACE/NAME").at(written.at));
    }
    Attachment {
        collector: is_valid.then(|| UnitId::collector(namespace, name)),
        at: written.at,
    }
}
