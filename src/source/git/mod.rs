//! A Git repository as a source. A remote one is fetched into a cache, and a local one is read where it is.

mod backoff;
mod cache;
mod commit;
mod failure;
mod fetch;
mod followed;
mod history;
mod options;
mod reference;
mod revision;
mod settings;
mod signatures;
mod socket;
mod working_tree;

use std::sync::Arc;
use std::time::Instant;

use git2::Repository;

use self::backoff::Backoff;
use self::cache::Cache;
use self::commit::Contents;
use self::failure::{Failure, unreachable};
use self::fetch::Fetch;
use self::followed::FollowedRef;
pub use self::history::History;
use self::reference::{Resolved, find_locally, is_commit_id};
pub use self::settings::Settings;
pub use self::signatures::AllowedSigners;
use self::working_tree::WorkingTree;
use super::address::Address;
use super::error::ReadError;
use super::selection::Selection;
use crate::model::snapshot::Snapshot;
use crate::problem::Problem;

pub struct GitSource {
    address: Address,
    selection: Selection,
    settings: Settings,
    followed: FollowedRef,
    cache: Option<Cache>,
    history_backoff: Backoff,
    contents: Contents,
    last: Option<Arc<Snapshot>>,
    /// Stands in for `HEAD`.
    working_tree: Option<WorkingTree>,
}

impl GitSource {
    pub fn new(
        address: Address,
        selection: Selection,
        settings: Settings,
    ) -> Result<Self, Problem> {
        let identity = address.identity();
        let cache_dir = settings.cache_dir.as_deref();
        let cache = match address {
            Address::Remote { .. } => Some(Cache::claim(cache_dir, &identity)?),
            Address::Local(_) => None,
        };
        let name = settings.reference.as_deref().unwrap_or("HEAD");
        let followed = FollowedRef::load(name, &identity, cache_dir);
        options::configure(&settings, cache.as_ref().map(Cache::folder))?;
        Ok(Self {
            address,
            selection,
            settings,
            followed,
            cache,
            history_backoff: Backoff::default(),
            contents: Contents::default(),
            last: None,
            working_tree: None,
        })
    }

    pub fn followed_ref(&self) -> Option<String> {
        self.followed.full_name()
    }

    pub fn restore_followed_ref(&mut self, full_name: &str) {
        self.followed.restore(full_name);
    }

    pub fn select(&mut self, selection: Selection) {
        self.selection = selection;
        self.last = None;
    }

    /// See [`super::Source::include_uncommitted`].
    pub fn include_uncommitted(&mut self) -> Result<Vec<String>, Problem> {
        let (Address::Local(path), None) = (&self.address, &self.settings.reference) else {
            return Ok(Vec::new());
        };
        self.working_tree = WorkingTree::capture(path).map_err(|error| {
            let cause = format!(
                "the working tree can't be read, so HEAD is: {}",
                error.message()
            );
            Problem::warning(cause).fix("commit what is to be compared, and pass `--ref HEAD`")
        })?;
        let verifies = self.settings.allowed_signers_file.is_some();
        if self.working_tree.take_if(|_| verifies).is_some() {
            let problem =
                Problem::warning("uncommitted edits are left out, as they are not signed");
            return Err(problem.fix("commit them, or leave out --verify-commits"));
        }
        let files = self
            .working_tree
            .as_ref()
            .map(|tree| tree.uncommitted.clone());
        Ok(files.unwrap_or_default())
    }

    pub fn read(&mut self, pinned: Option<&str>) -> Result<Arc<Snapshot>, ReadError> {
        let deadline = Instant::now() + self.settings.timeout;
        let outcome = match (self.attempt(pinned, deadline), &self.cache) {
            // Whatever is wrong in the cache, fetching anew mends it.
            (Err(Failure::Storage(_)), Some(cache)) => {
                cache.clear().map_err(ReadError::Other)?;
                self.attempt(pinned, deadline)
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

    fn attempt(
        &mut self,
        pinned: Option<&str>,
        deadline: Instant,
    ) -> Result<Arc<Snapshot>, Failure> {
        if let Some(tree) = &self.working_tree
            && pinned.is_none_or(|id| id == tree.commit.to_string())
        {
            let contents = &mut self.contents;
            let snapshot =
                commit::snapshot(&tree.repository, tree.commit, &self.selection, contents);
            return snapshot.map(Arc::new);
        }
        let name = pinned.unwrap_or(self.followed.name()).to_owned();
        let (repository, resolved) = self.resolve(&name, deadline)?;
        if pinned.is_none() {
            self.followed.check(&resolved)?;
        }
        // Before any of its files is read, and also for the commit in hand, whose key may have been withdrawn.
        if let Some(file) = &self.settings.allowed_signers_file {
            signatures::verify(&repository, resolved.id, file)?;
        }
        if let Some(last) = &self.last
            && last.revision.id == resolved.id.to_string()
        {
            return Ok(last.clone());
        }
        commit::snapshot(
            &repository,
            resolved.id,
            &self.selection,
            &mut self.contents,
        )
        .map(Arc::new)
    }

    /// The commit that `name` stands for, and a repository on this machine that has it.
    fn resolve(
        &mut self,
        name: &str,
        deadline: Instant,
    ) -> Result<(Repository, Resolved), Failure> {
        if let (Address::Remote { url, login }, Some(cache)) = (&self.address, &self.cache) {
            let fetch = Fetch::new(url, login.as_ref(), &self.settings, deadline)?;
            return fetch.commit(cache, name, &mut self.history_backoff);
        }
        let repository = Repository::open(self.address.to_string())
            .map_err(|error| unreachable(&self.address, &error))?;
        let resolved = find_locally(&repository, name)?;
        Ok((repository, resolved))
    }
}
