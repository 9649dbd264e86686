//! `otelsync run`.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use notify::Watcher;
use parking_lot::RwLock;

use super::flags::{Guarding, Notifying, Serving, Target, Writing, duration};
use super::output::Outcome;
use super::signals::shutdown_signal;
use super::usage::wrong_usage;
use crate::cluster::lease::Lease;
use crate::daemon::Replica;
use crate::engine::{Engine, Outputs};
use crate::http::dispatcher::{Dispatcher, Role};
use crate::model::request::Reason;
use crate::model::settings::Operation;
use crate::problem::Problem;
use crate::report::metrics::Metrics;
use crate::source::Source;
use crate::trigger::queue::Queue;
use crate::trigger::timers::{self, Schedule};
use crate::{http, secret, trigger};

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub(super) target: Target,
    #[command(flatten)]
    pub(super) writing: Writing,
    #[command(flatten)]
    pub(super) notifying: Notifying,
    #[command(flatten)]
    pub(super) guarding: Guarding,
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
    pub(super) webhook_secret_file: Option<PathBuf>,
    #[command(flatten)]
    pub(super) serving: Serving,
}

impl Run {
    pub async fn execute(self) -> Outcome {
        self.serving
            .check_usage()
            .unwrap_or_else(|problem| wrong_usage(problem));
        for outcome in self.check_files() {
            outcome?;
        }
        let certificates = self.serving.certificates()?;
        let metrics = Arc::<Metrics>::default();
        let notifier = self.notifying.notifier(&metrics)?;
        let shutdown = shutdown_signal()?;
        let operation = match self.schedule {
            Some(_) => Operation::Scheduled,
            None => Operation::Continuous,
        };
        let (api, reader, mut settings) = self.target.open(operation, self.writing.rebind).await?;
        Arc::make_mut(&mut settings).flow_interval = self.guarding.flow_interval();
        Arc::make_mut(&mut settings).soak = self.guarding.soak();
        let poster = self.writing.poster(&self.target)?;
        Arc::make_mut(&mut settings).judges_commits = poster.is_some();
        let tokens = self.serving.tokens(&api, &settings.state_namespace).await?;
        let (listener, advertised) = self.serving.bind().await?;
        let mut lease = Lease::new(
            api.clone(),
            &settings.state_namespace,
            &settings.instance,
            self.writing.lease_duration,
            Some(advertised),
        );
        if let Some(certificates) = &certificates {
            lease.announce(certificates.fingerprint());
            tokio::spawn(certificates.clone().follow_files());
        }

        let outputs = Outputs {
            queue: Arc::default(),
            metrics,
            poster,
        };
        let queue = outputs.queue.clone();
        let _watcher = reader.with_source(|source| self.watch_folder(source, &queue));
        let dispatcher = Arc::new(Dispatcher {
            settings: settings.clone(),
            queue: queue.clone(),
            metrics: outputs.metrics.clone(),
            tokens: Arc::new(tokens),
            role: RwLock::new(Role::Starting),
            absence: Default::default(),
            peer: Default::default(),
        });
        let router = http::router(
            dispatcher.clone(),
            self.webhook_secret_file.clone(),
            self.target.repository.reference.clone(),
        );
        let tls = certificates.map(|it| it.acceptor());
        tokio::spawn(http::server::serve(listener, tls, router));

        let (engine, engine_thread) = Engine::start(api.clone(), settings, reader, outputs);
        let replica = Replica {
            dispatcher,
            api,
            lease,
            engine,
            notifier,
        };
        let life = async { tokio::join!(replica.run(shutdown), engine_thread) };
        tokio::select! {
            _ = life => tracing::info!("stopped"),
            () = self.run_timers(&queue) => {}
        }
        Ok(true)
    }

    /// One outcome for each file that holds what callers must send.
    pub(super) fn check_files(&self) -> Vec<Result<(), Problem>> {
        let files = self.serving.token_files().chain(&self.webhook_secret_file);
        files.map(|file| secret::read(file).map(drop)).collect()
    }

    /// Watches a plain folder until the result is dropped.
    fn watch_folder(&self, source: &Source, queue: &Arc<Queue>) -> Option<impl Watcher + use<>> {
        let Source::Folder(folder) = source else {
            return None;
        };
        let queue = self.schedule.is_none().then(|| queue.clone());
        let watcher = trigger::files::watch(folder, queue);
        watcher
            .inspect_err(|problem| tracing::warn!("{problem}"))
            .ok()
    }

    /// Runs until it is dropped.
    async fn run_timers(&self, queue: &Queue) {
        match &self.schedule {
            None => timers::every(self.interval, Reason::Poll, queue).await,
            Some(schedule) => {
                let upkeep = timers::every(self.interval, Reason::Upkeep, queue);
                tokio::join!(upkeep, schedule.run(queue));
            }
        }
    }
}
