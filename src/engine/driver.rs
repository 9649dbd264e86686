//! The loop that owns the controller.

use std::sync::Arc;
use std::time::Instant;

use futures::StreamExt;
use jiff::Timestamp;
use tokio::sync::{Mutex, mpsc, oneshot};

use super::command::{Command, Ending};
use super::effects;
use super::leader::Leader;
use super::loader::Loader;
use super::log::LogContext;
use super::outputs::Outputs;
use super::preflight::check_source;
use super::reader::Reader;
use super::term::TermResources;
use crate::cluster::api::Api;
use crate::cluster::applications::ApplicationWatch;
use crate::cluster::lease::Handover;
use crate::compile::Desired;
use crate::controller::{self, Controller, Input};
use crate::model::injection::InjectionStatus;
use crate::model::observed::Observed;
use crate::model::settings::{Operation, Settings};
use crate::model::state::State;
use crate::model::status::{Census, Detail, Status};
use crate::problem::Problem;
use crate::task;

pub struct LeadCall {
    pub handover: Handover,
    pub reply: oneshot::Sender<Result<Leader, Problem>>,
}

/// All that outlasts a term.
pub struct Driver {
    api: Api,
    settings: Arc<Settings>,
    controller: Controller,
    loader: Arc<Mutex<Loader>>,
    outputs: Outputs,
    /// Stays set over terms that fail to begin, until the controller is told.
    had_other_leader: bool,
    syncs_begun: u64,
}

impl Driver {
    pub fn new(api: Api, settings: Arc<Settings>, reader: Reader, outputs: Outputs) -> Self {
        let loader = Loader::new(reader, settings.clone(), outputs.metrics.clone());
        Self {
            api,
            controller: Controller::new(settings.clone(), fastrand::u64(..)),
            settings,
            loader: Arc::new(Mutex::new(loader)),
            outputs,
            had_other_leader: false,
            syncs_begun: 0,
        }
    }

    /// Serves one term after another, until the channel is closed.
    pub async fn run(mut self, mut calls: mpsc::UnboundedReceiver<LeadCall>) {
        while let Some(mut call) = calls.recv().await {
            self.had_other_leader |= call.handover.had_other_holder;
            let prepared = tokio::select! {
                prepared = self.prepare_term() => prepared,
                () = call.reply.closed() => continue,
            };
            match prepared {
                Ok((term, state)) => self.lead(term, state, call).await,
                Err(problem) => _ = call.reply.send(Err(problem)),
            }
        }
    }

    async fn prepare_term(&self) -> Result<(TermResources, Option<State>), Problem> {
        // A client's connections run on the thread that made it.
        let api = self.api.reconnect()?;
        let term = TermResources::new(api, &self.settings, self.loader.clone());
        // The last leader may have changed the state since it was checked.
        let state = term.store.read().await?;
        check_source(&self.settings, state.as_ref())?;
        if self.had_other_leader {
            self.loader.lock().await.forget_key();
        }
        Ok((term, state))
    }

    async fn lead(&mut self, mut term: TermResources, state: Option<State>, call: LeadCall) {
        let found = controller::Term {
            state,
            had_other_leader: std::mem::take(&mut self.had_other_leader),
            was_paused: call.handover.was_paused,
        };
        self.feed(&mut term, Input::Lead(found));

        let (sender, mut commands) = mpsc::unbounded_channel();
        let leader = Leader::new(sender, term.progress.subscribe());
        // If the caller has gone, this drops the only sender, and so ends the term.
        _ = call.reply.send(Ok(leader));
        let ending = self.serve(&mut term, &mut commands).await;
        if let Ending::WindDown { grace, last_status } = ending {
            _ = tokio::time::timeout(grace, term.wind_down()).await;
            _ = last_status.send(self.status(&term, &Detail::default()));
        }
        drop(term);
        self.follow();
        // Whoever ended the term waits for this, and may then take the Lease again.
        drop(commands);
    }

    fn follow(&mut self) {
        let nothing = Observed::default();
        // Nothing is left that could carry out an effect.
        self.controller
            .handle(Input::Follow, &nothing, Instant::now());
    }

