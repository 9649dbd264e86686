//! The Lease, and commit statuses.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::Args;

use super::parse::duration;
use super::target::Target;
use crate::cli::usage::wrong_usage;
use crate::http;
use crate::problem::Problem;
use crate::report::commit_status::{self, Host, Poster};
use crate::secret;

/// For the commands that write to a cluster.
#[derive(Args)]
#[command(next_help_heading = "Applying")]
pub struct Writing {
    /// Moves the instance to this repository and path, if it was another's
    #[arg(long, env = "OTELSYNC_REBIND")]
    pub rebind: bool,
    /// How long others wait for a leader that has gone silent
    #[arg(
        long,
        env = "OTELSYNC_LEASE_DURATION",
        value_name = "DURATION",
        default_value = "15s",
        value_parser = duration
    )]
    pub lease_duration: Duration,
    /// Posts each commit's result, and its collectors' health, to this kind of host
    #[arg(
        long,
        env = "OTELSYNC_COMMIT_STATUS",
        value_name = "HOST",
        help_heading = "Commit status"
    )]
    commit_status: Option<Host>,
    /// Holds the token for that [default: --git-token-file]
    #[arg(
        long,
        env = "OTELSYNC_COMMIT_STATUS_TOKEN_FILE",
        value_name = "FILE",
        help_heading = "Commit status"
    )]
    commit_status_token_file: Option<PathBuf>,
    /// The root of the host's API [default: derived from --repo]
    #[arg(
        long,
        env = "OTELSYNC_COMMIT_STATUS_API",
        value_name = "URL",
        help_heading = "Commit status"
    )]
    commit_status_api: Option<String>,
    /// The status's name, which must differ between clusters. That of health is NAME/health [default: otelsync/INSTANCE]
    #[arg(
        long,
        env = "OTELSYNC_COMMIT_STATUS_NAME",
        value_name = "NAME",
        help_heading = "Commit status"
    )]
    commit_status_name: Option<String>,
    /// Where the status links to, such as this daemon's page
    #[arg(
        long,
        env = "OTELSYNC_COMMIT_STATUS_LINK",
        value_name = "URL",
        help_heading = "Commit status"
    )]
    commit_status_link: Option<String>,
}

impl Writing {
    fn token_file<'a>(&'a self, target: &'a Target) -> Result<&'a PathBuf, Problem> {
        let own = self.commit_status_token_file.as_ref();
        own.or(target.repository.git_token_file.as_ref())
            .ok_or_else(|| {
                Problem::error(
                    "--commit-status needs --commit-status-token-file or --git-token-file",
                )
                .fix("pass one, or give the chart credentials.commitStatusToken")
            })
    }

    /// `None` if no status is to be posted.
    pub fn check_token(&self, target: &Target) -> Option<Result<(), Problem>> {
        self.commit_status?;
        Some(
            self.token_file(target)
                .and_then(|file| secret::read(file))
                .map(drop),
        )
    }

    /// Starts posting in the background, if that is asked for.
    pub fn poster(&self, target: &Target) -> Result<Option<Arc<Poster>>, Problem> {
        let Some(host) = self.commit_status else {
            return Ok(None);
        };
        let repository = &target.repository;
        let token_file = self
            .token_file(target)
            .unwrap_or_else(|problem| wrong_usage(problem));
        let default_name = format!("otelsync/{}", target.reading.instance);
        let settings = commit_status::Settings {
            host,
            api: self.commit_status_api.clone(),
            token_file: token_file.clone(),
            context: self.commit_status_name.clone().unwrap_or(default_name),
            link: self.commit_status_link.clone(),
        };
        let client = http::client::outbound(
            repository.git_ca_file.as_deref(),
            repository.git_proxy.as_deref(),
        )?;
        Poster::start(settings, &repository.address(), client).map(Some)
    }
}
