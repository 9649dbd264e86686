//! Sends Kubernetes Events in the background. They are a courtesy: none ever holds up a sync.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio_util::task::AbortOnDropHandle;

use super::api::Api;
use super::call::Call;
use super::error::ApiError;
use super::objects::built_in;
use crate::model::event::{EventReason, Subject};
use crate::object::{Instance, text};
use crate::problem::{Problem, shorten};

const BACKLOG: usize = 1024;
const NOTE_BYTES: usize = 1024;

type Denial = Arc<Mutex<Option<Problem>>>;

enum Job {
    Send(Value),
    Flush(oneshot::Sender<()>),
}

pub struct Events {
    instance: Instance,
    jobs: mpsc::Sender<Job>,
    denial: Denial,
    _sender: AbortOnDropHandle<()>,
}

impl Events {
    pub fn start(api: Api, instance: Instance) -> Self {
        let (jobs, queue) = mpsc::channel(BACKLOG);
        let denial = Denial::default();
        let sender = tokio::spawn(work_off(queue, api, denial.clone()));
        Self {
            instance,
            jobs,
            denial,
            _sender: AbortOnDropHandle::new(sender),
        }
    }

    pub fn emit(&self, subject: Subject, reason: EventReason, note: &str) {
        let id = subject.id;
        let name = format!("otelsync.{:016x}", fastrand::u64(..));
        let event = json!({
            "metadata": {"namespace": id.namespace, "name": name},
            "eventTime": format!("{:.6}", jiff::Timestamp::now()),
            "reportingController": "otelsync",
            "reportingInstance": self.instance.name(),
            "type": if reason.is_warning() { "Warning" } else { "Normal" },
            "action": "Sync",
            "reason": format!("{reason:?}"),
            "note": shorten(note, NOTE_BYTES),
            "regarding": {
                "apiVersion": subject.api_version,
                "kind": id.kind.name,
                "namespace": id.namespace,
                "name": id.name,
                "uid": subject.uid,
            },
        });
        if self.jobs.try_send(Job::Send(event)).is_err() {
            tracing::debug!("an Event was dropped, as {BACKLOG} are waiting");
        }
    }

    /// The right that the last Event lacked, if it did.
    pub fn denial(&self) -> Option<Problem> {
        self.denial.lock().clone()
    }

    /// Waits until the Events so far have been sent.
    pub async fn flush(&self) {
        let (done, sent) = oneshot::channel();
        if self.jobs.send(Job::Flush(done)).await.is_ok() {
            sent.await.ok();
        }
    }
}

async fn work_off(mut queue: mpsc::Receiver<Job>, api: Api, denial: Denial) {
    while let Some(job) = queue.recv().await {
        match job {
            Job::Send(event) => send(&event, &api, &denial).await,
            // The caller may have stopped waiting.
            Job::Flush(done) => _ = done.send(()),
        }
    }
}

async fn send(event: &Value, api: &Api, denial: &Denial) {
    let resource = built_in("events.k8s.io/v1", "Event");
    let namespace = text(&event["metadata"]["namespace"]);
    let call = Call::on("create", resource, Some(namespace), None).json(event);
    match api.call(&call).await {
        Ok(_) => *denial.lock() = None,
        Err(error @ ApiError::Denied(_)) => {
            *denial.lock() = Some(error.problem("send Events").into_warning());
        }
        Err(error) => tracing::debug!("an Event was not sent: {error}"),
    }
}
