//! Keeps a unit applicable when the daemon can't grant its optional rights, for want of holding them itself.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::cluster::access::Access;
use crate::cluster::error::ApiError;
use crate::collector::permissions::Grant;
use crate::compile::{Desired, Unit};
use crate::object::Kind;
use crate::rbac::{Right, daemon};

/// Gives each unit that the daemon couldn't apply whole its form without optional rights. Returns what it lacks.
pub async fn leave_out_lacking(
    desired: &mut Desired,
    access: &Access,
) -> Result<BTreeSet<Right>, ApiError> {
    let needed = desired.units.values().flat_map(|unit| needs(unit));
    let lacking = BTreeSet::from_iter(access.lacking(needed.collect()).await?);
    for unit in desired.units.values_mut() {
        let missed: Vec<_> = needs(unit).intersection(&lacking).cloned().collect();
        if missed.is_empty() {
            continue;
        }
        for object in &unit.objects {
            desired.owners.remove(&object.id);
        }
        leave_out(Arc::make_mut(unit), &missed);
        for object in &unit.objects {
            desired.owners.insert(object.id.clone(), unit.id.clone());
        }
    }
    Ok(lacking)
}

fn optional_grants(unit: &Unit) -> impl Iterator<Item = &Grant> {
    unit.grants.iter().filter(|grant| grant.is_optional)
}

/// What the daemon needs to grant the unit's optional rights.
fn needs(unit: &Unit) -> BTreeSet<Right> {
    if !unit.is_applicable() {
        return BTreeSet::new();
    }
    let granted = optional_grants(unit).flat_map(|grant| &grant.rights);
    let mut rights: BTreeSet<_> = granted.cloned().collect();
    if rights.iter().any(|right| right.namespace.is_none()) {
        let kinds = [Kind::CLUSTER_ROLE, Kind::CLUSTER_ROLE_BINDING];
        for resource in kinds.iter().filter_map(Kind::known) {
            rights.extend(daemon::to_manage(resource, None, false));
        }
    }
    rights
}

fn leave_out(unit: &mut Unit, lacking: &[Right]) {
    let first = optional_grants(unit).next();
    let warning = first.and_then(|grant| unit.shown(grant.left_out(daemon::lacking(lacking))));
    unit.problems.extend(warning);
    unit.objects = std::mem::take(&mut unit.without_optional_rights);
    unit.grants.retain(|grant| !grant.is_optional);
}
