//! Leader election. No clock is compared with another's: a Lease has expired once we have seen it stand still.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::api::{Api, Call};
use super::error::ApiError;
use super::fence::Clearance;
use super::objects::{Target, built_in};
use super::seen::compare_versions;
use super::state::BOOKKEEPER;
use super::watch;
use crate::object::{Instance, Kind, ObjectId, text};

const API_VERSION: &str = "coordination.k8s.io/v1";
/// Annotation: where the holder serves HTTP.
const ADDRESS: &str = "otelsync/address";

#[derive(Clone, Debug, PartialEq)]
pub struct Holder {
    pub identity: String,
    pub address: Option<String>,
}

pub enum Attempt {
    Acquired,
    /// `renewed` tells that the holder was seen to be alive.
    Held {
        holder: Holder,
        renewed: bool,
    },
}

pub struct Lease {
    api: Api,
    id: ObjectId,
    own: Holder,
    duration: Duration,
    /// The Lease as last seen, and since when it has been so.
    last: Option<(Value, Instant)>,
    denial: std::sync::Once,
}

impl Lease {
    pub fn new(
        api: Api,
        namespace: &str,
        instance: &Instance,
        duration: Duration,
        address: Option<String>,
    ) -> Self {
        let identity = format!(
            "{}_{:08x}",
            gethostname::gethostname().to_string_lossy(),
            fastrand::u32(..)
        );
        let id = ObjectId::new(
            Kind::of(API_VERSION, "Lease"),
            Some(namespace),
            &instance.manager(),
        );
        Self {
            api,
            id,
            own: Holder { identity, address },
            duration,
            last: None,
            denial: std::sync::Once::new(),
        }
    }

    pub fn id(&self) -> &ObjectId {
        &self.id
    }

