//! Warnings for what a kustomization asks of a collector, and kustomize passes over.

use std::collections::{HashMap, HashSet};

use super::fields::{self, MOUNTED_CONFIG_MAPS, values_at};
use super::outline::{Document, Object, Outline};
use super::patch_target::text;
use crate::definition::Node;
use crate::problem::Problem;
use crate::render::{DEFAULT_ALLOCATOR_IMAGE, DEFAULT_COLLECTOR_IMAGE};

pub fn warnings(outline: &Outline) -> Vec<Problem> {
    let mut warnings = unset_images(outline);
    warnings.extend(references(outline));
    warnings
}

/// An image without its tag or digest.
fn repository(image: &str) -> &str {
    let image = image.split('@').next().unwrap_or_default();
    match image.rsplit_once(':') {
        Some((name, tag)) if !tag.contains('/') => name,
        _ => image,
    }
}

/// Whether any writer of `object` sets the field at `path`.
fn sets(object: &Object, path: &str) -> bool {
    let pointer = format!("/{path}");
    object.writers.iter().any(|writer| {
        let mut operations = writer.node.items().iter();
        let is_written = values_at(&writer.node, path).iter().any(|it| !it.is_null());
        is_written || operations.any(|it| pointer.starts_with(text(it.get("path"))))
    })
}

/// `images` changes only an image that is written down, and the default one is not.
fn unset_images(outline: &Outline) -> Vec<Problem> {
    let mut written = HashSet::new();
    for writer in outline.objects.iter().flat_map(|object| &object.writers) {
        writer.node.walk(&mut |node| {
            let images = ["image", "value"].map(|key| node.get(key).text());
            written.extend(images.into_iter().flatten().map(repository));
        });
    }
    for (_, kustomization) in &outline.kustomizations {
        let entries = kustomization.node.get("images").items().iter();
        written.extend(entries.filter_map(|entry| entry.get("newName").text()));
    }
    let mut warnings = Vec::new();
    for collector in outline.collectors() {
        let mut defaults = vec![("spec/image", DEFAULT_COLLECTOR_IMAGE, "collector")];
        let is_on = |it: &&Node| it.to_json() == true;
        let mut writers = collector.writers.iter();
        if writers.any(|it| {
            values_at(&it.node, "spec/targetAllocator/enabled")
                .iter()
                .any(is_on)
        }) {
            defaults.push((
                "spec/targetAllocator/image",
                DEFAULT_ALLOCATOR_IMAGE,
                "allocator",
            ));
        }
        defaults.retain(|(path, ..)| !sets(collector, path));
        for (path, default, word) in defaults {
            let is_meant = |name: &str| {
                let last_step = name.rsplit('/').next().unwrap_or_default();
                name == repository(default) || (last_step.contains(word) && !written.contains(name))
            };
            for kustomization in &collector.kustomizations {
                let entries = kustomization.node.get("images").items().iter();
                for entry in entries.filter(|entry| is_meant(text(entry.get("name")))) {
                    warnings.push(unset_image(collector, path, kustomization, entry));
                }
            }
        }
    }
    warnings
}

fn unset_image(collector: &Object, path: &str, kustomization: &Document, entry: &Node) -> Problem {
    let name = &collector.identity.names[0];
    let field = path.replace('/', ".");
    let cause = format!("this doesn't change the collector `{name}`, which has no `{field}`");
    let problem = Problem::warning(cause).named("image-not-written");
    let problem = problem.fix("write the image in the base");
    kustomization.text.locate(problem, entry.at)
}

fn references(outline: &Outline) -> Vec<Problem> {
    let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
    for object in &outline.objects {
        for name in &object.identity.names {
            let key = (object.identity.kind.as_str(), name.as_str());
            by_name.entry(key).or_default().push(object);
        }
    }
    let mut warnings = Vec::new();
    for definition in outline.definitions() {
        let fields = fields::references(&definition.identity.kind);
        for writer in &definition.writers {
            for (kind, path) in &fields {
                for value in values_at(&writer.node, path) {
                    let named = by_name.get(&(*kind, text(value)));
                    let warning = named.and_then(|named| reference(definition, path, named));
                    warnings.extend(warning.map(|problem| writer.text.locate(problem, value.at)));
                }
            }
        }
    }
    warnings
}

/// What is amiss when the field at `path` of `definition` holds the name of the objects `named`.
fn reference(definition: &Object, path: &str, named: &[&Object]) -> Option<Problem> {
    let namespace = definition.identity.namespace();
    let is_beside = |object: &&&Object| object.identity.namespace() == namespace;
    if let Some(object) = named.iter().find(is_beside) {
        if path != MOUNTED_CONFIG_MAPS || !object.is_hashed {
            return None;
        }
        let cause =
            "this ConfigMap's name gets a hash, and so does the folder that it is mounted in";
        let problem = Problem::warning(cause).named("mount-path-has-hash");
        return Some(problem.fix("mount it with `volumes` and `volumeMounts`"));
    }
    // One that is generated for another namespace may have a namesake that Git doesn't hold.
    let is_nowhere = |object: &Object| object.identity.namespace() == "default";
    let object = named
        .iter()
        .find(|it| it.is_hashed && (is_nowhere(it) || is_nowhere(definition)))?;
    let kind = &object.identity.kind;
    let cause = format!(
        "this name doesn't follow the generated {kind}, whose namespace is not the definition's"
    );
    let problem = Problem::warning(cause).named("name-not-rewritten");
    Some(problem.fix("give both the same `namespace`"))
}
