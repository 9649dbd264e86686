//! The checks that need every unit: duplicates, and bindings to roles.

use std::collections::btree_map::Entry;
use std::sync::Arc;

use super::desired::Desired;
use super::guard;
use super::unit::Unit;
use crate::problem::Problem;
use crate::rbac::ceiling::Ceiling;

pub fn units<'a>(
    compiled: impl Iterator<Item = &'a Arc<Unit>>,
    ceiling: Option<&Ceiling>,
    desired: &mut Desired,
) {
    let mut refusals = Vec::new();
    for unit in compiled {
        match desired.units.entry(unit.id.clone()) {
            Entry::Vacant(slot) => drop(slot.insert(unit.clone())),
            Entry::Occupied(first) => {
                refusals.push((unit.id.clone(), twice("it", first.get(), unit)))
            }
        }
    }
    desired
        .owners
        .reserve(desired.units.values().map(|unit| unit.objects.len()).sum());
    for unit in desired.units.values() {
        desired.scaled.extend(unit.scales.clone());
        let roles = unit.refers_to.iter().filter(|id| id.kind.is_role());
        desired.bound_roles.extend(roles.cloned());
        for object in &unit.objects {
            if let Some(other) = desired.owners.insert(object.id.clone(), unit.id.clone()) {
                let (what, other) = (object.id.to_string(), &desired.units[&other]);
                refusals.extend([
                    (unit.id.clone(), twice(&what, unit, other)),
                    (other.id.clone(), twice(&what, other, unit)),
                ]);
            }
        }
    }
    for unit in desired.units.values() {
        let foreign = unit
            .refers_to
            .iter()
            .filter(|id| id.kind.is_role() && !desired.owners.contains_key(id));
        refusals.extend(
            foreign
                .filter_map(|role| Some((unit.id.clone(), guard::foreign_role(ceiling?, role)?))),
        );
    }
    for (id, problem) in refusals {
        if let Some(unit) = desired.units.get_mut(&id).map(Arc::make_mut) {
            unit.problems.push(unit.own(problem));
        }
    }
}

fn twice(what: &str, here: &Unit, there: &Unit) -> Problem {
    let place = |unit: &Unit| format!("{}:{}", unit.file, unit.at.line);
    Problem::error(format!(
        "{what} is defined twice, in {} and in {}",
        place(here),
        place(there)
    ))
    .fix("keep one of them")
}
