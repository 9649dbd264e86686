//! Syncs when a plain folder is saved to.

use std::path::Path;
use std::sync::Arc;

use notify::event::{AccessKind, AccessMode, ModifyKind};
use notify::{Event, EventKind, RecursiveMode, Watcher};

use super::queue::Queue;
use crate::model::request::Reason;
use crate::problem::Problem;
use crate::source::MANIFEST_ENDINGS;
use crate::source::folder::{Change, FolderSource};

/// Watches until the result is dropped. With no queue it only tells the source what is going on.
pub fn watch(
    source: &FolderSource,
    queue: Option<Arc<Queue>>,
) -> Result<impl Watcher + use<>, Problem> {
    let activity = source.activity.clone();
    let root = source.root.canonicalize().unwrap_or(source.root.clone());
    let watched = root.clone();
    let on_event = move |event: notify::Result<Event>| {
        let Ok(Event { kind, paths, .. }) = event else {
            return;
        };
        let Some(change) = change_of(kind) else {
            return;
        };
        if !paths.is_empty() && !paths.iter().any(|path| matters(path, &watched)) {
            return;
        }
        activity.lock().record(change, paths);
        if let Some(queue) = &queue {
            queue.push(Reason::Files);
        }
    };
    let failed = |error| {
        Problem::warning(format!("can't watch {}: {error}", root.display()))
            .fix("changes are found by the poll")
    };
    let mut watcher = notify::recommended_watcher(on_event).map_err(failed)?;
    // The folder and not its files: an editor and the kubelet both put a new file in the old one's place.
    watcher
        .watch(&root, RecursiveMode::Recursive)
        .map_err(failed)?;
    Ok(watcher)
}

fn change_of(kind: EventKind) -> Option<Change> {
    match kind {
        EventKind::Access(AccessKind::Close(AccessMode::Write)) => Some(Change::Finished),
        // Our own reads raise these.
        EventKind::Access(_) => None,
        // Only inotify reports the close that ends a write.
        EventKind::Modify(ModifyKind::Data(_)) if cfg!(target_os = "linux") => {
            Some(Change::Writing)
        }
        EventKind::Modify(ModifyKind::Metadata(_)) => Some(Change::Attributes),
        _ => Some(Change::Finished),
    }
}

/// Leaves out the logs and swap files that sit beside the manifests.
fn matters(path: &Path, root: &Path) -> bool {
    let has_other_ending = path
        .extension()
        .is_some_and(|ending| !MANIFEST_ENDINGS.iter().any(|known| ending == *known));
    let is_other_file = has_other_ending && path.is_file();
    path.starts_with(root) && !is_other_file
}
