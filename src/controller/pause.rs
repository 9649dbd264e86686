//! A pause or a resume, from the request to its answer.

use super::context::Context;
use super::effect::{Effect, Level};
use super::store::{Store, Ticket};
use crate::model::request::Reason;

pub struct PauseRequest {
    ticket: Ticket,
    was_paused: bool,
}

impl PauseRequest {
    /// It is written even if it changes nothing, as the state's ConfigMap may have been deleted.
    pub fn begin(paused: bool, store: &mut Store) -> Self {
        let was_paused = std::mem::replace(&mut store.wanted.paused, paused);
        Self {
            ticket: store.rewrite(),
            was_paused,
        }
    }

    pub fn cancel(&self, store: &mut Store) {
        store.wanted.paused = self.was_paused;
    }

    /// Answers the request if its write has ended, and tells whether it has.
    pub fn answer(&self, cx: &mut Context) -> bool {
        let Some(result) = cx.store.result(self.ticket) else {
            return false;
        };
        match result {
            Ok(()) if cx.store.is_paused() => cx.log(Level::Info, None, "paused"),
            Ok(()) => cx.log(Level::Info, None, "resumed"),
            Err(_) => self.cancel(cx.store),
        }
        cx.effects.push(Effect::PauseStored(result));
        // It applies what was committed meanwhile, and brings the last report up to date.
        cx.effects.push(Effect::RequestSync(Reason::Upkeep));
        true
    }
}
