//! What a collector has from layers, and whether that is still what the commit says.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::definition::layer::{Layer, Library, Taken};
use crate::model::team::TeamForm;
use crate::object::{Digest, UnitId};
use crate::problem::Problem;

#[derive(Clone, Debug, Default)]
pub struct Layering {
    /// Its `layers` end in those of the teams.
    pub taken: Taken,
    /// `None` unless it admits teams.
    pub teams: Option<Vec<Team>>,
    /// [`Layers::stamp`] when it was compiled.
    pub stamp: Digest,
}

/// What became of a team's layer in the collector that it is for.
#[derive(Clone, Debug)]
pub struct Team {
    pub layer: UnitId,
    pub form: TeamForm,
    /// Why the collector doesn't have it as it is written. They are the layer's errors, and not the collector's.
    pub refusals: Vec<Problem>,
}

/// What shared collectors run now. A team's layer that is broken, or may only seem gone, stays as it is there.
#[derive(Debug, Default)]
pub struct Running {
    /// An error where the cluster didn't tell.
    pub configs: BTreeMap<UnitId, Result<Value, Problem>>,
    /// The layers that have an error.
    pub failed: BTreeSet<UnitId>,
    pub has_broken_file: bool,
}

/// All that layers can bring to the definitions of one commit.
#[derive(Clone, Copy)]
pub struct Layers<'a> {
    pub library: &'a Library,
    pub running: &'a Running,
}

impl Layers<'_> {
    /// It changes whenever compiling `unit` again could give something else.
    pub fn stamp(&self, unit: &UnitId, layering: &Layering) -> Digest {
        let namespace = unit.namespace().unwrap_or_default();
        let found = |name: &String| self.library.find(name, namespace).map(|layer| layer.digest);
        let mut all = format!(
            "{:?}",
            Vec::from_iter(layering.taken.names.iter().map(found))
        );
        if layering.teams.is_some() {
            let attached = self.library.attached_to(unit).iter();
            let attached =
                attached.map(|layer| (layer.digest, self.library.is_defined_twice(layer)));
            let Running {
                configs,
                failed,
                has_broken_file,
            } = self.running;
            all += &format!(
                "{:?}",
                (
                    Vec::from_iter(attached),
                    configs.get(unit),
                    failed,
                    has_broken_file
                )
            );
        }
        Digest::of(all.as_bytes())
    }
}

impl Layering {
    /// The layer that a position with this `layer` is in.
    pub fn layer(&self, number: u16) -> Option<&Layer> {
        let index = usize::from(number).checked_sub(1)?;
        self.taken.layers.get(index).map(|layer| &**layer)
    }
}
