//! Random secrets that are made on first use and stay in the cluster.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::json;

use super::api::Api;
use super::gate::Clearance;
use super::objects::{Location, built_in};
use super::state::BOOKKEEPER;
use crate::object::{Kind, ObjectId, text};
use crate::problem::Problem;

pub struct StoredSecret<'a> {
    api: &'a Api,
    id: ObjectId,
    key: &'static str,
}

impl<'a> StoredSecret<'a> {
    pub fn new(api: &'a Api, namespace: &str, name: &str, key: &'static str) -> Self {
        Self {
            api,
            id: ObjectId::new(Kind::SECRET, Some(namespace), name),
            key,
        }
    }

    fn location(&self) -> Location<'_> {
        Location {
            resource: built_in("v1", "Secret"),
            id: &self.id,
        }
    }

    pub async fn read(&self) -> Result<Option<String>, Problem> {
        let id = &self.id;
        let found = self.location().get_json(self.api).await;
        let Some(secret) = found.map_err(|error| error.problem(format!("read {id}")))? else {
            return Ok(None);
        };
        let encoded = text(&secret["data"][self.key]);
        let bytes = BASE64_STANDARD.decode(encoded).unwrap_or_default();
        let value = String::from_utf8_lossy(&bytes).trim().to_owned();
        if value.is_empty() {
            let cause = format!("{id} has nothing under `{}`", self.key);
            return Err(Problem::error(cause).fix("fill it, or delete it to have one made"));
        }
        Ok(Some(value))
    }

    /// If two processes make it at once, both end up with the one that got there first.
    pub async fn read_or_create(&self, clearance: Clearance) -> Result<String, Problem> {
        loop {
            if let Some(value) = self.read().await? {
                return Ok(value);
            }
            let value = random_hex()?;
            let encoded = BASE64_STANDARD.encode(&value);
            let body = json!({
                "apiVersion": "v1",
                "kind": "Secret",
                "metadata": {"namespace": self.id.namespace, "name": self.id.name},
                "data": {self.key: encoded},
            });
            let create = self.location().apply(body, None, BOOKKEEPER, true);
            match self.api.call(&create.cleared_by(clearance)).await {
                Ok(_) => return Ok(value),
                Err(error) if error.is_outdated() => {}
                Err(error) => {
                    let error = error.hiding(&[encoded, value]);
                    return Err(error.problem(format!("create {}", self.id)));
                }
            }
        }
    }
}

fn random_hex() -> Result<String, Problem> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes)
        .map_err(|error| Problem::error(format!("the system gives no random bytes: {error}")))?;
    Ok(hex::encode(bytes))
}