    async fn serve(
        &mut self,
        term: &mut TermResources,
        commands: &mut mpsc::UnboundedReceiver<Command>,
    ) -> Ending {
        loop {
            let wakeup = tokio::select! {
                command = commands.recv() => match command {
                    Some(command) => Wakeup::Obey(command),
                    None => return Ending::Abort,
                },
                Some(joined) = term.tasks.join_next() => Wakeup::Feed(task::outcome(joined)),
                Some(due) = term.timers.next() => Wakeup::Feed(Some(Input::Wake(due.into_inner()))),
                () = term.live.await_news() => Wakeup::Feed(None),
            };
            // The controller must know of each change in `Observed` before it decides by it.
            self.feed_news(term);
            match wakeup {
                Wakeup::Feed(None) => {}
                Wakeup::Feed(Some(input)) => self.feed(term, input),
                Wakeup::Obey(Command::Sync(call)) => term.waiting_syncs.push_back(call),
                Wakeup::Obey(Command::Pause(call)) => term.waiting_pauses.push_back(call),
                Wakeup::Obey(Command::Order(call)) => term.waiting_orders.push_back(call),
                Wakeup::Obey(Command::History(call)) => effects::answer_history(term, call),
                Wakeup::Obey(Command::Status(detail, reply)) => {
                    _ = reply.send(self.status(term, &detail));
                }
                Wakeup::Obey(Command::Census(reply)) => _ = reply.send(self.census(term)),
                Wakeup::Obey(Command::End(ending)) => return ending,
            }
            self.begin_waiting_calls(term);
        }
    }

    /// The controller takes one pause, one order and one sync at a time, and may answer each at once.
    fn begin_waiting_calls(&mut self, term: &mut TermResources) {
        loop {
            if term.pause.is_none()
                && let Some(call) = term.waiting_pauses.pop_front()
            {
                term.pause = Some(call.reply);
                self.feed(term, Input::Pause(call.paused));
            } else if term.order.is_none()
                && let Some(call) = term.waiting_orders.pop_front()
            {
                term.order = Some(call.reply);
                self.feed(term, Input::Order(call.order));
            } else if term.sync.is_none()
                && let Some(call) = term.waiting_syncs.pop_front()
            {
                self.syncs_begun += 1;
                term.sync = Some(call.reply);
                if call.request.is_explicit() {
                    // Whoever asks may just have granted what was refused.
                    term.workers.forget_refusals();
                }
                let input = Input::Sync {
                    request: call.request,
                    started: Timestamp::now(),
                };
                self.feed(term, input);
            } else {
                return;
            }
        }
    }

    fn status(&self, term: &TermResources, detail: &Detail) -> Status {
        let observed = term.live.observed();
        let mut status = self.controller.status(detail, &observed, Instant::now());
        status.problems.extend(term.events.denial());
        status.injection = self.injection(term, detail.detail);
        status.cluster_down = term.api.contact.outage(Timestamp::now());
        let error = status.cluster_down.iter().map(|it| it.error.clone());
        status.problems.extend(error);
        status
    }

    fn census(&self, term: &TermResources) -> Census {
        let observed = term.live.observed();
        Census {
            injection: self.injection(term, false),
            ..self.controller.census(&observed, Instant::now())
        }
    }

    fn injection(&self, term: &TermResources, lists_all: bool) -> Option<InjectionStatus> {
        let applications = term.applications.as_ref()?;
        Some(applications.status(&self.settings.policies, lists_all))
    }

    /// An instance that injects nothing is spared the watch of all pods.
    fn watch_applications(&self, term: &mut TermResources, desired: &Desired) {
        if term.applications.is_some() || self.settings.operation == Operation::Once {
            return;
        }
        let mut applicable = desired.units.values().filter(|it| it.is_applicable());
        let injects = desired.has_parameters && applicable.any(|it| it.has_parameter());
        if self.settings.policies.are_expected || injects {
            term.applications = Some(ApplicationWatch::start(
                &term.api,
                &self.settings.namespaces,
            ));
        }
    }

    fn feed_news(&mut self, term: &mut TermResources) {
        let mut observed = term.live.observed();
        let news = observed.has_news().then(|| observed.take_news());
        drop(observed);
        if let Some(news) = news {
            self.feed(term, Input::News(news));
        }
    }

    fn feed(&mut self, term: &mut TermResources, input: Input) {
        if let Input::Read(Ok(reading)) = &input {
            self.watch_applications(term, &reading.desired);
        }
        let observed = term.live.observed();
        let effects = self.controller.handle(input, &observed, Instant::now());
        drop(observed);
        term.api.gate.set_paused(self.controller.is_paused());
        let context = LogContext {
            sync: term.sync.is_some().then_some(self.syncs_begun),
            commit: self.controller.commit(),
        };
        for effect in effects {
            effects::carry_out(effect, term, &self.outputs, context);
        }
        term.progress.send_replace(());
    }
}

/// What woke the loop.
#[expect(clippy::large_enum_variant, reason = "only one exists at a time")]
enum Wakeup {
    Obey(Command),
    /// `None` if there is only news, or if a task had nothing to tell.
    Feed(Option<Input>),
}
