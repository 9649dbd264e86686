//! Sends Kubernetes Events in the background. They are a courtesy: none ever holds up a sync.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio_util::task::AbortOnDropHandle;

use super::api::{Api, Call};
use super::error::ApiError;
use super::objects::built_in;
use crate::object::{Instance, ObjectId, text};
use crate::problem::{Problem, shorten};

const BACKLOG: usize = 1024;
const NOTE_BYTES: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reason {
    Failed,
    Degraded,
    Recovered,
    Repaired,
    Pruned,
    PruneHeld,
}

/// The object that an Event is shown under.
pub struct Subject {
    pub id: ObjectId,
    pub api_version: String,
    pub uid: Option<Box<str>>,
}

enum Job {
    Send(Value),
    Flush(oneshot::Sender<()>),
}

pub struct Events {
    instance: Instance,
    jobs: mpsc::Sender<Job>,
    denied: Arc<Mutex<Option<Problem>>>,
    _sender: AbortOnDropHandle<()>,
}

impl Events {
    pub fn start(api: Api, instance: Instance) -> Self {
        let (jobs, mut queue) = mpsc::channel(BACKLOG);
        let denied = Arc::<Mutex<Option<Problem>>>::default();
        let last_denial = denied.clone();
        let sender = tokio::spawn(async move {
            while let Some(job) = queue.recv().await {
                match job {
                    Job::Flush(done) => drop(done.send(())),
                    Job::Send(event) => {
                        let namespace = text(&event["metadata"]["namespace"]);
                        let call = Call::on(
                            "create",
                            built_in("events.k8s.io/v1", "Event"),
                            Some(namespace),
                            None,
                        )
                        .json(&event);
                        match api.call(&call).await {
                            Err(error @ ApiError::Denied(_)) => {
                                *last_denial.lock() =
                                    Some(error.problem("send Events").into_warning())
                            }
                            Err(error) => tracing::debug!("an Event was not sent: {error}"),
                            Ok(_) => *last_denial.lock() = None,
                        }
                    }
                }
            }
        });
        Self {
            instance,
            jobs,
            denied,
            _sender: AbortOnDropHandle::new(sender),
        }
    }

    pub fn emit(&self, subject: Subject, reason: Reason, note: &str) {
        let Subject {
            id,
            api_version,
            uid,
        } = subject;
        let is_warning = matches!(
            reason,
            Reason::Failed | Reason::Degraded | Reason::PruneHeld
        );
        let event = json!({
            "metadata": {"namespace": id.namespace, "name": format!("otelsync.{:016x}", fastrand::u64(..))},
            "eventTime": format!("{:.6}", jiff::Timestamp::now()),
            "reportingController": "otelsync",
            "reportingInstance": self.instance.name(),
            "type": if is_warning { "Warning" } else { "Normal" },
            "action": "Sync",
            "reason": format!("{reason:?}"),
            "note": shorten(note, NOTE_BYTES),
            "regarding": {"apiVersion": api_version, "kind": id.kind.name, "namespace": id.namespace, "name": id.name, "uid": uid},
        });
        if self.jobs.try_send(Job::Send(event)).is_err() {
            tracing::debug!("an Event was dropped, as {BACKLOG} are waiting");
        }
    }

    /// The right that the last Event lacked, if it did.
    pub fn denial(&self) -> Option<Problem> {
        self.denied.lock().clone()
    }

    /// Waits until the Events so far have been sent.
    pub async fn flush(&self) {
        let (done, sent) = oneshot::channel();
        if self.jobs.send(Job::Flush(done)).await.is_ok() {
            sent.await.ok();
        }
    }
}
