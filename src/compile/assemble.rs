//! The checks that need every unit: duplicates, and bindings to roles.

use std::collections::btree_map::Entry;
use std::sync::Arc;

use super::desired::Desired;
use super::unit::Unit;
use super::{allocator, guard};
use crate::object::UnitId;
use crate::problem::Problem;
use crate::rbac::ceiling::Ceiling;

/// A problem, and the unit that it makes fail.
type Refusal = (UnitId, Problem);

pub fn units<'a>(
    compiled: impl Iterator<Item = &'a Arc<Unit>>,
    ceiling: Option<&Ceiling>,
    desired: &mut Desired,
) {
    let mut refusals = Vec::new();
    add_units(compiled, desired, &mut refusals);
    index_objects(desired, &mut refusals);
    if let Some(ceiling) = ceiling {
        check_bindings(ceiling, desired, &mut refusals);
    }
    if let Some(file) = desired.broken_files().next() {
        for (id, unit) in &desired.units {
            let problem = allocator::may_miss_collector(unit, &file.path);
            refusals.extend(problem.map(|problem| (id.clone(), problem)));
        }
    }
    for (id, problem) in refusals {
        if let Some(unit) = desired.units.get_mut(&id).map(Arc::make_mut) {
            unit.problems.extend(unit.shown(problem));
        }
    }
}

fn add_units<'a>(
    compiled: impl Iterator<Item = &'a Arc<Unit>>,
    desired: &mut Desired,
    refusals: &mut Vec<Refusal>,
) {
    for unit in compiled {
        match desired.units.entry(unit.id.clone()) {
            Entry::Vacant(slot) => {
                slot.insert(unit.clone());
            }
            Entry::Occupied(first) => {
                refusals.push((unit.id.clone(), twice("it", first.get(), unit)));
            }
        }
    }
}

/// Notes which unit each object belongs to, and which objects the units point at.
fn index_objects(desired: &mut Desired, refusals: &mut Vec<Refusal>) {
    let count = desired.units.values().map(|unit| unit.objects.len()).sum();
    desired.owners.reserve(count);
    for unit in desired.units.values() {
        desired.scaled.extend(unit.scales.clone());
        desired.has_parameters |= unit.has_parameter();
        let roles = unit.refers_to.iter().filter(|id| id.kind.is_role());
        desired.bound_roles.extend(roles.cloned());
        for object in &unit.objects {
            if let Some(other) = desired.owners.insert(object.id.clone(), unit.id.clone()) {
                let other = &desired.units[&other];
                let what = object.id.to_string();
                refusals.push((unit.id.clone(), twice(&what, unit, other)));
                refusals.push((other.id.clone(), twice(&what, other, unit)));
            }
        }
    }
}

/// A role outside the repository was never held against the ceiling, so binding it needs the admin's word.
fn check_bindings(ceiling: &Ceiling, desired: &Desired, refusals: &mut Vec<Refusal>) {
    for unit in desired.units.values() {
        for id in &unit.refers_to {
            let is_foreign_role = id.kind.is_role() && !desired.owners.contains_key(id);
            if is_foreign_role && let Some(problem) = guard::foreign_role(ceiling, id) {
                refusals.push((unit.id.clone(), problem));
            }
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
