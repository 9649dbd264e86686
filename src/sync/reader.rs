//! Reads and compiles the source, off the thread that serves the cluster.

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use parking_lot::Mutex;

use super::Engine;
use crate::compile::{Compiler, Desired};
use crate::definition::Catalog;
use crate::object::kind;
use crate::problem::Problem;
use crate::source::{Snapshot, Source};
use crate::task;

/// The source and the compiler. They block, and they outlast a term as the leader.
#[derive(Clone)]
pub struct Reader {
    pub source: Arc<Mutex<Source>>,
    pub compiler: Arc<Mutex<Compiler>>,
    /// After this a read is given up on, whatever it is doing.
    pub patience: Duration,
}

impl Reader {
    pub async fn compile(&self, snapshot: &Arc<Snapshot>, catalog: Catalog) -> Desired {
        let (compiler, snapshot) = (self.compiler.clone(), snapshot.clone());
        task::blocking(move || compiler.lock().compile(&snapshot, &catalog)).await
    }

    pub async fn read(&self, pinned: Option<String>) -> Result<Arc<Snapshot>, Problem> {
        let source = self.source.clone();
        let hung = || {
            Problem::error("reading the source has timed out")
                .fix("check the host, or raise --git-timeout")
        };
        let reading = task::blocking(move || {
            let mut source = source.try_lock().ok_or_else(hung)?;
            source.read(pinned.as_deref()).map_err(Problem::from)
        });
        tokio::time::timeout(self.patience, reading)
            .await
            .map_err(|_| hung())?
    }
}

impl Engine {
    /// Compiles, and does so again if the cluster tells the scope of a kind that was guessed.
    pub(super) async fn compile(&self, reader: &Reader, snapshot: &Arc<Snapshot>) -> Desired {
        let desired = reader.compile(snapshot, self.discovery.catalog()).await;
        let unknown = desired
            .custom_kinds
            .iter()
            .filter(|(kind, _)| !desired.catalog.contains_key(kind));
        // A failure here is met again, and reported, by the unit that has the kind.
        join_all(unknown.map(|(kind, api_version)| {
            self.discovery
                .resolve(kind, kind::split_api_version(api_version).1)
        }))
        .await;
        match self.discovery.catalog() {
            catalog if catalog == desired.catalog => desired,
            catalog => reader.compile(snapshot, catalog).await,
        }
    }
}
