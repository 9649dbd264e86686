//! One sync: read the source, apply in phases, prune, and record the commit.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::StreamExt;
use futures::future::join_all;
use parking_lot::Mutex;
use tokio_util::task::AbortOnDropHandle;

use super::plan::shields::{Past, Shields};
use super::plan::{self, Phase, orphans};
use super::record::Outcome;
use super::{Engine, Goal};
use crate::cluster::fence::Clearance;
use crate::cluster::secrets::Stored;
use crate::cluster::state::AppliedKind;
use crate::compile::{Compiler, Desired, Stamps, Unit};
use crate::definition::Catalog;
use crate::object::{Kind, Resource, UnitId, kind};
use crate::problem::Problem;
use crate::rbac::daemon;
use crate::report::commit_status::Poster;
use crate::report::status::{SyncReport, Tally};
use crate::source::{Snapshot, Source};
use crate::trigger::queue::Request;

/// The source and the compiler. They block, and they outlast a term as the leader.
#[derive(Clone)]
pub struct Reader {
    pub source: Arc<Mutex<Source>>,
    pub compiler: Arc<Mutex<Compiler>>,
    /// After this a read is given up on, whatever it is doing.
    pub patience: Duration,
}

impl Reader {
    pub async fn compile(&self, snapshot: &Arc<Snapshot>, catalog: Catalog) -> Desired {
        let (compiler, snapshot) = (self.compiler.clone(), snapshot.clone());
        let compiling = tokio::task::spawn_blocking(move || compiler.lock().compile(&snapshot, &catalog));
        compiling.await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
    }

    pub async fn read(&self, pinned: Option<String>) -> Result<Arc<Snapshot>, Problem> {
        let source = self.source.clone();
        let hung = || Problem::error("reading the source has timed out").fix("check the host, or raise --git-timeout");
        let reading = tokio::task::spawn_blocking(move || source.try_lock().ok_or_else(hung)?.read(pinned.as_deref()));
        tokio::time::timeout(self.patience, reading)
            .await
            .map_err(|_| hung())?
            .unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
    }
}

/// What passes hand on to each other.
pub struct Passes {
    engine: Arc<Engine>,
    reader: Reader,
    snapshot: Option<Arc<Snapshot>>,
    /// The snapshot that the goal was made from, unless making it must be tried again.
    published: Option<Arc<Snapshot>>,
    stamps: Stamps,
    key: Option<String>,
}

impl Passes {
    pub fn new(engine: Arc<Engine>, reader: Reader) -> Self {
        Self { engine, reader, snapshot: None, published: None, stamps: Stamps::default(), key: None }
    }

    pub async fn run(&mut self, request: &Request, poster: Option<&Poster>) -> SyncReport {
        let (engine, began) = (self.engine.clone(), Instant::now());
        let mut report = SyncReport::begun(request);
        engine.journal.lock().syncing = true;
        let (fetched, mut warnings) = tokio::join!(self.fetch(request), engine.track_applied_kinds());
        let mut errors = Vec::from_iter(fetched.clone().err());
        if let Some(snapshot) = self.snapshot.clone() {
            if engine.state.get().commit.as_ref() != Some(&snapshot.revision.id) && !engine.api.fence.is_paused() {
                poster.iter().for_each(|poster| poster.begun(&snapshot.revision.id));
            }
            match self.sync(&snapshot, request, fetched.is_ok(), &mut report.changes).await {
                Ok(failures) => errors.extend(failures),
                Err(problem) => errors.push(problem),
            }
            report.commit = Some(snapshot.revision.id.clone());
            report.concerns_commit = fetched.is_ok() && !engine.api.fence.is_paused();
        }
        if engine.goal().desired.units.values().any(|unit| unit.outline.is_some()) {
            let crashes = engine.tracker.track_crashes().await;
            warnings.extend(crashes.err().map(|error| error.problem("watch pods").into_warning()));
        }
        let report = engine.close_pass(report, began, errors, warnings);
        poster.iter().for_each(|poster| poster.ended(&report));
        report
    }

    async fn fetch(&mut self, request: &Request) -> Result<(), Problem> {
        if !request.takes_new_commits() && self.snapshot.is_some() {
            return self.engine.journal.lock().fetch_error.clone().map_or(Ok(()), Err);
        }
        // Between change windows, a restart goes on with the commit that was last applied.
        let state = self.engine.state.get();
        let pinned = state
            .commit
            .clone()
            .filter(|_| !request.takes_new_commits() && state.source.as_ref() == Some(&self.engine.settings.origin));
        let read = self.reader.read(pinned).await.map(|snapshot| self.snapshot = Some(snapshot));
        self.engine.note_fetch(read.as_ref().err());
        read
    }

