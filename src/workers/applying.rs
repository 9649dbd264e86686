//! An apply that is under way, and how each try at it can end.

use std::sync::Arc;

use serde_json::Value;

use super::context::{JobContext, secret_values};
use crate::cluster::call::Reply;
use crate::cluster::error::ApiError;
use crate::cluster::objects::{FullObject, Location};
use crate::controller::job::{Change, Done, Stop, Write};
use crate::model::live::LiveObject;
use crate::object::{UnitId, injection};
use crate::secret;

pub struct Applying<'a> {
    pub context: &'a JobContext,
    pub unit: &'a UnitId,
    pub write: &'a Write,
    pub at: Location<'a>,
}

impl Applying<'_> {
    /// A merge patch that holds only if the object is still as `present` shows it.
    pub async fn patch(&self, present: &FullObject, patch: Value) -> Result<Next, Stop> {
        let manager = &self.context.manager;
        let patched = self.context.patch(self.at, &present.live, patch, manager);
        match patched.await {
            Ok(Some(patched)) => Ok(Next::Again(Some(patched.live))),
            Ok(None) => Ok(Next::Reread),
            Err(error) => Err(self.refused(&present.json, error)),
        }
    }

    pub fn refused(&self, body: &Value, error: ApiError) -> Stop {
        self.context.refused(self.at, body, error)
    }
}

/// How one try ended.
pub enum Next {
    Done(Done),
    /// Decide anew, from the object as it is now.
    Again(Option<Arc<LiveObject>>),
    /// As `Again`, but the object has to be read first.
    Reread,
}

impl Next {
    pub fn without_write(change: Change) -> Self {
        let warnings = Vec::new();
        Self::Done(Done::Applied { change, warnings })
    }

    pub fn written(change: Change, reply: &Reply, body: &Value) -> Self {
        let secrets = secret_values(body);
        let hide = |warning: &String| secret::hide(warning, &secrets);
        // No pod runs as a parameter has it, and the policies heed Pod Security themselves.
        let is_parameter = !body["metadata"]["labels"][injection::MARK].is_null();
        let applies = |warning: &&String| !(is_parameter && warning.contains("PodSecurity"));
        let warnings = reply.warnings.iter().filter(applies).map(hide).collect();
        Self::Done(Done::Applied { change, warnings })
    }
}
