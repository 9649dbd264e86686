//! Decides, at the moment of each write, whether this process may still make it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{RwLock, RwLockReadGuard};

/// What a call needs before it is sent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Clearance {
    /// The call bypasses the gate, as reads, dry runs and the Lease's own writes do.
    None,
    /// The Lease. The state is written under this alone, as that is where a pause is recorded.
    Leader,
    /// The Lease, and no pause.
    Unpaused,
}

/// The last successful renewal of the Lease.
#[derive(Clone, Copy)]
struct Renewal {
    sent: Instant,
    duration: Duration,
}

impl Renewal {
    /// No write starts in the last third of the Lease.
    fn writes_start_by(self) -> Instant {
        self.sent + self.duration * 2 / 3
    }

    /// A write must be over before a successor can start.
    fn writes_end_by(self) -> Instant {
        self.sent + self.duration * 5 / 6
    }
}

/// Permission for one write, which counts as under way until this is dropped.
pub struct Permit<'a> {
    pub time_left: Duration,
    _in_flight: RwLockReadGuard<'a, ()>,
}

#[derive(Default)]
pub struct WriteGate {
    renewal: Mutex<Option<Renewal>>,
    paused: AtomicBool,
    stopped: AtomicBool,
    in_flight: RwLock<()>,
}

impl WriteGate {
    pub fn renewed(&self, sent: Instant, duration: Duration) {
        *self.renewal.lock() = Some(Renewal { sent, duration });
    }

    /// Closes the gate until the Lease is next written.
    pub fn close(&self) {
        *self.renewal.lock() = None;
    }

    /// Closes the gate for good. The Lease can still be renewed and released.
    pub fn stop(&self) {
        self.stopped.store(true, Ordering::SeqCst);
    }

    /// When the gate closes, unless the Lease is renewed first.
    pub fn closes_at(&self) -> Option<Instant> {
        self.renewal.lock().map(Renewal::writes_start_by)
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

    pub async fn admit(&self, clearance: Clearance) -> Option<Permit<'_>> {
        let in_flight = self.in_flight.read().await;
        let renewal = (*self.renewal.lock())?;
        let now = Instant::now();
        let is_late = now >= renewal.writes_start_by();
        let is_paused = clearance == Clearance::Unpaused && self.is_paused();
        if is_late || is_paused || self.stopped.load(Ordering::SeqCst) {
            return None;
        }
        Some(Permit {
            time_left: renewal.writes_end_by() - now,
            _in_flight: in_flight,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_pause_lets_the_state_through_and_a_stop_does_not() {
        let gate = WriteGate::default();
        assert!(gate.admit(Clearance::Leader).await.is_none());

        gate.renewed(Instant::now(), Duration::from_secs(60));
        gate.set_paused(true);
        assert!(gate.admit(Clearance::Unpaused).await.is_none());
        assert!(gate.admit(Clearance::Leader).await.is_some());

        gate.stop();
        gate.renewed(Instant::now(), Duration::from_secs(60));
        assert!(gate.admit(Clearance::Leader).await.is_none());
    }
}
