//! The bare repository that fetches go into. It can be thrown away at any time.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use git2::Repository;
use tempfile::TempDir;

use super::failure::Failure;
use crate::object::Digest;
use crate::problem::Problem;

/// libgit2 never repacks, and each fetch adds a pack.
const MAX_PACKS: usize = 24;

pub struct Cache {
    folder: PathBuf,
    _lock: File,
    _temporary: Option<TempDir>,
}

fn unusable(error: io::Error) -> Problem {
    Problem::error(format!("can't use the Git cache: {error}"))
        .fix("point --cache-dir at a writable folder")
}

impl Cache {
    /// Takes a folder that no other process is using, under `parent` or else in a temporary folder.
    pub fn claim(parent: Option<&Path>, identity: &str) -> Result<Self, Problem> {
        let mut temporary = None;
        let parent = match parent {
            Some(parent) => parent,
            None => {
                let folder = TempDir::with_prefix("otelsync-").map_err(unusable)?;
                temporary.insert(folder).path()
            }
        };
        let parent = std::path::absolute(parent).map_err(unusable)?;
        let name = Digest::of(identity.as_bytes()).short();
        let mut slot = 0;
        loop {
            let folder = parent.join(format!("{name}-{slot}"));
            fs::create_dir_all(&folder).map_err(unusable)?;
            let lock = File::create(folder.join("claim")).map_err(unusable)?;
            match lock.try_lock() {
                Ok(()) => {
                    return Ok(Self {
                        folder,
                        _lock: lock,
                        _temporary: temporary,
                    });
                }
                Err(TryLockError::WouldBlock) => slot += 1,
                Err(TryLockError::Error(error)) => return Err(unusable(error)),
            }
        }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    fn repository(&self) -> PathBuf {
        self.folder.join("repository")
    }

    pub fn open(&self) -> Result<Repository, Failure> {
        let files = fs::read_dir(self.repository().join("objects/pack")).map_or(0, Iterator::count);
        if files > 2 * MAX_PACKS {
            self.clear()?;
        }
        if self.repository().exists() {
            return Ok(Repository::open_bare(self.repository())?);
        }
        let repository = Repository::init_opts(
            self.repository(),
            git2::RepositoryInitOptions::new()
                .bare(true)
                .external_template(false),
        )?;
        // A redirect to another host would take the credentials along.
        repository
            .config()?
            .set_bool("http.followRedirects", false)?;
        Ok(repository)
    }

    pub fn clear(&self) -> Result<(), Problem> {
        match fs::remove_dir_all(self.repository()) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(unusable(error)),
            _ => Ok(()),
        }
    }
}
