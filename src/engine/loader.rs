//! Turns a revision into what the controller applies. It outlasts terms, so a new one begins with a commit in hand.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;

use super::reader::{Fetched, Reader};
use super::{optional_rights, policy_api, rivals, unknown_data};
use crate::cluster::api::Api;
use crate::cluster::gate::Clearance;
use crate::cluster::secrets::StoredSecret;
use crate::compile::{Desired, ReferenceHashes};
use crate::controller::{ReadFailure, Reading, Revision};
use crate::model::settings::Settings;
use crate::problem::Problem;
use crate::rbac::Right;
use crate::report::metrics::Metrics;
use crate::source::{ReadError, Snapshot};
use crate::workers::Workers;

/// A load may be dropped at any `await`, so each field is right by itself.
pub struct Loader {
    reader: Reader,
    settings: Arc<Settings>,
    metrics: Arc<Metrics>,
    /// The last that could be compiled.
    fetched: Option<Fetched>,
    /// The id of the last revision that was too large, and why.
    refused: Option<(String, Problem)>,
    compiled: Option<Compiled>,
    /// The key of `hashes`, once a unit has needed it.
    key: Option<String>,
    hashes: ReferenceHashes,
}

struct Compiled {
    desired: Arc<Desired>,
    /// Why the units that need a reference hash have failed for want of the key.
    key_problem: Option<Problem>,
    /// For want of these rights, optional ones were left out. `None` if the API server didn't tell.
    lacking: Option<BTreeSet<Right>>,
    /// Units have failed because the cluster serves no admission policies.
    lacks_policies: bool,
}

impl Loader {
    pub fn new(reader: Reader, settings: Arc<Settings>, metrics: Arc<Metrics>) -> Self {
        Self {
            reader,
            settings,
            metrics,
            fetched: None,
            refused: None,
            compiled: None,
            key: None,
            hashes: ReferenceHashes::default(),
        }
    }

    /// Another leader may have made the key anew. Going on with ours would roll every collector that it annotated.
    pub fn forget_key(&mut self) {
        if self.key.take().is_some() {
            self.hashes = ReferenceHashes::default();
            self.compiled = None;
        }
    }

    pub async fn load(
        &mut self,
        revision: Revision,
        followed_ref: Option<String>,
        api: &Api,
        workers: &Workers,
    ) -> Result<Reading, ReadFailure> {
        let fetched = self.fetch(revision, followed_ref).await;
        let fetched = fetched.map_err(|error| ReadFailure {
            is_commit_gone: matches!(error, ReadError::CommitGone(_)),
            problem: error.into(),
        })?;
        let compiled = match self.reusable(&fetched.snapshot, api, workers).await {
            Some(desired) => Ok(desired),
            None => self.compile(&fetched.snapshot, api, workers).await,
        };
        let desired = compiled.map_err(|problem| ReadFailure {
            is_commit_gone: false,
            problem,
        })?;
        self.fetched = Some(fetched.clone());
        Ok(Reading {
            desired,
            followed_ref: fetched.followed_ref,
        })
    }

    async fn fetch(
        &mut self,
        revision: Revision,
        followed_ref: Option<String>,
    ) -> Result<Fetched, ReadError> {
        let pinned = match revision {
            Revision::Newest => None,
            Revision::Commit(id) => Some(id),
        };
        if let Some(last) = &self.fetched
            && pinned.as_ref() == Some(&last.snapshot.revision.id)
        {
            return Ok(last.clone());
        }
        let fetched = self.reader.fetch(pinned, followed_ref).await;
        let fetched = fetched.inspect_err(|_| _ = self.metrics.failed_fetches.inc())?;
        self.metrics.last_fetch.set(Timestamp::now().as_second());
        Ok(fetched)
    }

    /// The last result, if compiling again would give the same.
    async fn reusable(
        &mut self,
        snapshot: &Snapshot,
        api: &Api,
        workers: &Workers,
    ) -> Option<Arc<Desired>> {
        let last = self.compiled.as_ref()?;
        let desired = last.desired.clone();
        if desired.revision != snapshot.revision || desired.catalog != workers.discovery().catalog()
        {
            return None;
        }
        if desired.is_unsettled {
            return None;
        }
        if last.lacks_policies && !policy_api::is_missing(workers.discovery()).await {
            return None;
        }
        let lacked = last.lacking.as_ref()?;
        let still_lacking = workers.access().lacking(lacked.clone()).await;
        if still_lacking.is_ok_and(|rights| rights.len() < lacked.len()) {
            return None;
        }
        match last.key_problem.clone() {
            None => Some(desired),
            Some(problem) => (self.obtain_key(api).await == Err(problem)).then_some(desired),
        }
    }

    async fn compile(
        &mut self,
        snapshot: &Arc<Snapshot>,
        api: &Api,
        workers: &Workers,
    ) -> Result<Arc<Desired>, Problem> {
        let id = &snapshot.revision.id;
        if let Some((refused, problem)) = &self.refused
            && refused == id
        {
            return Err(problem.clone());
        }
        let discovery = workers.discovery();
        let compiled = self
            .reader
            .compile_for_cluster(snapshot, discovery, api)
            .await;
        let mut desired =
            compiled.inspect_err(|it| self.refused = Some((id.clone(), it.clone())))?;
        let lacking = optional_rights::leave_out_lacking(&mut desired, workers.access()).await;
        let lacks_policies = policy_api::fail_if_missing(&mut desired, discovery).await;
        rivals::keep(&mut desired, api, &self.settings).await;
        unknown_data::fail_sealed(&mut desired);
        let key_problem = self.annotate(&mut desired, api).await.err();
        unknown_data::keep_hashes(&mut desired, api, &self.settings.instance).await;
        let desired = Arc::new(desired);
        self.compiled = Some(Compiled {
            desired: desired.clone(),
            key_problem,
            lacking: lacking.ok(),
            lacks_policies,
        });
        Ok(desired)
    }

    /// Gives a reference hash to each unit that needs one. Without the key, those units fail and the others go on.
    async fn annotate(&mut self, desired: &mut Desired, api: &Api) -> Result<(), Problem> {
        let due = ReferenceHashes::due(&desired.units);
        if !due.is_empty()
            && let Err(problem) = self.obtain_key(api).await
        {
            for id in &due {
                if let Some(unit) = desired.units.get_mut(id) {
                    let own_problem = unit.own(problem.clone());
                    Arc::make_mut(unit).problems.push(own_problem);
                }
            }
            return Err(problem);
        }
        let key = self.key.as_deref().unwrap_or_default();
        let instance = &self.settings.instance;
        self.hashes
            .annotate(&mut desired.units, key.as_bytes(), instance);
        Ok(())
    }

    async fn obtain_key(&mut self, api: &Api) -> Result<(), Problem> {
        if self.key.is_some() {
            return Ok(());
        }
        let secret = key_secret(api, &self.settings);
        let key = if api.gate.is_paused() {
            let cause = "the key for hashes of references is not made while the instance is paused";
            let paused = || Problem::error(cause).fix("run `otelsync resume`");
            secret.read().await?.ok_or_else(paused)?
        } else {
            secret.read_or_create(Clearance::Unpaused).await?
        };
        self.key = Some(key);
        Ok(())
    }
}

/// The Secret that holds the key of the reference hashes.
pub fn key_secret<'a>(api: &'a Api, settings: &Settings) -> StoredSecret<'a> {
    let name = settings.instance.key_secret();
    StoredSecret::new(api, &settings.state_namespace, &name, "key")
}
