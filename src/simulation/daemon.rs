//! One process of the daemon: the real controller, and what the engine keeps around it.

use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;

use super::cluster::Cluster;
use super::commit::Commit;
use super::git::Git;
use super::watches::Watches;
use crate::controller::{self, Controller, Effect, Input, ReadFailure, Reading, Revision, Timer};
use crate::model::observed::Observed;
use crate::model::request::{Reason, Request};
use crate::model::settings::{Operation, Settings};
use crate::model::status::{Detail, Status};

pub struct Daemon {
    settings: Arc<Settings>,
    pub controller: Controller,
    last_fetched: Option<Rc<Commit>>,
    /// The numbers of all commits whose files this process has had.
    pub fetched: BTreeSet<usize>,
    pub has_failed_fetch: bool,
    /// All requests that wait, merged into one.
    pub waiting_sync: Option<Request>,
    pub term: Term,
}

/// All that is lost with the Lease.
#[derive(Default)]
pub struct Term {
    pub watches: Watches,
    pub timers: BTreeSet<(Instant, Timer)>,
    pub sync: Option<Request>,
    /// The pause or resume that is being stored.
    pub pause: Option<bool>,
    pub waiting_pauses: VecDeque<bool>,
}

impl Daemon {
    pub fn start(settings: Arc<Settings>, seed: u64) -> Self {
        Self {
            controller: Controller::new(settings.clone(), seed),
            settings,
            last_fetched: None,
            fetched: BTreeSet::new(),
            has_failed_fetch: false,
            waiting_sync: None,
            term: Term::default(),
        }
    }

    pub fn lead(&mut self, cluster: &Cluster, had_other_leader: bool) -> Input {
        self.request(match self.settings.operation {
            Operation::Scheduled => Reason::Upkeep,
            Operation::Continuous | Operation::Once => Reason::Start,
        });
        Input::Lead(controller::Term {
            state: cluster.state.clone(),
            had_other_leader,
            was_paused: cluster.lease_says_paused,
        })
    }

    pub fn follow(&mut self, now: Instant) {
        let ended = std::mem::take(&mut self.term);
        if let Some(unanswered) = ended.sync {
            self.request(unanswered);
        }
        let nothing = Observed::default();
        self.controller.handle(Input::Follow, &nothing, now);
    }

    pub fn request(&mut self, request: impl Into<Request>) {
        let request = request.into();
        let waiting = self.waiting_sync.get_or_insert_default();
        waiting.reasons.extend(request.reasons);
        waiting.confirmations.extend(request.confirmations);
    }

    pub fn poll(&mut self) {
        self.request(match self.settings.operation {
            Operation::Scheduled => Reason::Upkeep,
            Operation::Continuous | Operation::Once => Reason::Poll,
        });
    }

    pub fn handle(&mut self, input: Input, now: Instant) -> Vec<Effect> {
        let observed = &self.term.watches.observed;
        self.controller.handle(input, observed, now)
    }

    pub fn take_news(&mut self) -> Option<Input> {
        let observed = &mut self.term.watches.observed;
        let has_news = observed.has_news();
        has_news.then(|| Input::News(observed.take_news()))
    }

    /// The controller takes one pause and one sync at a time.
    pub fn take_waiting_call(&mut self) -> Option<Input> {
        if self.term.pause.is_none()
            && let Some(paused) = self.term.waiting_pauses.pop_front()
        {
            self.term.pause = Some(paused);
            return Some(Input::Pause(paused));
        }
        if self.term.sync.is_some() {
            return None;
        }
        let request = self.waiting_sync.take()?;
        self.term.sync = Some(request.clone());
        Some(Input::Sync {
            request,
            started: Timestamp::UNIX_EPOCH,
        })
    }

    pub fn has_due_timer(&self, now: Instant) -> bool {
        self.term.timers.first().is_some_and(|(at, _)| *at <= now)
    }

    pub fn read(&mut self, revision: &Revision, git: &Git) -> Result<Reading, ReadFailure> {
        let commit = match (&self.last_fetched, revision) {
            (Some(last), Revision::Commit(id)) if last.id() == id => last.clone(),
            _ => {
                let fetched = git.fetch(revision);
                self.has_failed_fetch = fetched.is_err();
                fetched?
            }
        };
        let desired = commit.desired.clone();
        self.fetched.insert(commit.number);
        self.last_fetched = Some(commit);
        Ok(Reading {
            desired,
            followed_ref: None,
        })
    }

    /// Whether this process can read the commit without Git.
    pub fn has_in_hand(&self, commit: &Commit) -> bool {
        let last = self.last_fetched.as_ref();
        last.is_some_and(|last| last.number == commit.number)
    }

    pub fn status(&self, now: Instant) -> Status {
        let observed = &self.term.watches.observed;
        self.controller.status(&Detail::default(), observed, now)
    }
}
