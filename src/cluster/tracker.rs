//! Starts a watch for each kind as it comes into use, and knows which kinds are current.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::task::JoinSet;

use super::api::{Api, Call};
use super::error::ApiError;
use super::live::{Live, Scope};
use super::objects::{built_in, trimmed};
use super::pods::PodSink;
use super::seen::LiveObject;
use super::watch::{Sink, Watch};
use crate::object::marks::POD_SELECTOR;
use crate::object::{Instance, Kind, ObjectId, Resource, marks};

/// Units that fail together share one failed list.
const SHARED_FAILURE: Duration = Duration::from_millis(300);

enum Standing {
    Current,
    /// The watch is being retried.
    Behind(ApiError),
    Stopped(ApiError, Instant),
    /// The cluster doesn't serve the kind.
    Absent,
}

type Standings = Arc<Mutex<HashMap<Scope, Standing>>>;

pub struct Tracker {
    api: Api,
    live: Arc<Live>,
    instance: Instance,
    /// Empty for the whole cluster.
    namespaces: Vec<String>,
    standings: Standings,
    starting: Mutex<HashMap<Scope, Arc<tokio::sync::Mutex<()>>>>,
    watches: Mutex<JoinSet<()>>,
}

impl Tracker {
    pub fn new(api: Api, live: Arc<Live>, instance: Instance, namespaces: Vec<String>) -> Self {
        Self {
            api,
            live,
            instance,
            namespaces,
            standings: Arc::default(),
            starting: Mutex::default(),
            watches: Mutex::default(),
        }
    }

    fn scopes(&self, kind: &Kind) -> Vec<Scope> {
        let scope = |namespace: Option<&String>| Scope {
            kind: kind.clone(),
            namespace: namespace.map(|name| name.as_str().into()),
        };
        if self.namespaces.is_empty() {
            vec![scope(None)]
        } else {
            self.namespaces.iter().map(Some).map(scope).collect()
        }
    }

    fn scope_of(&self, id: &ObjectId) -> Scope {
        Scope {
            kind: id.kind.clone(),
            namespace: id.namespace.clone().filter(|_| !self.namespaces.is_empty()),
        }
    }

    /// Whether a watch that would see this object is running, even if it is behind.
    pub fn covers(&self, id: &ObjectId) -> bool {
        matches!(
            self.standings.lock().get(&self.scope_of(id)),
            Some(Standing::Current | Standing::Behind(_))
        )
    }

    /// Whether every watch that was ever started is running.
    pub fn is_unbroken(&self) -> bool {
        !self
            .standings
            .lock()
            .values()
            .any(|standing| matches!(standing, Standing::Stopped(..)))
    }

    /// Why the picture of this kind can't be trusted, if it can't.
    pub fn doubt(&self, kind: &Kind) -> Option<ApiError> {
        let standings = self.standings.lock();
        self.scopes(kind)
            .iter()
            .find_map(|scope| match standings.get(scope) {
                Some(Standing::Current | Standing::Absent) => None,
                Some(Standing::Behind(error) | Standing::Stopped(error, _)) => Some(error.clone()),
                None => Some(ApiError::Unreachable("it was not listed yet".to_owned())),
            })
    }

    /// Takes it as known that the kind has no objects here.
    pub fn write_off(&self, kind: &Kind) {
        for scope in self.scopes(kind) {
            self.live.relisted(&scope, None, &HashSet::new());
            self.standings.lock().insert(scope, Standing::Absent);
        }
    }

    /// Makes sure that the kind is watched wherever the instance works.
    pub async fn track(&self, resource: &Resource) -> Result<(), ApiError> {
        let mut scopes = self.scopes(&resource.kind);
        scopes.retain(|scope| resource.namespaced || scope.namespace.is_none());
        futures::future::join_all(
            scopes
                .into_iter()
                .map(|scope| self.track_scope(resource, scope)),
        )
        .await
        .into_iter()
        .collect()
    }

    /// Makes sure that the object's kind is watched where the object is.
    pub async fn track_around(&self, resource: &Resource, id: &ObjectId) -> Result<(), ApiError> {
        self.track_scope(resource, self.scope_of(id)).await
    }

