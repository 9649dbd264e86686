//! Reads and compiles the source. Both block, so they run on threads that serve nothing else.

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use parking_lot::Mutex;

use super::{running_configs, written_places};
use crate::cluster::api::Api;
use crate::cluster::discovery::Discovery;
use crate::compile::{Compiler, Desired, Running};
use crate::definition::Catalog;
use crate::object::kind;
use crate::problem::Problem;
use crate::source::{ReadError, Selection, Snapshot, Source};
use crate::task;

/// How long a read waits for one that was given up on, as at the end of a term, and that can't be interrupted.
const WAIT_FOR_EARLIER_READ: Duration = Duration::from_secs(2);

pub struct Reader {
    source: Arc<Mutex<Source>>,
    compiler: Arc<Mutex<Compiler>>,
    /// What it reads of a source that it shares with other readers.
    part: Option<Selection>,
    /// After this a read is given up on, whatever it is doing.
    timeout: Duration,
}

#[derive(Clone)]
pub struct Fetched {
    pub snapshot: Arc<Snapshot>,
    /// The branch or tag that a short `--ref` named.
    pub followed_ref: Option<String>,
}

impl Reader {
    pub fn new(source: Source, compiler: Compiler, timeout: Duration) -> Self {
        Self {
            source: Arc::new(Mutex::new(source)),
            compiler: Arc::new(Mutex::new(compiler)),
            part: None,
            timeout,
        }
    }

    /// A reader of another part of the same source. From then on only such readers may read it.
    pub fn of_part(&self, part: Selection, compiler: Compiler) -> Self {
        Self {
            source: self.source.clone(),
            compiler: Arc::new(Mutex::new(compiler)),
            part: Some(part),
            timeout: self.timeout,
        }
    }

    /// See [`Source::include_uncommitted`].
    pub fn include_uncommitted(&self) -> Result<Vec<String>, Problem> {
        self.source.lock().include_uncommitted()
    }

    /// Blocks while a read is under way.
    pub fn with_source<T>(&self, look: impl FnOnce(&Source) -> T) -> T {
        look(&self.source.lock())
    }

    /// The newest files, or those of the commit `pinned`.
    pub async fn read(&self, pinned: Option<String>) -> Result<Arc<Snapshot>, Problem> {
        let fetched = self.fetch(pinned, None).await?;
        Ok(fetched.snapshot)
    }

    /// As [`Self::read`], with a short `--ref` held to what it named before.
    pub(super) async fn fetch(
        &self,
        pinned: Option<String>,
        followed_ref: Option<String>,
    ) -> Result<Fetched, ReadError> {
        let source = self.source.clone();
        let part = self.part.clone();
        let reading = task::blocking(move || {
            let source = source.try_lock_for(WAIT_FOR_EARLIER_READ);
            let mut source = source.ok_or_else(timed_out)?;
            if let Some(part) = part {
                source.select(part);
            }
            if let Some(full_name) = followed_ref {
                source.restore_followed_ref(&full_name);
            }
            Ok(Fetched {
                snapshot: source.read(pinned.as_deref())?,
                followed_ref: source.followed_ref(),
            })
        });
        let read = tokio::time::timeout(self.timeout, reading).await;
        read.map_err(|_| timed_out())?
    }

    /// Fails if the path is too large, which must never pass for an empty one.
    pub async fn compile(
        &self,
        snapshot: &Arc<Snapshot>,
        catalog: Catalog,
    ) -> Result<Desired, Problem> {
        self.compile_knowing(snapshot, catalog, Running::default())
            .await
    }

    pub async fn compile_knowing(
        &self,
        snapshot: &Arc<Snapshot>,
        catalog: Catalog,
        running: Running,
    ) -> Result<Desired, Problem> {
        let compiler = self.compiler.clone();
        let snapshot = snapshot.clone();
        let desired = task::blocking(move || {
            compiler
                .lock()
                .compile_knowing(&snapshot, &catalog, &running)
        })
        .await;
        match desired.too_large {
            Some(problem) => Err(problem),
            None => Ok(desired),
        }
    }

    /// Compiles, and does so again if the cluster tells the scope of a kind that was guessed, or a team's last good layer.
    pub async fn compile_for_cluster(
        &self,
        snapshot: &Arc<Snapshot>,
        discovery: &Discovery,
        api: &Api,
    ) -> Result<Desired, Problem> {
        let mut desired = self.compile(snapshot, discovery.catalog()).await?;
        let mut lookups = Vec::new();
        for (kind, api_version) in &desired.custom_kinds {
            if !desired.catalog.contains_key(kind) {
                let (_, version) = kind::split_api_version(api_version);
                lookups.push(discovery.resolve(kind, version));
            }
        }
        // A failure here is met again, and reported, by the unit that has the kind.
        join_all(lookups).await;
        let catalog = discovery.catalog();
        if catalog != desired.catalog {
            desired = self.compile(snapshot, catalog).await?;
        }
        if let Some(running) = running_configs::read(&desired, api).await {
            let is_unsettled = running.configs.values().any(Result::is_err);
            desired = self
                .compile_knowing(snapshot, desired.catalog, running)
                .await?;
            desired.is_unsettled = is_unsettled;
        }
        if snapshot.kustomized.is_none() {
            return Ok(desired);
        }
        let snapshot = snapshot.clone();
        let tracing = task::blocking(move || {
            written_places::trace(&mut desired, &snapshot);
            desired
        });
        Ok(tracing.await)
    }
}

fn timed_out() -> ReadError {
    let problem = Problem::error("reading the source has timed out");
    ReadError::Other(problem.fix("check the host, or raise --git-timeout"))
}
