//! Asks the API server which rights the daemon holds, and remembers the answers.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::api::{Api, Call};
use super::error::ApiError;
use super::fence::Clearance;
use crate::object::{Kind, Resource};
use crate::rbac::Right;

/// A 403 clears the answers before this.
const TRUST_YES: Duration = Duration::from_secs(600);
/// Just long enough for the units of one sync to share it.
const TRUST_NO: Duration = Duration::from_millis(500);
const AT_ONCE: usize = 8;

/// An answer, and until when it holds.
type Slot = Arc<tokio::sync::Mutex<Option<(bool, Instant)>>>;

pub struct Access {
    api: Api,
    confined: bool,
    answers: Mutex<HashMap<Right, Slot>>,
}

impl Access {
    pub fn new(api: Api, confined: bool) -> Self {
        Self {
            api,
            confined,
            answers: Mutex::default(),
        }
    }

    /// Those of `rights` that the daemon lacks.
    pub async fn lacking(&self, rights: BTreeSet<Right>) -> Result<Vec<Right>, ApiError> {
        let check = async |right: Right| Ok((!self.holds(&right).await?).then_some(right));
        let answers: Vec<_> = futures::stream::iter(rights)
            .map(check)
            .buffered(AT_ONCE)
            .try_collect()
            .await?;
        Ok(answers.into_iter().flatten().collect())
    }

    pub fn forget(&self) {
        self.answers.lock().clear();
    }

    pub fn forget_refusals(&self) {
        self.answers.lock().retain(|_, slot| {
            slot.try_lock()
                .is_ok_and(|answer| answer.is_some_and(|(allowed, _)| allowed))
        });
    }

    /// One answer for the whole cluster serves every namespace and name.
    async fn holds(&self, right: &Right) -> Result<bool, ApiError> {
        let wide = right
            .clone()
            .named(None)
            .within(right.namespace.as_deref().filter(|_| self.confined));
        Ok(self.review(&wide).await? || (wide != *right && self.review(right).await?))
    }

    async fn review(&self, right: &Right) -> Result<bool, ApiError> {
        let slot = self
            .answers
            .lock()
            .entry(right.clone())
            .or_default()
            .clone();
        let mut answer = slot.lock().await;
        if let Some((allowed, _)) = answer.filter(|(_, until)| Instant::now() < *until) {
            return Ok(allowed);
        }
        let (plural, subresource) = right
            .resource
            .split_once('/')
            .unwrap_or((&right.resource, ""));
        let spec = match right.is_url() {
            true => json!({"nonResourceAttributes": {"path": right.resource, "verb": right.verb}}),
            false => json!({"resourceAttributes": {
                "namespace": right.namespace, "verb": right.verb, "group": right.group,
                "resource": plural, "subresource": subresource, "name": right.name,
            }}),
        };
        let kind = Kind::of("authorization.k8s.io/v1", "SelfSubjectAccessReview");
        let reviews = Resource {
            kind,
            version: "v1".into(),
            plural: "selfsubjectaccessreviews".into(),
            namespaced: false,
        };
        let call = Call::on("create", &reviews, None, None)
            .json(&json!({"spec": spec}))
            .cleared_by(Clearance::None);
        let allowed = self.api.call(&call).await?.parse::<Value>()?["status"]["allowed"] == true;
        *answer = Some((
            allowed,
            Instant::now() + if allowed { TRUST_YES } else { TRUST_NO },
        ));
        Ok(allowed)
    }
}
