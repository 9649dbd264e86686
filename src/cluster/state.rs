//! The ConfigMap in which an instance keeps what must outlast a restart.

use serde_json::{Value, json};

use super::api::Api;
use super::error::ApiError;
use super::gate::Clearance;
use super::objects::{Location, built_in, version_of};
use crate::model::state::State;
use crate::object::{Instance, Kind, ObjectId, text};
use crate::problem::Problem;

const FIRST_FORMAT: &str = "1";
/// The same JSON. It is written only while an older release must be kept from leading.
const SECOND_FORMAT: &str = "2";
const FILE: &str = "state.json";
/// Not the instance's manager, so that the instance's own objects never pass for a unit's.
pub const BOOKKEEPER: &str = "otelsync/bookkeeping";

pub struct StateStore {
    api: Api,
    pub id: ObjectId,
    /// The ConfigMap's version. Its lock also keeps calls in line.
    version: tokio::sync::Mutex<Option<String>>,
}

impl StateStore {
    pub fn new(api: Api, namespace: &str, instance: &Instance) -> Self {
        Self {
            api,
            id: ObjectId::new(Kind::CONFIG_MAP, Some(namespace), &instance.manager()),
            version: tokio::sync::Mutex::default(),
        }
    }

    /// `None` if the ConfigMap doesn't exist.
    pub async fn read(&self) -> Result<Option<State>, Problem> {
        let mut version = self.version.lock().await;
        self.fetch(&mut version).await
    }

    /// An apply creates what is absent whatever version it names, so this also brings back a deleted ConfigMap.
    pub async fn write(&self, state: &State) -> Result<(), Problem> {
        let mut version = self.version.lock().await;
        let mut written = self.apply(state, version.as_deref()).await;
        // We hold the Lease, so the other writer was an earlier try of ours, or someone adding a label.
        if written.as_ref().is_err_and(ApiError::is_outdated) {
            self.fetch(&mut version).await?;
            written = self.apply(state, version.as_deref()).await;
        }
        let stored =
            written.map_err(|error| error.problem(format!("write the state, {}", self.id)))?;
        *version = Some(version_of(&stored).to_owned());
        Ok(())
    }

    /// Takes `version` only from a state that can be read, so that no write replaces one that can't.
    async fn fetch(&self, version: &mut Option<String>) -> Result<Option<State>, Problem> {
        let found = self.location().get_json(&self.api).await;
        let found = found.map_err(|error| error.problem(format!("read the state, {}", self.id)))?;
        let Some(stored) = found else {
            *version = None;
            return Ok(None);
        };
        let state = decode(&stored["data"], &self.id)?;
        *version = Some(version_of(&stored).to_owned());
        Ok(Some(state))
    }

    async fn apply(&self, state: &State, version: Option<&str>) -> Result<Value, ApiError> {
        let body = json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"namespace": self.id.namespace, "name": self.id.name},
            "data": {"format": format_of(state), FILE: json!(state).to_string()},
        });
        let call = self.location().apply(body, version, BOOKKEEPER, true);
        let call = call.cleared_by(Clearance::Leader);
        self.api.call(&call).await?.parse()
    }

    fn location(&self) -> Location<'_> {
        Location {
            resource: built_in("v1", "ConfigMap"),
            id: &self.id,
        }
    }
}

fn format_of(state: &State) -> &'static str {
    if state.fits_first_format() {
        FIRST_FORMAT
    } else {
        SECOND_FORMAT
    }
}

/// Whether a ConfigMap holds a state, in whichever format.
pub(super) fn is_state(config_map: &Value) -> bool {
    let data = &config_map["data"];
    data["format"].is_string() && data[FILE].is_string()
}

fn decode(data: &Value, id: &ObjectId) -> Result<State, Problem> {
    let Some(format) = data["format"].as_str() else {
        let cause = format!("{id} exists and is no state of ours");
        return Err(Problem::error(cause).fix("choose another --instance or --state-namespace"));
    };
    if ![FIRST_FORMAT, SECOND_FORMAT].contains(&format) {
        let cause = format!("the state in {id} has format {format}, which this version can't read");
        return Err(Problem::error(cause).fix("upgrade otelsync"));
    }
    serde_json::from_str(text(&data[FILE])).map_err(|error| {
        Problem::error(format!("the state in {id} is damaged: {error}"))
            .fix("delete it; pruning then waits for confirmation")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Clusters hold this text, so it must open whole in every later version.
    const FORMAT_1: &str = r#"{"commit":"ab","confirmed":["a/x"],"hold":{"commit":"cd","reason":"r","units":["a/y"]},"kinds":[{"apiVersion":"apps/v1","kind":"Deployment"}],"paused":true,"replacements":[{"body":{"kind":"Service"},"carried":{},"uid":"u","unit":"a/z"}],"shields":{"f.yaml":["a/w"]},"source":{"path":"p","repo":"https://host/r"},"unconfirmed":true}"#;

    #[test]
    fn the_first_format_opens_whole_and_an_unknown_one_is_refused() {
        let id = ObjectId::new(Kind::CONFIG_MAP, Some("ns"), "otelsync");
        let state = decode(&json!({"format": "1", "state.json": FORMAT_1}), &id).unwrap();
        assert_eq!(json!(state).to_string(), FORMAT_1);
        assert_eq!(format_of(&state), "1");
        let second = r#"{"newerDefinitions":true}"#;
        let state = decode(&json!({"format": "2", "state.json": second}), &id).unwrap();
        assert_eq!(format_of(&state), "2");
        let newer = decode(&json!({"format": "3", "state.json": FORMAT_1}), &id);
        assert!(newer.unwrap_err().cause.contains("format 3"));
        assert!(decode(&json!({"other": "data"}), &id).is_err());
    }
}
