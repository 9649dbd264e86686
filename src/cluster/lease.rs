//! Leader election. No clock is compared with another's: a Lease has expired once we have watched it stay unchanged.

use std::sync::Once;
use std::time::{Duration, Instant};

use serde_json::Value;
use tokio::sync::mpsc;
use tokio::time::{sleep, sleep_until, timeout, timeout_at};

use super::api::Api;
use super::call::Call;
use super::error::ApiError;
use super::gate::Clearance;
pub use super::lease_object::Holder;
use super::lease_object::{self, Record, location};
use super::objects::version_of;
use super::state::BOOKKEEPER;
use super::watch;
use crate::model::live::compare_versions;
use crate::object::{Instance, ObjectId};
use crate::problem::one_line;

/// What the Lease told of the time before we took it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Handover {
    pub was_paused: bool,
    /// The Lease was absent or not last written by this process, so what we remember may be out of date.
    pub had_other_holder: bool,
}

pub enum Attempt {
    Acquired(Handover),
    /// `renewed` tells that the holder has shown itself alive since the last attempt.
    Held {
        holder: Holder,
        renewed: bool,
    },
}

/// Another process that holds the Lease.
struct Rival {
    holder: Holder,
    expires: Instant,
}

#[derive(Clone, Copy, PartialEq)]
enum Intent {
    Hold,
    Release,
}

pub struct Lease {
    api: Api,
    id: ObjectId,
    own: Holder,
    /// The fingerprint of what this process serves TLS with.
    certificate: Option<tokio::sync::watch::Receiver<String>>,
    duration: Duration,
    last: Option<Record>,
    /// The answer to our last write. A released Lease names no holder, so only this tells whose it was.
    last_written: Value,
    /// Stays set until it is reported, as a write of ours whose answer is lost hides who came before.
    had_other_holder: bool,
    denial_logged: Once,
}

impl Lease {
    pub fn new(
        api: Api,
        namespace: &str,
        instance: &Instance,
        duration: Duration,
        address: Option<String>,
    ) -> Self {
        let host = gethostname::gethostname();
        let identity = format!("{}_{:08x}", host.to_string_lossy(), fastrand::u32(..));
        Self {
            api,
            id: lease_object::id_of(namespace, instance),
            own: Holder {
                identity,
                address,
                certificate: None,
            },
            certificate: None,
            duration,
            last: None,
            last_written: Value::Null,
            had_other_holder: true,
            denial_logged: Once::new(),
        }
    }

    /// Notes the certificate's fingerprint on the Lease, by which standbys know the leader.
    pub fn announce(&mut self, certificate: tokio::sync::watch::Receiver<String>) {
        self.certificate = Some(certificate);
    }

    pub fn id(&self) -> &ObjectId {
        &self.id
    }

    pub async fn try_acquire(&mut self) -> Result<Attempt, ApiError> {
        loop {
            let renewed = self.read().await?;
            if let Some(Rival { holder, expires }) = self.rival()
                && Instant::now() < expires
            {
                return Ok(Attempt::Held { holder, renewed });
            }
            let was_paused = self.last.as_ref().is_some_and(Record::is_paused);
            if was_paused {
                // Or our own write would take the annotation away.
                self.api.gate.set_paused(true);
            }
            match self.write(Intent::Hold).await {
                Err(error) if error.is_outdated() => continue,
                written => written?,
            }
            return Ok(Attempt::Acquired(Handover {
                was_paused,
                had_other_holder: std::mem::take(&mut self.had_other_holder),
            }));
        }
    }

    /// Returns when the Lease has changed or run out.
    pub async fn await_change(&self) {
        let Some(rival) = self.rival() else {
            return;
        };
        let (changed, mut changes) = mpsc::channel(1);
        let watching = async {
            self.watch(&changed).await;
            // Without a watch, this falls back on polling.
            sleep(self.duration / 10).await;
        };
        tokio::select! {
            () = watching => {}
            _ = changes.recv() => {}
            () = sleep_until(rival.expires.into()) => {}
        }
    }

    /// Renews the Lease, and returns only when it is lost, with the cause. By then the gate is closed.
    pub async fn keep(&mut self) -> String {
        let cause = self.renew_until_lost().await;
        self.api.gate.close();
        cause
    }

    /// Lets a successor start at once. The caller has no write under way.
    pub async fn release(&mut self) -> Result<(), ApiError> {
        self.api.gate.close();
        match self.write(Intent::Release).await {
            // A renewal was cut off after it had landed.
            Err(error) if error.is_outdated() => self.read().await?,
            outcome => return outcome,
        };
        match self.rival() {
            Some(_) => Ok(()),
            None => self.write(Intent::Release).await,
        }
    }

