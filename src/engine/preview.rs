//! Finds out what a sync would do. It takes no Lease, so the write gate stays closed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::loader::key_secret;
use super::reader::Reader;
use super::{policy_api, rivals, unknown_data, whereabouts};
use crate::cluster::api::Api;
use crate::compile::{Desired, ReferenceHashes};
use crate::diff::{self, Forecast};
use crate::model::settings::Settings;
use crate::object::UnitId;
use crate::problem::Problem;
use crate::source::Snapshot;
use crate::workers::{Purpose, Workers};

pub async fn preview(
    api: Api,
    reader: &Reader,
    snapshot: &Arc<Snapshot>,
    settings: Arc<Settings>,
) -> Result<Forecast, Problem> {
    let state = whereabouts::read_state(&api, &settings).await?;
    let workers = Workers::new(api.clone(), settings.clone(), Arc::default());
    let kinds: Vec<_> = state
        .iter()
        .flat_map(|state| &state.kinds)
        .cloned()
        .collect();
    let mut warnings = workers.watch_kinds(&kinds, Purpose::Compare).await;
    let mut desired = reader
        .compile_for_cluster(snapshot, workers.discovery(), &api)
        .await?;
    policy_api::fail_if_missing(&mut desired, workers.discovery()).await;
    rivals::keep(&mut desired, &api, &settings).await;
    warnings.extend(unknown_data::pass_over_sealed(&mut desired));
    annotate(&mut desired, &api, &settings).await?;
    unknown_data::keep_hashes(&mut desired, &api, &settings.instance).await;
    let desired = Arc::new(desired);

    let has_state = state.is_some();
    let found = workers.preview(desired.clone(), state).await?;
    let mut refusals = found.cluster.refusing.clone();
    // An instance that has run before is the one that was meant, and has a clash with another.
    if !has_state {
        advise_instance(&api, &settings, found.other_owners, &mut refusals).await;
    }
    let mut forecast = diff::conclude(desired, found.cluster, found.changes, &settings);
    forecast.problems.extend(warnings);
    forecast.problems.extend(refusals.into_values());
    forecast.warn_of_changed_units();
    workers.read_earlier_forms(&mut forecast).await?;
    Ok(forecast)
}

/// The default instance is seldom the one that a chart installs.
async fn advise_instance(
    api: &Api,
    settings: &Settings,
    other_owners: BTreeMap<UnitId, Box<str>>,
    refusals: &mut BTreeMap<UnitId, Problem>,
) {
    let mut flags = BTreeMap::new();
    for owner in BTreeSet::from_iter(other_owners.values()) {
        flags.insert(owner, whereabouts::flags_of(api, settings, owner).await);
    }
    for (unit, refusal) in refusals {
        if let Some(owner) = other_owners.get(unit) {
            let ours = &settings.instance;
            refusal.cause = format!("the objects belong to the instance {owner}, not to {ours}");
            refusal.fix = Some(format!("pass `{}`", flags[owner]));
        }
    }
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
