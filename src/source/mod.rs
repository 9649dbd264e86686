//! A commit or a folder to files.

pub mod address;
mod collect;
mod error;
pub mod folder;
pub mod git;
mod kustomize;
mod tree;

use std::path::PathBuf;
use std::sync::Arc;

use self::address::Address;
pub use self::error::ReadError;
pub use crate::model::snapshot::{File, Revision, Snapshot};
use crate::problem::Problem;

pub const MANIFEST_ENDINGS: [&str; 3] = ["yaml", "yml", "json"];
const IGNORE_FILE: &str = ".otelsyncignore";
pub const MAX_FILE_BYTES: usize = 4 << 20;
const MAX_TOTAL_BYTES: usize = 64 << 20;
/// Counts files and folders of every type.
const MAX_ENTRIES: usize = 100_000;

/// Which part of a tree is read, and how.
#[derive(Clone, Debug)]
pub struct Selection {
    /// Relative to the tree's root, without `.` steps. Empty for the root.
    pub path: String,
    /// What stands for `path` at the start of the files' names.
    pub shown_as: String,
    pub kustomize: PathBuf,
}

impl Selection {
    pub fn new(path: &str, kustomize: PathBuf) -> Self {
        let path = path
            .split('/')
            .filter(|step| !matches!(*step, "" | "."))
            .collect::<Vec<_>>()
            .join("/");
        Self {
            shown_as: path.clone(),
            path,
            kustomize,
        }
    }
}

fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() {
        name.to_owned()
    } else {
        format!("{folder}/{name}")
    }
}

/// What `--repo` names. Reading blocks.
pub enum Source {
    Git(Box<git::GitSource>),
    Folder(folder::FolderSource),
}

impl Source {
    pub fn open(
        address: &Address,
        selection: Selection,
        settings: git::Settings,
    ) -> Result<Self, Problem> {
        match address.plain_folder() {
            Some(root) if settings.reference.is_some() => Err(Problem::error(format!(
                "{} is a plain folder, which has no refs",
                root.display()
            ))
            .fix("leave out --ref")),
            Some(root) => Ok(Self::Folder(folder::FolderSource::new(
                root.to_owned(),
                selection,
            ))),
            None => Ok(Self::Git(
                git::GitSource::new(address.clone(), selection, settings)?.into(),
            )),
        }
    }

    /// The newest files, or those of the commit `pinned`.
    pub fn read(&mut self, pinned: Option<&str>) -> Result<Arc<Snapshot>, ReadError> {
        match self {
            Self::Git(git) => git.read(pinned),
            Self::Folder(folder) => folder.read().map(Arc::new).map_err(ReadError::Other),
        }
    }
}
