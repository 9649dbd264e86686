//! Carries out each effect. One that has to wait becomes a task of the term.

use futures::FutureExt;
use jiff::Timestamp;
use tracing::{Instrument, Span};

use super::command::HistoryCall;
use super::log::{self, LogContext};
use super::outputs::Outputs;
use super::term::TermResources;
use crate::controller::{Effect, Input};
use crate::model::counters::Target;
use crate::model::event::Subject;
use crate::model::status::SyncReport;
use crate::object::UnitId;
use crate::problem::Problem;
use crate::workers::Purpose;

pub fn carry_out(effect: Effect, term: &mut TermResources, outputs: &Outputs, context: LogContext) {
    let workers = term.workers.clone();
    match effect {
        Effect::Read {
            revision,
            followed_ref,
        } => {
            let loader = term.loader.clone();
            let api = term.api.clone();
            spawn(term, context.without_commit().span(None), async move {
                let mut loader = loader.lock().await;
                let loading = loader.load(revision, followed_ref, &api, &workers);
                Input::Read(loading.await)
            });
        }
        Effect::WatchKinds(kinds) => spawn(term, context.span(None), async move {
            Input::Watched(workers.watch_kinds(&kinds, Purpose::Sync).await)
        }),
        Effect::WatchPods => spawn(term, context.span(None), async move {
            Input::Watched(workers.watch_pods().await)
        }),
        Effect::ListOwned(desired) => spawn(term, context.span(None), async move {
            Input::OwnedListed(workers.list_owned(desired).await)
        }),
        Effect::ListForms(kinds) => spawn(term, context.span(None), async move {
            Input::FormsListed(workers.list_forms(&kinds).await)
        }),
        Effect::Run { unit, job } => spawn(term, context.span(Some(&unit)), async move {
            let result = workers.run(&unit, job).await;
            Input::Done { unit, result }
        }),
        Effect::Diagnose { unit, workload } => spawn(term, context.span(Some(&unit)), async move {
            Input::Diagnosed {
                unit,
                cause: workers.diagnose(&workload).await,
                workload: workload.id.clone(),
            }
        }),
        Effect::Scrape { unit, targets } => scrape(term, outputs, unit, targets),
        Effect::ReadLog {
            unit,
            namespace,
            culprit,
        } => spawn(term, context.span(Some(&unit)), async move {
            Input::LogRead {
                unit,
                reading: workers.read_log(&namespace, &culprit).await,
                culprit,
            }
        }),
        Effect::StoreState(state) => {
            let store = term.store.clone();
            spawn(term, context.span(None), async move {
                Input::StateStored(store.write(&state).await)
            });
        }
        Effect::CheckState => {
            let store = term.store.clone();
            spawn(term, context.span(None), async move {
                Input::StateChecked(store.read().await)
            });
        }
        Effect::WakeAt(time, timer) => _ = term.timers.insert_at(timer, time.into()),
        Effect::RequestSync(reason) => outputs.queue.push(reason),
        Effect::CommitBegun { commit, earlier } => {
            if let Some(poster) = &outputs.poster {
                poster.begun(&commit, earlier.as_deref());
            }
        }
        Effect::CommitJudged(health) => {
            if let Some(poster) = &outputs.poster {
                poster.judged(&health);
            }
        }
        Effect::SyncEnded(report) => answer_sync(term, outputs, report),
        Effect::PauseStored(result) => answer_pause(term, result),
        Effect::OrderAnswered(result) => {
            if let Some(caller) = term.order.take() {
                _ = caller.send(result);
            }
        }
        Effect::Log { level, unit, text } => {
            let span = context.span(unit.as_ref());
            span.in_scope(|| log::write(level, &text));
        }
        Effect::Event {
            subject,
            reason,
            text,
        } => {
            let subject = subject.unwrap_or_else(|| state_as_subject(term));
            term.events.emit(subject, reason, &text);
        }
        Effect::CountRepair => _ = outputs.metrics.repairs.inc(),
        Effect::CountRollout(phase) => outputs.metrics.count_rollout(phase),
        Effect::CountPruned(count) => _ = outputs.metrics.pruned.inc_by(count as u64),
    }
}

fn spawn(term: &mut TermResources, span: Span, work: impl Future<Output = Input> + Send + 'static) {
    // Boxed, as tokio aligns a task, and glibc before 2.38 hardly reuses a large aligned block that was freed.
    term.tasks.spawn(Box::pin(work).instrument(span).map(Some));
}

fn scrape(term: &mut TermResources, outputs: &Outputs, unit: UnitId, targets: Vec<Target>) {
    let Some(scraper) = &term.scraper else {
        return;
    };
    let reading = scraper.read(targets);
    let metrics = outputs.metrics.clone();
    spawn(term, Span::none(), async move {
        let samples = reading.await;
        for sample in &samples {
            metrics.count_scrape(sample.counters.is_ok());
        }
        Input::Scraped {
            unit,
            samples,
            time: Timestamp::now(),
        }
    });
}

pub fn answer_history(term: &mut TermResources, call: HistoryCall) {
    let workers = term.workers.clone();
    term.tasks.spawn(async move {
        _ = call.reply.send(workers.history(&call.unit).await);
        None
    });
}

fn answer_sync(term: &mut TermResources, outputs: &Outputs, report: SyncReport) {
    outputs.metrics.count_sync(&report);
    if let Some(poster) = &outputs.poster {
        poster.ended(&report);
    }
    if let Some(caller) = term.sync.take() {
        // It may have stopped waiting.
        _ = caller.send(report);
    }
}

/// Whoever pauses may edit the cluster as soon as they are answered, so no write of ours may land after that.
fn answer_pause(term: &mut TermResources, result: Result<(), Problem>) {
    let Some(caller) = term.pause.take() else {
        return;
    };
    let gate = term.api.gate.clone();
    term.tasks.spawn(async move {
        gate.drain().await;
        _ = caller.send(result);
        None
    });
}

fn state_as_subject(term: &TermResources) -> Subject {
    Subject {
        id: term.store.id.clone(),
        api_version: "v1".to_owned(),
        uid: None,
    }
}
