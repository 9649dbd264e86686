//! The ConfigMap in which an instance keeps what must outlast a restart.

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::api::Api;
use super::fence::Clearance;
use super::objects::{Target, built_in};
use crate::model::state::State;
use crate::object::{Instance, Kind, ObjectId, text};
use crate::problem::Problem;

const FORMAT: &str = "1";
const FILE: &str = "state.json";
/// Not the instance's manager, so that the instance's own objects never pass for a unit's.
pub const BOOKKEEPER: &str = "otelsync/bookkeeping";

pub struct StateStore {
    api: Api,
    pub id: ObjectId,
    state: Mutex<std::sync::Arc<State>>,
    /// The ConfigMap's version. Its lock also keeps writers in line.
    version: tokio::sync::Mutex<Option<String>>,
}

impl StateStore {
    pub async fn load(api: Api, namespace: &str, instance: &Instance) -> Result<Self, Problem> {
        let id = ObjectId::new(Kind::CONFIG_MAP, Some(namespace), &instance.manager());
        let (state, version) = read(&api, &id).await?;
        Ok(Self {
            api,
            id,
            state: Mutex::new(state.into()),
            version: version.into(),
        })
    }

    pub fn get(&self) -> std::sync::Arc<State> {
        self.state.lock().clone()
    }

    /// Writes the changed state, unless `change` leaves it as it is. It takes effect only once it is stored.
    pub async fn update(&self, change: impl FnOnce(&mut State)) -> Result<(), Problem> {
        let mut version = self.version.lock().await;
        let (before, mut state) = (self.get(), (*self.get()).clone());
        change(&mut state);
        if state == *before {
            return Ok(());
        }
        let body = json!({
            "apiVersion": "v1", "kind": "ConfigMap",
            "metadata": {"namespace": self.id.namespace, "name": self.id.name},
            "data": {"format": FORMAT, FILE: json!(state).to_string()},
        });
        let write = async |version: Option<&str>| {
            self.api
                .call(
                    &target(&self.id)
                        .apply(body.clone(), version, BOOKKEEPER, true)
                        .cleared_by(Clearance::Leader),
                )
                .await
        };
        let mut outcome = write(version.as_deref()).await;
        // We hold the Lease, so the other writer was an earlier try of ours, or someone adding a label.
        if outcome.as_ref().is_err_and(|error| error.is_outdated()) {
            outcome = write(read(&self.api, &self.id).await?.1.as_deref()).await;
        }
        let stored: Value = outcome
            .and_then(|reply| reply.parse())
            .map_err(|error| error.problem(format!("write the state, {}", self.id)))?;
        *version = Some(text(&stored["metadata"]["resourceVersion"]).to_owned());
        *self.state.lock() = state.into();
        Ok(())
    }
}

fn target(id: &ObjectId) -> Target<'_> {
    Target {
        resource: built_in("v1", "ConfigMap"),
        id,
    }
}

async fn read(api: &Api, id: &ObjectId) -> Result<(State, Option<String>), Problem> {
    let found = target(id)
        .get(api)
        .await
        .and_then(|reply| reply.map(|reply| reply.parse::<Value>()).transpose());
    let Some(stored) = found.map_err(|error| error.problem(format!("read the state, {id}")))?
    else {
        return Ok((State::default(), None));
    };
    Ok((
        decode(&stored["data"], id)?,
        Some(text(&stored["metadata"]["resourceVersion"]).to_owned()),
    ))
}

fn decode(data: &Value, id: &ObjectId) -> Result<State, Problem> {
    match data["format"].as_str() {
        Some(FORMAT) => serde_json::from_str(text(&data[FILE])).map_err(|error| {
            Problem::error(format!("the state in {id} is damaged: {error}"))
                .fix("delete it; pruning then waits for confirmation")
        }),
        Some(other) => Err(Problem::error(format!(
            "the state in {id} has format {other}, which this version can't read"
        ))
        .fix("upgrade otelsync")),
        None => Err(
            Problem::error(format!("{id} exists and is no state of ours"))
                .fix("choose another --instance or --state-namespace"),
        ),
    }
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
        assert!(
            decode(&json!({"format": "2", "state.json": FORMAT_1}), &id)
                .unwrap_err()
                .cause
                .contains("format 2")
        );
        assert!(decode(&json!({"other": "data"}), &id).is_err());
    }
}