    async fn sync(
        &mut self,
        snapshot: &Arc<Snapshot>,
        request: &Request,
        is_fresh: bool,
        tally: &mut Tally,
    ) -> Result<Vec<Problem>, Problem> {
        let engine = self.engine.clone();
        let is_bound = engine.state.get().source.as_ref() == Some(&engine.settings.origin);
        if let Some(missing) = snapshot.missing.clone().filter(|_| !is_bound) {
            // A mistyped path must not become the instance's recorded one.
            return Err(missing);
        }
        if engine.api.fence.is_paused() && !is_bound {
            return Ok(Vec::new());
        }
        let is_same = |earlier: &Arc<Snapshot>| earlier.revision == snapshot.revision;
        if !self.published.as_ref().is_some_and(is_same) || engine.goal().desired.catalog != engine.discovery.catalog()
        {
            self.publish(snapshot, is_bound).await?;
        }
        let goal = engine.goal();
        let applied = engine.apply_all(&goal, request.is_explicit()).await;
        *tally += applied;
        if engine.api.fence.is_paused() {
            return Ok(Vec::new());
        }
        // A kind that was found since may change what a file means, and a failed fetch may hide a newer commit.
        let is_certain = is_fresh
            && goal.desired.custom_kinds.keys().all(|kind| {
                goal.desired.catalog.get(kind) == engine.discovery.catalog().get(kind)
                    || goal
                        .desired
                        .units
                        .values()
                        .any(|unit| unit.defines.as_ref().is_some_and(|defined| defined.kind == *kind))
            });
        let mut failures =
            if is_certain { engine.prune(&goal, &request.confirmations, tally).await? } else { Vec::new() };
        let hold = engine.state.get().hold.clone();
        for written in request
            .confirmations
            .iter()
            .filter(|written| hold.is_some() && !orphans::names_commit(written, &goal.desired.revision.id))
        {
            failures.push(
                Problem::error(format!("`{written}` is not the commit of the held prune"))
                    .fix("give at least 7 characters of that commit"),
            );
        }
        engine.record_commit(&goal).await?;
        Ok(failures)
    }

    /// Compiles the snapshot and makes it the goal.
    async fn publish(&mut self, snapshot: &Arc<Snapshot>, is_bound: bool) -> Result<(), Problem> {
        let engine = self.engine.clone();
        let mut desired = engine.compile(&self.reader, snapshot).await;
        let is_stamped = self.stamp(&mut desired).await;
        if !is_bound {
            engine.bind(&desired).await?;
        }
        let (earlier, state) = (engine.goal(), engine.state.get());
        let past = Past {
            desired: Some(&earlier.desired).filter(|desired| !desired.revision.id.is_empty()),
            shields: &state.shields,
        };
        let mut absent = orphans::absent(&desired, &engine.live.observed());
        let remembered = state.shields.values().flatten().chain(earlier.desired.units.keys());
        absent.extend(remembered.filter(|unit| !desired.units.contains_key(unit)).cloned());
        let shields = Shields::of(&desired, past, &absent);
        if !engine.api.fence.is_paused() {
            engine.state.update(|state| state.shields = shields.by_file.clone()).await?;
        }
        engine.log_new_problems(&earlier.desired, &desired);
        let changed = desired
            .units
            .values()
            .filter(|unit| earlier.desired.units.get(&unit.id).is_none_or(|before| !Arc::ptr_eq(before, unit)));
        *engine.deferred.lock() = changed.map(|unit| unit.id.clone()).collect();
        *engine.goal.write() = Arc::new(Goal { desired, shields });
        self.published = is_stamped.then(|| snapshot.clone());
        // Freeing a large commit takes a while, and nothing needs to wait for it.
        tokio::task::spawn_blocking(move || drop(earlier));
        Ok(())
    }