    async fn renew_until_lost(&mut self) -> String {
        let interval = self.duration / 5;
        let reporter = self.api.contact.reporter();
        let mut pause = interval;
        let mut cause = "it was not renewed in time".to_owned();
        while let Some(deadline) = self.renewal_deadline() {
            let before = self.version().unwrap_or_default().to_owned();
            let renewal = timeout_at(deadline.into(), self.renew_after(pause)).await;
            // A watch from a version that is yet to come just stays silent, so only a new term sees what is there.
            if self
                .version()
                .is_some_and(|now| compare_versions(now, &before).is_lt())
            {
                return "the cluster was restored to an earlier state".to_owned();
            }
            match renewal {
                Ok(Ok(None)) => {
                    pause = interval;
                    reporter.succeeded();
                }
                Ok(Ok(Some(rival))) => return format!("{} holds it", rival.identity),
                Ok(Err(error)) => {
                    pause = self.duration / 30;
                    cause = error.to_string();
                    reporter.failed(error.problem("renew the Lease"));
                }
                Err(_) => break,
            }
        }
        cause
    }

    /// `None` once it has passed.
    fn renewal_deadline(&self) -> Option<Instant> {
        let deadline = self.api.gate.closes_at()?;
        (Instant::now() < deadline).then_some(deadline)
    }

    async fn renew_after(&mut self, pause: Duration) -> Result<Option<Holder>, ApiError> {
        sleep(pause).await;
        let limit = self.duration / 4;
        let renewal = timeout(limit, self.renew()).await;
        renewal.map_err(|_| ApiError::timed_out(limit))?
    }

    /// Returns the rival, if one has taken the Lease.
    async fn renew(&mut self) -> Result<Option<Holder>, ApiError> {
        if self.renewal_deadline().is_none() {
            let cause = "this process stood still for too long";
            return Err(ApiError::Unreachable(cause.to_owned()));
        }
        let conflict = match self.write(Intent::Hold).await {
            Err(error) if error.is_outdated() => error,
            outcome => return outcome.map(|()| None),
        };
        self.read().await?;
        match self.rival() {
            Some(rival) => Ok(Some(rival.holder)),
            None => Err(conflict),
        }
    }

    fn version(&self) -> Option<&str> {
        self.last.as_ref().map(Record::version)
    }

    fn rival(&self) -> Option<Rival> {
        let last = self.last.as_ref()?;
        let holder = last.holder()?;
        let expires = last.expires();
        (holder.identity != self.own.identity).then_some(Rival { holder, expires })
    }

    fn was_last_written_by_us(&self, lease: &Value) -> bool {
        let names_us = lease["spec"]["holderIdentity"] == self.own.identity;
        let is_as_we_left_it = lease["spec"] == self.last_written["spec"];
        // A restored cluster may show a write of ours that was not the last.
        let is_restored =
            compare_versions(version_of(lease), version_of(&self.last_written)).is_lt();
        (names_us || is_as_we_left_it) && !is_restored
    }

    /// Returns whether the Lease was renewed since it was last read.
    async fn read(&mut self) -> Result<bool, ApiError> {
        let Some(json) = location(&self.id).get_json(&self.api).await? else {
            // Deleting the Lease doesn't stop its holder, so the record stays, and its time must still run out.
            self.had_other_holder = true;
            return Ok(false);
        };
        self.had_other_holder |= !self.was_last_written_by_us(&json);
        if let Some(last) = &mut self.last
            && last.json["spec"] == json["spec"]
        {
            last.json = json;
            return Ok(false);
        }
        let was_known = self.last.is_some();
        self.last = Some(Record {
            json,
            unchanged_since: Instant::now(),
        });
        Ok(was_known)
    }

    async fn write(&mut self, intent: Intent) -> Result<(), ApiError> {
        self.own.certificate = self.certificate.as_ref().map(|it| it.borrow().clone());
        let holder = (intent == Intent::Hold).then_some(&self.own);
        let is_paused = self.api.gate.is_paused();
        let body = lease_object::body(&self.id, holder, self.duration, is_paused);
        let call = location(&self.id)
            .apply(body, self.version(), BOOKKEEPER, true)
            .cleared_by(Clearance::None)
            .whole();
        let sent = Instant::now();
        let json: Value = self.api.call(&call).await?.parse()?;
        self.last_written = json.clone();
        self.last = Some(Record {
            json,
            unchanged_since: sent,
        });
        if intent == Intent::Hold {
            self.api.gate.renewed(sent, self.duration);
        }
        Ok(())
    }

    /// Reports each event to `changed`, until the watch ends or fails.
    async fn watch(&self, changed: &mpsc::Sender<()>) {
        let leases = location(&self.id).resource;
        let call = Call::on("watch", leases, self.id.namespace.as_deref(), None)
            .query("fieldSelector", format!("metadata.name={}", self.id.name));
        let report = |_: &str, _: &[u8]| {
            // If the channel is full, a change is reported already.
            _ = changed.try_send(());
            Ok(())
        };
        match watch::open(&self.api, &call, self.version().unwrap_or_default()).await {
            Ok(stream) => _ = watch::read(stream, report).await,
            Err(error @ ApiError::Denied(_)) => self.denial_logged.call_once(|| {
                let problem = error.problem("watch the Lease");
                tracing::warn!("{}", one_line(&problem.to_string()));
            }),
            Err(_) => {}
        }
    }
}
