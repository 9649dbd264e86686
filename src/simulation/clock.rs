//! Simulated time, which passes only when it is told to.

use std::time::{Duration, Instant};

pub struct Clock {
    start: Instant,
    elapsed: Duration,
}

impl Clock {
    pub fn start() -> Self {
        Self {
            start: Instant::now(),
            elapsed: Duration::ZERO,
        }
    }

    pub fn advance(&mut self, duration: Duration) {
        self.elapsed += duration;
    }

    pub fn now(&self) -> Instant {
        self.start + self.elapsed
    }

    /// The time as the API server stamps it on objects.
    pub fn second(&self) -> i64 {
        self.elapsed.as_secs().cast_signed()
    }
}
