//! The commands that call a running daemon.

use std::path::PathBuf;

use clap::Args;
use rustls::pki_types::{InvalidDnsNameError, ServerName};

use super::output::{Format, Outcome, complain, print, print_json};
use super::table;
use crate::http::client::Client;
use crate::http::tls::Trust;
use crate::model::status::{Detail, Status};
use crate::problem::Problem;
use crate::secret;

#[derive(Args)]
pub struct Daemon {
    /// Where the daemon listens
    #[arg(
        long,
        env = "OTELSYNC_URL",
        default_value = "http://127.0.0.1:8080",
        hide_env_values = true
    )]
    url: String,
    /// Holds the daemon's token
    #[arg(long, env = "OTELSYNC_TOKEN_FILE", value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Holds the authority of the daemon's certificate, or that certificate itself [default: the system's authorities]
    #[arg(long, env = "OTELSYNC_CA_FILE", value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// The name that the certificate is for, where --url has another, as behind a port-forward
    #[arg(long, env = "OTELSYNC_SERVER_NAME", value_name = "NAME", requires = "ca_file", value_parser = server_name)]
    server_name: Option<ServerName<'static>>,
}

fn server_name(text: &str) -> Result<ServerName<'static>, InvalidDnsNameError> {
    text.to_owned().try_into()
}

impl Daemon {
    pub fn client(&self) -> Result<Client, Problem> {
        let token = self.token_file.as_deref().map(secret::read).transpose()?;
        let trust = |file: &PathBuf| Trust::by_file(file, self.server_name.clone());
        let trust = self.ca_file.as_ref().map(trust).transpose()?;
        Client::new(&self.url, token, trust)
    }

    pub async fn set_paused(self, paused: bool) -> Outcome {
        self.client()?.set_paused(paused).await?;
        print(if paused { "paused\n" } else { "resumed\n" })?;
        Ok(true)
    }
}

#[derive(Args)]
pub struct ShowStatus {
    /// Shows only this unit, with its pipelines, objects and permissions
    unit: Option<String>,
    /// Shows that for every unit
    #[arg(long, env = "OTELSYNC_DETAIL")]
    detail: bool,
    /// A table or JSON
    #[arg(long, env = "OTELSYNC_FORMAT", default_value = "text")]
    format: Format,
    #[command(flatten)]
    daemon: Daemon,
}

impl ShowStatus {
    pub async fn execute(self) -> Outcome {
        let detail = Detail {
            detail: self.detail,
            unit: self.unit.clone(),
        };
        let mut status = self.daemon.client()?.status(&detail).await?;
        if let Some(id) = &self.unit {
            require_unit(&status, id)?;
            status.units.retain(|unit| unit.id == *id);
            status.injection = None;
        }
        match self.format {
            Format::Json => print_json(&status)?,
            Format::Text => print(table::status(&status))?,
        }
        let lacks_unit = self.unit.is_some() && status.units.is_empty();
        Ok(!status.is_failing() && !lacks_unit)
    }
}

/// A status that doesn't know all units can't rule one out, and says so itself.
pub fn require_unit(status: &Status, id: &str) -> Result<(), Problem> {
    let known = status.units.iter().map(|unit| &*unit.id);
    if status.may_lack_units() || known.clone().any(|known| known == id) {
        return Ok(());
    }
    let problem = Problem::error(format!("there is no unit `{id}`"));
    Err(problem.suggest(id, known, "write NAMESPACE/NAME"))
}

#[derive(Args)]
pub struct Trigger {
    /// Waits for the sync, and fails if it does
    #[arg(long, env = "OTELSYNC_WAIT")]
    wait: bool,
    /// Lets the held prune of this commit go on, and waits
    #[arg(long, env = "OTELSYNC_CONFIRM_PRUNE", value_name = "COMMIT")]
    confirm_prune: Option<String>,
    #[command(flatten)]
    daemon: Daemon,
}

impl Trigger {
    pub async fn execute(self) -> Outcome {
        let client = self.daemon.client()?;
        if !self.wait && self.confirm_prune.is_none() {
            client.sync().await?;
            print("queued\n")?;
            return Ok(true);
        }
        let report = client.sync_and_wait(self.confirm_prune.as_slice()).await?;
        print(report.summary() + "\n")?;
        Ok(complain(&report.error))
    }
}
