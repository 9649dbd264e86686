//! Starts the engine's thread, and its terms.

use std::sync::Arc;

use tokio::sync::{mpsc, oneshot};

use super::driver::{Driver, LeadCall};
use super::leader::Leader;
use super::outputs::Outputs;
use super::reader::Reader;
use crate::cluster::api::Api;
use crate::cluster::lease::Handover;
use crate::model::settings::Settings;
use crate::problem::Problem;
use crate::task;

/// Dropping it stops the engine's thread, once the term has ended.
pub struct Engine {
    calls: mpsc::UnboundedSender<LeadCall>,
}

impl Engine {
    /// The engine has its own thread, so that no amount of work delays a renewal of the Lease.
    ///
    /// The future ends with the thread and passes on its panic, so it must be awaited beside all use of the engine.
    pub fn start(
        api: Api,
        settings: Arc<Settings>,
        reader: Reader,
        outputs: Outputs,
    ) -> (Self, impl Future<Output = ()>) {
        let (calls, received) = mpsc::unbounded_channel();
        let run = move || Driver::new(api, settings, reader, outputs).run(received);
        (Self { calls }, task::on_own_thread("engine", run))
    }

    /// Reads the state and begins a term, in which nothing happens until the first sync. The caller holds the Lease.
    pub fn lead(&self, handover: Handover) -> impl Future<Output = Result<Leader, Problem>> {
        let (reply, answer) = oneshot::channel();
        // Sent before the first poll: a handover is told only once, so the engine must hear of each.
        _ = self.calls.send(LeadCall { handover, reply });
        let stopped = |_| Problem::error("the engine has stopped");
        async move { answer.await.map_err(stopped)? }
    }
}
