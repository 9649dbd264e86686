//! Random secrets that are made on first use and stay in the cluster.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Value, json};

use super::api::Api;
use super::fence::Clearance;
use super::objects::{Target, built_in};
use super::state::BOOKKEEPER;
use crate::object::{Kind, ObjectId, text};
use crate::problem::Problem;

pub struct Stored<'a> {
    api: &'a Api,
    id: ObjectId,
    key: &'static str,
}

impl<'a> Stored<'a> {
    pub fn new(api: &'a Api, namespace: &str, name: &str, key: &'static str) -> Self {
        Self {
            api,
            id: ObjectId::new(Kind::SECRET, Some(namespace), name),
            key,
        }
    }

    fn target(&self) -> Target<'_> {
        Target {
            resource: built_in("v1", "Secret"),
            id: &self.id,
        }
    }

    pub async fn read(&self) -> Result<Option<String>, Problem> {
        let (id, found) = (&self.id, self.target().get(self.api).await);
        let parsed = found.and_then(|reply| reply.map(|reply| reply.parse::<Value>()).transpose());
        let Some(secret) = parsed.map_err(|error| error.problem(format!("read {id}")))? else {
            return Ok(None);
        };
        let bytes = BASE64_STANDARD
            .decode(text(&secret["data"][self.key]))
            .unwrap_or_default();
        match String::from_utf8_lossy(&bytes).trim() {
            "" => Err(
                Problem::error(format!("{id} has nothing under `{}`", self.key))
                    .fix("fill it, or delete it to have one made"),
            ),
            value => Ok(Some(value.to_owned())),
        }
    }

    /// If two processes make it at once, both end up with the one that got there first.
    pub async fn read_or_create(&self, clearance: Clearance) -> Result<String, Problem> {
        loop {
            if let Some(value) = self.read().await? {
                return Ok(value);
            }
            let mut random = [0; 32];
            getrandom::fill(&mut random).map_err(|error| {
                Problem::error(format!("the system gives no random bytes: {error}"))
            })?;
            let (id, value) = (&self.id, hex::encode(random));
            let encoded = BASE64_STANDARD.encode(&value);
            let metadata = json!({"namespace": id.namespace, "name": id.name});
            let body = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": {self.key: encoded}});
            let create = self.target().apply(body, None, BOOKKEEPER, true);
            match self.api.call(&create.cleared_by(clearance)).await {
                Ok(_) => return Ok(value),
                Err(error) if error.is_outdated() => {}
                Err(error) => {
                    return Err(error
                        .hiding(&[encoded, value])
                        .problem(format!("create {id}")));
                }
            }
        }
    }
}
