//! Creates an object with more than Git declares, and then lets go of the surplus.
//!
//! A count of pods or an addition to the pod template must be there from the start, or the new workload would scale or
//! restart the pods that it takes over.

use std::sync::Arc;

use serde_json::Value;

use super::context::{JobContext, TRIES};
use crate::cluster::call::Reply;
use crate::cluster::error::ApiError;
use crate::cluster::objects::{FullObject, Location};
use crate::model::live::LiveObject;
use crate::model::state::Replacement;
use crate::object::fields::Path;

/// Holds what others had set on a replaced object, so that our applies leave it alone.
const CARRIED_OVER: &str = "otelsync/carried-over";

/// What a new object gets that is not ours to keep.
#[derive(Default)]
pub struct Handover {
    count: Option<i64>,
    /// Labels and annotations, or null.
    metadata: Value,
    /// Fields that the body has already.
    fields: Vec<Path>,
}

impl Handover {
    pub fn of_count(count: i64) -> Self {
        Self {
            count: Some(count),
            ..Self::default()
        }
    }

    pub fn of_replacement(replacement: &Replacement) -> Self {
        Self {
            count: replacement.carried["spec"]["replicas"].as_i64(),
            metadata: replacement.carried["metadata"].clone(),
            fields: replacement.added_by_others.clone(),
        }
    }

    fn is_empty(&self) -> bool {
        self.count.is_none() && self.metadata.is_null() && self.fields.is_empty()
    }

    fn patch(&self, context: &JobContext, made: &FullObject) -> Value {
        let mut owners = context.field_owners(made).give(&self.fields, CARRIED_OVER);
        if self.count.is_some() {
            owners = owners.release_replicas();
        }
        let mut patch = owners.into_patch();
        for section in ["labels", "annotations"] {
            if self.metadata[section].is_object() {
                patch["metadata"][section] = self.metadata[section].clone();
            }
        }
        patch
    }
}

/// Conflicts with an object that exists. The reply holds the whole object.
pub async fn create(
    context: &JobContext,
    at: Location<'_>,
    body: &Value,
    handover: &Handover,
) -> Result<Reply, ApiError> {
    let mut body = body.clone();
    if let Some(count) = handover.count {
        body["spec"]["replicas"] = count.into();
    }
    let call = at.apply(body, None, &context.manager, true).whole();
    context.api.call(&call).await
}

/// Returns the object as it is afterwards, unless it is gone or no longer ours. It is safe to repeat.
pub async fn hand_over(
    context: &JobContext,
    at: Location<'_>,
    mut made: FullObject,
    handover: &Handover,
) -> Result<Option<Arc<LiveObject>>, ApiError> {
    if handover.is_empty() {
        return Ok(Some(made.live));
    }
    for _ in 0..TRIES {
        let patch = handover.patch(context, &made);
        if let Some(patched) = context.patch(at, &made.live, patch, CARRIED_OVER).await? {
            return Ok(Some(patched.live));
        }
        match context.try_read(at).await? {
            Some(now) if now.live.is_ours() => made = now,
            _ => return Ok(None),
        }
    }
    Err(ApiError::conflict("it keeps changing"))
}