    /// Whether every unit that needs a stamp has it. Those that can't get it fail.
    async fn stamp(&mut self, desired: &mut Desired) -> bool {
        let (engine, units) = (&self.engine, &mut desired.units);
        let needing: Vec<_> =
            units.values().filter(|unit| Stamps::apply_to(unit, units)).map(|unit| unit.id.clone()).collect();
        if self.key.is_none() && !needing.is_empty() {
            let name = engine.settings.instance.key_secret();
            let secret =
                Stored { api: &engine.api, namespace: &engine.settings.state_namespace, name: &name, key: "key" };
            match secret.read_or_create(Clearance::Unpaused).await {
                Ok(key) => self.key = Some(key),
                Err(problem) => {
                    for unit in units.values_mut().filter(|unit| needing.contains(&unit.id)).map(Arc::make_mut) {
                        unit.problems.push(unit.own(problem.clone()));
                    }
                    return false;
                }
            }
        }
        let stamped =
            self.stamps.stamp(units, self.key.as_deref().unwrap_or_default().as_bytes(), &engine.settings.instance);
        units.extend(stamped.into_iter().map(|unit| (unit.id.clone(), unit)));
        true
    }
}

impl Engine {
    /// Compiles, and does so again if the cluster tells the scope of a kind that was guessed.
    pub(super) async fn compile(&self, reader: &Reader, snapshot: &Arc<Snapshot>) -> Desired {
        let desired = reader.compile(snapshot, self.discovery.catalog()).await;
        let unknown = desired.custom_kinds.iter().filter(|(kind, _)| !desired.catalog.contains_key(kind));
        // A failure here is met again, and reported, by the unit that has the kind.
        join_all(
            unknown.map(|(kind, api_version)| self.discovery.resolve(kind, kind::split_api_version(api_version).1)),
        )
        .await;
        match self.discovery.catalog() {
            catalog if catalog == desired.catalog => desired,
            catalog => reader.compile(snapshot, catalog).await,
        }
    }

    /// Watches every kind in the state, and returns what stands in the way.
    pub(crate) async fn track_applied_kinds(&self) -> Vec<Problem> {
        let track = async |applied: &AppliedKind| {
            let kind = applied.kind();
            let doing = || format!("list {}, so none of them is pruned", applied.kind);
            let found = self.discovery.resolve_any(&kind, kind::split_api_version(&applied.api_version).1).await;
            match found.map_err(|error| error.problem(doing()))? {
                Some(resource) if resource.namespaced || self.settings.namespaces.is_empty() => {
                    self.tracker.track(&resource).await.map_err(|error| {
                        self.discovery.forget(&resource);
                        error.problem(doing())
                    })
                }
                // Its objects went with its CRD, or are outside the namespaces that the instance is confined to.
                _ => {
                    self.tracker.write_off(&kind);
                    Ok(())
                }
            }
        };
        let state = self.state.get();
        let tracking: Vec<_> = state.kinds.iter().map(&track).collect();
        join_all(tracking).await.into_iter().filter_map(Result::err).map(Problem::into_warning).collect()
    }

    /// Watches each kind that the commit has or that a definition could render, where the daemon may.
    pub(crate) async fn survey(&self, desired: &Desired) -> Result<Vec<Resource>, Problem> {
        let objects = desired.units.values().flat_map(|unit| &unit.objects);
        let mut kinds: BTreeMap<&Kind, &str> =
            daemon::rendered_kinds().map(|resource| (&resource.kind, &*resource.version)).collect();
        kinds.extend(objects.map(|object| (&object.id.kind, &*object.version)));
        let namespaces = &self.settings.namespaces;
        let track = async |(kind, version): (&Kind, &str)| {
            let Some(resource) = self.discovery.resolve(kind, version).await.ok().flatten() else { return Ok(None) };
            let rights = daemon::to_watch(&resource, namespaces).into_iter().collect();
            if (!resource.namespaced && !namespaces.is_empty()) || !self.access.lacking(rights).await?.is_empty() {
                return Ok(None);
            }
            self.tracker.track(&resource).await.map(|()| Some(resource))
        };
        let tracking: Vec<_> = kinds.into_iter().map(&track).collect();
        let tracked: Result<Vec<_>, _> = join_all(tracking).await.into_iter().collect();
        Ok(tracked.map_err(|error| error.problem("look for objects of this instance"))?.into_iter().flatten().collect())
    }

