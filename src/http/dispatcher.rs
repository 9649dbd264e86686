//! This replica's role, and how a request reaches the leader from it.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::{Mutex, RwLock};

use super::absence::Absence;
use super::auth::Tokens;
use super::client::{self, Client};
use crate::cluster::lease::Holder;
use crate::engine::Leader;
use crate::model::request::Request;
use crate::model::settings::Settings;
use crate::model::status::{Detail, Status, SyncReport};
use crate::problem::{Problem, one_line};
use crate::report::metrics::Metrics;
use crate::trigger::queue::Queue;

const RELAY_RETRY: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub enum Role {
    Starting,
    /// It can neither lead nor stand by.
    Blocked(Problem),
    Standby(Holder),
    Leader(Leader),
}

/// The leader, in this process or in another.
pub enum Reached {
    Here(Leader),
    There(Client),
}

/// What the HTTP server and the replica share.
pub struct Dispatcher {
    pub settings: Arc<Settings>,
    pub queue: Arc<Queue>,
    pub metrics: Arc<Metrics>,
    pub tokens: Arc<Tokens>,
    pub role: RwLock<Role>,
    pub absence: Mutex<Absence>,
    /// The last leader that was called, and the connections to it.
    pub peer: Mutex<Option<(Holder, reqwest::Client)>>,
}

impl Dispatcher {
    pub fn role(&self) -> Role {
        self.role.read().clone()
    }

    fn client_for(&self, holder: &Holder) -> Result<Client, Problem> {
        let busy = || {
            Problem::error(format!(
                "the Lease is held by {}, which serves no HTTP",
                holder.identity
            ))
            .fix("wait for it to finish")
        };
        let address = holder.address.as_deref().ok_or_else(busy)?;
        let token = self.tokens.full.current()?;
        let mut peer = self.peer.lock();
        peer.take_if(|(last, _)| last != holder);
        let (_, http) = peer.get_or_insert_with(|| (holder.clone(), client::to_holder(holder)));
        Ok(Client::to_leader(http.clone(), address, token))
    }

    /// The leader's status, wherever the leader is. A request that was forwarded once goes no further.
    pub async fn status(&self, detail: &Detail, is_forwarded: bool) -> Status {
        let problem = match self.role() {
            Role::Leader(leader) => match leader.status(detail.clone()).await {
                Ok(status) => return status,
                Err(problem) => problem.into_warning(),
            },
            Role::Starting => self.absence.lock().reason_to_wait(),
            Role::Blocked(problem) => problem,
            Role::Standby(holder) => match self.ask_leader(&holder, detail, is_forwarded).await {
                Ok(status) => return status,
                Err(problem) => problem,
            },
        };
        Status {
            no_leader: Some(self.absence.lock().outage(problem.clone())),
            incomplete: true,
            problems: vec![problem],
            ..Status::of(&self.settings)
        }
    }

    async fn ask_leader(
        &self,
        holder: &Holder,
        detail: &Detail,
        is_forwarded: bool,
    ) -> Result<Status, Problem> {
        let leader = self.client_for(holder)?;
        if !is_forwarded && let Ok(status) = leader.status(detail).await {
            self.absence.lock().end();
            return Ok(status);
        }
        let cause = format!(
            "the Lease is held by {}, which doesn't answer",
            holder.identity
        );
        Err(Problem::error(cause).fix("a replica takes over when it runs out"))
    }

    /// A request that was forwarded once goes no further.
    pub fn reach_leader(&self, is_forwarded: bool) -> Result<Reached, Problem> {
        match self.role() {
            Role::Leader(leader) => Ok(Reached::Here(leader)),
            Role::Standby(holder) if !is_forwarded => self.client_for(&holder).map(Reached::There),
            Role::Blocked(problem) => Err(problem),
            Role::Starting | Role::Standby(_) => {
                Err(Problem::error("no replica is leading yet").fix("try again in a moment"))
            }
        }
    }

    pub async fn set_paused(&self, paused: bool, is_forwarded: bool) -> Result<(), Problem> {
        match self.reach_leader(is_forwarded)? {
            Reached::Here(leader) => leader.set_paused(paused).await,
            Reached::There(client) => client.set_paused(paused).await,
        }
    }

    /// Serves the queue while another replica leads. A request stays queued until some leader has served it.
    pub async fn relay(&self) -> Infallible {
        loop {
            let batch = self.queue.next().await;
            match self.answer_without_leading(batch.request()).await {
                Some(report) => batch.answer(report),
                None => tokio::time::sleep(RELAY_RETRY).await,
            }
        }
    }

    /// `None` if the request has to wait for a leader.
    async fn answer_without_leading(&self, request: &Request) -> Option<SyncReport> {
        let report = SyncReport::begun(request, Timestamp::now());
        match self.role() {
            Role::Blocked(problem) => Some(SyncReport {
                error: Some(problem),
                ..report
            }),
            // The leader has timers of its own.
            _ if report.is_routine() => Some(report),
            Role::Standby(holder) => {
                let leader = self.client_for(&holder).ok()?;
                leader.sync_and_wait(&request.confirmations).await.ok()
            }
            Role::Starting | Role::Leader(_) => None,
        }
    }

    pub fn set_role(&self, role: Role) {
        match (self.role(), &role) {
            (Role::Standby(before), Role::Standby(now)) if before.identity == now.identity => {}
            (_, Role::Standby(_) | Role::Leader(_)) => self.absence.lock().end(),
            (_, Role::Starting | Role::Blocked(_)) => _ = self.absence.lock().begin(),
        }
        match (&*self.role.read(), &role) {
            (Role::Blocked(before), Role::Blocked(now)) if before == now => {}
            (Role::Standby(before), Role::Standby(now)) if before.identity == now.identity => {}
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
