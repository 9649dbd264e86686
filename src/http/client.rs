//! A client of the HTTP API, for the commands and for a standby.

use std::path::Path;
use std::time::Duration;

use reqwest::{Method, RequestBuilder};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::protocol::FORWARDED;
use super::tls::Trust;
use crate::cluster::lease::Holder;
use crate::model::history::History;
use crate::model::rollout_status::{Obeyed, Order};
use crate::model::status::{Detail, Status, SyncReport};
use crate::problem::{Problem, root_cause};
use crate::secret;

const TIMEOUT: Duration = Duration::from_secs(30);
/// A standby must answer its own caller even while the leader is frozen.
const LEADER_TIMEOUT: Duration = Duration::from_secs(3);
const SYNC_TIMEOUT: Duration = Duration::from_secs(3600);

/// `ca_file` adds to the system's authorities. `proxy` is a URL, or `None` to follow the usual variables.
pub fn outbound(ca_file: Option<&Path>, proxy: Option<&str>) -> Result<reqwest::Client, Problem> {
    let failed = |error: &(dyn std::error::Error + 'static)| {
        Problem::error(format!("can't set up HTTPS: {}", root_cause(error)))
    };
    let mut builder = builder();
    if let Some(file) = ca_file {
        let bundle = std::fs::read(file).map_err(|error| failed(&error))?;
        let authorities =
            reqwest::Certificate::from_pem_bundle(&bundle).map_err(|error| failed(&error))?;
        builder = builder.tls_certs_merge(authorities);
    }
    if let Some(proxy) = proxy {
        let proxy = reqwest::Proxy::all(proxy).map_err(|error| failed(&error))?;
        builder = builder.proxy(proxy);
    }
    builder
        .build()
        .map_err(|error| failed(&error).fix("install the system's CA certificates"))
}

/// For calls to a daemon. It uses no proxy, which would see the token, and nothing of the system's certificates.
pub fn direct(trust: Trust) -> reqwest::Client {
    builder()
        .no_proxy()
        .tls_backend_preconfigured(trust.into_config())
        .build()
        .expect("a client with its own trust needs nothing from the system")
}

/// For the address that `holder` has noted on the Lease.
pub fn to_holder(holder: &Holder) -> reqwest::Client {
    let trust = holder.certificate.as_deref().map(Trust::exactly);
    direct(trust.unwrap_or_default())
}

fn builder() -> reqwest::ClientBuilder {
    let agent = concat!("otelsync/", env!("CARGO_PKG_VERSION"));
    reqwest::Client::builder()
        .user_agent(agent)
        .timeout(TIMEOUT)
        .connect_timeout(Duration::from_secs(5))
        .redirect(reqwest::redirect::Policy::none())
}

pub struct Client {
    http: reqwest::Client,
    url: String,
    token: Option<String>,
    is_standby: bool,
}

impl Client {
    /// With no `trust`, HTTPS goes by the system's authorities.
    pub fn new(url: &str, token: Option<String>, trust: Option<Trust>) -> Result<Self, Problem> {
        let url = match (url.contains("://"), &trust) {
            (true, _) => url.to_owned(),
            (false, Some(_)) => format!("https://{url}"),
            (false, None) => format!("http://{url}"),
        };
        let http = match trust {
            None if url.starts_with("https://") => outbound(None, None)?,
            trust => direct(trust.unwrap_or_default()),
        };
        Ok(Self {
            http,
            url,
            token,
            is_standby: false,
        })
    }

    pub fn to_leader(http: reqwest::Client, url: &str, token: Option<String>) -> Self {
        Self {
            http,
            url: url.to_owned(),
            token,
            is_standby: true,
        }
    }

    pub async fn status(&self, detail: &Detail) -> Result<Status, Problem> {
        let timeout = if self.is_standby {
            LEADER_TIMEOUT
        } else {
            TIMEOUT
        };
        let request = self.request(Method::GET, "status").query(detail);
        self.send(request.timeout(timeout)).await
    }

    pub async fn sync(&self) -> Result<(), Problem> {
        self.send::<IgnoredAny>(self.sync_request(&[])).await?;
        Ok(())
    }

    pub async fn sync_and_wait(&self, confirmations: &[String]) -> Result<SyncReport, Problem> {
        let request = self.sync_request(confirmations).query(&[("wait", true)]);
        self.send(request.timeout(SYNC_TIMEOUT)).await
    }

    pub async fn set_paused(&self, paused: bool) -> Result<(), Problem> {
        let route = if paused { "pause" } else { "resume" };
        let request = self.request(Method::POST, route);
        self.send::<IgnoredAny>(request).await?;
        Ok(())
    }

    pub async fn order(&self, order: &Order) -> Result<Obeyed, Problem> {
        let route = format!("rollout/{}", order.verb.name());
        let request = self.request(Method::POST, &route).query(&order.choice);
        self.send(request).await
    }

    pub async fn history(&self, unit: &str) -> Result<History, Problem> {
        let request = self.request(Method::GET, "history");
        self.send(request.query(&[("unit", unit)])).await
    }

    fn sync_request(&self, confirmations: &[String]) -> RequestBuilder {
        self.request(Method::POST, "sync")
            .query(&[("confirm-prune", confirmations.join(","))])
    }

    fn request(&self, method: Method, route: &str) -> RequestBuilder {
        let url = format!("{}/{route}", self.url.trim_end_matches('/'));
        let mut request = self.http.request(method, url);
        if let Some(token) = &self.token {
            request = request.bearer_auth(token);
        }
        if self.is_standby {
            request = request.header(FORWARDED, "true");
        }
        request
    }

    async fn send<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T, Problem> {
        #[derive(Deserialize)]
        struct Failure {
            error: Problem,
        }
        let failed = |error: reqwest::Error| self.no_answer(&root_cause(&error));
        let response = request.send().await.map_err(failed)?;
        let status = response.status();
        if status.is_success() {
            return response.json().await.map_err(failed);
        }
        match response.json().await {
            Ok(Failure { error }) => Err(error),
            Err(_) => Err(self.no_answer(&status.to_string())),
        }
    }

    fn no_answer(&self, cause: &str) -> Problem {
        let message = format!("no answer from a daemon at {}: {cause}", self.url);
        let says = |words| cause.to_lowercase().replace(' ', "").contains(words);
        let fix = if says("expired") {
            "renew the daemon's certificate"
        } else if says("notvalidforname") {
            "pass --ca-file, and as --server-name a name that the certificate has"
        } else if says("certificate") {
            "pass as --ca-file the authority of the daemon's present certificate, or that certificate itself"
        } else if says("httpversion") {
            "if it serves TLS, write https:// in --url"
        } else {
            "check --url"
        };
        Problem::error(secret::hide(&message, &self.token)).fix(fix)
    }
}
