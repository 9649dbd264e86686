//! Keeps a pause or a hold stored: each is a promise that must outlast this process, even if its ConfigMap is deleted.

use std::time::{Duration, Instant};

use super::context::Context;
use super::effect::{Effect, Level};
use super::input::Timer;
use crate::model::settings::Operation;
use crate::model::state::State;
use crate::problem::Problem;

const INTERVAL: Duration = Duration::from_secs(3);

#[derive(Default)]
pub enum StateCheck {
    #[default]
    Off,
    DueAt(Instant),
    /// With the store's activity when the read began.
    Reading(u64),
}

fn holds_promise(state: &State) -> bool {
    state.paused || state.hold.is_some()
}

impl StateCheck {
    pub fn advance(&mut self, cx: &mut Context) {
        let is_needed = holds_promise(&cx.store.wanted) && cx.settings.operation != Operation::Once;
        match *self {
            Self::Off if is_needed => {
                let at = cx.now + INTERVAL;
                cx.effects.push(Effect::WakeAt(at, Timer::State));
                *self = Self::DueAt(at);
            }
            Self::DueAt(_) if !is_needed => *self = Self::Off,
            Self::DueAt(at) if at <= cx.now => {
                cx.effects.push(Effect::CheckState);
                *self = Self::Reading(cx.store.activity());
            }
            _ => {}
        }
    }

    pub fn take_result(&mut self, result: Result<Option<State>, Problem>, cx: &mut Context) {
        let Self::Reading(activity) = std::mem::take(self) else {
            return;
        };
        let is_outdated = activity != cx.store.activity() || cx.store.is_writing();
        let Some(found) = result.ok().filter(|_| !is_outdated) else {
            return;
        };
        let wanted = &cx.store.wanted;
        let agrees = |found: &State| found.paused == wanted.paused && found.hold == wanted.hold;
        if holds_promise(wanted) && !found.as_ref().is_some_and(agrees) {
            let text = "the state's ConfigMap was deleted or changed, and is written again";
            cx.log(Level::Warn, None, text);
            cx.store.rewrite();
        }
    }
}
