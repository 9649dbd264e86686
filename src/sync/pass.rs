//! One sync: read the source, apply in phases, prune, and record the commit.

use std::sync::Arc;
use std::time::Instant;

use super::plan::orphans;
use super::plan::shields::{Past, ProtectedUnits};
use super::reader::Reader;
use super::{Engine, Goal};
use crate::cluster::fence::Clearance;
use crate::compile::{Desired, ReferenceHashes};
use crate::model::request::Request;
use crate::model::status::{SyncReport, Tally};
use crate::problem::Problem;
use crate::report::commit_status::Poster;
use crate::source::Snapshot;

/// What passes hand on to each other.
pub struct Passes {
    engine: Arc<Engine>,
    reader: Reader,
    snapshot: Option<Arc<Snapshot>>,
    /// The snapshot that the goal was made from, unless making it must be tried again.
    published: Option<Arc<Snapshot>>,
    stamps: ReferenceHashes,
    key: Option<String>,
}

impl Passes {
    pub fn new(engine: Arc<Engine>, reader: Reader) -> Self {
        Self {
            engine,
            reader,
            snapshot: None,
            published: None,
            stamps: ReferenceHashes::default(),
            key: None,
        }
    }

    pub async fn run(&mut self, request: &Request, poster: Option<&Poster>) -> SyncReport {
        let (engine, began) = (self.engine.clone(), Instant::now());
        let mut report = SyncReport::begun(request);
        engine.journal.lock().syncing = true;
        let (fetched, mut warnings) =
            tokio::join!(self.fetch(request), engine.track_applied_kinds());
        let mut errors = Vec::from_iter(fetched.clone().err());
        if let Some(snapshot) = self.snapshot.clone() {
            if engine.state.get().commit.as_ref() != Some(&snapshot.revision.id)
                && !engine.api.fence.is_paused()
            {
                poster
                    .iter()
                    .for_each(|poster| poster.begun(&snapshot.revision.id));
            }
            match self
                .sync(&snapshot, request, fetched.is_ok(), &mut report.changes)
                .await
            {
                Ok(failures) => errors.extend(failures),
                Err(problem) => errors.push(problem),
            }
            report.commit = Some(snapshot.revision.id.clone());
            report.concerns_commit = fetched.is_ok() && !engine.api.fence.is_paused();
        }
        if engine
            .goal()
            .desired
            .units
            .values()
            .any(|unit| unit.outline.is_some())
        {
            let crashes = engine.tracker.track_crashes().await;
            warnings.extend(
                crashes
                    .err()
                    .map(|error| error.problem("watch pods").into_warning()),
            );
        }
        let report = engine.close_pass(report, began, errors, warnings);
        poster.iter().for_each(|poster| poster.ended(&report));
        report
    }

    async fn fetch(&mut self, request: &Request) -> Result<(), Problem> {
        if !request.takes_new_commits() && self.snapshot.is_some() {
            return self
                .engine
                .journal
                .lock()
                .fetch_error
                .clone()
                .map_or(Ok(()), Err);
        }
        // Between change windows, a restart goes on with the commit that was last applied.
        let state = self.engine.state.get();
        let pinned = state.commit.clone().filter(|_| {
            !request.takes_new_commits()
                && state.source.as_ref() == Some(&self.engine.settings.origin)
        });
        let read = self
            .reader
            .read(pinned)
            .await
            .map(|snapshot| self.snapshot = Some(snapshot));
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
        if !self.published.as_ref().is_some_and(is_same)
            || engine.goal().desired.catalog != engine.discovery.catalog()
        {
            self.publish(snapshot, is_bound).await?;
        }
        let (goal, was_barred) = (engine.goal(), engine.bar_to_pruning().is_some());
        let applied = engine.apply_all(&goal, request.is_explicit()).await;
        *tally += applied;
        if engine.api.fence.is_paused() {
            return Ok(Vec::new());
        }
        let catalog = engine.discovery.catalog();
        // A kind that was found since may change what a file means, and a failed fetch may hide a newer commit.
        let is_certain = is_fresh
            && goal.desired.custom_kinds.keys().all(|kind| {
                goal.desired.catalog.get(kind) == catalog.get(kind)
                    || goal.desired.units.values().any(|unit| {
                        unit.defines
                            .as_ref()
                            .is_some_and(|defined| defined.kind == *kind)
                    })
            });
        let mut failures = if is_certain {
            engine.prune(&goal, &request.confirmations, tally).await?
        } else {
            Vec::new()
        };
        if was_barred && engine.bar_to_pruning().is_none() {
            *tally += engine.apply_all(&goal, false).await;
        }
        let hold = engine.state.get().hold.clone();
        for written in request.confirmations.iter().filter(|written| {
            hold.is_some() && !orphans::names_commit(written, &goal.desired.revision.id)
        }) {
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
        let remembered = state
            .shields
            .values()
            .flatten()
            .chain(earlier.desired.units.keys());
        absent.extend(
            remembered
                .filter(|unit| !desired.units.contains_key(unit))
                .cloned(),
        );
        let shields = ProtectedUnits::of(&desired, past, &absent);
        if !engine.api.fence.is_paused() {
            engine
                .state
                .update(|state| state.shields = shields.by_file.clone())
                .await?;
        }
        engine.log_new_problems(&earlier.desired, &desired);
        let changed = desired.units.values().filter(|unit| {
            earlier
                .desired
                .units
                .get(&unit.id)
                .is_none_or(|before| !Arc::ptr_eq(before, unit))
        });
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
        let waiting = if self.key.is_none() {
            ReferenceHashes::due(units)
        } else {
            Vec::new()
        };
        if !waiting.is_empty() {
            match engine
                .key_secret()
                .read_or_create(Clearance::Unpaused)
                .await
            {
                Ok(key) => self.key = Some(key),
                Err(problem) => {
                    for unit in units
                        .values_mut()
                        .filter(|unit| waiting.contains(&unit.id))
                        .map(Arc::make_mut)
                    {
                        unit.problems.push(unit.own(problem.clone()));
                    }
                    return false;
                }
            }
        }
        self.stamps.stamp(
            units,
            self.key.as_deref().unwrap_or_default().as_bytes(),
            &engine.settings.instance,
        );
        true
    }
}
