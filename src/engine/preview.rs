//! Finds out what a sync would do. It takes no Lease, so the write gate stays closed.

use std::sync::Arc;

use super::loader::key_secret;
use super::reader::Reader;
use crate::cluster::api::Api;
use crate::cluster::state::StateStore;
use crate::compile::{Desired, ReferenceHashes};
use crate::diff::{self, Forecast};
use crate::model::settings::Settings;
use crate::problem::Problem;
use crate::workers::Workers;

pub async fn preview(
    api: Api,
    reader: &Reader,
    settings: Arc<Settings>,
) -> Result<Forecast, Problem> {
    let store = StateStore::new(api.clone(), &settings.state_namespace, &settings.instance);
    let state = store.read().await?;
    let own_state = state
        .as_ref()
        .filter(|state| state.source.as_ref() == Some(&settings.origin));
    let followed_ref = own_state.and_then(|state| state.followed_ref.clone());
    let snapshot = reader.fetch(None, followed_ref).await?.snapshot;

    let workers = Workers::new(api.clone(), settings.clone(), Arc::default());
    let kinds: Vec<_> = state
        .iter()
        .flat_map(|state| &state.kinds)
        .cloned()
        .collect();
    let warnings = workers.watch_kinds(&kinds).await;
    let mut desired = reader
        .compile_for_cluster(&snapshot, workers.discovery())
        .await;
    annotate(&mut desired, &api, &settings).await?;
    let desired = Arc::new(desired);

    let found = workers.preview(desired.clone(), state).await?;
    let mut forecast = diff::conclude(desired, found.cluster, found.changes, &settings);
    forecast.from = "the cluster".to_owned();
    forecast.problems.extend(warnings);
    forecast.problems.extend(found.problems);
    workers.read_earlier_forms(&mut forecast.changes).await?;
    Ok(forecast)
}

async fn annotate(desired: &mut Desired, api: &Api, settings: &Settings) -> Result<(), Problem> {
    if ReferenceHashes::due(&desired.units).is_empty() {
        return Ok(());
    }
    // With no key yet, any will do: no workload bears a hash that it could match.
    let key = key_secret(api, settings).read().await?.unwrap_or_default();
    let mut hashes = ReferenceHashes::default();
    hashes.annotate(&mut desired.units, key.as_bytes(), &settings.instance);
    Ok(())
}
