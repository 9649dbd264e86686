//! Carries out the plan: a pass for each trigger, and a repair for each change in the cluster.

mod adopt;
mod converge;
mod journal;
mod kinds;
pub mod pass;
mod phases;
pub mod plan;
mod preflight;
pub mod preview;
mod prune;
pub mod reader;
mod record;
mod repair;
mod replace;
mod status;
mod write;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use tokio::sync::{Notify, Semaphore};

use self::plan::shields::ProtectedUnits;
use self::record::Record;
use crate::cluster::access::Access;
use crate::cluster::api::Api;
use crate::cluster::discovery::Discovery;
use crate::cluster::events::{Events, Reason, Subject};
use crate::cluster::live::Live;
use crate::cluster::secrets::Stored;
use crate::cluster::state::StateStore;
use crate::cluster::tracker::Tracker;
use crate::compile::{Desired, Unit, UnparsedFile};
use crate::model::settings::Settings;
use crate::model::state::AppliedKind;
use crate::object::{Resource, UnitId};
use crate::problem::Problem;
use crate::report::metrics::Metrics;

/// Repairs have slots of their own, so that they never wait behind a large sync.
const REPAIRS_AT_ONCE: usize = 4;

/// The commit that the cluster is being brought to.
#[derive(Default)]
struct Goal {
    desired: Desired,
    shields: ProtectedUnits,
}

impl Goal {
    /// The units that a file held before it broke.
    fn lost_in(&self, file: &UnparsedFile) -> impl Iterator<Item = &UnitId> {
        self.shields
            .by_file
            .get(&*file.path)
            .into_iter()
            .flatten()
            .filter(|unit| !self.desired.units.contains_key(unit))
    }

    /// Whether a unit that can't be applied from this commit is still meant to be there.
    fn preserves(&self, id: &UnitId) -> bool {
        match self.desired.units.get(id) {
            Some(unit) => !unit.unmanaged,
            None => self.desired.missing.is_some() || self.shields.cover(id),
        }
    }
}

/// Lives for one term as the leader.
pub struct Engine {
    settings: Settings,
    api: Api,
    live: Arc<Live>,
    tracker: Tracker,
    discovery: Discovery,
    access: Access,
    state: StateStore,
    events: Events,
    metrics: Arc<Metrics>,
    goal: RwLock<Arc<Goal>>,
    records: Mutex<HashMap<UnitId, Box<Record>>>,
    /// Units that a pass has yet to reach, and that may need what it applies before them.
    deferred: Mutex<HashSet<UnitId>>,
    journal: Mutex<journal::Journal>,
    repairs: Semaphore,
    /// Tells the repair loop that a retry was scheduled.
    rescheduled: Notify,
    /// Tells whoever waits for health that something may have changed.
    pub progressed: Notify,
}

impl Engine {
    /// Reads the state, and writes nothing.
    pub async fn new(api: Api, settings: Settings, metrics: Arc<Metrics>) -> Result<Self, Problem> {
        let state =
            StateStore::load(api.clone(), &settings.state_namespace, &settings.instance).await?;
        if let Some(recorded) = state
            .get()
            .source
            .as_ref()
            .filter(|recorded| **recorded != settings.origin && !settings.rebind)
        {
            let cause = format!(
                "the instance {} belongs to {}, path `{}`",
                settings.instance, recorded.repo, recorded.path
            );
            return Err(Problem::error(cause)
                .fix("choose another --instance, or pass --rebind to move it to this source"));
        }
        api.fence.set_paused(state.get().paused);
        let live = Arc::<Live>::default();
        Ok(Self {
            tracker: Tracker::new(
                api.clone(),
                live.clone(),
                settings.instance.clone(),
                settings.namespaces.clone(),
            ),
            discovery: Discovery::new(api.clone()),
            access: Access::new(api.clone(), !settings.namespaces.is_empty()),
            events: Events::start(api.clone(), settings.instance.clone()),
            goal: RwLock::default(),
            records: Mutex::default(),
            deferred: Mutex::default(),
            journal: Mutex::default(),
            repairs: Semaphore::new(REPAIRS_AT_ONCE),
            rescheduled: Notify::new(),
            progressed: Notify::new(),
            settings,
            api,
            live,
            state,
            metrics,
        })
    }

    fn goal(&self) -> Arc<Goal> {
        self.goal.read().clone()
    }

    /// The Secret that holds the key of the stamps.
    fn key_secret(&self) -> Stored<'_> {
        Stored::new(
            &self.api,
            &self.settings.state_namespace,
            &self.settings.instance.key_secret(),
            "key",
        )
    }

    fn bar_to_pruning(&self) -> Option<&'static str> {
        plan::orphans::bar(self.settings.limits, &self.state.get())
    }

    /// Returns once the pause is stored and no write is under way.
    pub async fn set_paused(&self, paused: bool) -> Result<(), Problem> {
        self.state.update(|state| state.paused = paused).await?;
        self.api.fence.set_paused(paused);
        self.api.fence.drain().await;
        tracing::info!("{}", if paused { "paused" } else { "resumed" });
        Ok(())
    }

    /// Sends the last Events, starts no more writes, and waits for those under way.
    pub async fn wind_down(&self) {
        self.events.flush().await;
        self.api.fence.set_paused(true);
        self.api.fence.drain().await;
    }

    /// A kind is in the state before its first object is in the cluster, so that none can be forgotten.
    async fn remember_kinds<'a>(
        &self,
        resources: impl IntoIterator<Item = &'a Resource>,
    ) -> Result<(), Problem> {
        let kinds: BTreeSet<_> = resources.into_iter().map(AppliedKind::from).collect();
        if kinds.is_subset(&self.state.get().kinds) {
            return Ok(());
        }
        self.state.update(|state| state.kinds.extend(kinds)).await
    }

    /// Shows an Event under the unit's workload, or another of its objects, or else the state.
    fn emit(&self, unit: Option<&Unit>, reason: Reason, note: &str) {
        let objects = unit
            .iter()
            .flat_map(|unit| &unit.objects)
            .filter(|object| object.id.namespace.is_some());
        let live = objects.filter_map(|object| {
            Some((
                object,
                self.live.get(&object.id).filter(|seen| seen.is_ours())?,
            ))
        });
        let subject = match live.max_by_key(|(object, _)| object.id.kind.is_workload()) {
            Some((object, seen)) => Subject {
                id: object.id.clone(),
                api_version: object.api_version(),
                uid: Some(seen.uid.clone()),
            },
            None => Subject {
                id: self.state.id.clone(),
                api_version: "v1".to_owned(),
                uid: None,
            },
        };
        self.events.emit(subject, reason, note);
    }
}
