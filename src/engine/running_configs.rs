//! Reads from the cluster the configs that shared collectors run, for the teams' last good layers.

use serde_json::Value;

use crate::cluster::api::Api;
use crate::cluster::error::ApiError;
use crate::cluster::objects::{Location, built_in};
use crate::compile::{Desired, Running, teams_in_doubt};
use crate::diff::{config_in, mounted_config};
use crate::object::{Kind, ObjectId};

/// `None` if the commit needs none.
pub async fn read(desired: &Desired, api: &Api) -> Option<Running> {
    let (collectors, mut running) = teams_in_doubt(desired);
    for id in collectors {
        let mut objects = desired.units[&id].objects.iter().map(|object| &object.id);
        let Some(workload) = objects.rfind(|id| id.kind.is_workload()) else {
            continue;
        };
        let config = config_of(workload, api).await;
        let config =
            config.map_err(|error| error.problem("read the last good form of a team's layer"));
        running.configs.insert(id, config);
    }
    (!running.configs.is_empty()).then_some(running)
}

/// Null if nothing runs yet. The commit may change the mode, so a workload of another kind counts too.
async fn config_of(wanted: &ObjectId, api: &Api) -> Result<Value, ApiError> {
    for kind in [
        wanted.kind.clone(),
        Kind::DEPLOYMENT,
        Kind::STATEFUL_SET,
        Kind::DAEMON_SET,
    ] {
        let id = ObjectId::new(kind, wanted.namespace.as_deref(), &wanted.name);
        let workload = Location::new(built_in("apps/v1", &id.kind.name), &id)
            .get_json(api)
            .await?;
        if let Some(id) = workload.as_ref().and_then(mounted_config) {
            let config_map = Location::new(built_in("v1", "ConfigMap"), &id)
                .get_json(api)
                .await?;
            return Ok(config_map.as_ref().map(config_in).unwrap_or_default());
        }
    }
    Ok(Value::Null)
}
