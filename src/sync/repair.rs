//! Reacts to changes in the cluster, and retries units that failed.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::task::JoinSet;

use super::Engine;
use super::converge::Extent;
use crate::object::{Kind, ObjectId, UnitId};
use crate::task;

/// How often the retry times are looked through at most, as that takes a pass over all units.
const TICK: Duration = Duration::from_millis(100);

impl Engine {
    /// Runs until it is dropped.
    pub async fn repair(self: Arc<Self>) -> std::convert::Infallible {
        let mut tasks = JoinSet::new();
        // The units that have a task, each with whether it changed again meanwhile.
        let mut running = HashMap::<UnitId, bool>::new();
        let mut next_look = None::<Instant>;
        loop {
            let look = async {
                match next_look {
                    Some(at) => tokio::time::sleep_until(at.into()).await,
                    None => std::future::pending().await,
                }
            };
            let units: HashSet<UnitId> = tokio::select! {
                changes = self.live.changes() => self.units_touched_by(changes),
                Some(done) = tasks.join_next() => {
                    let unit = task::outcome(done);
                    (running.remove(&unit) == Some(true)).then_some(unit).into_iter().collect()
                }
                () = self.rescheduled.notified() => {
                    next_look = next_look.into_iter().chain([Instant::now() + TICK]).min();
                    HashSet::new()
                }
                () = look => {
                    let (due, next) = self.take_due_retries();
                    next_look = next.map(|at| at.max(Instant::now() + TICK));
                    due
                }
            };
            for unit in units
                .into_iter()
                .filter(|unit| !self.deferred.lock().contains(unit))
            {
                if running.insert(unit.clone(), false).is_some() {
                    running.insert(unit, true);
                    continue;
                }
                let engine = self.clone();
                tasks.spawn(async move {
                    engine.repair_unit(&unit).await;
                    unit
                });
            }
        }
    }

    async fn repair_unit(&self, id: &UnitId) {
        // Most changes are the echoes of a pass that is still writing this unit, and they must take no slot.
        drop(self.turn(id).await);
        let goal = self.goal();
        if !goal
            .desired
            .units
            .get(id)
            .is_some_and(|unit| self.skip_if_settled(unit, &goal))
        {
            let _slot = self.repairs.acquire().await;
            self.converge(id, Extent::Whole).await;
        }
        self.announce(id, &self.goal());
    }

    fn units_touched_by(&self, changes: HashMap<ObjectId, Option<UnitId>>) -> HashSet<UnitId> {
        let goal = self.goal();
        let mut units = HashSet::new();
        for (id, unit) in changes {
            units.extend(
                goal.desired
                    .owners
                    .get(&id)
                    .cloned()
                    .into_iter()
                    .chain(unit.filter(|unit| goal.preserves(unit))),
            );
            if id.kind != Kind::NAMESPACE {
                continue;
            }
            // What failed for want of this namespace needn't wait out its backoff.
            for (unit, record) in self
                .records
                .lock()
                .iter_mut()
                .filter(|(_, record)| record.retry_at.is_some())
            {
                if record
                    .tried
                    .iter()
                    .flat_map(|tried| &tried.objects)
                    .any(|object| object.id.namespace.as_ref() == Some(&id.name))
                {
                    record.start_afresh();
                    units.insert(unit.clone());
                }
            }
        }
        units
    }

    /// The units whose retry is due, and the time of the next one after them.
    fn take_due_retries(&self) -> (HashSet<UnitId>, Option<Instant>) {
        let (mut records, now) = (self.records.lock(), Instant::now());
        let due = records
            .iter_mut()
            .filter_map(|(unit, record)| {
                record
                    .retry_at
                    .take_if(|at| *at <= now)
                    .map(|_| unit.clone())
            })
            .collect();
        (
            due,
            records.values().filter_map(|record| record.retry_at).min(),
        )
    }
}
