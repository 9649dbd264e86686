//! What every one of the operator's kinds has around its `spec`.

use super::header;
use super::node::Node;
use super::spec::Labels;
use crate::problem::Problem;

#[derive(Debug)]
pub struct Document {
    pub namespace: String,
    pub name: String,
    pub labels: Labels,
    pub annotations: Labels,
    /// As it is written.
    pub spec: Node,
}

pub fn read(namespace: &str, name: &str, mut whole: Node, problems: &mut Vec<Problem>) -> Document {
    const FIELDS: [&str; 4] = ["apiVersion", "kind", "metadata", "spec"];
    let (labels, annotations) = header::labels_and_annotations(&whole, problems);
    for (field, node) in whole.entries() {
        if !FIELDS.contains(&field) {
            let unknown = Problem::error(format!("unknown field `{field}`")).at(node.at);
            problems.push(unknown.suggest(field, FIELDS, "move it under `spec` or `metadata`"));
        }
    }
    let absent = Node {
        at: whole.at,
        ..Node::default()
    };
    Document {
        namespace: namespace.to_owned(),
        name: name.to_owned(),
        labels,
        annotations,
        spec: whole.take("spec").unwrap_or(absent),
    }
}
