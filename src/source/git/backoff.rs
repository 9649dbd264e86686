//! Spaces out a download that keeps failing.
//!
//! Nothing is kept of a download that fails. A history that is too large, or too slow for the timeout, would otherwise
//! be downloaded up to that point at every poll.

use std::time::{Duration, Instant};

use super::failure::Failure;
use crate::problem::Problem;

/// The pause after each failure in a row. One failure may be chance, or a damaged cache, so it costs no pause.
const PAUSE_MINUTES: [u64; 5] = [0, 1, 5, 15, 30];

#[derive(Default)]
pub struct Backoff {
    failures: usize,
    pause: Option<Pause>,
}

struct Pause {
    end: Instant,
    reason: Problem,
}

impl Backoff {
    /// Runs `download`, or during a pause gives its last error again.
    pub fn attempt<T>(
        &mut self,
        download: impl FnOnce() -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        if let Some(pause) = &self.pause
            && Instant::now() < pause.end
        {
            return Err(Failure::Other(pause.reason.clone()));
        }
        let outcome = download();
        match &outcome {
            Ok(_) => *self = Self::default(),
            Err(failure) => self.begin_pause(failure.problem().clone()),
        }
        outcome
    }

    fn begin_pause(&mut self, mut reason: Problem) {
        let minutes = PAUSE_MINUTES[self.failures.min(PAUSE_MINUTES.len() - 1)];
        self.failures += 1;
        reason.cause += &format!(" (the search for the commit pauses for {minutes} min)");
        let end = Instant::now() + Duration::from_secs(60 * minutes);
        self.pause = Some(Pause { end, reason });
    }
}
