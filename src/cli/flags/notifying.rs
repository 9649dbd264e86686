//! Where the daemon tells of trouble.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use super::parse::duration;
use crate::http;
use crate::problem::Problem;
use crate::report::metrics::Metrics;
use crate::report::notify::{self, Endpoint, Format, Notifier};

#[derive(Args)]
#[command(next_help_heading = "Notifications")]
pub struct Notifying {
    /// Holds the URL of a webhook that is told of failures, recoveries and held prunes
    #[arg(long, env = "OTELSYNC_NOTIFY_URL_FILE", value_name = "FILE")]
    pub notify_url_file: Option<PathBuf>,
    /// What that webhook takes [default: by the URL's host, or else json]
    #[arg(long, env = "OTELSYNC_NOTIFY_FORMAT", value_name = "FORMAT")]
    notify_format: Option<Format>,
    /// What messages call this cluster
    #[arg(long, env = "OTELSYNC_NOTIFY_CLUSTER", value_name = "NAME")]
    notify_cluster: Option<String>,
    /// How long trouble must last before it is told
    #[arg(
        long,
        env = "OTELSYNC_NOTIFY_DELAY",
        value_name = "DURATION",
        default_value = "30s",
        value_parser = duration
    )]
    notify_delay: Duration,
}

impl Notifying {
    pub fn notifier(&self, metrics: &Metrics) -> Result<Option<Notifier>, Problem> {
        let Some(url_file) = self.notify_url_file.clone() else {
            return Ok(None);
        };
        notify::read_url(&url_file)?;
        let endpoint = Endpoint {
            url_file,
            format: self.notify_format,
            http: http::client::outbound(None, None)?,
        };
        let cluster = self.notify_cluster.clone().filter(|name| !name.is_empty());
        let notifier = Notifier::new(endpoint, cluster, self.notify_delay, metrics);
        Ok(Some(notifier))
    }
}
