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
    has_asked: bool,
}

impl Window {
    pub fn open(now: Instant) -> Self {
        Self {
            closes: now + LENGTH,
            failures: 0,
            retry_at: None,
            has_asked: false,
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
        self.has_asked = false;
        cx.effects.push(Effect::WakeAt(at, Timer::Window));
        Some(self)
    }

    /// If it hasn't, a sync of the schedule is for a new window.
    pub fn has_asked_for_retry(&self) -> bool {
        self.has_asked
    }

    pub fn wake(&mut self, cx: &mut Context) {
        let is_due = self.retry_at.take_if(|at| *at <= cx.now).is_some();
        if is_due && cx.now < self.closes {
            self.has_asked = true;
            cx.effects.push(Effect::RequestSync(Reason::Schedule));
        }
    }
}
