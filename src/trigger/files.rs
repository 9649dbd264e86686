//! Syncs when a plain folder is saved to.

use std::sync::Arc;
use std::time::Instant;

use notify::event::{AccessKind, AccessMode, ModifyKind};
use notify::{Event, EventKind, RecursiveMode, Watcher};

use super::queue::Queue;
use crate::model::request::Reason;
use crate::problem::Problem;
use crate::source::MANIFEST_ENDINGS;
use crate::source::folder::FolderSource;

/// Watches until the result is dropped. With no queue it only tells the source what is going on.
pub fn watch(
    source: &FolderSource,
    queue: Option<Arc<Queue>>,
) -> Result<impl Watcher + use<>, Problem> {
    let activity = source.activity.clone();
    let root = source.root.canonicalize().unwrap_or(source.root.clone());
    let inside = root.clone();
    let on_event = move |event: notify::Result<Event>| {
        let Ok(Event { kind, paths, .. }) = event else {
            return;
        };
        let is_closed = kind == EventKind::Access(AccessKind::Close(AccessMode::Write));
        // Our own reads raise events too, and so do logs and swap files that sit beside the manifests.
        let matters = |path: &std::path::PathBuf| {
            let is_other_file = path
                .extension()
                .is_some_and(|ending| !MANIFEST_ENDINGS.iter().any(|known| ending == *known))
                && path.is_file();
            !is_other_file && path.starts_with(&inside)
        };
        if (kind.is_access() && !is_closed) || !(paths.is_empty() || paths.iter().any(matters)) {
            return;
        }
        let mut activity = activity.lock();
        activity.last_change = Some(Instant::now());
        for path in paths {
            match kind {
                // Only inotify reports the close that ends a write.
                EventKind::Modify(ModifyKind::Data(_)) if cfg!(target_os = "linux") => {
                    _ = activity.being_written.insert(path)
                }
                EventKind::Modify(ModifyKind::Metadata(_)) => {}
                _ => _ = activity.being_written.remove(&path),
            }
        }
        queue.iter().for_each(|queue| queue.push(Reason::Files));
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
