//! `otelsync sync`.

use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};

use super::flags::{Target, Writing, duration};
use super::{Format, Outcome, print, print_json, shutdown_signal, table};
use crate::cluster::lease::{Attempt, Lease};
use crate::daemon;
use crate::model::health::Health;
use crate::model::request::{Reason, Request};
use crate::model::status::Detail;
use crate::problem::Problem;
use crate::report::commit_status::Poster;
use crate::sync::Engine;
use crate::sync::pass::Passes;

/// How long the last Events and the commit's status may take.
const FAREWELL: Duration = Duration::from_secs(10);

#[derive(Args)]
pub struct Sync {
    /// Waits until every unit is healthy
    #[arg(long, env = "OTELSYNC_WAIT")]
    wait: bool,
    /// The longest to wait
    #[arg(long, env = "OTELSYNC_TIMEOUT", value_name = "DURATION", default_value = "5m", value_parser = duration)]
    timeout: Duration,
    /// Lets the held prune of this commit go on
    #[arg(long, env = "OTELSYNC_CONFIRM_PRUNE", value_name = "COMMIT")]
    confirm_prune: Option<String>,
    /// The form of the status on stdout
    #[arg(long, env = "OTELSYNC_FORMAT", default_value = "text")]
    format: Format,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    writing: Writing,
}

impl Sync {
    pub async fn execute(self) -> Outcome {
        let shutdown = shutdown_signal()?;
        let interrupted = || Problem::error("the sync was interrupted").fix("run it again");
        let (api, reader, settings) = self.target.open(self.writing.rebind).await?;
        let poster = self.writing.poster(&self.target)?;
        let engine = || Engine::new(api.clone(), settings.clone(), Arc::default());
        // A process with the wrong source must not even take the Lease.
        engine().await?;
        let mut lease = Lease::new(
            api.clone(),
            &settings.state_namespace,
            &settings.instance,
            self.writing.lease_duration,
            None,
        );
        shutdown
            .run_until_cancelled(take(&mut lease))
            .await
            .ok_or_else(interrupted)??;
        let work = async {
            let engine = Arc::new(engine().await?);
            let stopping = async {
                shutdown.cancelled().await;
                tokio::time::timeout(FAREWELL, engine.wind_down())
                    .await
                    .ok();
            };
            tokio::select! {
                outcome = self.sync(&engine, Passes::new(engine.clone(), reader), poster.as_deref()) => outcome,
                () = stopping => Err(interrupted()),
            }
        };
        let outcome = tokio::select! {
            outcome = work => outcome,
            cause = lease.keep() => Err(Problem::error(format!("lost the Lease: {cause}")).fix("run the sync again")),
        };
        daemon::release(&api, &mut lease).await;
        if let Some(poster) = poster {
            tokio::time::timeout(FAREWELL, poster.flush()).await.ok();
        }
        outcome
    }

    async fn sync(
        &self,
        engine: &Arc<Engine>,
        mut passes: Passes,
        poster: Option<&Poster>,
    ) -> Outcome {
        let request = Request {
            confirmations: Vec::from_iter(self.confirm_prune.clone()),
            ..Reason::Manual.into()
        };
        let mut report = passes.run(&request, poster).await;
        if self.wait && !engine.census().paused {
            tokio::select! {
                _ = tokio::time::timeout(self.timeout, await_health(engine)) => {}
                never = engine.clone().repair() => match never {},
            }
            // What was replaced can go, now that its successor is available.
            let last = passes.run(&Reason::Upkeep.into(), poster).await;
            report.changes += last.changes;
            (report.ok, report.failed, report.error) = (last.ok, last.failed, last.error);
        }
        tokio::time::timeout(FAREWELL, engine.wind_down())
            .await
            .ok();
        let mut status = engine.status(&Detail::default());
        let unhealthy = status.count(Health::Progressing) + status.count(Health::Degraded);
        if self.wait && report.ok && unhealthy > 0 {
            (report.ok, report.error) = (
                false,
                Some(Problem::error(format!(
                    "{unhealthy} unit(s) did not become healthy"
                ))),
            );
        }
        status
            .problems
            .extend(report.error.clone().filter(|_| !status.is_failing()));
        let is_ok = report.ok;
        status.last_sync = Some(report);
        if self.format == Format::Json {
            print_json(&status)?
        } else {
            print(table::status(&status))?
        }
        Ok(is_ok)
    }
}

/// Waits out a holder that is dead, and gives way to one that is alive.
async fn take(lease: &mut Lease) -> Result<(), Problem> {
    let mut is_first = true;
    while let Attempt::Held { holder, renewed } = daemon::acquire(lease).await? {
        if renewed {
            let (who, fix) = match holder.address {
                Some(address) => (
                    "a daemon",
                    format!("ask it instead: otelsync trigger --url {address}"),
                ),
                None => (
                    "another `otelsync sync`",
                    "wait for it to finish".to_owned(),
                ),
            };
            return Err(Problem::error(format!(
                "{who} holds {}, as {}",
                lease.id(),
                holder.identity
            ))
            .fix(fix));
        }
        if std::mem::take(&mut is_first) {
            tracing::info!(
                "{} is held; waiting to see whether its holder is alive",
                lease.id()
            );
        }
        lease.await_change().await;
    }
    Ok(())
}

/// Returns once no unit is progressing.
async fn await_health(engine: &Engine) {
    let style = ProgressStyle::with_template("{bar:30} {pos} of {len} units settled, {elapsed}")
        .expect("the template is valid");
    let bar = ProgressBar::no_length()
        .with_style(style)
        .with_finish(indicatif::ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_millis(500));
    loop {
        let progressed = engine.progressed.notified();
        let units = engine.census().units;
        let (all, waiting) = (
            units.values().sum::<usize>(),
            units.get(&Health::Progressing).copied().unwrap_or_default(),
        );
        if waiting == 0 {
            return;
        }
        bar.set_length(all as u64);
        bar.set_position((all - waiting) as u64);
        tokio::join!(progressed, tokio::time::sleep(Duration::from_millis(100)));
    }
}
