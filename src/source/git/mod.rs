//! A Git repository as a source. A remote one is fetched into a cache, and a local one is read where it is.

mod cache;
mod commit;
mod fetch;
mod process;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use git2::{ErrorClass, ErrorCode, Oid, Repository};

use self::cache::Cache;
use self::commit::Contents;
use super::address::Address;
use super::error::ReadError;
use super::{Selection, Snapshot};
use crate::problem::Problem;

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub reference: Option<String>,
    pub cache_dir: Option<PathBuf>,
    pub timeout: Duration,
    pub username: String,
    pub token_file: Option<PathBuf>,
    pub ca_file: Option<PathBuf>,
    pub proxy: Option<String>,
    pub ssh_key_file: Option<PathBuf>,
    pub known_hosts_file: Option<PathBuf>,
}

pub struct GitSource {
    address: Address,
    selection: Selection,
    settings: Settings,
    cache: Option<Cache>,
    contents: Contents,
    last: Option<Arc<Snapshot>>,
}

impl GitSource {
    pub fn new(
        address: Address,
        selection: Selection,
        settings: Settings,
    ) -> Result<Self, Problem> {
        let is_remote = matches!(address, Address::Remote { .. });
        let cache = is_remote
            .then(|| Cache::claim(settings.cache_dir.as_deref(), &address.identity()))
            .transpose()?;
        process::configure(&settings, cache.as_ref().map(Cache::folder))?;
        Ok(Self {
            address,
            selection,
            settings,
            cache,
            contents: Contents::default(),
            last: None,
        })
    }

    pub fn read(&mut self, pinned: Option<&str>) -> Result<Arc<Snapshot>, ReadError> {
        let reference = pinned
            .or(self.settings.reference.as_deref())
            .unwrap_or("HEAD")
            .to_owned();
        let outcome = match (self.attempt(&reference), &self.cache) {
            // Whatever is wrong in the cache, fetching anew mends it.
            (Err(Failure::Storage(_)), Some(cache)) => {
                cache.clear().map_err(ReadError::Other)?;
                self.attempt(&reference)
            }
            (outcome, _) => outcome,
        };
        let snapshot = outcome.map_err(|failure| match failure {
            Failure::NotFound(problem) if pinned.is_some_and(is_commit_id) => {
                ReadError::CommitGone(problem)
            }
            failure => ReadError::Other(failure.into()),
        })?;
        self.last = Some(snapshot.clone());
        Ok(snapshot)
    }

    fn attempt(&mut self, reference: &str) -> Result<Arc<Snapshot>, Failure> {
        let known = self
            .last
            .as_ref()
            .and_then(|last| Oid::from_str(&last.revision.id).ok());
        let (repository, id) = match (&self.address, &self.cache) {
            (Address::Remote { url, login }, Some(cache)) => {
                fetch::Fetch::new(url, login.as_ref(), &self.settings)?.commit(cache, reference)?
            }
            _ => {
                let repository = Repository::open(self.address.to_string())
                    .map_err(|error| unreachable(&self.address, &error))?;
                let id = find_commit(&repository, reference)?;
                (repository, id)
            }
        };
        match &self.last {
            Some(last) if known == Some(id) => Ok(last.clone()),
            _ => {
                commit::snapshot(&repository, id, &self.selection, &mut self.contents).map(Arc::new)
            }
        }
    }
}

enum Failure {
    /// The repository on disk can't be read or written.
    Storage(Problem),
    /// The repository answered, and has nothing of that name.
    NotFound(Problem),
    Other(Problem),
}

impl From<git2::Error> for Failure {
    fn from(error: git2::Error) -> Self {
        Self::Storage(
            Problem::error(format!("can't read the repository: {}", error.message()))
                .fix("check it, and the cache's disk"),
        )
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self::Other(problem)
    }
}

impl From<Failure> for Problem {
    fn from(failure: Failure) -> Self {
        let (Failure::Storage(problem) | Failure::NotFound(problem) | Failure::Other(problem)) =
            failure;
        problem
    }
}

/// A branch wins over a tag of the same name, as it does for `git clone --branch`.
fn candidates(reference: &str) -> [String; 3] {
    [
        format!("refs/heads/{reference}"),
        format!("refs/tags/{reference}"),
        reference.to_owned(),
    ]
}

fn find_commit(repository: &Repository, reference: &str) -> Result<Oid, Failure> {
    let found = candidates(reference)
        .iter()
        .find_map(|name| repository.revparse_single(name).ok()?.peel_to_commit().ok());
    found
        .map(|commit| commit.id())
        .ok_or_else(|| no_such_ref(reference))
}

fn is_commit_id(reference: &str) -> bool {
    reference.len() >= 7 && reference.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn no_such_ref(reference: &str) -> Failure {
    let problem = Problem::error(format!(
        "the repository has no branch, tag or commit `{reference}`"
    ));
    Failure::NotFound(problem.fix("push it, or check --ref"))
}

fn unreachable(address: &impl std::fmt::Display, error: &git2::Error) -> Problem {
    let fix = match (error.class(), error.code()) {
        (ErrorClass::Ssh, ErrorCode::Certificate) => {
            "put the host's true key in the file of --ssh-known-hosts-file"
        }
        (_, ErrorCode::Certificate) | (ErrorClass::Ssl, _) => {
            "for a private authority, pass --git-ca-file"
        }
        (_, ErrorCode::Auth) => "check --git-token-file or --ssh-key-file",
        _ => "check --repo, and that the host can be reached",
    };
    Problem::error(format!("can't fetch {address}: {}", error.message().trim())).fix(fix)
}
