//! Merges into a definition the layers that it names.

use std::sync::Arc;

use super::library::{Layer, Library};
use super::merge::{Conflict, DIRECTIVE, Merger};
use super::pipelines;
use super::written::ANNOTATION;
use crate::definition::header::take_annotation;
use crate::definition::node::Node;
use crate::problem::{MAX_PROBLEMS, Problem};

const MAX_LAYERS: usize = 32;

#[derive(Clone, Debug, Default)]
pub struct Taken {
    /// As the annotation has them.
    pub names: Vec<String>,
    /// A position whose `layer` is 1 is in the first of these.
    pub layers: Vec<Arc<Layer>>,
}

/// A copy of `node` whose positions are in the layer of this index.
pub fn stamped(node: &Node, index: usize) -> Node {
    let mut node = node.clone();
    node.walk_mut(&mut |node| node.at.layer = index as u16 + 1);
    node
}

/// Takes the annotation out of `document`. The errors say why its `spec` is not whole.
pub fn take(document: &mut Node, namespace: &str, library: &Library) -> (Taken, Vec<Problem>) {
    let mut taken = Taken::default();
    let Some(annotation) = take_annotation(document, ANNOTATION) else {
        return (taken, Vec::new());
    };
    let mut problems = Vec::new();
    match annotation.words() {
        Some(names) if names.len() <= MAX_LAYERS => {
            taken.names.extend(names.into_iter().map(str::to_owned))
        }
        _ => {
            let cause = format!(
                "the annotation `{ANNOTATION}` is not a text of at most {MAX_LAYERS} names"
            );
            problems.push(
                Problem::error(cause).fix("write them in one line, with commas between them"),
            );
        }
    }
    for name in &taken.names {
        match library.find(name, namespace) {
            Ok(layer) => taken.layers.push(layer.clone()),
            Err(problem) => problems.push(problem),
        }
    }
    if !problems.is_empty() {
        return (
            taken,
            problems
                .into_iter()
                .map(|it| it.at(annotation.at))
                .collect(),
        );
    }
    let merged = document
        .slot("spec")
        .map(|spec| merge_into(spec, &taken.layers));
    (taken, merged.unwrap_or_default())
}

fn merge_into(spec: &mut Node, layers: &[Arc<Layer>]) -> Vec<Problem> {
    let indexed = layers.iter().enumerate();
    let mut specs: Vec<_> = indexed
        .map(|(index, layer)| stamped(&layer.spec, index))
        .collect();
    let names = pipelines::names(specs.iter().chain([&*spec]));
    for each in specs.iter_mut().chain([&mut *spec]) {
        if let Err(problem) = pipelines::spread(each, &names) {
            return vec![problem];
        }
    }
    let mut merger = Merger::default();
    let own = Some(&*spec).filter(|it| !it.is_null());
    let mut merged = merger
        .merge(&Vec::from_iter(&specs), own)
        .unwrap_or_default();
    let conflicts = merger.conflicts.iter().take(MAX_PROBLEMS);
    let mut problems: Vec<_> = conflicts.flat_map(|it| at_both_lines(it, layers)).collect();
    problems.append(&mut merger.problems);
    merged.walk(&mut |node| {
        if let Some(directive) = node.entry(DIRECTIVE) {
            let problem =
                Problem::error("the items of this list have no key, so it can only be replaced");
            problems.push(problem.fix("write the whole list").at(directive.at));
        }
    });
    pipelines::tidy(&mut merged, spec);
    spec.data = merged.data;
    problems
}

/// The values are not quoted, as one may be a credential.
fn at_both_lines(conflict: &Conflict, layers: &[Arc<Layer>]) -> [Problem; 2] {
    let [one, other] = conflict.places.map(|at| {
        let layer = &layers[usize::from(at.layer) - 1];
        format!("`{}` ({}:{})", layer.id.name(), layer.file, at.line)
    });
    let cause = format!(
        "the layers {one} and {other} disagree on `{}`",
        conflict.field
    );
    let problem = Problem::error(cause).fix("make them agree, or set it in the definition");
    conflict.places.map(|at| problem.clone().at(at))
}
