//! Asks the API server which rights the daemon holds, and remembers the answers.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::api::Api;
use super::call::Call;
use super::error::ApiError;
use super::gate::Clearance;
use crate::object::{Kind, Resource};
use crate::rbac::Right;

/// A 403 clears the answers before this.
const TRUST_YES: Duration = Duration::from_secs(600);
/// Just long enough for the units of one sync to share it.
const TRUST_NO: Duration = Duration::from_millis(500);
const AT_ONCE: usize = 8;

#[derive(Clone, Copy)]
struct Answer {
    allowed: bool,
    expires: Instant,
}

/// It is locked during a review, so that those who ask the same share one request.
type Slot = Arc<tokio::sync::Mutex<Option<Answer>>>;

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
        let check = async |right: Right| {
            let is_held = self.holds(&right).await?;
            Ok::<_, ApiError>((!is_held).then_some(right))
        };
        let checks = futures::stream::iter(rights).map(check);
        let lacking: Vec<_> = checks.buffered(AT_ONCE).try_collect().await?;
        Ok(lacking.into_iter().flatten().collect())
    }

    pub fn forget(&self) {
        self.answers.lock().clear();
    }

    pub fn forget_refusals(&self) {
        self.answers.lock().retain(|_, slot| match slot.try_lock() {
            Ok(answer) => answer.is_some_and(|answer| answer.allowed),
            Err(_) => false,
        });
    }

    pub async fn holds(&self, right: &Right) -> Result<bool, ApiError> {
        // One answer for the whole cluster serves every namespace and name, so that is asked first.
        let namespace = right.namespace.as_deref().filter(|_| self.confined);
        let widest = right.clone().named(None).within(namespace);
        if self.is_allowed(&widest).await? {
            return Ok(true);
        }
        Ok(widest != *right && self.is_allowed(right).await?)
    }

    async fn is_allowed(&self, right: &Right) -> Result<bool, ApiError> {
        let slot = Arc::clone(self.answers.lock().entry(right.clone()).or_default());
        let mut remembered = slot.lock().await;
        if let Some(answer) = *remembered
            && Instant::now() < answer.expires
        {
            return Ok(answer.allowed);
        }
        let allowed = self.review(right).await?;
        let trusted_for = if allowed { TRUST_YES } else { TRUST_NO };
        let expires = Instant::now() + trusted_for;
        *remembered = Some(Answer { allowed, expires });
        Ok(allowed)
    }

    async fn review(&self, right: &Right) -> Result<bool, ApiError> {
        let reviews = Resource {
            kind: Kind::of("authorization.k8s.io/v1", "SelfSubjectAccessReview"),
            version: "v1".into(),
            plural: "selfsubjectaccessreviews".into(),
            namespaced: false,
        };
        let call = Call::on("create", &reviews, None, None)
            .json(&json!({"spec": review_spec(right)}))
            .cleared_by(Clearance::None);
        let review: Value = self.api.call(&call).await?.parse()?;
        Ok(review["status"]["allowed"] == true)
    }
}

fn review_spec(right: &Right) -> Value {
    if right.is_url() {
        return json!({"nonResourceAttributes": {"path": right.resource, "verb": right.verb}});
    }
    let resource = &*right.resource;
    let (plural, subresource) = resource.split_once('/').unwrap_or((resource, ""));
    json!({"resourceAttributes": {
        "namespace": right.namespace,
        "verb": right.verb,
        "group": right.group,
        "resource": plural,
        "subresource": subresource,
        "name": right.name,
    }})
}
