//! A replica's life: wait for the Lease, lead until it is lost, and wait again.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::RwLock;
use tokio_util::sync::CancellationToken;

use crate::cluster::api::Api;
use crate::cluster::lease::{Attempt, Holder, Lease};
use crate::http::auth::Token;
use crate::http::client::Client;
use crate::problem::{Problem, one_line};
use crate::report::commit_status::Poster;
use crate::report::metrics::Metrics;
use crate::report::status::{Detail, Status, SyncReport};
use crate::sync::pass::Passes;
use crate::sync::reader::Reader;
use crate::sync::{Engine, Settings};
use crate::trigger::queue::{Queue, Reason};
use crate::{backoff, task};

const FAREWELL: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub enum Role {
    Starting,
    /// It can neither lead nor stand by.
    Blocked(Problem),
    Standby(Holder),
    Leader(Arc<Engine>),
}

/// What the HTTP server and the replica share.
pub struct Hub {
    pub settings: Settings,
    pub queue: Arc<Queue>,
    pub metrics: Arc<Metrics>,
    pub token: Token,
    pub role: RwLock<Role>,
    /// New commits are taken at the times of a schedule.
    pub is_scheduled: bool,
    pub peers: reqwest::Client,
}

impl Hub {
    pub fn role(&self) -> Role {
        self.role.read().clone()
    }

    fn leader(&self, holder: &Holder) -> Result<Client, Problem> {
        let busy = || {
            Problem::error(format!("the Lease is held by {}, which serves no HTTP", holder.identity))
                .fix("wait for it to finish")
        };
        Ok(Client::to_leader(self.peers.clone(), holder.address.as_deref().ok_or_else(busy)?, self.token.current()?))
    }

    /// The leader's status, wherever the leader is. A request that was forwarded once goes no further.
    pub async fn status(&self, detail: &Detail, is_forwarded: bool) -> Status {
        let problem = match self.role() {
            Role::Leader(engine) => {
                let detail = detail.clone();
                return task::blocking(move || engine.status(&detail)).await;
            }
            Role::Starting => Problem::warning("the daemon is starting"),
            Role::Blocked(problem) => problem,
            Role::Standby(holder) => {
                if let Some(Ok(leader)) = (!is_forwarded).then(|| self.leader(&holder))
                    && let Ok(status) = leader.status(detail).await
                {
                    return status;
                }
                Problem::error(format!("the Lease is held by {}, which doesn't answer", holder.identity))
                    .fix("a replica takes over when it runs out")
            }
        };
        Status { problems: vec![problem], ..Status::of(&self.settings) }
    }

    pub async fn set_paused(&self, paused: bool, is_forwarded: bool) -> Result<(), Problem> {
        match self.role() {
            Role::Leader(engine) => engine.set_paused(paused).await.map(|()| self.queue.push(Reason::Upkeep)),
            Role::Standby(holder) if !is_forwarded => self.leader(&holder)?.set_paused(paused).await,
            Role::Blocked(problem) => Err(problem),
            Role::Starting | Role::Standby(_) => {
                Err(Problem::error("no replica is leading yet").fix("try again in a moment"))
            }
        }
    }

    /// Serves the queue while another replica leads. A request stays queued until some leader has served it.
    async fn relay(&self) -> Infallible {
        loop {
            let batch = self.queue.next().await;
            let report = SyncReport::begun(batch.request());
            match self.role() {
                Role::Blocked(problem) => batch.answer(SyncReport { error: Some(problem), ..report }),
                _ if report.is_routine() => batch.answer(report),
                role => {
                    if let Role::Standby(holder) = role
                        && let Ok(leader) = self.leader(&holder)
                        && let Ok(report) = leader.sync_and_wait(&batch.request().confirmations).await
                    {
                        batch.answer(report);
                        continue;
                    }
                    tokio::time::sleep(Duration::from_millis(250)).await;
                }
            }
        }
    }

    fn set_role(&self, role: Role) {
        match (&*self.role.read(), &role) {
            (Role::Blocked(before), Role::Blocked(now)) if before == now => {}
            (Role::Standby(before), Role::Standby(now)) if before == now => {}
            (_, Role::Blocked(problem)) => tracing::error!("{}", one_line(&problem.to_string())),
            (_, Role::Standby(holder)) => {
                tracing::info!("standing by, as {} holds the Lease", one_line(&holder.identity))
            }
            (_, Role::Leader(_)) => tracing::info!("leading"),
            (_, Role::Starting) => {}
        }
        *self.role.write() = role;
    }
}

pub struct Replica {
    pub hub: Arc<Hub>,
    pub api: Api,
    pub lease: Lease,
    pub reader: Reader,
    pub poster: Option<Arc<Poster>>,
}

impl Replica {
    /// Returns after `shutdown`, with the Lease handed over.
    pub async fn run(mut self, shutdown: CancellationToken) {
        let hub = self.hub.clone();
        loop {
            let engine = tokio::select! {
                engine = self.campaign() => engine,
                never = hub.relay() => match never {},
                () = shutdown.cancelled() => break,
            };
            hub.set_role(Role::Leader(engine.clone()));
            hub.queue.push(if hub.is_scheduled { Reason::Upkeep } else { Reason::Start });
            let passes = Passes::new(engine.clone(), self.reader.clone());
            let ending = async {
                shutdown.cancelled().await;
                tokio::time::timeout(FAREWELL, engine.wind_down()).await.ok();
            };
            let lost = tokio::select! {
                never = serve_queue(passes, &hub.queue, self.poster.as_deref()) => match never {},
                never = engine.clone().repair() => match never {},
                cause = self.lease.keep() => Some(cause),
                () = ending => None,
            };
            hub.set_role(Role::Starting);
            match lost {
                Some(cause) => tracing::warn!("lost the Lease: {cause}"),
                None => break,
            }
        }
        release(&self.api, &mut self.lease).await;
    }

    async fn campaign(&mut self) -> Arc<Engine> {
        let mut failures = 0;
        loop {
            match self.try_to_lead().await {
                Ok(engine) => return engine.into(),
                Err(problem) => self.hub.set_role(Role::Blocked(problem)),
            }
            release(&self.api, &mut self.lease).await;
            tokio::time::sleep(backoff::delay(failures, Duration::from_millis(250), Duration::from_secs(10))).await;
            failures += 1;
        }
    }

    async fn try_to_lead(&mut self) -> Result<Engine, Problem> {
        let (hub, api) = (&self.hub, &self.api);
        let engine = || Engine::new(api.clone(), hub.settings.clone(), hub.metrics.clone());
        // A process with the wrong source must not even take the Lease.
        engine().await?;
        while let Attempt::Held { holder, .. } = acquire(&mut self.lease).await? {
            hub.set_role(Role::Standby(holder));
            self.lease.await_change().await;
        }
        // The last leader may have changed the state since.
        engine().await
    }
}

pub async fn acquire(lease: &mut Lease) -> Result<Attempt, Problem> {
    lease.try_acquire().await.map_err(|error| error.problem(format!("take {}", lease.id())))
}

/// Hands the Lease over, if it is held.
pub async fn release(api: &Api, lease: &mut Lease) {
    if api.fence.closes_at().is_some() && !matches!(tokio::time::timeout(FAREWELL, lease.release()).await, Ok(Ok(()))) {
        tracing::warn!("the Lease could not be released, so a successor waits for it to run out");
    }
}

async fn serve_queue(mut passes: Passes, queue: &Queue, poster: Option<&Poster>) -> Infallible {
    loop {
        let batch = queue.next().await;
        let report = passes.run(batch.request(), poster).await;
        batch.answer(report);
    }
}
