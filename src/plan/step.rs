//! What one desired object needs.

use serde_json::Value;

use crate::model::live::{Integrity, LiveObject, Ownership};
use crate::object::{Digest, Instance, Object, entries, fields, kind};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    Nothing,
    /// It bears the right hash, and nobody has checked yet whether it still has all that the hash stands for.
    Verify,
    Apply,
    /// It exists and isn't ours.
    Claim,
    Suspended,
    AwaitDeletion,
}

/// What it takes to bring `live` to `object`, which is to be known by `hash`: its own, or that of its wide shape.
pub fn step(object: &Object, hash: Digest, live: Option<&LiveObject>, instance: &Instance) -> Step {
    let Some(live) = live else {
        return Step::Apply;
    };
    let is_shared = live.ownership == Ownership::Shared;
    if live.terminating.is_some() {
        return Step::AwaitDeletion;
    }
    if !live.is_ours() && !is_shared {
        return Step::Claim;
    }
    if live.suspended {
        return Step::Suspended;
    }
    if is_shared && live.our_fields.is_none() && is_bare(&object.shared_body(instance)) {
        return Step::Nothing;
    }
    if live.hash != Some(hash) || live.ownership == Ownership::Unproven {
        return Step::Apply;
    }
    match live.integrity {
        Integrity::Intact => Step::Nothing,
        Integrity::Drifted => Step::Apply,
        Integrity::Unchecked => Step::Verify,
    }
}

/// Whether a shared Namespace's body holds nothing but its hash.
fn is_bare(body: &Value) -> bool {
    let labels = entries(&body["metadata"]["labels"]);
    let annotations = entries(&body["metadata"]["annotations"]);
    labels.count() + annotations.count() == 1
}

/// What is applied: on a Namespace that someone else made, our fields with no claim to it.
pub fn body(object: &Object, live: Option<&LiveObject>, instance: &Instance) -> Value {
    if forces(live) {
        object.body()
    } else {
        object.shared_body(instance)
    }
}

/// Whether an apply takes fields from other managers, as it doesn't on a Namespace that someone else made.
pub fn forces(live: Option<&LiveObject>) -> bool {
    live.is_none_or(|live| live.ownership != Ownership::Shared)
}

/// The fields of `object` that our manager doesn't hold. With none it is intact. With some it has drifted, or its kind
/// has a quirk, and a dry run tells which.
pub fn lost_fields(object: &Object, live: &LiveObject, instance: &Instance) -> Vec<fields::Path> {
    let held = live.our_fields.as_ref().map(|ours| ours.set());
    let mut built_in = kind::BUILT_IN.iter();
    let is_built_in = built_in.any(|known| known.kind == object.id.kind);
    let body = body(object, Some(live), instance);
    fields::missing(&held.unwrap_or_default(), &body, !is_built_in)
}
