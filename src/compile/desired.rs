//! The result of compiling a commit.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use bytes::Bytes;

use super::unit::Unit;
use crate::definition::Catalog;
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
    pub unparsed: Vec<UnparsedFile>,
    pub missing: Option<Problem>,
    /// Custom kinds in use, each with its `apiVersion`.
    pub custom_kinds: BTreeMap<Kind, String>,
    /// What was known of custom kinds when the files were read.
    pub catalog: Catalog,
}

impl Desired {
    /// The problems that belong to no unit.
    pub fn file_problems(&self) -> impl Iterator<Item = &Problem> {
        self.missing
            .iter()
            .chain(self.unparsed.iter().flat_map(|file| &file.problems))
    }

    pub fn problems(&self) -> Vec<&Problem> {
        let mut all: Vec<_> = self
            .file_problems()
            .chain(self.units.values().flat_map(|unit| &unit.problems))
            .collect();
        all.sort();
        all
    }
}
