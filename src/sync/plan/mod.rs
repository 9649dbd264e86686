//! What to do, as pure functions of a commit and of what was seen in the cluster.

pub mod clashes;
pub mod fate;
pub mod handover;
pub mod health;
pub mod orphans;
pub mod replacement;
pub mod shields;

use serde_json::Value;

use crate::cluster::observed::Observed;
use crate::cluster::seen::{Fit, LiveObject, Ownership};
use crate::compile::Unit;
use crate::object::{Instance, Kind, Object, entries, fields};

/// What one desired object needs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    Nothing,
    /// Nothing, as a comparison has just shown. The result is worth keeping.
    Confirm,
    /// Its fields differ from what its form suggests, which may be drift or a quirk of its kind. A dry run tells.
    Ask,
    Apply,
    /// It exists and isn't ours.
    Claim,
    Suspended,
    AwaitDeletion,
}

impl Step {
    pub fn may_write(self) -> bool {
        matches!(self, Self::Ask | Self::Apply | Self::Claim)
    }
}

pub fn step(object: &Object, seen: Option<&LiveObject>, instance: &Instance) -> Step {
    let Some(seen) = seen else { return Step::Apply };
    let is_shared = seen.ownership == Ownership::Shared;
    match seen.fit {
        _ if seen.terminating.is_some() => Step::AwaitDeletion,
        _ if !seen.is_ours() && !is_shared => Step::Claim,
        _ if seen.suspended => Step::Suspended,
        _ if is_shared && seen.held.is_none() && is_bare(&body(object, Some(seen), instance)) => {
            Step::Nothing
        }
        _ if seen.hash != Some(object.hash) || seen.ownership == Ownership::Unproven => Step::Apply,
        Fit::Whole => Step::Nothing,
        Fit::Drifted => Step::Apply,
        Fit::Unchecked if lost_fields(object, seen, instance).is_empty() => Step::Confirm,
        Fit::Unchecked => Step::Ask,
    }
}

/// What is applied: on a Namespace that someone else made, our fields with no claim to it.
pub fn body(object: &Object, seen: Option<&LiveObject>, instance: &Instance) -> Value {
    if seen.is_some_and(|seen| seen.ownership == Ownership::Shared) {
        object.shared_body(instance)
    } else {
        object.body()
    }
}

/// Whether an apply takes fields from other managers, as it doesn't on a Namespace that someone else made.
pub fn forces(seen: Option<&LiveObject>) -> bool {
    seen.is_none_or(|seen| seen.ownership != Ownership::Shared)
}

/// Whether a shared Namespace's body holds nothing but its hash.
fn is_bare(body: &Value) -> bool {
    entries(&body["metadata"]["labels"]).count() + entries(&body["metadata"]["annotations"]).count()
        == 1
}

pub fn lost_fields(object: &Object, seen: &LiveObject, instance: &Instance) -> Vec<fields::Path> {
    let held = seen
        .held
        .as_ref()
        .map(|held| held.set())
        .unwrap_or_default();
    let is_built_in = crate::object::kind::BUILT_IN
        .iter()
        .any(|known| known.kind == object.id.kind);
    fields::missing(&held, &body(object, Some(seen), instance), !is_built_in)
}

/// Units of one phase are independent, and may need those of an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Containers,
    Config,
    Rest,
    /// A plain binding may refer to a role that a definition renders.
    Bindings,
}

/// The API server reads all ClusterRoleBindings to admit a role, so new roles are best created before any new binding.
pub fn has_new_role(unit: &Unit, observed: &Observed) -> bool {
    let is_new_role = |object: &Object| {
        object.id.kind == Kind::CLUSTER_ROLE && observed.get(&object.id).is_none()
    };
    unit.outline.is_some() && unit.objects.iter().any(is_new_role)
}

pub fn phase(unit: &Unit) -> Phase {
    match unit
        .objects
        .first()
        .filter(|_| unit.outline.is_none())
        .map(|object| &object.id.kind)
    {
        Some(kind) if kind.is_container() => Phase::Containers,
        Some(kind)
            if [Kind::SERVICE_ACCOUNT, Kind::SECRET, Kind::CONFIG_MAP].contains(kind)
                || kind.is_role() =>
        {
            Phase::Config
        }
        Some(kind) if kind.is_binding() => Phase::Bindings,
        _ => Phase::Rest,
    }
}

#[cfg(test)]
mod tests;
