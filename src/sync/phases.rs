//! Applies all units of a commit, phase by phase.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::StreamExt;
use tokio_util::task::AbortOnDropHandle;

use super::converge::Extent;
use super::plan::{self, Phase};
use super::record::Outcome;
use super::{Engine, Goal};
use crate::compile::Unit;
use crate::object::UnitId;
use crate::report::status::Tally;
use crate::task;

impl Engine {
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

    pub(super) async fn apply_all(self: &Arc<Self>, goal: &Arc<Goal>, is_explicit: bool) -> Tally {
        let is_first = self.journal.lock().syncs.is_empty();
        let changed = self.deferred.lock().clone();
        let replacing: BTreeSet<_> = self.state.get().replacements.iter().map(|job| job.unit.clone()).collect();
        let mut phases = BTreeMap::<Phase, Vec<UnitId>>::new();
        for unit in goal.desired.units.values() {
            // After a start, this compares each object with its fields, and HTTP and the Lease must not wait for that.
            tokio::task::consume_budget().await;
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
                for phase in plan::phases(unit, &self.live.observed()) {
                    phases.entry(phase).or_default().push(unit.id.clone());
                }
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
        for (phase, units) in phases {
            let extent = if phase == Phase::Roles { Extent::BeforeBindings } else { Extent::Whole };
            if extent == Extent::Whole {
                self.deferred.lock().retain(|unit| units.binary_search(unit).is_err());
            }
            let converge = |unit: UnitId| {
                let engine = self.clone();
                AbortOnDropHandle::new(tokio::spawn(async move { engine.converge(&unit, extent).await }))
            };
            let mut tries = futures::stream::iter(units).map(converge).buffer_unordered(self.settings.concurrency);
            while let Some(done) = tries.next().await {
                tally += task::outcome(done);
            }
        }
        self.deferred.lock().clear();
        self.records.lock().retain(|unit, record| {
            goal.desired.units.contains_key(unit) || goal.preserves(unit) || Arc::strong_count(&record.turn) > 1
        });
        tally
    }
}
