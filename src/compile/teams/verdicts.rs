//! What the shared collectors have made of the teams' layers, as only the whole commit tells.

use std::sync::Arc;

use crate::compile::desired::Desired;
use crate::compile::layering::Running;
use crate::definition::layer::admission::TEAMS;
use crate::definition::layer::{Layer, Library};
use crate::object::UnitId;
use crate::problem::Problem;

/// Makes each refusal an error of the layer's own unit.
pub fn hand_to_layers(desired: &mut Desired, library: &Library) {
    for layer in library.all().filter(|it| !it.is_broken) {
        let refusals = refusals(layer, desired);
        if let Some(unit) = desired
            .units
            .get_mut(&layer.id)
            .filter(|_| !refusals.is_empty())
        {
            let unit = Arc::make_mut(unit);
            for refusal in refusals {
                let placed = if refusal.file.is_some() {
                    refusal
                } else {
                    unit.own(refusal)
                };
                unit.problems.push(placed);
            }
        }
    }
}

fn refusals(layer: &Layer, desired: &Desired) -> Vec<Problem> {
    let Some((id, attachment)) = layer.attached_to().zip(layer.attachment.as_ref()) else {
        return Vec::new();
    };
    let problem = match desired.units.get(id) {
        Some(collector) if collector.admits_teams() || collector.error().is_some() => {
            let own = collector
                .teams()
                .iter()
                .filter(|team| team.layer == layer.id);
            return own.flat_map(|team| team.refusals.clone()).collect();
        }
        Some(_) => Problem::error(format!("{id} admits no team"))
            .fix(format!("ask its owners to add the annotation `{TEAMS}`")),
        None => {
            let shared = desired.units.values().filter(|unit| unit.admits_teams());
            let problem = Problem::error(format!(
                "the repository has no collector {id} that can be read"
            ));
            problem.suggest(id, shared.map(|unit| &*unit.id), "write NAMESPACE/NAME")
        }
    };
    vec![problem.at(attachment.at)]
}

/// The shared collectors whose running configs must be known before they are applied, and the reasons for that.
pub fn in_doubt(desired: &Desired) -> (Vec<UnitId>, Running) {
    let units = || desired.units.values();
    let failed = units().filter(|unit| unit.error().is_some() && unit.id.is_layer());
    let running = Running {
        failed: failed.map(|unit| unit.id.clone()).collect(),
        has_broken_file: desired.has_broken_file(),
        ..Running::default()
    };
    let has_doubt = running.has_broken_file || !running.failed.is_empty();
    let shared = units().filter(|unit| has_doubt && unit.admits_teams() && unit.is_applicable());
    (shared.map(|unit| unit.id.clone()).collect(), running)
}