    /// Records the source. If the state is new and objects of ours aren't, they may be another source's.
    async fn bind(&self, desired: &Desired) -> Result<(), Problem> {
        let is_new = self.state.get().source.is_none();
        let tracked = self.survey(desired).await?;
        let found: BTreeSet<_> = self
            .live
            .observed()
            .objects()
            .filter(|(_, seen)| seen.unit.is_some())
            .map(|(id, _)| id.kind.clone())
            .collect();
        let wanted: BTreeSet<_> = desired.owners.keys().map(|id| &id.kind).collect();
        let in_use =
            tracked.iter().filter(|resource| found.contains(&resource.kind) || wanted.contains(&resource.kind));
        let kinds = in_use
            .map(|resource| AppliedKind { api_version: resource.api_version(), kind: resource.kind.name.to_string() });
        self.state
            .update(|state| {
                state.source = Some(self.settings.origin.clone());
                state.unconfirmed |= is_new && !found.is_empty();
                state.kinds.extend(kinds);
            })
            .await
    }

    /// Whether the unit needs no try. If so, it is recorded as being in place.
    pub(super) fn skip_if_settled(&self, unit: &Arc<Unit>, goal: &Goal) -> bool {
        let is_settled = unit.is_applicable() && self.is_settled(unit, goal);
        is_settled
            && self.record(&unit.id, |record| {
                // A try that is under way has the last word.
                let is_idle = record.turn.try_lock().is_ok();
                if is_idle {
                    (record.last_good, record.tried) = (Some(unit.clone()), Some(unit.clone()));
                    record.conclude(Outcome::default());
                }
                is_idle
            })
    }

    async fn apply_all(self: &Arc<Self>, goal: &Arc<Goal>, is_explicit: bool) -> Tally {
        let is_first = self.journal.lock().syncs.is_empty();
        let changed = self.deferred.lock().clone();
        let replacing: BTreeSet<_> = self.state.get().replacements.iter().map(|job| job.unit.clone()).collect();
        let mut phases = BTreeMap::<Phase, Vec<UnitId>>::new();
        for unit in goal.desired.units.values() {
            let is_new = changed.contains(&unit.id);
            let is_retrying = || self.record(&unit.id, |record| record.retry_at.is_some() && record.has_tried(unit));
            if !replacing.contains(&unit.id) && self.skip_if_settled(unit, goal) {
                self.deferred.lock().remove(&unit.id);
                if is_first || is_new || self.record(&unit.id, |record| record.announced.is_some()) {
                    self.announce(&unit.id, goal);
                }
            } else if is_explicit || is_new || !changed.is_empty() || !is_retrying() {
                if is_explicit || !changed.is_empty() {
                    self.record(&unit.id, |record| record.start_afresh());
                }
                phases.entry(plan::phase(unit)).or_default().push(unit.id.clone());
            }
        }
        if is_explicit {
            self.access.forget_refusals();
        }
        for unit in
            replacing.iter().filter(|unit| !goal.desired.units.get(unit).is_some_and(|unit| unit.is_applicable()))
        {
            let _turn = self.turn(unit).await;
            self.finish_replacements(unit).await.ok();
        }
        let mut tally = Tally::default();
        for units in phases.into_values() {
            self.deferred.lock().retain(|unit| units.binary_search(unit).is_err());
            let converge = |unit: UnitId| {
                let engine = self.clone();
                AbortOnDropHandle::new(tokio::spawn(async move { engine.converge(&unit).await }))
            };
            let mut tries = futures::stream::iter(units).map(converge).buffer_unordered(self.settings.concurrency);
            while let Some(done) = tries.next().await {
                tally += done.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()));
            }
        }
        self.deferred.lock().clear();
        self.records.lock().retain(|unit, record| {
            goal.desired.units.contains_key(unit) || goal.preserves(unit) || Arc::strong_count(&record.turn) > 1
        });
        tally
    }

    /// Stores the commit, and drops the kinds that have no objects left, whose rights the admin may now take away.
    async fn record_commit(&self, goal: &Goal) -> Result<(), Problem> {
        let (desired, state) = (&goal.desired, self.state.get());
        let is_whole = desired.problems().iter().all(|problem| !problem.is_error()) && desired.opaque.is_empty();
        let is_unused = |kind: &Kind| {
            !desired.owners.keys().any(|id| id.kind == *kind)
                && self.tracker.doubt(kind).is_none()
                && !self.live.observed().objects().any(|(id, seen)| id.kind == *kind && seen.unit.is_some())
        };
        let unused: Vec<_> = state.kinds.iter().filter(|applied| is_whole && is_unused(&applied.kind())).collect();
        self.state
            .update(|state| {
                state.commit = Some(desired.revision.id.clone());
                state.kinds.retain(|applied| !unused.contains(&applied));
            })
            .await
    }
}
