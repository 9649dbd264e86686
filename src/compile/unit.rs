//! One definition or manifest, checked and rendered.

use std::sync::Arc;

use serde_json::Value;

use super::guard;
use super::settings::Settings;
use crate::collector::permissions::{self, Grant, Holder};
use crate::collector::{Collector, lint, ports};
use crate::definition::spec::{ManagementState, Mode};
use crate::definition::{Content, Definition, Entry, Manifest, manifest};
use crate::model::pipeline::Pipeline;
use crate::model::status::Permission;
use crate::object::{Kind, Object, ObjectId, Resource, UnitId, pod_spec, text};
use crate::problem::{Position, Problem};
use crate::rbac;
use crate::render;

const DEFAULT_CONFIG_VERSIONS: u32 = 3;
/// The API server's limit on a ConfigMap or a Secret.
const MAX_DATA_BYTES: usize = 1 << 20;

/// What there is to tell about a collector beyond its objects.
#[derive(Clone, Debug)]
pub struct Outline {
    pub mode: Mode,
    pub pipelines: Box<[Pipeline]>,
    pub grants: Vec<Grant>,
    pub config_versions: usize,
}

#[derive(Clone, Debug)]
pub struct Unit {
    pub id: UnitId,
    pub file: Arc<str>,
    pub at: Position,
    /// In the order in which they are applied.
    pub objects: Vec<Object>,
    pub problems: Vec<Problem>,
    /// Neither applied nor pruned.
    pub unmanaged: bool,
    pub outline: Option<Outline>,
    /// The role that a plain binding refers to, or the Secrets and ConfigMaps that a collector's pods refer to.
    pub refers_to: Vec<ObjectId>,
    /// The workload that its autoscaler is aimed at.
    pub scales: Option<ObjectId>,
    /// The kind that it defines, if it is a CRD.
    pub defines: Option<Box<Resource>>,
}

impl Unit {
    /// A unit of which nothing is known but its objects.
    pub fn of_objects(id: UnitId, objects: Vec<Object>) -> Self {
        Self {
            id,
            file: Arc::default(),
            at: Position::default(),
            objects,
            problems: Vec::new(),
            unmanaged: false,
            outline: None,
            refers_to: Vec::new(),
            scales: None,
            defines: None,
        }
    }

    pub fn error(&self) -> Option<&Problem> {
        self.problems.iter().find(|problem| problem.is_error())
    }

    pub fn is_applicable(&self) -> bool {
        !self.unmanaged && self.error().is_none()
    }

    /// Attributes `problem` to this unit, at its start unless it has a place of its own.
    pub fn own(&self, problem: Problem) -> Problem {
        let placed = if problem.line == 0 {
            problem.at(self.at)
        } else {
            problem
        };
        placed.in_file(&self.file).of_unit(&self.id)
    }

    pub fn object(&self, id: &ObjectId) -> Option<&Object> {
        self.objects.iter().find(|object| object.id == *id)
    }

    /// The derived rights, each with the component that needs it.
    pub fn permissions(&self) -> Vec<Permission> {
        let grants = self.outline.iter().flat_map(|outline| &outline.grants);
        let describe = |grant: &Grant| Permission {
            rule: rbac::phrases(&grant.rights).join(" and "),
            holder: match grant.holder {
                Holder::Allocator => "allocator".to_owned(),
                _ => "collector".to_owned(),
            },
            component: grant.component.to_string(),
            place: format!("{}:{}", self.file, grant.at.line),
            why: grant.why.to_owned(),
            dangerous: grant.rights.iter().any(rbac::Right::is_dangerous),
        };
        grants.map(describe).collect()
    }

    /// Whether both ask for the same objects.
    pub fn matches(&self, other: &Self) -> bool {
        self.objects
            .iter()
            .map(|object| object.hash)
            .eq(other.objects.iter().map(|object| object.hash))
    }
}

