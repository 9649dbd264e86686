//! A commit or a folder to files.

pub mod address;
mod collect;
mod error;
pub mod folder;
pub mod git;
mod ignores;
pub mod kustomize;
mod limits;
mod selection;
mod tree;
pub mod unlisted;

use std::sync::Arc;

use self::address::Address;
pub use self::error::ReadError;
pub use self::selection::{MANIFEST_ENDINGS, Selection};
pub use crate::model::snapshot::Snapshot;
use crate::problem::Problem;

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
            Some(root) if settings.allowed_signers_file.is_some() => Err(Problem::error(format!(
                "{} is a plain folder, which has no commits to verify",
                root.display()
            ))
            .fix("name a Git repository, or leave out --verify-commits")),
            Some(root) => Ok(Self::Folder(folder::FolderSource::new(
                root.to_owned(),
                selection,
            ))),
            None => Ok(Self::Git(
                git::GitSource::new(address.clone(), selection, settings)?.into(),
            )),
        }
    }

    /// What a short `--ref` was found to name, such as `refs/heads/main`. The cache keeps it only as long as it lasts.
    pub fn followed_ref(&self) -> Option<String> {
        match self {
            Self::Git(git) => git.followed_ref(),
            Self::Folder(_) => None,
        }
    }

    /// Holds `--ref` to an earlier process's `followed_ref`, unless that was of another name.
    pub fn restore_followed_ref(&mut self, full_name: &str) {
        if let Self::Git(git) = self {
            git.restore_followed_ref(full_name);
        }
    }

    /// Turns to another part of the same source.
    pub fn select(&mut self, selection: Selection) {
        match self {
            Self::Git(git) => git.select(selection),
            Self::Folder(folder) => {
                *folder = folder::FolderSource::new(folder.root.clone(), selection)
            }
        }
    }

    /// Takes a checkout's working tree for its newest commit, unless `--ref` names one. Gives the files that are not
    /// committed, or else a warning.
    pub fn include_uncommitted(&mut self) -> Result<Vec<String>, Problem> {
        match self {
            Self::Git(git) => git.include_uncommitted(),
            Self::Folder(_) => Ok(Vec::new()),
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
