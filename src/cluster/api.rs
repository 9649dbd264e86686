//! One call to the API server, with a deadline, the fence, and the retries that are always safe.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{Method, Request, Response, StatusCode, header};
use kube::client::Body;
use kube::config::KubeConfigOptions;
use kube::{Client, Config};
use parking_lot::RwLock;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::Value;

use super::error::ApiError;
use super::fence::{Clearance, WriteGate};
use crate::object::Resource;
use crate::problem::Problem;
use crate::rbac::Right;

const JSON: &str = "application/json";
const PATH_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b':');
const QUICK_RETRIES: u32 = 2;
const THROTTLED_RETRIES: u32 = 8;

#[derive(Clone)]
pub struct Call {
    method: Method,
    path: String,
    query: Vec<(&'static str, String)>,
    pub accept: &'static str,
    body: Option<(&'static str, Bytes)>,
    pub clearance: Clearance,
    right: Option<Right>,
}

impl Call {
    pub fn get(path: String) -> Self {
        Self {
            method: Method::GET,
            path,
            query: Vec::new(),
            accept: JSON,
            body: None,
            clearance: Clearance::None,
            right: None,
        }
    }

    /// `verb` is as RBAC names it.
    pub fn on(
        verb: &str,
        resource: &Resource,
        namespace: Option<&str>,
        name: Option<&str>,
    ) -> Self {
        let mut path = group_path(&resource.api_version());
        let scope = namespace
            .into_iter()
            .flat_map(|namespace| ["namespaces", namespace]);
        for step in scope.chain([&*resource.plural]).chain(name) {
            path += &format!("/{}", utf8_percent_encode(step, PATH_SEGMENT));
        }
        let method = match verb {
            "create" => Method::POST,
            "patch" => Method::PATCH,
            "delete" => Method::DELETE,
            _ => Method::GET,
        };
        let clearance = if method == Method::GET {
            Clearance::None
        } else {
            Clearance::Unpaused
        };
        let right = Right::on(verb, &resource.kind.group, &resource.plural).within(namespace);
        Self {
            method,
            clearance,
            right: Some(right),
            ..Self::get(path)
        }
    }

    pub fn query(mut self, key: &'static str, value: impl Into<String>) -> Self {
        self.query.push((key, value.into()));
        self
    }

    pub fn body(self, content_type: &'static str, body: &Value) -> Self {
        Self {
            body: Some((content_type, body.to_string().into())),
            ..self
        }
    }

    pub fn json(self, body: &Value) -> Self {
        self.body(JSON, body)
    }

    pub fn cleared_by(self, clearance: Clearance) -> Self {
        Self { clearance, ..self }
    }

    pub fn dry_run(self) -> Self {
        self.query("dryRun", "All").cleared_by(Clearance::None)
    }

    fn request(&self, server_timeout: Option<Duration>) -> Result<Request<Body>, ApiError> {
        let mut query = url::form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(&self.query).extend_pairs(
            server_timeout.map(|limit| ("timeout", format!("{}ms", limit.as_millis().max(1)))),
        );
        let uri = format!("{}?{}", self.path, query.finish());
        let mut request = Request::builder()
            .method(&self.method)
            .uri(uri.trim_end_matches('?'))
            .header(header::ACCEPT, self.accept);
        let (content_type, body) = self.body.clone().unwrap_or((JSON, Bytes::new()));
        request = request.header(header::CONTENT_TYPE, content_type);
        request
            .body(Body::from(body))
            .map_err(|error| unreachable(&error))
    }
}

pub fn group_path(api_version: &str) -> String {
    format!(
        "/{}/{api_version}",
        if api_version.contains('/') {
            "apis"
        } else {
            "api"
        }
    )
}

pub struct Reply {
    pub body: Bytes,
    pub created: bool,
    pub warnings: Vec<String>,
}

impl Reply {
    pub fn parse<'a, T: Deserialize<'a>>(&'a self) -> Result<T, ApiError> {
        parse(&self.body)
    }
}

/// The error doesn't quote the text, which may be a Secret.
pub fn parse<'a, T: Deserialize<'a>>(json: &'a [u8]) -> Result<T, ApiError> {
    serde_json::from_slice(json).map_err(|error| {
        ApiError::Unreachable(format!("its answer is unreadable ({:?})", error.classify()))
    })
}

/// The innermost cause is the one that says what happened.
pub fn unreachable(error: &(dyn std::error::Error + 'static)) -> ApiError {
    ApiError::Unreachable(crate::problem::root_cause(error))
}

pub fn timed_out(limit: Duration) -> ApiError {
    ApiError::Unreachable(format!("no answer within {} s", limit.as_secs().max(1)))
}

/// A KUBECONFIG that can't be read must not fall back on the pod's own cluster, so its being set decides.
pub fn is_in_pod() -> bool {
    std::env::var_os("KUBECONFIG").is_none()
        && std::env::var_os("KUBERNETES_SERVICE_HOST").is_some()
}

#[derive(Clone)]
pub struct Api {
    client: Arc<RwLock<Client>>,
    config: Arc<Config>,
    pub timeout: Duration,
    pub fence: Arc<WriteGate>,
}

impl Api {
    pub async fn connect(context: Option<&str>, timeout: Duration) -> Result<Self, Problem> {
        let failed = |cause: String| {
            Problem::error(format!("no cluster is configured: {cause}"))
                .fix("set KUBECONFIG, or check --context")
        };
        let options = KubeConfigOptions {
            context: context.map(str::to_owned),
            ..KubeConfigOptions::default()
        };
        let mut config = match context.is_none() && is_in_pod() {
            true => Config::incluster().map_err(|error| failed(error.to_string()))?,
            // A parser's message may quote the file, and so a token.
            false => Config::from_kubeconfig(&options)
                .await
                .map_err(|error| match error {
                    kube::config::KubeconfigError::Parse(_) => {
                        failed("the kubeconfig is not valid YAML".to_owned())
                    }
                    other => failed(other.to_string()),
                })?,
        };
        config.default_retry = false;
        config.connect_timeout = Some(timeout);
        let agent = concat!("otelsync/", env!("CARGO_PKG_VERSION"));
        config
            .headers
            .push((header::USER_AGENT, header::HeaderValue::from_static(agent)));
        let client = Client::try_from(config.clone()).map_err(|error| failed(error.to_string()))?;
        Ok(Self {
            client: Arc::new(client.into()),
            config: config.into(),
            timeout,
            fence: Arc::default(),
        })
    }

    /// The pod's namespace, or the kubeconfig's.
    pub fn default_namespace(&self) -> &str {
        &self.config.default_namespace
    }

    /// Every write of ours is conditional, so repeating one is safe.
    pub async fn call(&self, call: &Call) -> Result<Reply, ApiError> {
        let mut attempts = 0;
        loop {
            let admission = match call.clearance {
                Clearance::None => None,
                clearance => Some(self.fence.admit(clearance).await.ok_or(ApiError::Fenced)?),
            };
            let limit = admission
                .as_ref()
                .map_or(self.timeout, |(_, left)| self.timeout.min(*left));
            let exchange = async {
                let (head, body) = self.send(call, Some(limit)).await?.into_parts();
                let warnings = head
                    .headers
                    .get_all(header::WARNING)
                    .iter()
                    .map(|value| warning(value.as_bytes()))
                    .collect();
                let body = body
                    .collect_bytes()
                    .await
                    .map_err(|error| (unreachable(&error), None))?;
                Ok(Reply {
                    body,
                    created: head.status == StatusCode::CREATED,
                    warnings,
                })
            };
            let (error, retry_after) = match tokio::time::timeout(limit, exchange)
                .await
                .map_err(|_| timed_out(limit))?
            {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };
            drop(admission);
            attempts += 1;
            let pause = match (error.code(), retry_after) {
                (429 | 503, Some(asked)) if attempts <= THROTTLED_RETRIES => asked,
                (0 | 401 | 429 | 500 | 502 | 503, _) if attempts <= QUICK_RETRIES => {
                    Duration::from_millis(40 << attempts)
                }
                _ => return Err(error),
            };
            tokio::time::sleep(pause + Duration::from_millis(fastrand::u64(..50))).await;
        }
    }

    /// The response as soon as its head is there. A failure comes with the pause that the server asked for.
    pub async fn send(
        &self,
        call: &Call,
        server_timeout: Option<Duration>,
    ) -> Result<Response<Body>, (ApiError, Option<Duration>)> {
        let client = self.client.read().clone();
        let request = call
            .request(server_timeout)
            .map_err(|error| (error, None))?;
        let response = client
            .send(request)
            .await
            .map_err(|error| (unreachable(&error), None))?;
        if response.status().is_success() {
            return Ok(response);
        }
        // The client reads a token file once a minute, and a new client reads it now.
        if let Some(Ok(fresh)) = (response.status() == StatusCode::UNAUTHORIZED)
            .then(|| Client::try_from((*self.config).clone()))
        {
            *self.client.write() = fresh;
        }
        let (head, body) = response.into_parts();
        let seconds = head
            .headers
            .get(header::RETRY_AFTER)
            .and_then(|value| value.to_str().ok()?.parse::<u64>().ok());
        let body = body.collect_bytes().await.unwrap_or_default();
        let error = ApiError::from_status(head.status.as_u16(), &body, call.right.as_ref());
        Err((
            error,
            seconds.map(|seconds| Duration::from_secs(seconds.min(120))),
        ))
    }
}

/// The text of `299 - "text"`.
fn warning(header: &[u8]) -> String {
    let header = String::from_utf8_lossy(header);
    header
        .find('"')
        .and_then(|quote| serde_json::from_str(&header[quote..]).ok())
        .unwrap_or_else(|| header.into_owned())
}
