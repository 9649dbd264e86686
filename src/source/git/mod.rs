//! A Git repository as a source. A remote one is fetched into a cache, and a local one is read where it is.

mod cache;
mod commit;
mod failure;
mod fetch;
mod options;
mod reference;
mod settings;
mod socket;

use std::sync::Arc;
use std::time::Instant;

use git2::{Oid, Repository};

use self::cache::Cache;
use self::commit::Contents;
use self::failure::{Failure, unreachable};
use self::reference::{find_commit, is_commit_id};
pub use self::settings::Settings;
use super::address::Address;
use super::error::ReadError;
use super::selection::Selection;
use crate::model::snapshot::Snapshot;
use crate::problem::Problem;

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
        options::configure(&settings, cache.as_ref().map(Cache::folder))?;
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
        let deadline = Instant::now() + self.settings.timeout;
        let outcome = match (self.attempt(&reference, deadline), &self.cache) {
            // Whatever is wrong in the cache, fetching anew mends it.
            (Err(Failure::Storage(_)), Some(cache)) => {
                cache.clear().map_err(ReadError::Other)?;
                self.attempt(&reference, deadline)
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

    fn attempt(&mut self, reference: &str, deadline: Instant) -> Result<Arc<Snapshot>, Failure> {
        let known = self
            .last
            .as_ref()
            .and_then(|last| Oid::from_str(&last.revision.id).ok());
        let (repository, id) = match (&self.address, &self.cache) {
            (Address::Remote { url, login }, Some(cache)) => {
                fetch::Fetch::new(url, login.as_ref(), &self.settings, deadline)?
                    .commit(cache, reference)?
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
