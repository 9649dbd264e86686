//! What the engine remembers of each unit between tries.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Engine;
use crate::backoff;
use crate::compile::Unit;
use crate::object::{ObjectId, UnitId};
use crate::problem::Problem;

const FIRST_RETRY: Duration = Duration::from_millis(500);
const LAST_RETRY: Duration = Duration::from_secs(30);

/// This many repairs of one object, each within `FIGHT_GAP` of the last, are a fight.
const FIGHT_REPAIRS: u32 = 5;
const FIGHT_GAP: Duration = Duration::from_secs(10);
const LONGEST_TRUCE: Duration = Duration::from_secs(300);

#[derive(Default)]
pub struct Record {
    /// Held while the unit is written or pruned, so that an older commit never lands after a newer one.
    pub turn: Arc<tokio::sync::Mutex<()>>,
    /// The last form that was applied whole. It is what drift is repaired to while a newer one can't be applied.
    pub last_good: Option<Arc<Unit>>,
    /// The form that `outcome` is about.
    pub tried: Option<Arc<Unit>>,
    pub outcome: Outcome,
    /// The API server's warnings on the latest write of each object.
    pub warnings: Vec<(ObjectId, String)>,
    failures: u32,
    pub retry_at: Option<Instant>,
    pub fights: Vec<Fight>,
    /// The trouble that was last logged and sent as an Event.
    pub announced: Option<String>,
    pub logged_notes: Vec<Problem>,
}

/// How a try ended. With nothing set, the unit is in place.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outcome {
    pub error: Option<Problem>,
    /// What was left undone without failing the unit, and is tried again.
    pub notes: Vec<Problem>,
    /// What the cluster must do before the unit can go on.
    pub waiting: Option<String>,
}

impl Record {
    pub fn conclude(&mut self, outcome: Outcome) {
        let is_done = outcome == Outcome::default();
        self.retry_at = (!is_done)
            .then(|| Instant::now() + backoff::delay(self.failures, FIRST_RETRY, LAST_RETRY));
        self.failures = if is_done {
            0
        } else {
            self.failures.saturating_add(1)
        };
        self.outcome = outcome;
        self.fights.retain(|fight| !fight.is_over());
        let truces = self
            .fights
            .iter()
            .map(|fight| fight.until)
            .filter(|until| Instant::now() < *until);
        self.retry_at = self.retry_at.into_iter().chain(truces).min();
    }

    pub fn has_tried(&self, unit: &Unit) -> bool {
        self.tried.as_ref().is_some_and(|tried| tried.matches(unit))
    }

    pub fn is_backing_off(&self) -> bool {
        self.outcome.error.is_some() && self.retry_at.is_some_and(|at| Instant::now() < at)
    }

    pub fn start_afresh(&mut self) {
        self.failures = 0;
        self.retry_at = None;
    }

    pub fn fight_over(&mut self, object: &ObjectId) -> &mut Fight {
        self.fights.retain(|fight| !fight.is_over());
        let index = self
            .fights
            .iter()
            .position(|fight| fight.object == *object)
            .unwrap_or_else(|| {
                self.fights.push(Fight {
                    object: object.clone(),
                    repairs: 0,
                    until: Instant::now(),
                    account: None,
                });
                self.fights.len() - 1
            });
        &mut self.fights[index]
    }
}

/// The recent repairs of one object.
pub struct Fight {
    object: ObjectId,
    repairs: u32,
    /// No repair before this.
    until: Instant,
    /// Who is fighting, and over what.
    pub account: Option<Problem>,
}

impl Fight {
    pub fn is_over(&self) -> bool {
        Instant::now() > self.until + FIGHT_GAP
    }

    pub fn is_in_truce(&self) -> bool {
        Instant::now() < self.until
    }

    pub fn count_repair(&mut self) {
        self.repairs += 1;
        let truce = self
            .repairs
            .checked_sub(FIGHT_REPAIRS)
            .map(|rounds| backoff::delay(rounds, Duration::from_secs(1), LONGEST_TRUCE));
        self.until = Instant::now() + truce.unwrap_or_default();
    }
}

impl Engine {
    pub(super) fn record<T>(&self, unit: &UnitId, access: impl FnOnce(&mut Record) -> T) -> T {
        access(self.records.lock().entry(unit.clone()).or_default())
    }

    pub(super) async fn turn(&self, unit: &UnitId) -> tokio::sync::OwnedMutexGuard<()> {
        self.record(unit, |record| record.turn.clone())
            .lock_owned()
            .await
    }
}
