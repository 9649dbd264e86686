//! The result of compiling a commit.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use bytes::Bytes;

use super::across::{self, Past, Warnings};
use super::links::Links;
use super::unit::Unit;
use crate::definition::Catalog;
use crate::model::component::ComponentPlace;
use crate::model::snapshot::Revision;
use crate::object::{Kind, ObjectId, UnitId};
use crate::problem::Problem;

/// A file that doesn't tell which units it holds.
#[derive(Clone, Debug)]
pub struct UnparsedFile {
    pub path: Arc<str>,
    pub problems: Vec<Problem>,
    pub bytes: Bytes,
}

impl UnparsedFile {
    pub fn is_broken(&self) -> bool {
        self.problems.iter().any(Problem::is_error)
    }
}

/// All that a commit asks for.
#[derive(Clone, Debug, Default)]
pub struct Desired {
    pub revision: Revision,
    pub units: BTreeMap<UnitId, Arc<Unit>>,
    /// Every object of every unit, broken ones too.
    pub owners: HashMap<ObjectId, UnitId>,
    /// Workloads that an autoscaler in the repository is aimed at.
    pub scaled: HashSet<ObjectId>,
    /// The roles that plain bindings refer to.
    pub bound_roles: HashSet<ObjectId>,
    /// Some unit is injected by the admission policies.
    pub has_parameters: bool,
    /// The cluster didn't answer what compiling had to know, so another try may give more.
    pub is_unsettled: bool,
    pub unparsed: Vec<UnparsedFile>,
    pub missing: Option<Problem>,
    /// Why there are no units although there are files. Such a commit says nothing about what should be gone.
    pub too_large: Option<Problem>,
    /// Custom kinds in use, each with its `apiVersion`.
    pub custom_kinds: BTreeMap<Kind, String>,
    /// What was known of custom kinds when the files were read.
    pub catalog: Catalog,
    /// What the checks across units have found.
    pub warnings: Warnings,
    pub past: Past,
    /// The collector that a Service among the manifests leads to, where that is just one.
    pub behind_plain_services: HashMap<ObjectId, UnitId>,
    /// Where people wrote the components of each collector that kustomize built.
    pub written_places: HashMap<UnitId, Box<[ComponentPlace]>>,
}

impl Desired {
    /// The problems that belong to no unit.
    pub fn file_problems(&self) -> impl Iterator<Item = &Problem> {
        self.missing
            .iter()
            .chain(&self.too_large)
            .chain(self.unparsed.iter().flat_map(|file| &file.problems))
    }

    /// The files that can't be read, and so may hold what seems gone.
    pub fn broken_files(&self) -> impl Iterator<Item = &UnparsedFile> {
        self.unparsed.iter().filter(|file| file.is_broken())
    }

    pub fn has_broken_file(&self) -> bool {
        self.broken_files().next().is_some()
    }

    /// Whether it asks for nothing. Layers make no objects by themselves.
    pub fn is_empty(&self) -> bool {
        self.units.keys().all(UnitId::is_layer)
    }

    /// The warnings about a unit that arise from other units.
    pub fn warnings_of(&self, unit: &UnitId) -> &[Problem] {
        self.warnings.get(unit).map_or(&[], Vec::as_slice)
    }

    /// The components of one of these units, each where a person would edit it.
    pub fn components_of<'a>(&'a self, unit: &'a Unit) -> &'a [ComponentPlace] {
        let as_compiled = unit.outline.as_ref().map(|outline| &outline.components);
        let places = self.written_places.get(&unit.id).or(as_compiled);
        places.map_or(&[], |places| places)
    }

    /// Learns which Services an earlier commit offered, and warns of the exporters that still send there.
    pub fn recall(&mut self, earlier: &Self) {
        self.past.add(&earlier.links(), &self.units);
        self.look_across();
    }

    /// The names of the Services that exporters send to, and that no known commit offers.
    pub fn unknown_services(&self) -> BTreeSet<String> {
        across::unknown_services(&self.units, &self.past)
    }

    pub(super) fn links(&self) -> Vec<(UnitId, Arc<Links>)> {
        let units = self.units.values();
        units
            .map(|unit| (unit.id.clone(), unit.links.clone()))
            .collect()
    }

    pub(super) fn look_across(&mut self) {
        // A file that can't be read may still hold what seems gone.
        let past = if self.has_broken_file() {
            &Past::default()
        } else {
            &self.past
        };
        self.warnings = across::warnings(&self.units, past);
    }

    pub fn problems(&self) -> Vec<&Problem> {
        let mut all: Vec<_> = self
            .file_problems()
            .chain(self.units.values().flat_map(|unit| &unit.problems))
            .chain(self.warnings.values().flatten())
            .collect();
        all.sort();
        all
    }
}
