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
use crate::model::status::Tally;
use crate::object::UnitId;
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
        let replacing: BTreeSet<_> = self
            .state
            .get()
            .replacements
            .iter()
            .map(|job| job.unit.clone())
            .collect();
        let mut phases = BTreeMap::<Phase, Vec<&Unit>>::new();
        for unit in goal.desired.units.values() {
            // After a start, this compares each object with its fields, and HTTP and the Lease must not wait for that.
            tokio::task::consume_budget().await;
            let is_new = changed.contains(&unit.id);
            let is_retrying = || {
                self.record(&unit.id, |record| {
                    record.retry_at.is_some() && record.has_tried(unit)
                })
            };
            if !replacing.contains(&unit.id) && self.skip_if_settled(unit, goal) {
                self.deferred.lock().remove(&unit.id);
                if is_first || is_new || self.record(&unit.id, |record| record.announced.is_some())
                {
                    self.announce(&unit.id, goal);
                }
            } else if is_explicit || is_new || !changed.is_empty() || !is_retrying() {
                if is_explicit || !changed.is_empty() {
                    self.record(&unit.id, |record| record.start_afresh());
                }
                phases.entry(plan::phase(unit)).or_default().push(unit);
            }
        }
        if is_explicit {
            self.access.forget_refusals();
        }
        for unit in replacing.iter().filter(|unit| {
            !goal
                .desired
                .units
                .get(unit)
                .is_some_and(|unit| unit.is_applicable())
        }) {
            let _turn = self.turn(unit).await;
            self.finish_replacements(unit).await.ok();
        }
        let mut tally = Tally::default();
        for units in phases.into_values() {
            tally += self.apply_phase(&units).await;
        }
        self.deferred.lock().clear();
        self.records.lock().retain(|unit, record| {
            goal.desired.units.contains_key(unit)
                || goal.preserves(unit)
                || Arc::strong_count(&record.turn) > 1
        });
        tally
    }

    /// Units with a new role are queued twice, first as far as that role. No unit waits for another to finish.
    async fn apply_phase(self: &Arc<Self>, units: &[&Unit]) -> Tally {
        let mut queue = Vec::new();
        for unit in units {
            if plan::has_new_role(unit, &self.live.observed()) {
                // It stays deferred, or the echo of its role would have a repair create its binding.
                queue.push((unit.id.clone(), Extent::BeforeBindings));
            } else {
                self.deferred.lock().remove(&unit.id);
            }
        }
        queue.extend(units.iter().map(|unit| (unit.id.clone(), Extent::Whole)));
        let converge = |(unit, extent): (UnitId, Extent)| {
            if extent == Extent::Whole {
                self.deferred.lock().remove(&unit);
            }
            let engine = self.clone();
            AbortOnDropHandle::new(tokio::spawn(
                async move { engine.converge(&unit, extent).await },
            ))
        };
        let mut tries = futures::stream::iter(queue)
            .map(converge)
            .buffer_unordered(self.settings.concurrency);
        let mut tally = Tally::default();
        while let Some(done) = tries.next().await {
            tally += task::outcome(done);
        }
        tally
    }
}
