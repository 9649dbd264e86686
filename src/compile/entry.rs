//! One document of a file to its unit.

use std::sync::Arc;

use serde_json::Value;

use super::layering::{Layering, Layers};
use super::links::Links;
use super::pairing::Partners;
use super::settings::Settings;
use super::unit::Unit;
use super::{allocator, collector, guard, hooks, injected, teams};
use crate::definition::sops::Seal;
use crate::definition::{Content, Entry, Manifest, manifest};
use crate::object::{Kind, Object, ObjectId, entries, text};
use crate::problem::Problem;
use crate::rbac;

/// The API server's limit on a ConfigMap or a Secret.
const MAX_DATA_BYTES: usize = 1 << 20;

pub fn compile(
    entry: Entry,
    file: &Arc<str>,
    settings: &Settings,
    partners: &Partners,
    layers: Layers,
) -> Unit {
    let build = |entry| build(entry, file, settings, partners);
    let mut unit = match &entry.shared {
        Some(shared) => {
            let (mut unit, teams) = teams::compile(&entry, shared, layers, settings, &build);
            unit.layering.get_or_insert_default().teams = Some(teams);
            unit
        }
        None => build(entry),
    };
    if let Some(layering) = &mut unit.layering {
        layering.stamp = layers.stamp(&unit.id, layering);
    }
    let problems = std::mem::take(&mut unit.problems);
    unit.problems = problems
        .into_iter()
        .filter_map(|problem| unit.shown(problem))
        .collect();
    unit.problems.sort();
    unit.problems.dedup();
    unit
}

/// Its problems are not yet placed in files.
fn build(entry: Entry, file: &Arc<str>, settings: &Settings, partners: &Partners) -> Unit {
    let has_layers = !entry.taken.names.is_empty() || !entry.taken.layers.is_empty();
    let layering = Layering {
        taken: entry.taken,
        ..Layering::default()
    };
    let mut unit = Unit {
        layering: has_layers.then(|| layering.into()),
        is_sealed: entry.seal == Seal::Closed,
        plain: entry.plain.map(Box::new),
        file: file.clone(),
        at: entry.at,
        problems: entry.problems,
        silenced: entry.silenced,
        role: entry.injected.as_ref().map(|it| it.role),
        ..Unit::of_objects(entry.unit, Vec::new())
    };
    let hook = entry.content.as_ref().and_then(hooks::check);
    unit.problems.extend(hook);
    unit.pairing = allocator::pairing(&unit.id, entry.names_allocator.as_deref(), partners);
    let mut bodies = match entry.content {
        Some(Content::Collector(definition)) => {
            collector::compile(*definition, settings, &mut unit)
        }
        Some(Content::Instrumentation(written)) => {
            injected::instrumentation(&written, settings, &mut unit)
        }
        Some(Content::TargetAllocator(written)) => {
            allocator::compile(*written, settings, &mut unit)
        }
        Some(Content::Manifest(manifest)) => plain(manifest, settings, &mut unit),
        Some(Content::Layer(_)) | None => Vec::new(),
    };
    if let Some(written) = entry.injected.filter(|_| !bodies.is_empty()) {
        bodies = injected::by_method(bodies, written, settings, &mut unit);
    }
    unit.scales = bodies.iter().find_map(scale_target);
    if bodies.iter().any(is_oversized_config_map) {
        let cause = "the config is larger than the 1 MiB that a ConfigMap can hold";
        unit.problems.push(Problem::error(cause).fix("split it"));
    }
    unit.objects = bodies
        .into_iter()
        .map(|body| Object::new(body, &settings.instance, &unit.id))
        .collect();
    unit.objects.shrink_to_fit();
    unit
}

fn is_oversized_config_map(body: &Value) -> bool {
    let sizes = entries(&body["data"]).map(|(_, value)| text(value).len());
    body["kind"] == "ConfigMap" && sizes.sum::<usize>() > MAX_DATA_BYTES
}

fn plain(manifest: Manifest, settings: &Settings, unit: &mut Unit) -> Vec<Value> {
    let kind = &manifest.id.kind;
    let is_readable = unit.error().is_none();
    if let Some(ceiling) = &settings.ceiling {
        let is_this = |namespace: &String| **namespace == *manifest.id.name;
        if *kind == Kind::NAMESPACE && ceiling.namespaces.iter().any(is_this) {
            // The admin made it, as the instance's Role is in it.
            unit.unmanaged = true;
            return Vec::new();
        }
        unit.problems.extend(guard::manifest(ceiling, &manifest));
    }
    unit.problems.extend(injected::forged_mark(&manifest));
    if kind.is_role() && rbac::granted_by(&manifest.body).is_none() {
        let problem = Problem::error("the role's rules multiply to over 10000 rights");
        unit.problems.push(problem.fix("split the role"));
    }
    if kind.is_binding() {
        unit.refers_to.push(guard::bound_role(&manifest));
    }
    if *kind == Kind::CRD {
        unit.defines = Some(manifest::defined_resource(&manifest.body).into());
    }
    if is_readable {
        unit.links = Links::of_manifest(&manifest).into();
        vec![manifest.body]
    } else {
        Vec::new()
    }
}

/// What a HorizontalPodAutoscaler, or the like of KEDA's ScaledObject, is aimed at.
fn scale_target(scaler: &Value) -> Option<ObjectId> {
    let target = &scaler["spec"]["scaleTargetRef"];
    let kind = Kind::of("apps/v1", target["kind"].as_str().unwrap_or("Deployment"));
    let namespace = scaler["metadata"]["namespace"].as_str();
    let name = target["name"].as_str()?;
    Some(ObjectId::new(kind, namespace, name))
}
