//! Objects that were written to be another tool's hook.

use crate::definition::Content;
use crate::definition::spec::Labels;
use crate::problem::{Position, Problem};

/// Each annotation, with the tool that heeds it and the way to leave such objects out.
const HOOKS: [(&str, &str, &str); 2] = [
    (
        "helm.sh/hook",
        "Helm",
        "render the chart with `helm template --no-hooks`, or remove the annotation if the object is to stay",
    ),
    (
        "argocd.argoproj.io/hook",
        "Argo CD",
        "remove the object, or the annotation if the object is to stay",
    ),
];

pub fn check(content: &Content) -> Option<Problem> {
    HOOKS.into_iter().find_map(|(annotation, tool, fix)| {
        let at = match content {
            Content::Collector(definition) => unplaced(&definition.annotations, annotation)?,
            Content::TargetAllocator(it) => unplaced(&it.definition.annotations, annotation)?,
            Content::Instrumentation(it) => unplaced(&it.document.annotations, annotation)?,
            Content::Layer(_) => return None,
            Content::Manifest(manifest) => {
                let annotations = manifest.document.dig(&["metadata", "annotations"]);
                annotations.entry(annotation)?.at
            }
        };
        let cause = format!(
            "`{annotation}` means nothing outside {tool}: this object is applied at once and kept, like any other"
        );
        Some(Problem::warning(cause).named("hook").fix(fix).at(at))
    })
}

/// A definition doesn't keep the places of its metadata.
fn unplaced(annotations: &Labels, key: &str) -> Option<Position> {
    annotations.contains_key(key).then(Position::default)
}
