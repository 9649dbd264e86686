//! A plain folder as a source.

use std::collections::HashSet;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use parking_lot::Mutex;

use super::limits::{MAX_FILE_BYTES, too_large};
use super::selection::{IGNORE_FILE, Selection};
use super::tree::{Shape, Tree, refuse_pointer};
use super::{collect, kustomize};
use crate::model::snapshot::{File, Revision, Snapshot};
use crate::object::Digest;
use crate::problem::Problem;

/// An editor's save is several steps, between which a file may be absent.
const QUIET: Duration = Duration::from_millis(200);
const PATIENCE: Duration = Duration::from_secs(5);

/// What a watcher has seen going on in the folder.
#[derive(Default)]
pub struct Activity {
    pub last_change: Option<Instant>,
    /// Files that were written to and are not closed yet.
    pub being_written: HashSet<PathBuf>,
}

pub struct FolderSource {
    pub root: PathBuf,
    pub activity: Arc<Mutex<Activity>>,
    selection: Selection,
}

impl FolderSource {
    pub fn new(root: PathBuf, selection: Selection) -> Self {
        Self {
            root,
            selection,
            activity: Arc::default(),
        }
    }

    /// The files as they stood during a quiet moment.
    pub fn read(&self) -> Result<Snapshot, Problem> {
        let began = Instant::now();
        while began.elapsed() < PATIENCE {
            let before = self.activity.lock().last_change;
            std::thread::sleep(before.map_or(Duration::ZERO, |change| {
                QUIET.saturating_sub(change.elapsed())
            }));
            let being_written = Some(self.activity.lock().being_written.clone());
            let root = self
                .root
                .canonicalize()
                .map_err(|error| unreadable(&self.root, &error))?;
            let snapshot = collect::snapshot(
                &Folder {
                    root,
                    being_written,
                },
                &self.selection,
                Revision::default(),
            );
            if self.activity.lock().last_change == before {
                return snapshot.map(with_digest);
            }
        }
        Err(Problem::error("the folder keeps changing")
            .fix("it is read once it has been still for a moment"))
    }
}

fn with_digest(mut snapshot: Snapshot) -> Snapshot {
    let line = |file: &File| {
        format!(
            "{} {:?}\n",
            file.path,
            file.content.as_ref().map(|bytes| Digest::of(bytes))
        )
    };
    snapshot.revision.id = Digest::of(
        snapshot
            .files
            .iter()
            .map(line)
            .collect::<String>()
            .as_bytes(),
    )
    .to_string();
    snapshot
}

/// The work tree that holds `path`, and `path` within it.
pub fn enclosing_repository(path: &Path) -> Option<(PathBuf, String)> {
    let absolute = path
        .canonicalize()
        .or_else(|_| std::path::absolute(path))
        .ok()?;
    let root = absolute
        .ancestors()
        .find(|folder| folder.join(".git").exists())?;
    Some((
        root.to_owned(),
        absolute.strip_prefix(root).ok()?.display().to_string(),
    ))
}

/// Reads a file or a folder that a command names, as the daemon would read it from the repository around it.
pub fn read_path(path: &Path, kustomize: PathBuf) -> Result<Snapshot, Problem> {
    let shown = path
        .components()
        .filter(|step| step.as_os_str() != ".")
        .collect::<PathBuf>()
        .display()
        .to_string();
    if !fs::metadata(path)
        .map_err(|error| unreadable(path, &error))?
        .is_dir()
    {
        let file = File {
            path: shown.into(),
            content: read_file(path).and_then(refuse_pointer),
        };
        return Ok(Snapshot {
            files: vec![file],
            ..Snapshot::default()
        });
    }
    let absolute = path
        .canonicalize()
        .map_err(|error| unreadable(path, &error))?;
    let alone = Folder {
        root: absolute.clone(),
        being_written: None,
    };
    let (root, inner) = match enclosing_repository(path) {
        Some(found) => found,
        // With no repository to bound it, an overlay may have its base anywhere.
        None if kustomize::manifest_in(&alone, &absolute)?.is_some() => {
            ("/".into(), absolute.display().to_string())
        }
        None => (absolute, String::new()),
    };
    let selection = Selection {
        shown_as: shown,
        ..Selection::new(&inner, kustomize)
    };
    collect::snapshot(
        &Folder {
            root,
            being_written: None,
        },
        &selection,
        Revision::default(),
    )
}

