//! `otelsync run`.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use parking_lot::RwLock;
use tokio::net::TcpListener;

use super::flags::{Target, Writing, duration};
use super::{Outcome, shutdown_signal, wrong_usage};
use crate::cluster::fence::Clearance;
use crate::cluster::lease::Lease;
use crate::cluster::secrets::Stored;
use crate::daemon::Replica;
use crate::http::auth::Token;
use crate::http::dispatcher::{Dispatcher, Role};
use crate::model::request::Reason;
use crate::problem::Problem;
use crate::source::Source;
use crate::trigger::queue::Queue;
use crate::trigger::timers::{self, Schedule};
use crate::{http, secret, trigger};

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    writing: Writing,
    /// How often to look for a new commit
    #[arg(long, env = "OTELSYNC_INTERVAL", value_name = "DURATION", default_value = "15s", value_parser = duration, help_heading = "Triggers")]
    interval: Duration,
    /// Takes new commits only at these times, as in "TZ=Europe/Berlin 0 9 * * 1-5"
    #[arg(
        long,
        env = "OTELSYNC_SCHEDULE",
        value_name = "CRON",
        help_heading = "Triggers"
    )]
    schedule: Option<Schedule>,
    /// Holds the secret that webhooks are verified by
    #[arg(
        long,
        env = "OTELSYNC_WEBHOOK_SECRET_FILE",
        value_name = "FILE",
        help_heading = "Triggers"
    )]
    webhook_secret_file: Option<PathBuf>,
    /// Where to serve HTTP. Off loopback, a token is required
    #[arg(
        long,
        env = "OTELSYNC_LISTEN",
        value_name = "ADDRESS",
        default_value = "127.0.0.1:8080",
        help_heading = "HTTP"
    )]
    listen: SocketAddr,
    /// Holds the token that callers must send
    #[arg(
        long,
        env = "OTELSYNC_TOKEN_FILE",
        value_name = "FILE",
        help_heading = "HTTP"
    )]
    token_file: Option<PathBuf>,
    /// Takes the token from this Secret in the state namespace, which is created if it is absent
    #[arg(
        long,
        env = "OTELSYNC_TOKEN_SECRET",
        value_name = "NAME",
        conflicts_with = "token_file",
        help_heading = "HTTP"
    )]
    token_secret: Option<String>,
    /// The address at which other replicas reach this one [default: that of --listen]
    #[arg(
        long,
        env = "OTELSYNC_ADVERTISE_IP",
        value_name = "IP",
        help_heading = "HTTP"
    )]
    advertise_ip: Option<IpAddr>,
}

impl Run {
    pub async fn execute(self) -> Outcome {
        if !self.listen.ip().is_loopback()
            && self.token_file.is_none()
            && self.token_secret.is_none()
        {
            wrong_usage(
                "--listen is off loopback, so a token is required: pass --token-file or --token-secret",
            );
        }
        for file in [&self.token_file, &self.webhook_secret_file]
            .into_iter()
            .flatten()
        {
            secret::read(file)?;
        }
        let shutdown = shutdown_signal()?;
        let (api, reader, settings) = self.target.open(self.writing.rebind).await?;
        let namespace = &settings.state_namespace;
        let token = match (&self.token_file, &self.token_secret) {
            (Some(file), _) => Token::File(file.clone()),
            (_, Some(name)) => Token::Fixed(
                Stored::new(&api, namespace, name, "token")
                    .read_or_create(Clearance::None)
                    .await?,
            ),
            (None, None) => Token::None,
        };
        let taken = |error| {
            Problem::error(format!("can't listen on {}: {error}", self.listen))
                .fix("choose another --listen")
        };
        let listener = TcpListener::bind(self.listen).await.map_err(taken)?;
        let bound = listener.local_addr().map_err(taken)?;
        tracing::info!("listening on http://{bound}");
        let advertised = format!(
            "http://{}",
            SocketAddr::new(self.advertise_ip.unwrap_or(bound.ip()), bound.port())
        );
        let lease = Lease::new(
            api.clone(),
            namespace,
            &settings.instance,
            self.writing.lease_duration,
            Some(advertised),
        );

        let (queue, is_scheduled) = (Arc::<Queue>::default(), self.schedule.is_some());
        let _watcher = match &*reader.source.lock() {
            Source::Folder(folder) => {
                trigger::files::watch(folder, (!is_scheduled).then(|| queue.clone()))
                    .inspect_err(|problem| tracing::warn!("{problem}"))
                    .ok()
            }
            Source::Git(_) => None,
        };
        let (role, peers) = (RwLock::new(Role::Starting), http::client::direct());
        let dispatcher = Arc::new(Dispatcher {
            settings,
            queue: queue.clone(),
            metrics: Arc::default(),
            token,
            role,
            is_scheduled,
            peers,
        });
        let router = http::router(
            dispatcher.clone(),
            self.webhook_secret_file.clone(),
            self.target.repository.reference.clone(),
        );
        tokio::spawn(http::server::serve(listener, router));
        let timers = async {
            let polling = timers::every(
                self.interval,
                if is_scheduled {
                    Reason::Upkeep
                } else {
                    Reason::Poll
                },
                &queue,
            );
            tokio::join!(
                polling,
                futures::future::OptionFuture::from(
                    self.schedule.as_ref().map(|schedule| schedule.run(&queue))
                )
            );
        };
        let replica = Replica {
            dispatcher,
            api,
            lease,
            reader,
            poster: self.writing.poster(&self.target)?,
        };
        tokio::select! {
            () = replica.run(shutdown) => tracing::info!("stopped"),
            () = timers => {}
        }
        Ok(true)
    }
}
