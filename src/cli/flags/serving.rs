//! Where the daemon serves HTTP, and to whom.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use tokio::net::TcpListener;

use crate::cluster::api::Api;
use crate::cluster::gate::Clearance;
use crate::cluster::secrets::StoredSecret;
use crate::http::auth::{Token, Tokens};
use crate::http::tls::Certificates;
use crate::problem::Problem;

#[derive(Args)]
#[command(next_help_heading = "HTTP")]
pub struct Serving {
    /// Where to serve HTTP. Off loopback, a token is required
    #[arg(
        long,
        env = "OTELSYNC_LISTEN",
        value_name = "ADDRESS",
        default_value = "127.0.0.1:8080"
    )]
    listen: SocketAddr,
    /// Holds the token that callers must send
    #[arg(long, env = "OTELSYNC_TOKEN_FILE", value_name = "FILE")]
    pub token_file: Option<PathBuf>,
    /// Takes the token from this Secret in the state namespace, which is created if it is absent
    #[arg(
        long,
        env = "OTELSYNC_TOKEN_SECRET",
        value_name = "NAME",
        conflicts_with = "token_file"
    )]
    pub token_secret: Option<String>,
    /// The address at which other replicas reach this one [default: that of --listen]
    #[arg(long, env = "OTELSYNC_ADVERTISE_IP", value_name = "IP")]
    advertise_ip: Option<IpAddr>,
    /// Holds a second token, which shows the page and the status and can change nothing
    #[arg(long, env = "OTELSYNC_READ_TOKEN_FILE", value_name = "FILE")]
    read_token_file: Option<PathBuf>,
    /// Serves HTTPS alone, with this certificate and its chain, as PEM. A renewed one is picked up
    #[arg(
        long,
        env = "OTELSYNC_TLS_CERT_FILE",
        value_name = "FILE",
        requires = "tls_key_file"
    )]
    tls_cert_file: Option<PathBuf>,
    /// Holds that certificate's private key
    #[arg(
        long,
        env = "OTELSYNC_TLS_KEY_FILE",
        value_name = "FILE",
        requires = "tls_cert_file"
    )]
    tls_key_file: Option<PathBuf>,
}

impl Serving {
    pub fn check_usage(&self) -> Result<(), Problem> {
        let cause = if self.token_file.is_some() || self.token_secret.is_some() {
            return Ok(());
        } else if !self.listen.ip().is_loopback() {
            "--listen is off loopback, so a token is required"
        } else if self.read_token_file.is_some() {
            "--read-token-file restricts nobody while no token is required"
        } else {
            return Ok(());
        };
        Err(Problem::error(cause).fix("pass --token-file or --token-secret"))
    }

    pub fn token_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.token_file.iter().chain(&self.read_token_file)
    }

    pub fn certificates(&self) -> Result<Option<Arc<Certificates>>, Problem> {
        let files = self.tls_cert_file.as_ref().zip(self.tls_key_file.as_ref());
        let read = files.map(|(certificate, key)| Certificates::read(certificate, key));
        read.transpose()
    }

    pub fn stored_token<'a>(
        &self,
        api: &'a Api,
        state_namespace: &str,
    ) -> Option<StoredSecret<'a>> {
        let name = self.token_secret.as_ref()?;
        Some(StoredSecret::new(api, state_namespace, name, "token"))
    }

    /// Creates the Secret of `--token-secret` if it is absent.
    pub async fn tokens(&self, api: &Api, state_namespace: &str) -> Result<Tokens, Problem> {
        let full = match self.stored_token(api, state_namespace) {
            Some(stored) => Token::Fixed(stored.read_or_create(Clearance::None).await?),
            None => self.token_file.clone().map_or(Token::None, Token::File),
        };
        self.check_tokens_differ(full.current()?.as_deref())?;
        let read_only = self.read_token();
        Ok(Tokens { full, read_only })
    }

    pub fn check_tokens_differ(&self, full: Option<&str>) -> Result<(), Problem> {
        if full.is_some() && self.read_token().current()?.as_deref() == full {
            let problem = Problem::error("the read-only token is the same as the full one");
            return Err(problem.fix("put another in the file of --read-token-file"));
        }
        Ok(())
    }

    fn read_token(&self) -> Token {
        self.read_token_file
            .clone()
            .map_or(Token::None, Token::File)
    }

    /// The listener, and the URL at which other replicas reach it.
    pub async fn bind(&self) -> Result<(TcpListener, String), Problem> {
        let taken = |error| {
            Problem::error(format!("can't listen on {}: {error}", self.listen))
                .fix("choose another --listen")
        };
        let listener = TcpListener::bind(self.listen).await.map_err(taken)?;
        let bound = listener.local_addr().map_err(taken)?;
        let scheme = match self.tls_cert_file {
            Some(_) => "https",
            None => "http",
        };
        tracing::info!("listening on {scheme}://{bound}");
        let advertised = SocketAddr::new(self.advertise_ip.unwrap_or(bound.ip()), bound.port());
        Ok((listener, format!("{scheme}://{advertised}")))
    }
}