fn unreadable(path: &Path, error: &io::Error) -> Problem {
    Problem::error(format!("can't read {}: {error}", path.display()))
        .fix("check the path and its permissions")
}

fn read_file(path: &Path) -> Result<Bytes, Problem> {
    let mut bytes = Vec::new();
    let read = fs::File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes));
    if read.map_err(|error| unreadable(path, &error))? > MAX_FILE_BYTES {
        Err(too_large())
    } else {
        Ok(bytes.into())
    }
}

struct Folder {
    root: PathBuf,
    /// Present where the folder may be read in the middle of a save.
    being_written: Option<HashSet<PathBuf>>,
}

impl Tree for Folder {
    type Node = PathBuf;

    fn root(&self) -> PathBuf {
        self.root.clone()
    }

    fn shape(&self, path: &PathBuf) -> Result<Shape, Problem> {
        let failed = |error| unreadable(path, &error);
        let metadata = fs::symlink_metadata(path).map_err(failed)?;
        if !metadata.is_symlink() {
            let is_submodule = metadata.is_dir() && path.join(".git").is_file();
            return Ok(if is_submodule {
                Shape::Submodule
            } else if metadata.is_dir() {
                Shape::Folder
            } else {
                Shape::File
            });
        }
        let target = fs::read_link(path).map_err(failed)?;
        let depth = path
            .strip_prefix(&self.root)
            .map_or(0, |inner| inner.components().count() - 1);
        Ok(Shape::Link(match target.strip_prefix(&self.root) {
            Ok(inner) => format!("{}{}", "../".repeat(depth), inner.display()),
            Err(_) => target.display().to_string(),
        }))
    }

    fn children(&self, folder: &PathBuf) -> Result<Vec<(String, PathBuf)>, Problem> {
        let named = |entry: fs::DirEntry| {
            (
                entry.file_name().to_string_lossy().into_owned(),
                entry.path(),
            )
        };
        let listed = fs::read_dir(folder).and_then(|entries| {
            entries
                .map(|entry| entry.map(named))
                .collect::<io::Result<Vec<_>>>()
        });
        let mut children = listed.map_err(|error| unreadable(folder, &error))?;
        children.sort();
        Ok(children)
    }

    fn child(&self, folder: &PathBuf, name: &str) -> Result<Option<PathBuf>, Problem> {
        let path = folder.join(name);
        match fs::symlink_metadata(&path) {
            Ok(_) => Ok(Some(path)),
            Err(error)
                if matches!(
                    error.kind(),
                    io::ErrorKind::NotFound | io::ErrorKind::InvalidFilename
                ) =>
            {
                Ok(None)
            }
            Err(error) => Err(unreadable(&path, &error)),
        }
    }

    fn read(&self, path: &PathBuf) -> Result<Result<Bytes, Problem>, Problem> {
        if !path.is_file() {
            return Ok(Err(
                Problem::error("this is not a regular file").fix("remove it")
            ));
        }
        let is_ignore_file = path.file_name().is_some_and(|name| name == IGNORE_FILE);
        let is_unfinished = |bytes: &Bytes| {
            self.being_written
                .as_ref()
                .is_some_and(|open| open.contains(path) || bytes.is_empty() && !is_ignore_file)
        };
        Ok(
            read_file(path).and_then(|bytes| match is_unfinished(&bytes) {
                true => Err(Problem::warning(
                    "the file is empty or is still being written, so what it held stays",
                )
                .fix("finish it or delete it")),
                false => Ok(bytes),
            }),
        )
    }
}
