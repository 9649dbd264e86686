//! Where the cluster serves a kind. Each group is asked on its own, so one that is down hides no other.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::Value;

use super::api::Api;
use super::call::Call;
use super::error::ApiError;
use crate::definition::Catalog;
use crate::object::kind::{BUILT_IN, api_version};
use crate::object::{Kind, Resource, items, text};

/// Units that lack the same kind share one answer.
const SHARED_ANSWER: Duration = Duration::from_millis(200);

type Lookup = Result<Option<Resource>, ApiError>;

struct Answer {
    resources: Result<Vec<Resource>, ApiError>,
    when: Instant,
}

impl Answer {
    fn find(&self, kind: &Kind) -> Lookup {
        let resources = self.resources.as_ref().map_err(Clone::clone)?;
        let found = resources.iter().find(|resource| resource.kind == *kind);
        Ok(found.cloned())
    }
}

pub struct Discovery {
    api: Api,
    /// By `apiVersion`.
    answers: Mutex<HashMap<String, Answer>>,
    asking: tokio::sync::Mutex<()>,
}

impl Discovery {
    pub fn new(api: Api) -> Self {
        Self {
            api,
            answers: Mutex::default(),
            asking: tokio::sync::Mutex::default(),
        }
    }

    /// `None` only if the server says that it doesn't serve the kind in this version.
    pub async fn resolve(&self, kind: &Kind, version: &str) -> Result<Option<Resource>, ApiError> {
        let is_it = |known: &&Resource| known.kind == *kind && known.version == version;
        if let Some(resource) = BUILT_IN.iter().find(is_it) {
            return Ok(Some(resource.clone()));
        }
        let api_version = api_version(&kind.group, version);
        // The wait for a turn doesn't age an answer, or a slow server would be asked again by each who waited.
        let began = Instant::now();
        if let Some(found) = self.recall(&api_version, kind, began) {
            return found;
        }
        let _turn = self.asking.lock().await;
        if let Some(found) = self.recall(&api_version, kind, began) {
            return found;
        }
        let answer = Answer {
            resources: self.ask(&api_version, version).await,
            when: Instant::now(),
        };
        let found = answer.find(kind);
        self.answers.lock().insert(api_version, answer);
        found
    }

    /// A kind that was found stays found. Any other answer holds only briefly.
    fn recall(&self, api_version: &str, kind: &Kind, as_of: Instant) -> Option<Lookup> {
        let answers = self.answers.lock();
        let answer = answers.get(api_version)?;
        let found = answer.find(kind);
        let is_fresh = as_of < answer.when + SHARED_ANSWER;
        (is_fresh || matches!(found, Ok(Some(_)))).then_some(found)
    }

    /// As [`Self::resolve`], in any version if `version` is no longer served.
    pub async fn resolve_any(
        &self,
        kind: &Kind,
        version: &str,
    ) -> Result<Option<Resource>, ApiError> {
        if let Some(resource) = self.resolve(kind, version).await? {
            return Ok(Some(resource));
        }
        let group = self.get(format!("/apis/{}", kind.group)).await?;
        for served in items(&group["versions"]) {
            if let Some(resource) = self.resolve(kind, text(&served["version"])).await? {
                return Ok(Some(resource));
            }
        }
        Ok(None)
    }

    /// Makes the next look-up ask again, as a kind has turned out not to be where it was.
    pub fn forget(&self, resource: &Resource) {
        self.answers.lock().remove(&resource.api_version());
    }

    /// The custom kinds found so far.
    pub fn catalog(&self) -> Catalog {
        let answers = self.answers.lock();
        let lists = answers.values().flat_map(|answer| &answer.resources);
        let mut found: Vec<_> = lists.flatten().collect();
        // Of several versions of a kind, the same one must win each time.
        found.sort_by_key(|resource| &resource.version);
        let by_kind = |resource: &Resource| (resource.kind.clone(), resource.clone());
        found.into_iter().map(by_kind).collect()
    }

    /// Null for a group or version that is not served.
    async fn get(&self, path: String) -> Result<Value, ApiError> {
        match self.api.call(&Call::get(path)).await {
            Err(error) if error.code() == 404 => Ok(Value::Null),
            reply => reply?.parse(),
        }
    }

    async fn ask(&self, api_version: &str, version: &str) -> Result<Vec<Resource>, ApiError> {
        let root = if api_version.contains('/') {
            "apis"
        } else {
            "api"
        };
        let served = self.get(format!("/{root}/{api_version}")).await?;
        let mut resources = Vec::new();
        for listed in items(&served["resources"]) {
            let plural = text(&listed["name"]);
            let is_subresource = plural.contains('/');
            if !is_subresource {
                resources.push(Resource {
                    kind: Kind::of(api_version, text(&listed["kind"])),
                    version: version.to_owned().into(),
                    plural: plural.to_owned().into(),
                    namespaced: listed["namespaced"] == true,
                });
            }
        }
        Ok(resources)
    }
}
