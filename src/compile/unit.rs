//! One definition or manifest, checked and rendered.

use std::sync::Arc;

use serde_json::Value;

use super::layering::{Layering, Team};
use super::links::Links;
use super::pairing::Pairing;
use crate::collector::catalogue::Gap;
use crate::collector::permissions::{Grant, Holder};
use crate::definition::Silenced;
use crate::definition::guard::Guard;
use crate::definition::spec::Mode;
use crate::model::component::ComponentPlace;
use crate::model::counters::OwnMetrics;
use crate::model::pipeline::Pipeline;
use crate::model::status::Permission;
use crate::object::injection::Role;
use crate::object::kind::OPERATOR_GROUP;
use crate::object::{Digest, Kind, Object, ObjectId, Resource, UnitId};
use crate::problem::{Position, Problem};
use crate::rbac;

/// What there is to tell about a collector beyond its objects.
#[derive(Clone, Debug)]
pub struct Outline {
    pub mode: Mode,
    pub pipelines: Box<[Pipeline]>,
    pub extensions: Box<[String]>,
    pub components: Box<[ComponentPlace]>,
    pub own_metrics: OwnMetrics,
    pub config_versions: usize,
    pub guard: Guard,
    /// It keeps the name or the selector of a workload that was taken over.
    pub inherits_workload: bool,
    /// What the catalogue of components can't tell about its image.
    pub gap: Option<Gap>,
}

#[derive(Clone, Debug)]
pub struct Unit {
    pub id: UnitId,
    pub file: Arc<str>,
    pub at: Position,
    /// In the order in which they are applied.
    pub objects: Vec<Object>,
    /// What takes their place if the daemon can't grant the optional rights. Empty if there are no such rights.
    pub without_optional_rights: Vec<Object>,
    pub problems: Vec<Problem>,
    pub silenced: Silenced,
    /// Neither applied nor pruned.
    pub unmanaged: bool,
    /// An encrypted Secret for which there is no key. Its object has stand-ins for its values, and must not be applied.
    pub is_sealed: bool,
    pub outline: Option<Outline>,
    /// The derived rights. Those of a sidecar are only told, and not granted.
    pub grants: Vec<Grant>,
    /// Set if it is injected into others' pods.
    pub role: Option<Role>,
    /// Set for a `TargetAllocator`, and for a collector that names one.
    pub pairing: Option<Arc<Pairing>>,
    /// The role that a plain binding refers to, or the Secrets and ConfigMaps that a collector's pods refer to.
    pub refers_to: Vec<ObjectId>,
    /// The workload that its autoscaler is aimed at.
    pub scales: Option<ObjectId>,
    /// The kind that it defines, if it is a CRD.
    pub defines: Option<Box<Resource>>,
    pub links: Arc<Links>,
    /// Set for a collector that takes layers, or admits teams.
    pub layering: Option<Box<Layering>>,
    /// Its document with the layers merged in. Only if the settings ask for that.
    pub plain: Option<Box<Value>>,
}

impl Unit {
    /// A unit of which nothing is known but its objects.
    pub fn of_objects(id: UnitId, objects: Vec<Object>) -> Self {
        Self {
            id,
            file: Arc::default(),
            at: Position::default(),
            objects,
            without_optional_rights: Vec::new(),
            problems: Vec::new(),
            silenced: Silenced::default(),
            unmanaged: false,
            is_sealed: false,
            outline: None,
            grants: Vec::new(),
            role: None,
            pairing: None,
            refers_to: Vec::new(),
            scales: None,
            defines: None,
            links: Arc::default(),
            layering: None,
            plain: None,
        }
    }

    pub fn error(&self) -> Option<&Problem> {
        self.problems.iter().find(|problem| problem.is_error())
    }

    pub fn is_applicable(&self) -> bool {
        !self.unmanaged && self.error().is_none()
    }

