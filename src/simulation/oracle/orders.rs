//! What the daemon was told: when to pause, and when to take a new commit.

use super::violation::{Promise, Verdict};
use super::write::Basis;
use crate::model::request::{Reason, Request};

#[derive(Default)]
pub struct Orders {
    /// What the daemon last agreed to, unless it has been asked for something else since.
    pub paused: Option<bool>,
    /// The newest commit at the time of a window that the daemon has to honour.
    pub due_commit: Option<usize>,
    /// The newest commit that has changed the cluster.
    pub newest_written: usize,
}

impl Orders {
    pub fn check_write(&mut self, basis: &Basis) -> Verdict {
        if self.paused == Some(true) {
            return Promise::PauseStopsWrites.broken("an object was written during a pause");
        }
        let commit = basis.commit.number;
        if commit < basis.newest_written {
            let detail = format!(
                "it went back from commit {} to {commit}",
                basis.newest_written
            );
            return Promise::CommitsOnlyAdvance.broken(detail);
        }
        self.newest_written = self.newest_written.max(commit);
        Ok(())
    }
}

pub fn check_scheduled_fetch(request: &Request) -> Verdict {
    if request.reasons != [Reason::Upkeep].into() {
        return Ok(());
    }
    Promise::CommitsWaitForWindow.broken("the newest commit was fetched outside any window")
}