pub fn compile(entry: Entry, file: &Arc<str>, settings: &Settings) -> Unit {
    let Entry {
        unit: id,
        at,
        content,
        problems,
    } = entry;
    let mut unit = Unit {
        file: file.clone(),
        at,
        problems,
        ..Unit::of_objects(id, Vec::new())
    };
    let bodies = match content {
        Some(Content::Collector(definition)) => collector(&definition, settings, &mut unit),
        Some(Content::Manifest(manifest)) => plain(manifest, settings, &mut unit),
        None => Vec::new(),
    };
    for body in &bodies {
        unit.scales = unit.scales.take().or_else(|| scale_target(body));
        let size: usize = crate::object::entries(&body["data"])
            .map(|(_, value)| text(value).len())
            .sum();
        if body["kind"] == "ConfigMap" && size > MAX_DATA_BYTES {
            unit.problems.push(
                Problem::error("the config is larger than the 1 MiB that a ConfigMap can hold")
                    .fix("split it"),
            );
        }
    }
    unit.objects = bodies
        .into_iter()
        .map(|body| Object::new(body, &settings.instance, &unit.id))
        .collect();
    unit.objects.shrink_to_fit();
    unit.problems = std::mem::take(&mut unit.problems)
        .into_iter()
        .map(|problem| unit.own(problem))
        .collect();
    unit.problems.sort();
    unit.problems.dedup();
    unit
}

fn collector(definition: &Definition, settings: &Settings, unit: &mut Unit) -> Vec<Value> {
    if definition.spec.management_state == ManagementState::Unmanaged {
        unit.unmanaged = true;
        return Vec::new();
    }
    let is_readable = unit.error().is_none();
    let problems = &mut unit.problems;
    let collector = Collector::new(definition, settings.images.of_collector(definition));
    let listeners = ports::listeners(&collector, problems);
    problems.extend(lint::check(&collector, &listeners));
    let mut grants = permissions::derive(&collector, problems);
    problems.extend(
        settings
            .ceiling
            .iter()
            .flat_map(|ceiling| guard::collector(ceiling, definition, &mut grants)),
    );
    if !is_readable {
        return Vec::new();
    }
    let ports = render::ports::assign(&definition.spec, &listeners);
    let inputs = render::Inputs {
        collector: &collector,
        listeners: &listeners,
        ports: &ports,
        grants: &grants,
        images: &settings.images,
    };
    let bodies = render::objects(&inputs);
    unit.refers_to = bodies
        .iter()
        .flat_map(pod_spec::workload_data_sources)
        .collect();
    unit.refers_to.retain(|id| {
        !bodies
            .iter()
            .any(|body| body["metadata"]["name"] == *id.name && body["kind"] == *id.kind.name)
    });
    unit.refers_to.shrink_to_fit();
    grants.shrink_to_fit();
    let config_versions = definition
        .spec
        .config_versions
        .unwrap_or(DEFAULT_CONFIG_VERSIONS) as usize;
    unit.outline = Some(Outline {
        mode: definition.spec.mode,
        pipelines: collector.pipelines().into(),
        grants,
        config_versions,
    });
    bodies
}

fn plain(manifest: Manifest, settings: &Settings, unit: &mut Unit) -> Vec<Value> {
    let (kind, is_readable) = (&manifest.id.kind, unit.error().is_none());
    if let Some(ceiling) = &settings.ceiling {
        if *kind == Kind::NAMESPACE
            && ceiling
                .namespaces
                .iter()
                .any(|listed| **listed == *manifest.id.name)
        {
            // The admin made it, as the instance's Role is in it.
            unit.unmanaged = true;
            return Vec::new();
        }
        unit.problems.extend(guard::manifest(ceiling, &manifest));
    }
    if kind.is_role() && rbac::granted_by(&manifest.body).is_none() {
        unit.problems.push(
            Problem::error("the role's rules multiply to over 10000 rights").fix("split the role"),
        );
    }
    unit.refers_to
        .extend(kind.is_binding().then(|| guard::bound_role(&manifest)));
    unit.defines = (*kind == Kind::CRD).then(|| manifest::defined_resource(&manifest.body).into());
    Vec::from_iter(is_readable.then_some(manifest.body))
}

/// What a HorizontalPodAutoscaler, or the like of KEDA's ScaledObject, is aimed at.
fn scale_target(scaler: &Value) -> Option<ObjectId> {
    let target = &scaler["spec"]["scaleTargetRef"];
    let kind = Kind::of("apps/v1", target["kind"].as_str().unwrap_or("Deployment"));
    Some(ObjectId::new(
        kind,
        scaler["metadata"]["namespace"].as_str(),
        target["name"].as_str()?,
    ))
}
