//! Decides, at the moment of each write, whether this process may still make it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{RwLock, RwLockReadGuard};

/// What a call needs before it is sent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Clearance {
    None,
    /// The Lease. The state is written under this alone, as that is where a pause is recorded.
    Leader,
    Unpaused,
}

#[derive(Default)]
pub struct WriteGate {
    /// When the last successful renewal was sent, and the Lease's duration.
    term: Mutex<Option<(Instant, Duration)>>,
    paused: AtomicBool,
    in_flight: RwLock<()>,
}

impl WriteGate {
    pub fn renewed(&self, sent: Instant, duration: Duration) {
        *self.term.lock() = Some((sent, duration));
    }

    pub fn close(&self) {
        *self.term.lock() = None;
    }

    /// No write starts in the last third of the Lease.
    pub fn closes_at(&self) -> Option<Instant> {
        self.term
            .lock()
            .map(|(sent, duration)| sent + duration * 2 / 3)
    }

    pub fn is_paused(&self) -> bool {
        self.paused.load(Ordering::SeqCst)
    }

    pub fn set_paused(&self, paused: bool) {
        self.paused.store(paused, Ordering::SeqCst);
    }

    /// Waits for the writes that are under way.
    pub async fn drain(&self) {
        drop(self.in_flight.write().await);
    }

    /// Leave to write, and the time within which the write must end so that it is over before a successor starts.
    pub async fn admit(&self, clearance: Clearance) -> Option<(RwLockReadGuard<'_, ()>, Duration)> {
        let guard = self.in_flight.read().await;
        let (sent, duration) = (*self.term.lock())?;
        let elapsed = sent.elapsed();
        let is_open =
            elapsed < duration * 2 / 3 && !(clearance == Clearance::Unpaused && self.is_paused());
        is_open.then(|| (guard, duration * 5 / 6 - elapsed))
    }
}