    /// Whether it is a collector with pods of its own, which a sidecar is not.
    pub fn runs_collectors(&self) -> bool {
        // A form that was read back from the cluster has nothing but its objects.
        let is_parameter = |it: &Object| it.id.kind.is_for_injection();
        self.id.is_collector()
            && self.role.is_none()
            && !self.objects.first().is_some_and(is_parameter)
    }

    /// Whether it is injected by the admission policies.
    pub fn has_parameter(&self) -> bool {
        self.role.is_some()
            && self
                .objects
                .iter()
                .any(|it| it.id.kind == Kind::POD_TEMPLATE)
    }

    /// Whether a release that knows only the state's first format would render it otherwise, or prune it.
    pub fn is_beyond_first_format(&self) -> bool {
        let inherits_workload = self.outline.as_ref().is_some_and(|it| it.inherits_workload);
        let is_of_newer_kind = self.id.is_layer() || self.id.is_allocator() || self.role.is_some();
        is_of_newer_kind || self.layering.is_some() || inherits_workload
    }

    /// Whether it works without an object of this kind, where the cluster doesn't serve that.
    pub fn may_go_without(&self, kind: &Kind) -> bool {
        self.id.is_rendered() && kind.group != OPERATOR_GROUP
    }

    /// Attributes `problem` to this unit, at its start unless it has a place of its own.
    pub fn own(&self, problem: Problem) -> Problem {
        let placed = if problem.line == 0 {
            problem.at(self.at)
        } else {
            problem
        };
        let file = self.file_of(placed.position());
        placed.in_file(file).of_unit(&self.id)
    }

    /// As [`Self::own`], unless the file silences it.
    pub fn shown(&self, problem: Problem) -> Option<Problem> {
        let layer = self
            .layering
            .as_ref()
            .and_then(|it| it.layer(problem.layer));
        let is_silenced =
            self.silenced.covers(&problem) || layer.is_some_and(|it| it.silenced.covers(&problem));
        (!is_silenced).then(|| self.own(problem))
    }

    /// `None` for a position in the unit's own file.
    pub fn layer_file(&self, at: Position) -> Option<&Arc<str>> {
        let layer = self.layering.as_ref()?.layer(at.layer)?;
        Some(&layer.file).filter(|file| !file.is_empty())
    }

    pub fn file_of(&self, at: Position) -> &Arc<str> {
        self.layer_file(at).unwrap_or(&self.file)
    }

    pub fn admits_teams(&self) -> bool {
        self.layering.as_ref().is_some_and(|it| it.teams.is_some())
    }

    pub fn teams(&self) -> &[Team] {
        let teams = self.layering.as_ref().and_then(|it| it.teams.as_deref());
        teams.unwrap_or_default()
    }

    pub fn object(&self, id: &ObjectId) -> Option<&Object> {
        self.objects.iter().find(|object| object.id == *id)
    }

    /// The derived rights, each with the component that needs it.
    pub fn permissions(&self) -> Vec<Permission> {
        let describe = |grant: &Grant| Permission {
            rule: rbac::phrases(&grant.rights).join(" and "),
            holder: match grant.holder {
                Holder::Allocator => "allocator".to_owned(),
                Holder::Collector if self.role.is_some() => "application".to_owned(),
                Holder::Collector => "collector".to_owned(),
            },
            component: grant.component.to_string(),
            place: format!("{}:{}", self.file_of(grant.at), grant.at.line),
            why: grant.why.to_owned(),
            dangerous: grant.rights.iter().any(rbac::Right::is_dangerous),
        };
        self.grants.iter().map(describe).collect()
    }

    pub fn guard(&self) -> Guard {
        let outline = self.outline.as_ref();
        outline.map(|outline| outline.guard).unwrap_or_default()
    }

    /// Stands for its objects, in whichever order.
    pub fn digest(&self) -> Digest {
        Digest::of_set(self.objects.iter().map(|object| object.hash))
    }

    /// Whether both ask for the same objects.
    pub fn matches(&self, other: &Self) -> bool {
        let ours = self.objects.iter().map(|object| object.hash);
        let theirs = other.objects.iter().map(|object| object.hash);
        ours.eq(theirs)
    }
}
