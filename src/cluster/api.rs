//! Makes one call to the API server, with a deadline, the write gate, and the retries that are always safe.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use http::{Response, StatusCode, header};
use kube::client::Body;
use kube::config::{KubeConfigOptions, KubeconfigError};
use kube::{Client, Config};
use parking_lot::RwLock;

use super::call::{Call, Reply};
use super::contact::Contact;
use super::error::ApiError;
use super::gate::{Clearance, WriteGate};
use crate::problem::Problem;

const USER_AGENT: &str = concat!("otelsync/", env!("CARGO_PKG_VERSION"));
const QUICK_RETRIES: u32 = 2;
const THROTTLED_RETRIES: u32 = 8;
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(120);

/// One failed try of a call.
pub(super) struct Failure {
    pub error: ApiError,
    /// The pause that the server asked for.
    pub retry_after: Option<Duration>,
}

impl From<ApiError> for Failure {
    fn from(error: ApiError) -> Self {
        Self {
            error,
            retry_after: None,
        }
    }
}

impl Failure {
    /// `None` if the call is not to be tried again.
    fn pause_before_retry(&self, failures: u32) -> Option<Duration> {
        let pause = match (self.error.code(), self.retry_after) {
            (429 | 503, Some(asked)) if failures <= THROTTLED_RETRIES => asked,
            (0 | 401 | 429 | 500 | 502 | 503, _) if failures <= QUICK_RETRIES => {
                Duration::from_millis(40 << failures)
            }
            _ => return None,
        };
        let jitter = Duration::from_millis(fastrand::u64(..50));
        Some(pause + jitter)
    }
}

/// Clones share one client, whose connections run on the runtime that made it.
#[derive(Clone)]
pub struct Api {
    client: Arc<RwLock<Client>>,
    config: Arc<Config>,
    pub timeout: Duration,
    pub gate: Arc<WriteGate>,
    pub contact: Arc<Contact>,
}

impl Api {
    pub async fn connect(context: Option<&str>, timeout: Duration) -> Result<Self, Problem> {
        let mut config = load_config(context).await?;
        config.default_retry = false;
        config.connect_timeout = Some(timeout);
        let agent = header::HeaderValue::from_static(USER_AGENT);
        config.headers.push((header::USER_AGENT, agent));
        Ok(Self {
            client: Arc::new(new_client(&config)?.into()),
            config: config.into(),
            timeout,
            gate: Arc::default(),
            contact: Arc::default(),
        })
    }

    /// The same cluster and gate, through a client of its own. Call it on the runtime that is to use it.
    pub fn reconnect(&self) -> Result<Self, Problem> {
        Ok(Self {
            client: Arc::new(new_client(&self.config)?.into()),
            ..self.clone()
        })
    }

    /// The same cluster as a ServiceAccount sees it, which takes the right to impersonate that.
    pub fn as_account(&self, namespace: &str, name: &str) -> Result<Self, Problem> {
        let mut config = Config::clone(&self.config);
        config.auth_info.impersonate = Some(format!("system:serviceaccount:{namespace}:{name}"));
        config.default_namespace = namespace.to_owned();
        Self {
            config: config.into(),
            ..self.clone()
        }
        .reconnect()
    }

    /// The pod's namespace, or the kubeconfig's.
    pub fn default_namespace(&self) -> &str {
        &self.config.default_namespace
    }

    /// Every write of ours is conditional, so repeating one is safe.
    pub async fn call(&self, call: &Call) -> Result<Reply, ApiError> {
        let mut failures = 0;
        loop {
            let mut limit = self.timeout;
            let mut permit = None;
            if call.clearance != Clearance::None {
                let admitted = self.gate.admit(call.clearance).await;
                let admitted = admitted.ok_or(ApiError::GateClosed)?;
                limit = limit.min(admitted.time_left);
                permit = Some(admitted);
            }
            let failure = match tokio::time::timeout(limit, self.exchange(call, limit)).await {
                Ok(Ok(reply)) => return Ok(reply),
                Ok(Err(failure)) => failure,
                Err(_) => return Err(ApiError::timed_out(limit)),
            };
            // Whoever drains the gate should not have to wait out the pause.
            drop(permit);
            failures += 1;
            match failure.pause_before_retry(failures) {
                Some(pause) => tokio::time::sleep(pause).await,
                None => return Err(failure.error),
            }
        }
    }

    async fn exchange(&self, call: &Call, limit: Duration) -> Result<Reply, Failure> {
        let response = self.send(call, Some(limit)).await?;
        Ok(Reply::read(response).await?)
    }

    /// The response as soon as its head is there.
    pub(super) async fn send(
        &self,
        call: &Call,
        server_timeout: Option<Duration>,
    ) -> Result<Response<Body>, Failure> {
        let request = call.to_request(server_timeout)?;
        let client = self.client.read().clone();
        let response = client.send(request).await;
        let response = response.map_err(|error| ApiError::unreachable(&error))?;
        if response.status().is_success() {
            return Ok(response);
        }
        // The client reads a token file once a minute, and a new client reads it now.
        if response.status() == StatusCode::UNAUTHORIZED
            && let Ok(fresh) = new_client(&self.config)
        {
            *self.client.write() = fresh;
        }
        let (head, body) = response.into_parts();
        let body = body.collect_bytes().await.unwrap_or_default();
        Err(Failure {
            error: ApiError::from_status(head.status.as_u16(), &body, call.right.as_ref()),
            retry_after: retry_after(&head.headers),
        })
    }
}

/// A KUBECONFIG that can't be read must not fall back on the pod's own cluster, so its being set decides.
pub fn is_in_pod() -> bool {
    std::env::var_os("KUBECONFIG").is_none()
        && std::env::var_os("KUBERNETES_SERVICE_HOST").is_some()
}

async fn load_config(context: Option<&str>) -> Result<Config, Problem> {
    if context.is_none() && is_in_pod() {
        return Config::incluster().map_err(no_cluster);
    }
    let options = KubeConfigOptions {
        context: context.map(str::to_owned),
        ..KubeConfigOptions::default()
    };
    match Config::from_kubeconfig(&options).await {
        // A parser's message may quote the file, and so a token.
        Err(KubeconfigError::Parse(_)) => Err(no_cluster("the kubeconfig is not valid YAML")),
        loaded => loaded.map_err(no_cluster),
    }
}

fn new_client(config: &Config) -> Result<Client, Problem> {
    Client::try_from(config.clone()).map_err(no_cluster)
}

fn no_cluster(cause: impl Display) -> Problem {
    Problem::error(format!("no cluster is configured: {cause}"))
        .fix("set KUBECONFIG, or check --context")
}

fn retry_after(headers: &header::HeaderMap) -> Option<Duration> {
    let seconds = headers.get(header::RETRY_AFTER)?.to_str().ok()?;
    let asked = Duration::from_secs(seconds.parse().ok()?);
    Some(asked.min(LONGEST_RETRY_AFTER))
}