    async fn track_scope(&self, resource: &Resource, scope: Scope) -> Result<(), ApiError> {
        let call = |verb, is_list| {
            let call = trimmed(
                Call::on(verb, resource, scope.namespace.as_deref(), None),
                &resource.kind,
                is_list,
            );
            // A shared Namespace has no label of ours.
            if resource.kind == Kind::NAMESPACE {
                call
            } else {
                call.query(
                    "labelSelector",
                    format!("{}={}", marks::OWNER, self.instance),
                )
            }
        };
        let (live, instance, standings) = (
            self.live.clone(),
            self.instance.clone(),
            self.standings.clone(),
        );
        let sink = ObjectSink {
            scope: scope.clone(),
            live,
            instance,
            standings,
            present: HashSet::new(),
        };
        self.start(
            &scope,
            Watch {
                api: self.api.clone(),
                list: call("list", true),
                watch: call("watch", false),
                sink,
            },
        )
        .await
    }

    /// Watches collectors' pods for the reasons why they fail.
    pub async fn track_crashes(&self) -> Result<(), ApiError> {
        for scope in self.scopes(&Kind::POD) {
            let call = |verb| {
                Call::on(
                    verb,
                    built_in("v1", "Pod"),
                    scope.namespace.as_deref(),
                    None,
                )
                .query("labelSelector", POD_SELECTOR)
            };
            let watch = Watch {
                api: self.api.clone(),
                list: call("list"),
                watch: call("watch"),
                sink: PodSink::new(self.live.clone(), scope.clone()),
            };
            // Under a name of its own, as the repository may hold Pods too.
            self.start(
                &Scope {
                    kind: Kind::of("v1", "CollectorPod"),
                    ..scope
                },
                watch,
            )
            .await?;
        }
        Ok(())
    }

    async fn start(
        &self,
        scope: &Scope,
        watch: Watch<impl Sink + Send + 'static>,
    ) -> Result<(), ApiError> {
        let turn = self
            .starting
            .lock()
            .entry(scope.clone())
            .or_default()
            .clone();
        let _turn = turn.lock().await;
        match self.standings.lock().get(scope) {
            Some(Standing::Current | Standing::Behind(_)) => return Ok(()),
            Some(Standing::Stopped(error, when)) if when.elapsed() < SHARED_FAILURE => {
                return Err(error.clone());
            }
            _ => {}
        }
        let (standings, scope, live) = (self.standings.clone(), scope.clone(), self.live.clone());
        let following = watch.start().await.inspect_err(|error| {
            standings.lock().insert(
                scope.clone(),
                Standing::Stopped(error.clone(), Instant::now()),
            );
        })?;
        standings.lock().insert(scope.clone(), Standing::Current);
        let mut watches = self.watches.lock();
        while watches.try_join_next().is_some() {}
        watches.spawn(async move {
            let error = following.await;
            standings
                .lock()
                .insert(scope.clone(), Standing::Stopped(error, Instant::now()));
            // The units of these objects start the watch again, or say why they can't.
            for (id, seen) in live.observed().objects().filter(|(id, _)| scope.holds(id)) {
                live.touch(id.clone(), seen.unit.clone());
            }
        });
        Ok(())
    }
}

struct ObjectSink {
    scope: Scope,
    live: Arc<Live>,
    instance: Instance,
    standings: Standings,
    present: HashSet<ObjectId>,
}

impl Sink for ObjectSink {
    fn begin_list(&mut self) {
        self.present.clear();
    }

    fn listed(&mut self, object: &[u8]) -> Result<(), ApiError> {
        let (id, seen) = LiveObject::parse(&self.scope.kind, object, &self.instance)?;
        self.present.insert(id.clone());
        self.live.listed(id, seen);
        Ok(())
    }

    fn end_list(&mut self, version: &str) {
        self.live.relisted(
            &self.scope,
            Some(version),
            &std::mem::take(&mut self.present),
        );
    }

    fn watched(&mut self, object: &[u8], is_gone: bool) -> Result<(), ApiError> {
        let (id, seen) = LiveObject::parse(&self.scope.kind, object, &self.instance)?;
        self.live.watched(&self.scope, id, seen, is_gone);
        Ok(())
    }

    fn health(&mut self, error: Option<&ApiError>) {
        self.standings.lock().insert(
            self.scope.clone(),
            error.cloned().map_or(Standing::Current, Standing::Behind),
        );
    }
}
