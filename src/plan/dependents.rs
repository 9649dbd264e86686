//! Spares the objects of absent units on which something that stays may depend.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::leftovers::{Leftover, NOT_UPDATED, OLD_PODS, PruneDecision, STILL_BOUND, spare_all};
use crate::compile::Desired;
use crate::model::observed::Observed;
use crate::model::scope::Scope;
use crate::object::{Kind, ObjectId, UnitId};

type Units = BTreeMap<UnitId, Vec<Leftover>>;

const HOLDS_OBJECTS: &str = "it may hold objects that stay";

/// The namespaces in which objects of some sort stay. `None` stands for those that have no namespace.
#[derive(Default)]
struct Places(HashSet<Option<Box<str>>>);

impl Places {
    fn may_refer_to(&self, id: &ObjectId) -> bool {
        match id.namespace {
            Some(_) => self.0.contains(&id.namespace),
            None => !self.0.is_empty(),
        }
    }
}

/// A unit that stays as it was may still use a plain object that has left Git, also in ways that a pod's spec doesn't
/// show.
pub fn spare_needed(
    units: &mut Units,
    failing: &BTreeSet<UnitId>,
    desired: &Desired,
    observed: &Observed,
) {
    const USED_BY_PODS: [Kind; 3] = [Kind::SECRET, Kind::CONFIG_MAP, Kind::SERVICE_ACCOUNT];
    if !units.values().flatten().any(Leftover::is_due) {
        return;
    }
    let mut staying: Vec<&ObjectId> = Vec::new();
    for unit in failing {
        // A collector's bindings refer to its own roles alone.
        let may_refer = |id: &&ObjectId| !(unit.is_rendered() && id.kind.is_binding());
        staying.extend(observed.objects().ids_of(unit).filter(may_refer));
    }
    let kept = units.values().flatten().filter(|it| it.stays());
    staying.extend(kept.map(|leftover| &leftover.id));
    let places_of = |is_of_sort: fn(&Kind) -> bool| {
        let objects = staying.iter().filter(|id| is_of_sort(&id.kind));
        Places(objects.map(|id| id.namespace.clone()).collect())
    };
    let bindings = places_of(Kind::is_binding);
    let workloads = places_of(Kind::is_workload);

    let is_kept = |(_, leftovers): &(&UnitId, &Vec<Leftover>)| {
        let mut workloads = leftovers.iter().filter(|it| it.id.kind.is_workload());
        workloads.any(Leftover::stays)
    };
    let unchanged = units.iter().filter(is_kept).map(|(unit, _)| unit);
    let collectors = unchanged.chain(failing).filter(|unit| unit.is_collector());
    let with_collectors: HashSet<_> = collectors
        .map(|unit| unit.namespace().map(str::to_owned))
        .collect();

    for (unit, leftovers) in units {
        if unit.is_allocator() && with_collectors.contains(&unit.namespace().map(str::to_owned)) {
            spare_all(leftovers, PruneDecision::Keep(NOT_UPDATED));
        }
        let is_plain = !unit.is_rendered();
        for leftover in leftovers {
            let id = &leftover.id;
            let may_be_bound = is_plain && id.kind.is_role() && bindings.may_refer_to(id);
            if may_be_bound || desired.bound_roles.contains(id) {
                leftover.spare(PruneDecision::Keep(STILL_BOUND));
            } else if is_plain && USED_BY_PODS.contains(&id.kind) && workloads.may_refer_to(id) {
                leftover.spare(PruneDecision::Keep(NOT_UPDATED));
            }
        }
    }
}

/// Plain roles and bindings that left Git together with an account are taken to be its, and stay while pods run as it.
pub fn spare_rights_in_use(units: &mut Units, leaving: &BTreeSet<UnitId>, observed: &Observed) {
    let plain = || leaving.iter().filter(|unit| !unit.is_rendered());
    let mut objects = plain().flat_map(|unit| observed.objects().ids_of(unit));
    if !objects.any(|id| id.kind == Kind::SERVICE_ACCOUNT && observed.is_used(id)) {
        return;
    }
    for unit in plain() {
        for leftover in units.get_mut(unit).into_iter().flatten() {
            if leftover.id.kind.is_role() || leftover.id.kind.is_binding() {
                leftover.spare(PruneDecision::Wait(OLD_PODS));
            }
        }
    }
}

fn is_container_to_delete(leftover: &Leftover) -> bool {
    leftover.decision == PruneDecision::Delete && leftover.id.kind.is_container()
}

fn contains(container: &ObjectId, id: &ObjectId, desired: &Desired) -> bool {
    if container.kind == Kind::NAMESPACE {
        return id.namespace.as_ref() == Some(&container.name);
    }
    let Some((plural, group)) = container.name.split_once('.') else {
        return false;
    };
    // A kind whose plural isn't known may be any of its group.
    let resource = desired.catalog.get(&id.kind);
    id.kind.group == group && resource.is_none_or(|it| it.plural == plural)
}

/// Our objects that are not being deleted.
fn live_objects(observed: &Observed) -> impl Iterator<Item = &ObjectId> {
    let objects = observed.objects().iter();
    objects
        .filter(|(_, live)| live.is_ours() && live.terminating.is_none())
        .map(|(id, _)| id)
}

/// Deleting a Namespace or a CRD deletes what is in it, so it stays while anything of ours there is to stay.
pub fn spare_containers(
    units: &mut Units,
    doubted: &[Scope],
    desired: &Desired,
    observed: &Observed,
) {
    if !units.values().flatten().any(is_container_to_delete) {
        return;
    }
    let due = units.values().flatten().filter(|it| it.is_due());
    let going: HashSet<_> = due.map(|leftover| leftover.id.clone()).collect();
    let staying: Vec<_> = live_objects(observed)
        .filter(|id| !going.contains(id))
        .chain(desired.owners.keys())
        .collect();
    let leftovers = units.values_mut().flatten();
    for container in leftovers.filter(|it| is_container_to_delete(it)) {
        let is_inside = |id: &&ObjectId| contains(&container.id, id, desired);
        if !doubted.is_empty() || staying.iter().any(is_inside) {
            container.spare(PruneDecision::Keep(HOLDS_OBJECTS));
        }
    }
}

/// What is due to go may yet be found in use, so a container goes only after it.
pub fn await_empty_containers(units: &mut Units, desired: &Desired, observed: &Observed) {
    let leftovers = units.values_mut().flatten();
    for container in leftovers.filter(|it| is_container_to_delete(it)) {
        if live_objects(observed).any(|id| contains(&container.id, id, desired)) {
            container.spare(PruneDecision::Wait(HOLDS_OBJECTS));
        }
    }
}
