//! What one file gave, and what that costs.

use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;

use super::budget::{Budget, Cost};
use super::layering::Layers;
use super::pairing::Partners;
use super::unit::Unit;
use crate::definition::{Catalog, Silenced};
use crate::model::snapshot::File;
use crate::object::{Digest, Kind, Object};
use crate::problem::{MAX_PROBLEMS, Problem, abridge};

#[derive(Default)]
pub struct Compiled {
    pub bytes: Bytes,
    pub units: Box<[Arc<Unit>]>,
    pub problems: Vec<Problem>,
    pub silenced: Silenced,
    pub custom_kinds: Vec<CustomKind>,
    pub cost: Cost,
    /// Problems were left out because other files had so many.
    pub is_abridged: bool,
}

/// A kind that a file uses and that is not a well-known one.
pub struct CustomKind {
    pub kind: Kind,
    pub api_version: String,
    /// What the catalog said when the file was read, if it had the kind.
    pub namespaced: Option<bool>,
}

impl Compiled {
    pub fn objects_by_hash(&self) -> HashMap<Digest, &Object> {
        let objects = self.units.iter().flat_map(|unit| &unit.objects);
        objects.map(|object| (object.hash, object)).collect()
    }

    /// Whether it was compiled with what `catalog`, `partners` and `layers` now say.
    pub fn agrees_with(&self, catalog: &Catalog, partners: &Partners, layers: Layers) -> bool {
        let is_current = |unit: &Arc<Unit>| {
            let mut pairings = unit.pairing.iter();
            let mut layerings = unit.layering.iter();
            pairings.all(|it| it.others == partners.across_from(&unit.id, &it.allocator))
                && layerings.all(|it| it.stamp == layers.stamp(&unit.id, it))
        };
        let agrees =
            |custom: &CustomKind| is_namespaced(catalog, &custom.kind) == custom.namespaced;
        self.custom_kinds.iter().all(agrees) && self.units.iter().all(is_current)
    }
}

pub fn is_namespaced(catalog: &Catalog, kind: &Kind) -> Option<bool> {
    catalog.get(kind).map(|resource| resource.namespaced)
}

/// Gathers a file's result, and pays for each part as it comes. Each step fails once the budget is spent.
pub struct Compiling<'a> {
    path: &'a str,
    budget: &'a mut Budget,
    /// How much of the file's text is paid for.
    text_bytes: usize,
    units: Vec<Arc<Unit>>,
    result: Compiled,
}

impl<'a> Compiling<'a> {
    pub fn begin(file: &'a File, budget: &'a mut Budget) -> Result<Self, Problem> {
        let bytes = file.content.clone().unwrap_or_default();
        let mut compiling = Self {
            path: &file.path,
            budget,
            text_bytes: bytes.len(),
            units: Vec::new(),
            result: Compiled {
                bytes,
                ..Compiled::default()
            },
        };
        compiling.spend(Cost::of_file(&file.path, compiling.text_bytes))?;
        Ok(compiling)
    }

    /// What aliases add is not kept, but paying for it bounds the time that a commit takes.
    pub fn grow_to(&mut self, expanded_bytes: usize) -> Result<(), Problem> {
        let growth = expanded_bytes.saturating_sub(self.text_bytes);
        self.text_bytes += growth;
        self.spend(Cost::of_text(growth))
    }

    pub fn add(&mut self, mut unit: Unit) -> Result<(), Problem> {
        self.abridge(&mut unit.problems);
        self.spend(Cost::of_unit(&unit))?;
        self.units.push(Arc::new(unit));
        Ok(())
    }

    /// `problems` are those that belong to no unit.
    pub fn end(mut self, mut problems: Vec<Problem>) -> Result<Compiled, Problem> {
        self.abridge(&mut problems);
        let in_file = |problem: Problem| problem.in_file(self.path);
        let problems: Vec<_> = problems.into_iter().map(in_file).collect();
        self.spend(Cost::of_problems(&problems))?;
        Ok(Compiled {
            units: self.units.into(),
            problems,
            ..self.result
        })
    }

    fn abridge(&mut self, problems: &mut Vec<Problem>) {
        let allowed = self.budget.problems_allowed();
        self.result.is_abridged |= allowed < MAX_PROBLEMS && problems.len() > allowed;
        abridge(problems, allowed);
    }

    fn spend(&mut self, cost: Cost) -> Result<(), Problem> {
        self.result.cost += cost;
        self.budget.spend(cost, self.path)
    }
}
