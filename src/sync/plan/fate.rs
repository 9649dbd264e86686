//! What becomes of an object that Git no longer asks for.

use std::cmp::Reverse;
use std::sync::Arc;

use crate::cluster::observed::Observed;
use crate::cluster::seen::{LiveObject, Ownership, compare_versions};
use crate::compile::{Desired, Unit};
use crate::object::{Kind, ObjectId};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PruneDecision {
    Delete,
    /// Take our fields off a shared Namespace.
    Release,
    Keep(&'static str),
    /// An earlier config, which stays for rollbacks and is not worth a mention.
    Archive,
}

pub const PRUNING_OFF: &str = "pruning is off (--prune=false)";
/// Whoever made a role of that name next would grant its rights to the binding's subjects.
pub const STILL_BOUND: &str = "a binding that stays may refer to it";
pub const BEING_DELETED: &str = "it is being deleted";

#[derive(Clone, Debug)]
pub struct Leftover {
    pub id: ObjectId,
    pub seen: Arc<LiveObject>,
    pub fate: PruneDecision,
}

impl Leftover {
    pub fn new(id: &ObjectId, seen: &Arc<LiveObject>) -> Self {
        Self {
            id: id.clone(),
            seen: seen.clone(),
            fate: fate(id, seen),
        }
    }

    pub fn is_due(&self) -> bool {
        matches!(self.fate, PruneDecision::Delete | PruneDecision::Release)
    }

    pub fn spare(&mut self, reason: &'static str) {
        if self.is_due() {
            self.fate = PruneDecision::Keep(reason);
        }
    }
}

/// Judged by the object alone.
pub fn fate(id: &ObjectId, seen: &LiveObject) -> PruneDecision {
    let holds_data = id.kind.is_precious()
        || seen
            .workload
            .as_ref()
            .is_some_and(|workload| workload.deletes_claims);
    match seen.prune {
        _ if seen.suspended => PruneDecision::Keep("it is suspended"),
        Some(false) => PruneDecision::Keep("it is annotated otelsync/prune: \"false\""),
        _ if seen.terminating.is_some() => PruneDecision::Keep(BEING_DELETED),
        _ if seen.ownership == Ownership::Shared => PruneDecision::Release,
        _ if seen.ownership != Ownership::Proven => {
            PruneDecision::Keep("our field manager does not hold its owner label")
        }
        _ if seen.controlled => PruneDecision::Keep("another object is its controller"),
        None if holds_data => PruneDecision::Keep(
            "deleting it destroys data; annotate it otelsync/prune: \"true\" to allow that",
        ),
        _ => PruneDecision::Delete,
    }
}

/// Spares what a workload that stays still needs, and orders the rest: a workload goes before what it uses.
pub fn settle(leftovers: &mut [Leftover]) {
    let stays = |left: &Leftover| {
        left.id.kind.is_workload() && !left.is_due() && left.seen.terminating.is_none()
    };
    if leftovers.iter().any(stays) {
        leftovers
            .iter_mut()
            .for_each(|left| left.spare("a workload that stays may need it"));
    }
    let rank = |kind: &Kind| {
        [
            *kind == Kind::SERVICE_ACCOUNT,
            kind.is_role(),
            !kind.is_workload(),
        ]
    };
    leftovers.sort_by_cached_key(|left| (rank(&left.id.kind), left.id.clone()));
}

/// The objects of an applied unit that it no longer renders. `bar` is why none may be deleted, if so.
pub fn retire(
    unit: &Unit,
    desired: &Desired,
    observed: &Observed,
    bar: Option<&'static str>,
) -> Vec<Leftover> {
    let stale = observed
        .ids_of(&unit.id)
        .filter(|id| unit.object(id).is_none() && !desired.owners.contains_key(id));
    let mut leftovers: Vec<_> = stale
        .filter_map(|id| Some(Leftover::new(id, observed.get(id)?)))
        .collect();
    if leftovers.is_empty() {
        return leftovers;
    }
    let workloads = || {
        unit.objects
            .iter()
            .filter(|object| object.id.kind.is_workload())
    };
    let states = || {
        workloads().map(|object| {
            observed
                .get(&object.id)
                .filter(|seen| seen.hash == Some(object.hash))
                .and_then(|seen| seen.workload.as_deref())
        })
    };
    let is_rolled_out = states().all(|state| state.is_some_and(|state| state.is_complete()));
    // A DaemonSet that no node matches is complete, and replaces nothing.
    let is_serving = is_rolled_out
        && states()
            .flatten()
            .all(|state| state.available > 0 || state.counted);

    let is_config = |left: &Leftover| {
        left.id.kind == Kind::CONFIG_MAP && !left.id.name.ends_with("-targetallocator")
    };
    leftovers.sort_by(|a, b| compare_versions(&a.seen.version, &b.seen.version).reverse());
    leftovers.sort_by_key(|left| Reverse(is_config(left)));
    let kept_configs = unit
        .outline
        .as_ref()
        .map_or(0, |outline| outline.config_versions);
    for (index, left) in leftovers.iter_mut().enumerate() {
        if is_config(left) && (index < kept_configs || !is_rolled_out) {
            left.fate = PruneDecision::Archive;
        } else if left.id.kind.is_workload() && !is_serving {
            left.spare("its replacement is not available yet");
        }
        if states().any(|state| state.is_none()) {
            left.spare("a workload that is not updated may need it");
        } else if left.id.kind.is_role()
            && desired
                .units
                .values()
                .any(|other| other.refers_to.contains(&left.id))
        {
            left.spare(STILL_BOUND);
        } else if let Some(reason) = bar {
            left.spare(reason);
        }
    }
    settle(&mut leftovers);
    leftovers
}