    fn target(&self) -> Target<'_> {
        Target {
            resource: built_in(API_VERSION, "Lease"),
            id: &self.id,
        }
    }

    fn version(&self) -> Option<&str> {
        self.last
            .as_ref()
            .map(|(lease, _)| text(&lease["metadata"]["resourceVersion"]))
    }

    /// The holder, unless it is us or there is none, and when its Lease runs out.
    fn rival(&self) -> Option<(Holder, Instant)> {
        let (lease, since) = self.last.as_ref()?;
        let identity = lease["spec"]["holderIdentity"]
            .as_str()
            .filter(|holder| !holder.is_empty() && *holder != self.own.identity)?;
        let address = lease["metadata"]["annotations"][ADDRESS]
            .as_str()
            .map(str::to_owned);
        let seconds = lease["spec"]["leaseDurationSeconds"]
            .as_u64()
            .unwrap_or_default();
        Some((
            Holder {
                identity: identity.to_owned(),
                address,
            },
            *since + Duration::from_secs(seconds),
        ))
    }

    /// Whether the Lease was renewed since the last look.
    async fn look(&mut self) -> Result<bool, ApiError> {
        let lease = self
            .target()
            .get(&self.api)
            .await?
            .map(|reply| reply.parse::<Value>())
            .transpose()?;
        match (lease, &mut self.last) {
            (Some(lease), Some((last, _))) if lease["spec"] == last["spec"] => *last = lease,
            (Some(lease), last) => return Ok(last.replace((lease, Instant::now())).is_some()),
            // Deleting the Lease doesn't stop its holder, so its time must still run out.
            (None, _) => {}
        }
        Ok(false)
    }

    pub async fn try_acquire(&mut self) -> Result<Attempt, ApiError> {
        loop {
            let renewed = self.look().await?;
            if let Some((holder, _)) = self.rival().filter(|(_, expiry)| Instant::now() < *expiry) {
                return Ok(Attempt::Held { holder, renewed });
            }
            match self.write(true).await {
                Err(error) if error.is_outdated() => {}
                outcome => return outcome.map(|()| Attempt::Acquired),
            }
        }
    }

    /// Returns when the Lease has changed or run out.
    pub async fn await_change(&self) {
        let Some((_, expiry)) = self.rival() else {
            return;
        };
        let call = Call::on(
            "watch",
            self.target().resource,
            self.id.namespace.as_deref(),
            None,
        )
        .query("fieldSelector", format!("metadata.name={}", self.id.name));
        let changed = tokio::sync::Notify::new();
        let watching = async {
            let note = |_: &str, _: &[u8]| {
                changed.notify_one();
                Ok(())
            };
            match watch::open(&self.api, &call, self.version().unwrap_or_default()).await {
                Ok(stream) => _ = watch::read(stream, note).await,
                Err(error @ ApiError::Denied(_)) => self.denial.call_once(|| {
                    tracing::warn!(
                        "{}",
                        crate::problem::one_line(&error.problem("watch the Lease").to_string())
                    );
                }),
                Err(_) => {}
            }
            // Without a watch, this falls back on polling.
            tokio::time::sleep(self.duration / 10).await;
        };
        tokio::select! {
            () = watching => {}
            () = changed.notified() => {}
            () = tokio::time::sleep_until(expiry.into()) => {}
        }
    }

    /// Renews the Lease, and returns only when it is lost. By then the fence is closed.
    pub async fn keep(&mut self) -> String {
        let mut pause = self.duration / 5;
        let mut cause = "it was not renewed in time".to_owned();
        while let Some(deadline) = self
            .api
            .fence
            .closes_at()
            .filter(|deadline| Instant::now() < *deadline)
        {
            let (patience, before) = (
                self.duration / 4,
                self.version().unwrap_or_default().to_owned(),
            );
            let renewal = async {
                tokio::time::sleep(pause).await;
                tokio::time::timeout(patience, self.renew())
                    .await
                    .unwrap_or(Err(super::api::timed_out(patience)))
            };
            match tokio::time::timeout_at(deadline.into(), renewal).await {
                // A watch from a version that is yet to come just stays silent, so only a new term sees what is there.
                _ if self
                    .version()
                    .is_some_and(|now| compare_versions(now, &before).is_lt()) =>
                {
                    cause = "the cluster was restored to an earlier state".to_owned();
                    break;
                }
                Ok(Ok(None)) => pause = self.duration / 5,
                Ok(Ok(Some(rival))) => {
                    cause = format!("{} holds it", rival.identity);
                    break;
                }
                Ok(Err(error)) => (pause, cause) = (self.duration / 30, error.to_string()),
                Err(_) => break,
            }
        }
        self.api.fence.close();
        cause
    }

    /// Returns the rival, if one has taken the Lease.
    async fn renew(&mut self) -> Result<Option<Holder>, ApiError> {
        if self
            .api
            .fence
            .closes_at()
            .is_none_or(|deadline| Instant::now() >= deadline)
        {
            return Err(ApiError::Unreachable(
                "this process stood still for too long".to_owned(),
            ));
        }
        match self.write(true).await {
            Err(error) if error.is_outdated() => {
                self.look().await?;
                self.rival()
                    .map_or(Err(error), |(rival, _)| Ok(Some(rival)))
            }
            outcome => outcome.map(|()| None),
        }
    }

    /// Lets a successor start at once. The caller has no write under way.
    pub async fn release(&mut self) -> Result<(), ApiError> {
        self.api.fence.close();
        match self.write(false).await {
            // A renewal was cut off after it had landed.
            Err(error) if error.is_outdated() => {
                self.look().await?;
                if self.rival().is_some() {
                    Ok(())
                } else {
                    self.write(false).await
                }
            }
            outcome => outcome,
        }
    }

    async fn write(&mut self, holding: bool) -> Result<(), ApiError> {
        let body = json!({
            "apiVersion": API_VERSION, "kind": "Lease",
            "metadata": {
                "namespace": self.id.namespace, "name": self.id.name,
                "annotations": self.own.address.iter().filter(|_| holding).map(|address| (ADDRESS, address.as_str())).collect::<Value>(),
            },
            "spec": {
                "holderIdentity": if holding { &self.own.identity } else { "" },
                "leaseDurationSeconds": self.duration.as_secs_f64().ceil() as u64,
                "renewTime": format!("{:.6}", jiff::Timestamp::now()),
            },
        });
        let mut call = self
            .target()
            .apply(body, self.version(), BOOKKEEPER, true)
            .cleared_by(Clearance::None);
        call.accept = "application/json";
        let sent = Instant::now();
        self.last = Some((self.api.call(&call).await?.parse()?, sent));
        if holding {
            self.api.fence.renewed(sent, self.duration);
        }
        Ok(())
    }
}
