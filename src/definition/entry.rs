//! What one document gives.

use serde_json::Value;

use super::allocator_kind::TargetAllocator;
use super::collector::{self, Definition};
use super::instrumentation::Instrumentation;
use super::layer::admission::Admission;
use super::layer::{self, Taken};
use super::manifest::Manifest;
use super::node::Node;
use super::silence::Silenced;
use super::sops::Seal;
use super::{document, inherited};
use crate::object::UnitId;
use crate::object::injection::Role;
use crate::problem::{Position, Problem};

#[derive(Debug)]
pub enum Content {
    Collector(Box<Definition>),
    Instrumentation(Box<Instrumentation>),
    TargetAllocator(Box<TargetAllocator>),
    Layer(layer::Written),
    Manifest(Manifest),
}

/// A sidecar or an `Instrumentation`.
#[derive(Debug)]
pub struct Injected {
    pub role: Role,
    /// The document, as the operator would get it.
    pub body: Value,
}

/// A collector that admits teams.
#[derive(Debug)]
pub struct Shared {
    pub admission: Admission,
    /// With the layers that it names.
    pub document: Node,
}

/// A document that says which unit it is, even if the rest of it is wrong.
#[derive(Debug)]
pub struct Entry {
    pub unit: UnitId,
    pub at: Position,
    /// Absent where errors leave nothing to go on with.
    pub content: Option<Content>,
    /// Only for what is injected into pods.
    pub injected: Option<Injected>,
    /// The `TargetAllocator` that a collector names by its label.
    pub names_allocator: Option<String>,
    pub seal: Seal,
    pub taken: Taken,
    /// Set for a collector that admits teams. It has no `content` until their part is known.
    pub shared: Option<Shared>,
    /// The document with its layers merged in, if the context asks for that.
    pub plain: Option<Value>,
    pub problems: Vec<Problem>,
    pub silenced: Silenced,
}

impl Entry {
    pub(super) fn new(unit: UnitId, at: Position) -> Self {
        Self {
            unit,
            at,
            content: None,
            injected: None,
            names_allocator: None,
            seal: Seal::Open,
            taken: Taken::default(),
            shared: None,
            plain: None,
            problems: Vec::new(),
            silenced: Silenced::default(),
        }
    }

    pub(super) fn read_collector(&mut self, whole: Node) {
        let namespace = self.unit.namespace().unwrap_or_default();
        inherited::check(whole.dig(&["metadata", "annotations"]), &mut self.problems);
        let document = document::read(namespace, self.unit.name(), whole, &mut self.problems);
        let definition = collector::read(document, &mut self.problems);
        self.content = definition.map(|it| Content::Collector(it.into()));
    }

    /// The entry of a shared collector, given its `document` with the teams' part in it, and all its layers.
    pub fn with_teams(&self, document: Node, taken: Taken) -> Self {
        let mut entry = Self {
            names_allocator: self.names_allocator.clone(),
            taken,
            plain: self.plain.as_ref().map(|_| plain(&document, &self.unit)),
            problems: self.problems.clone(),
            silenced: self.silenced.clone(),
            ..Self::new(self.unit.clone(), self.at)
        };
        entry.read_collector(document);
        entry
    }
}

/// A document as the cluster would get it.
pub(super) fn plain(document: &Node, unit: &UnitId) -> Value {
    let mut body = document.to_json();
    body["metadata"] = document.get("metadata").to_json_without_nulls();
    if let Some(namespace) = unit.namespace() {
        body["metadata"]["namespace"] = namespace.into();
    }
    body
}
