//! Whether a daemon leads, and what it says of itself.

use jiff::{SignedDuration, Timestamp};
use url::{Host, Url};

use super::report::Check;
use crate::cluster::api::{Api, is_in_pod};
use crate::cluster::lease_object::{self, Holder};
use crate::http::client::Client;
use crate::http::tls::Trust;
use crate::model::settings::Settings;
use crate::model::status::{Detail, Status};
use crate::problem::Problem;

/// The time of the renewal is by another machine's clock, so there is room for that to be wrong.
const CLOCK_MARGIN: SignedDuration = SignedDuration::from_secs(60);

pub struct Leader {
    holder: Holder,
    renewed: Timestamp,
}

impl Leader {
    pub async fn find(api: &Api, settings: &Settings) -> Result<Option<Self>, Problem> {
        let id = lease_object::id_of(&settings.state_namespace, &settings.instance);
        let found = lease_object::read_holder(api, &id).await;
        let found = found.map_err(|error| error.problem("read the Lease"))?;
        Ok(found.map(|(holder, renewed)| Self { holder, renewed }))
    }

    /// Whether its address means here what it means there. A pod's may be a stranger's on this network.
    pub fn is_near(&self) -> bool {
        is_in_pod() || self.holder.address.as_deref().is_none_or(is_loopback)
    }

    /// `None` if there is no way to it from here.
    pub async fn status(
        &self,
        url: Option<&str>,
        token: Option<String>,
    ) -> Option<Result<Status, Problem>> {
        let address = self.holder.address.as_deref().filter(|_| self.is_near());
        // Behind a port-forward is the daemon's own certificate, and at any other URL that of an Ingress.
        let certificate = self.holder.certificate.as_deref();
        let certificate = certificate.filter(|_| url.is_none_or(is_loopback));
        let client = Client::new(url.or(address)?, token, certificate.map(Trust::exactly));
        let status = async { client?.status(&Detail::default()).await }.await;
        Some(status.map_err(|problem| {
            if problem.cause.contains("token") {
                problem.fix("give the daemon's own token with --token-file, or restart it if its Secret has changed")
            } else if url.is_none() {
                problem.fix("see whether it runs, and that no NetworkPolicy keeps its replicas apart")
            } else {
                problem
            }
        }))
    }

    pub fn check(
        &self,
        status: Option<&Result<Status, Problem>>,
        lease_duration: std::time::Duration,
    ) -> Check {
        let identity = &self.holder.identity;
        let silence = Timestamp::now().duration_since(self.renewed);
        let is_silent = (silence - CLOCK_MARGIN).as_secs_f64() > lease_duration.as_secs_f64();
        let (detail, problems) = match status {
            Some(Ok(status)) => {
                let units = status.units.len();
                (
                    format!("{identity} leads, with {units} unit(s)"),
                    troubles(status),
                )
            }
            _ if is_silent => {
                let cause = format!("the Lease was last renewed at {:.0}", self.renewed);
                let problem = Problem::error(cause).fix("start the daemon again, or see its log");
                (format!("{identity} has stopped leading"), vec![problem])
            }
            Some(Err(problem)) => (format!("{identity} holds the Lease"), vec![problem.clone()]),
            None => (
                format!("{identity} leads; pass --url to have its status checked"),
                Vec::new(),
            ),
        };
        Check::new("daemon", detail, problems)
    }
}

fn is_loopback(url: &str) -> bool {
    let (_, rest) = url.split_once("://").unwrap_or(("", url));
    match Url::parse(&format!("http://{rest}"))
        .ok()
        .as_ref()
        .and_then(Url::host)
    {
        Some(Host::Ipv4(ip)) => ip.is_loopback(),
        Some(Host::Ipv6(ip)) => ip.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

/// The hold is told with the state.
fn troubles(status: &Status) -> Vec<Problem> {
    let mut problems = status.errors();
    let hold = status.hold.as_ref().map(|hold| hold.problem());
    problems.retain(|problem| Some(problem) != hold.as_ref());
    let outages = status.no_leader.iter().chain(&status.cluster_down);
    for outage in outages {
        let problem = outage.error.clone().into_error();
        if !problems.contains(&problem) {
            problems.push(problem);
        }
    }
    problems
}
