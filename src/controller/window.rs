//! Keeps a change window open for a while, if its commit could not be fetched or stored at once.

use std::time::{Duration, Instant};

use super::context::Context;
use super::effect::{Effect, Level};
use super::input::Timer;
use crate::backoff;
use crate::model::request::Reason;

/// After this long, a commit would arrive at a time that nobody chose.
const LENGTH: Duration = Duration::from_secs(15 * 60);
const FIRST_RETRY: Duration = Duration::from_secs(1);
const LAST_RETRY: Duration = Duration::from_secs(60);

/// A time of the schedule whose commit is still to be taken.
pub struct Window {
    closes: Instant,
    failures: u32,
    retry_at: Option<Instant>,
}

impl Window {
    pub fn open(now: Instant) -> Self {
        Self {
            closes: now + LENGTH,
            failures: 0,
            retry_at: None,
        }
    }

    /// Plans the next try, or returns `None` if the window would be closed by then.
    pub fn plan_retry(mut self, cx: &mut Context) -> Option<Self> {
        let at = cx.now + backoff::seeded_delay(self.failures, FIRST_RETRY, LAST_RETRY, cx.rng);
        if at >= self.closes {
            let text =
                "no commit could be taken in this change window, so the next one is waited for";
            cx.log(Level::Warn, None, text);
            return None;
        }
        self.failures += 1;
        self.retry_at = Some(at);
        cx.effects.push(Effect::WakeAt(at, Timer::Window));
        Some(self)
    }

    pub fn is_open(&self, now: Instant) -> bool {
        now < self.closes
    }

    pub fn wake(&mut self, cx: &mut Context) {
        let is_due = self.retry_at.take_if(|at| *at <= cx.now).is_some();
        if is_due && self.is_open(cx.now) {
            cx.effects.push(Effect::RequestSync(Reason::Schedule));
        }
    }
}
