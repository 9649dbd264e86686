//! What a watcher has seen going on in a folder.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Instant;

#[derive(Clone, Copy)]
pub enum Change {
    /// Data went into a file, which is still open.
    Writing,
    Attributes,
    /// It was closed, made, moved or removed.
    Finished,
}

#[derive(Default)]
pub struct Activity {
    pub(super) last_change: Option<Instant>,
    /// Files that were written to and are not closed yet.
    pub(super) being_written: HashSet<PathBuf>,
    /// Files that were found missing, and to which nothing has happened since.
    pub(super) still_missing: HashSet<PathBuf>,
}

impl Activity {
    /// `paths` may be empty, as when events were lost.
    pub fn record(&mut self, change: Change, paths: Vec<PathBuf>) {
        self.last_change = Some(Instant::now());
        for path in paths {
            self.still_missing.retain(|file| !file.starts_with(&path));
            match change {
                Change::Writing => _ = self.being_written.insert(path),
                Change::Attributes => {}
                Change::Finished => _ = self.being_written.remove(&path),
            }
        }
    }
}
