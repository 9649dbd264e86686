//! What becomes of a leftover: an object of ours that Git no longer asks for.

use std::sync::Arc;

use super::configs::{compare_use, is_config};
use super::rollout;
use crate::compile::{Desired, Unit};
use crate::model::live::{LiveObject, Ownership};
use crate::model::observed::Observed;
use crate::model::workload::Workload;
use crate::object::{Kind, ObjectId, UnitId, pod_spec};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PruneDecision {
    Delete,
    /// Take our fields off a shared Namespace.
    Release,
    /// It stays until someone changes the reason.
    Keep(&'static str),
    /// It stays until the cluster has moved on, and is looked at again whenever that may be so.
    Wait(&'static str),
    /// An earlier config, which stays for rollbacks and is not worth a mention.
    Archive,
}

/// Whoever made a role of that name next would grant its rights to the binding's subjects.
pub const STILL_BOUND: &str = "a binding that stays may refer to it";
pub const BEING_DELETED: &str = "it is being deleted";
pub const NOT_UPDATED: &str = "a workload that is not updated may need it";
pub const NOT_REPLACED: &str = "its replacement is not available yet";
pub const UNSEEN_WORKLOAD: &str = "a workload that can't be listed may need it";
pub const OLD_PODS: &str = "old pods may still need it";
const IN_USE: &str = "a pod or a pod template still uses it";

#[derive(Clone, Debug)]
pub struct Leftover {
    pub id: ObjectId,
    pub live: Arc<LiveObject>,
    pub decision: PruneDecision,
}

impl Leftover {
    fn new(id: &ObjectId, live: &Arc<LiveObject>) -> Self {
        Self {
            id: id.clone(),
            live: live.clone(),
            decision: decide(id, live),
        }
    }

    pub fn is_due(&self) -> bool {
        matches!(
            self.decision,
            PruneDecision::Delete | PruneDecision::Release
        )
    }

    pub fn is_waiting(&self) -> bool {
        matches!(self.decision, PruneDecision::Wait(_))
    }

    pub fn awaits_old_pods(&self) -> bool {
        matches!(
            self.decision,
            PruneDecision::Wait(OLD_PODS | IN_USE | NOT_REPLACED)
        )
    }

    /// Whether it is neither going nor due to go.
    pub fn stays(&self) -> bool {
        !self.is_due() && self.live.terminating.is_none()
    }

    /// The first reason that is found to spare an object is the one that is shown.
    pub fn spare(&mut self, decision: PruneDecision) {
        if self.is_due() {
            self.decision = decision;
        }
    }

    fn is_config(&self) -> bool {
        is_config(&self.id)
    }
}

pub fn spare_all(leftovers: &mut [Leftover], decision: PruneDecision) {
    for leftover in leftovers {
        leftover.spare(decision);
    }
}

/// Judged by the object alone.
pub fn decide(id: &ObjectId, live: &LiveObject) -> PruneDecision {
    let workload = live.workload.as_deref();
    let holds_data = id.kind.is_precious() || workload.is_some_and(|found| found.deletes_claims);
    match live.prune {
        _ if live.suspended => PruneDecision::Keep("it is suspended"),
        Some(false) => PruneDecision::Keep("it is annotated otelsync/prune: \"false\""),
        _ if live.terminating.is_some() => PruneDecision::Keep(BEING_DELETED),
        _ if live.ownership == Ownership::Shared => PruneDecision::Release,
        _ if live.ownership != Ownership::Proven => {
            PruneDecision::Keep("our field manager does not hold its owner label")
        }
        _ if live.controlled => PruneDecision::Keep("another object is its controller"),
        None if holds_data => PruneDecision::Keep(
            "deleting it destroys data; annotate it otelsync/prune: \"true\" to allow that",
        ),
        _ => PruneDecision::Delete,
    }
}

fn unwanted(
    unit: &UnitId,
    is_wanted: impl Fn(&ObjectId) -> bool,
    observed: &Observed,
) -> Vec<Leftover> {
    let objects = observed.objects().of_unit(unit);
    objects
        .filter(|(id, _)| !is_wanted(id))
        .map(|(id, live)| Leftover::new(id, live))
        .collect()
}

/// The objects of a unit that has left Git, in the order in which they go.
pub fn of_absent(unit: &UnitId, desired: &Desired, observed: &Observed) -> Vec<Leftover> {
    let mut leftovers = unwanted(unit, |id| desired.owners.contains_key(id), observed);
    spare_for_workloads(&mut leftovers);
    leftovers
}

/// The objects of a unit that its form no longer has, in the order in which they go.
pub fn of_form(form: &Unit, desired: &Desired, observed: &Observed) -> Vec<Leftover> {
    // After a rollback `form` is not the commit's, whose other objects are then left over too.
    let has_moved = |id: &ObjectId| desired.owners.get(id).is_some_and(|it| *it != form.id);
    let is_wanted = |id: &ObjectId| form.object(id).is_some() || has_moved(id);
    let mut leftovers = unwanted(&form.id, is_wanted, observed);
    if leftovers.is_empty() {
        return leftovers;
    }
    let is_applied = rollout::are_workloads_applied(form, observed);
    let is_complete = rollout::all_workloads(form, observed, Workload::is_complete);
    let is_serving = rollout::all_workloads(form, observed, Workload::is_serving);
    let has_old_pods = rollout::has_old_pods(form, observed);

    let in_commit = desired.units.get(&form.id).map_or(form, Arc::as_ref);
    let outline = in_commit.outline.as_ref();
    let kept_configs = outline.map_or(0, |outline| outline.config_versions);
    let mut configs: Vec<_> = leftovers.iter_mut().filter(|it| it.is_config()).collect();
    configs.sort_by(|a, b| compare_use(&b.live, &a.live));
    for (age, config) in configs.into_iter().enumerate() {
        if age < kept_configs || !is_complete {
            config.decision = PruneDecision::Archive;
        }
    }

    for leftover in &mut leftovers {
        let kind = leftover.id.kind.clone();
        if kind.is_workload() && !is_serving {
            leftover.spare(PruneDecision::Wait(NOT_REPLACED));
        }
        if !is_applied {
            leftover.spare(PruneDecision::Keep(NOT_UPDATED));
        }
        if desired.bound_roles.contains(&leftover.id) {
            leftover.spare(PruneDecision::Keep(STILL_BOUND));
        }
    }
    spare_for_workloads(&mut leftovers);
    if has_old_pods {
        let needed = leftovers.iter_mut().filter(|it| serves_pods(&it.id.kind));
        needed.for_each(|leftover| leftover.spare(PruneDecision::Wait(OLD_PODS)));
    }
    leftovers
}

/// Whether a collector's running pods can depend on an object of this kind.
pub fn serves_pods(kind: &Kind) -> bool {
    pod_spec::may_depend_on(kind)
        || kind.is_role()
        || kind.is_binding()
        || *kind == Kind::SERVICE
        || kind.group == "cert-manager.io"
}

/// Spares what a workload that stays may need, and orders the rest: a workload goes before what it uses.
fn spare_for_workloads(leftovers: &mut [Leftover]) {
    let mut workloads = leftovers.iter().filter(|it| it.id.kind.is_workload());
    if workloads.any(Leftover::stays) {
        let reason = "a workload that stays may need it";
        spare_all(leftovers, PruneDecision::Keep(reason));
    }
    let rank = |kind: &Kind| match kind {
        _ if kind.is_workload() => 0,
        _ if kind.is_role() => 2,
        _ if *kind == Kind::SERVICE_ACCOUNT => 3,
        _ => 1,
    };
    leftovers.sort_by_cached_key(|leftover| (rank(&leftover.id.kind), leftover.id.clone()));
}

/// Spares what is in use at this moment. It comes last, as each deletion may change the answer.
pub fn spare_used(unit: &UnitId, leftovers: &mut [Leftover], observed: &Observed) {
    let is_used_account =
        |it: &Leftover| it.id.kind == Kind::SERVICE_ACCOUNT && observed.is_used(&it.id);
    let has_used_account = leftovers.iter().any(is_used_account);
    for leftover in leftovers {
        let id = leftover.id.clone();
        let grants_rights = id.kind.is_role() || id.kind.is_binding();
        // A collector's own objects are for its own pods, and those are known.
        let may_be_shared = !unit.is_rendered() && pod_spec::may_depend_on(&id.kind);
        if observed.is_used(&id) {
            leftover.spare(PruneDecision::Wait(IN_USE));
        } else if (grants_rights && has_used_account)
            || (may_be_shared && observed.has_unknown_users(&id))
        {
            leftover.spare(PruneDecision::Wait(OLD_PODS));
        }
    }
}
