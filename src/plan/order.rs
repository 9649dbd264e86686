//! The order in which units, and the objects of one unit, are applied.

use crate::compile::Unit;
use crate::object::{Kind, Object};

/// Units of one phase are independent, and may need those of an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Containers,
    Config,
    Rest,
    /// A plain binding may refer to a role that a definition renders.
    Bindings,
}

pub fn phase(unit: &Unit) -> Phase {
    const CONFIG: [Kind; 3] = [Kind::SERVICE_ACCOUNT, Kind::SECRET, Kind::CONFIG_MAP];
    let plain_object = unit.objects.first().filter(|_| !unit.id.is_rendered());
    match plain_object.map(|object| &object.id.kind) {
        Some(kind) if kind.is_container() => Phase::Containers,
        Some(kind) if CONFIG.contains(kind) || kind.is_role() => Phase::Config,
        Some(kind) if kind.is_binding() => Phase::Bindings,
        _ => Phase::Rest,
    }
}

/// The unit's objects as they were rendered, except that no workload rolls until all that pods need is there.
pub fn objects(unit: &Unit) -> impl Iterator<Item = &Object> {
    let is_workload = |object: &&Object| object.id.kind.is_workload();
    let last_workload = unit.objects.iter().rposition(|object| is_workload(&object));
    let (before, after) = unit.objects.split_at(last_workload.unwrap_or_default());
    let needed_by_pods = before.iter().filter(move |object| !is_workload(object));
    needed_by_pods
        .chain(before.iter().filter(is_workload))
        .chain(after)
}
