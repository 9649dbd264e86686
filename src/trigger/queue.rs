//! Holds at most one waiting sync, into which all requests merge.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{oneshot, watch};

use crate::model::request::Request;
use crate::model::status::SyncReport;

const MAX_CONFIRMATIONS: usize = 16;

#[derive(Default)]
struct Waiting {
    request: Request,
    callers: Vec<oneshot::Sender<Arc<SyncReport>>>,
}

#[derive(Default)]
pub struct Queue {
    waiting: Mutex<Option<Waiting>>,
    pushed: watch::Sender<()>,
}

impl Queue {
    pub fn push(&self, request: impl Into<Request>) {
        self.merge(Waiting {
            request: request.into(),
            callers: Vec::new(),
        });
    }

    /// The report of a sync that begins after this call.
    pub fn push_and_wait(&self, request: Request) -> oneshot::Receiver<Arc<SyncReport>> {
        let (caller, report) = oneshot::channel();
        self.merge(Waiting {
            request,
            callers: vec![caller],
        });
        report
    }

    fn merge(&self, more: Waiting) {
        let mut waiting = self.waiting.lock();
        let Waiting { request, callers } = waiting.get_or_insert_default();
        request.reasons.extend(more.request.reasons);
        request.confirmations.extend(more.request.confirmations);
        let excess = request
            .confirmations
            .len()
            .saturating_sub(MAX_CONFIRMATIONS);
        request.confirmations.drain(..excess);
        callers.retain(|caller| !caller.is_closed());
        callers.extend(more.callers);
        self.pushed.send_replace(());
    }

    /// Takes all that waits. Cancelling this loses no request.
    pub async fn next(self: &Arc<Self>) -> Batch {
        let mut pushed = self.pushed.subscribe();
        loop {
            if let Some(waiting) = self.waiting.lock().take() {
                return Batch {
                    queue: self.clone(),
                    waiting,
                    is_answered: false,
                };
            }
            pushed.changed().await.expect("the queue holds the sender");
        }
    }
}

/// The requests that one sync serves. Dropped without an answer, as when the Lease is lost, it goes back in the queue.
pub struct Batch {
    queue: Arc<Queue>,
    waiting: Waiting,
    is_answered: bool,
}

impl Batch {
    pub fn request(&self) -> &Request {
        &self.waiting.request
    }

    pub fn answer(mut self, report: SyncReport) {
        let report = Arc::new(report);
        for caller in self.waiting.callers.drain(..) {
            // A caller may have hung up.
            _ = caller.send(report.clone());
        }
        self.is_answered = true;
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        if !self.is_answered {
            self.queue.merge(std::mem::take(&mut self.waiting));
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;
    use crate::model::request::Reason;

    #[test]
    fn requests_during_a_sync_merge_into_one_more_and_wait_for_that_one() {
        let queue = Arc::new(Queue::default());
        queue.push(Reason::Start);
        let running = queue.next().now_or_never().unwrap();
        (0..1000).for_each(|_| queue.push(Reason::Webhook));
        let mut caller = queue.push_and_wait(Reason::Manual.into());
        running.answer(SyncReport::default());
        assert!(caller.try_recv().is_err());

        drop(queue.next().now_or_never().unwrap());
        let next = queue.next().now_or_never().unwrap();
        assert_eq!(
            next.request().reasons,
            [Reason::Webhook, Reason::Manual].into()
        );
        next.answer(SyncReport {
            ok: true,
            ..SyncReport::default()
        });
        assert!(caller.try_recv().unwrap().ok);
        assert!(queue.next().now_or_never().is_none());
    }
}
