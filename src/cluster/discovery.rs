//! Where the cluster serves a kind. Each group is asked on its own, so one that is down hides no other.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::Value;

use super::api::{Api, Call, group_path};
use super::error::ApiError;
use crate::definition::Catalog;
use crate::object::kind::{BUILT_IN, api_version};
use crate::object::{Kind, Resource, items, text};

/// Units that lack the same kind share one answer.
const SHARED_ANSWER: Duration = Duration::from_millis(200);

struct Answer {
    resources: Result<Vec<Resource>, ApiError>,
    when: Instant,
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
        if let Some(resource) = BUILT_IN
            .iter()
            .find(|resource| resource.kind == *kind && resource.version == version)
        {
            return Ok(Some(resource.clone()));
        }
        let api_version = api_version(&kind.group, version);
        let find = |answer: &Answer| {
            Ok(answer
                .resources
                .as_ref()
                .map_err(Clone::clone)?
                .iter()
                .find(|found| found.kind == *kind)
                .cloned())
        };
        // The wait for a turn doesn't age an answer, or a slow server would be asked again by each who waited.
        let began = Instant::now();
        let remembered = || {
            let answers = self.answers.lock();
            let answer = answers.get(&api_version)?;
            Some(find(answer))
                .filter(|found| matches!(found, Ok(Some(_))) || began < answer.when + SHARED_ANSWER)
        };
        if let Some(found) = remembered() {
            return found;
        }
        let _turn = self.asking.lock().await;
        if let Some(found) = remembered() {
            return found;
        }
        let answer = Answer {
            resources: self.ask(&api_version, version).await,
            when: Instant::now(),
        };
        let found = find(&answer);
        self.answers.lock().insert(api_version, answer);
        found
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
        for served in items(&self.get(format!("/apis/{}", kind.group)).await?["versions"]) {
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
        let mut found: Vec<_> = answers
            .values()
            .flat_map(|answer| answer.resources.iter().flatten())
            .collect();
        found.sort_by_key(|resource| &resource.version);
        found
            .into_iter()
            .map(|resource| (resource.kind.clone(), resource.clone()))
            .collect()
    }

    async fn get(&self, path: String) -> Result<Value, ApiError> {
        match self.api.call(&Call::get(path)).await {
            Err(error) if error.code() == 404 => Ok(Value::Null),
            reply => reply?.parse(),
        }
    }

    async fn ask(&self, api_version: &str, version: &str) -> Result<Vec<Resource>, ApiError> {
        let resource = |listed: &Value| Resource {
            kind: Kind::of(api_version, text(&listed["kind"])),
            version: version.to_owned().into(),
            plural: text(&listed["name"]).to_owned().into(),
            namespaced: listed["namespaced"] == true,
        };
        let served = self.get(group_path(api_version)).await?;
        Ok(items(&served["resources"])
            .iter()
            .map(resource)
            .filter(|resource| !resource.plural.contains('/'))
            .collect())
    }
}
