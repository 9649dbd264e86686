//! This replica's role, and how a request reaches the leader from it.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::RwLock;

use super::auth::Token;
use super::client::Client;
use crate::cluster::lease::Holder;
use crate::model::request::Reason;
use crate::model::settings::Settings;
use crate::model::status::{Detail, Status, SyncReport};
use crate::problem::{Problem, one_line};
use crate::report::metrics::Metrics;
use crate::sync::Engine;
use crate::task;
use crate::trigger::queue::Queue;

#[derive(Clone)]
pub enum Role {
    Starting,
    /// It can neither lead nor stand by.
    Blocked(Problem),
    Standby(Holder),
    Leader(Arc<Engine>),
}

/// What the HTTP server and the replica share.
pub struct Dispatcher {
    pub settings: Settings,
    pub queue: Arc<Queue>,
    pub metrics: Arc<Metrics>,
    pub token: Token,
    pub role: RwLock<Role>,
    /// New commits are taken at the times of a schedule.
    pub is_scheduled: bool,
    pub peers: reqwest::Client,
}

impl Dispatcher {
    pub fn role(&self) -> Role {
        self.role.read().clone()
    }

    fn leader(&self, holder: &Holder) -> Result<Client, Problem> {
        let busy = || {
            Problem::error(format!(
                "the Lease is held by {}, which serves no HTTP",
                holder.identity
            ))
            .fix("wait for it to finish")
        };
        Ok(Client::to_leader(
            self.peers.clone(),
            holder.address.as_deref().ok_or_else(busy)?,
            self.token.current()?,
        ))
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
                Problem::error(format!(
                    "the Lease is held by {}, which doesn't answer",
                    holder.identity
                ))
                .fix("a replica takes over when it runs out")
            }
        };
        Status {
            problems: vec![problem],
            ..Status::of(&self.settings)
        }
    }

    pub async fn set_paused(&self, paused: bool, is_forwarded: bool) -> Result<(), Problem> {
        match self.role() {
            Role::Leader(engine) => engine
                .set_paused(paused)
                .await
                .map(|()| self.queue.push(Reason::Upkeep)),
            Role::Standby(holder) if !is_forwarded => {
                self.leader(&holder)?.set_paused(paused).await
            }
            Role::Blocked(problem) => Err(problem),
            Role::Starting | Role::Standby(_) => {
                Err(Problem::error("no replica is leading yet").fix("try again in a moment"))
            }
        }
    }

    /// Serves the queue while another replica leads. A request stays queued until some leader has served it.
    pub async fn relay(&self) -> Infallible {
        loop {
            let batch = self.queue.next().await;
            let report = SyncReport::begun(batch.request());
            match self.role() {
                Role::Blocked(problem) => batch.answer(SyncReport {
                    error: Some(problem),
                    ..report
                }),
                _ if report.is_routine() => batch.answer(report),
                role => {
                    if let Role::Standby(holder) = role
                        && let Ok(leader) = self.leader(&holder)
                        && let Ok(report) =
                            leader.sync_and_wait(&batch.request().confirmations).await
                    {
                        batch.answer(report);
                        continue;
                    }
                    tokio::time::sleep(Duration::from_millis(250)).await;
                }
            }
        }
    }

    pub fn set_role(&self, role: Role) {
        match (&*self.role.read(), &role) {
            (Role::Blocked(before), Role::Blocked(now)) if before == now => {}
            (Role::Standby(before), Role::Standby(now)) if before == now => {}
            (_, Role::Blocked(problem)) => tracing::error!("{}", one_line(&problem.to_string())),
            (_, Role::Standby(holder)) => {
                tracing::info!(
                    "standing by, as {} holds the Lease",
                    one_line(&holder.identity)
                )
            }
            (_, Role::Leader(_)) => tracing::info!("leading"),
            (_, Role::Starting) => {}
        }
        *self.role.write() = role;
    }
}
