//! Watches the metadata of all pods, Namespaces and parameters, to tell which pods lack what they ask for.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::task::JoinSet;

use super::api::Api;
use super::call::Call;
use super::error::ApiError;
use super::objects::built_in;
use super::watch::{self, Sink, Watch};
use crate::model::applications::{Applications, Metadata, Watched};
use crate::model::injection::{InjectionStatus, Policies};
use crate::model::scope::WatchState;
use crate::object::{Resource, injection};
use crate::plan;
use crate::problem::Problem;

const RETRY: Duration = Duration::from_secs(15);
/// The policies leave these pods alone.
const NOT_OURS: &str = "app.kubernetes.io/managed-by!=otelsync,app.kubernetes.io/name!=otelsync";
const NOT_ENDED: &str = "status.phase!=Succeeded,status.phase!=Failed";

#[derive(Default)]
struct Shared {
    applications: Applications,
    /// For each watch, whether it has listed, or why it can't.
    states: Vec<Result<bool, Problem>>,
}

/// Dropping it ends its watches.
pub struct ApplicationWatch {
    shared: Arc<Mutex<Shared>>,
    _tasks: JoinSet<()>,
}

fn resource(kind: Watched) -> &'static Resource {
    let name = match kind {
        Watched::Pods => "Pod",
        Watched::Parameters => "PodTemplate",
        Watched::Namespaces => "Namespace",
    };
    built_in("v1", name)
}

fn call(verb: &str, kind: Watched, namespace: Option<&str>) -> Call {
    let resource = resource(kind);
    let call = Call::on(verb, resource, namespace, None).trimmed(&resource.kind);
    match kind {
        Watched::Pods => call
            .query("labelSelector", NOT_OURS)
            .query("fieldSelector", NOT_ENDED),
        Watched::Parameters => call.query("labelSelector", injection::MARK),
        Watched::Namespaces => call,
    }
}

/// Adds the parameters of one namespace, or of all.
pub async fn list_parameters(
    api: &Api,
    namespace: Option<&str>,
    found: &mut Applications,
) -> Result<(), ApiError> {
    let add = |object: &[u8]| {
        found.add(Watched::Parameters, &Metadata::parse(object)?);
        Ok(())
    };
    let call = call("list", Watched::Parameters, namespace);
    watch::list(api, &call, add).await.map(drop)
}

impl ApplicationWatch {
    /// `namespaces` is empty for the whole cluster. A confined instance may not read Namespaces.
    pub fn start(api: &Api, namespaces: &[String]) -> Self {
        let kinds = [Watched::Parameters, Watched::Pods];
        let mut scopes = Vec::new();
        if namespaces.is_empty() {
            scopes.push((Watched::Namespaces, None));
            scopes.extend(kinds.map(|kind| (kind, None)));
        }
        for namespace in namespaces {
            scopes.extend(kinds.map(|kind| (kind, Some(namespace.clone()))));
        }
        let shared = Arc::new(Mutex::new(Shared {
            states: vec![Ok(false); scopes.len()],
            ..Shared::default()
        }));
        let mut tasks = JoinSet::new();
        for (index, (kind, namespace)) in scopes.into_iter().enumerate() {
            tasks.spawn(keep_watching(Watch {
                api: api.clone(),
                kind: resource(kind).kind.clone(),
                list: call("list", kind, namespace.as_deref()),
                watch: call("watch", kind, namespace.as_deref()),
                sink: ApplicationSink {
                    shared: shared.clone(),
                    index,
                    kind,
                    namespace,
                    listed: Applications::default(),
                },
            }));
        }
        Self {
            shared,
            _tasks: tasks,
        }
    }

    /// It names no pod until all is listed, as a parameter that is yet to come would look like a missing one.
    pub fn status(&self, policies: &Policies, lists_all: bool) -> InjectionStatus {
        let shared = self.shared.lock();
        if shared.states.iter().all(|state| *state == Ok(true)) {
            return plan::injection::status(&shared.applications, policies, lists_all);
        }
        InjectionStatus {
            incomplete: true,
            problem: shared.states.iter().find_map(|state| state.clone().err()),
            ..InjectionStatus::default()
        }
    }
}

async fn keep_watching(mut watch: Watch<ApplicationSink>) {
    loop {
        let error = match watch.start().await {
            Ok(cursor) => watch.follow(cursor).await,
            Err(error) => error,
        };
        let problem = error
            .problem("tell which pods lack injection")
            .into_warning();
        watch.sink.shared.lock().states[watch.sink.index] = Err(problem);
        tokio::time::sleep(RETRY).await;
    }
}

struct ApplicationSink {
    shared: Arc<Mutex<Shared>>,
    index: usize,
    kind: Watched,
    namespace: Option<String>,
    /// What the list that is under way has held so far.
    listed: Applications,
}

impl Sink for ApplicationSink {
    fn begin_list(&mut self) {
        self.listed = Applications::default();
    }

    fn listed(&mut self, object: &[u8]) -> Result<(), ApiError> {
        self.listed.add(self.kind, &Metadata::parse(object)?);
        Ok(())
    }

    fn end_list(&mut self, _version: &str) {
        let found = std::mem::take(&mut self.listed);
        let mut shared = self.shared.lock();
        shared
            .applications
            .replace(self.kind, self.namespace.as_deref(), found);
        shared.states[self.index] = Ok(true);
    }

    fn watched(&mut self, object: &[u8], is_gone: bool) -> Result<(), ApiError> {
        let object = Metadata::parse(object)?;
        self.shared
            .lock()
            .applications
            .set(self.kind, &object, is_gone);
        Ok(())
    }

    /// The status tells of an outage by itself.
    fn set_state(&mut self, _state: WatchState) {}
}
