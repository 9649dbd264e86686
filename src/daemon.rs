//! A replica's life: wait for the Lease, lead until it is lost, and wait again.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use crate::backoff;
use crate::cluster::api::Api;
use crate::cluster::lease::{Attempt, Lease};
use crate::http::dispatcher::{Dispatcher, Role};
use crate::model::request::Reason;
use crate::problem::Problem;
use crate::report::commit_status::Poster;
use crate::sync::Engine;
use crate::sync::pass::Passes;
use crate::sync::reader::Reader;
use crate::trigger::queue::Queue;

const FAREWELL: Duration = Duration::from_secs(5);

pub struct Replica {
    pub dispatcher: Arc<Dispatcher>,
    pub api: Api,
    pub lease: Lease,
    pub reader: Reader,
    pub poster: Option<Arc<Poster>>,
}

impl Replica {
    /// Returns after `shutdown`, with the Lease handed over.
    pub async fn run(mut self, shutdown: CancellationToken) {
        let dispatcher = self.dispatcher.clone();
        loop {
            let engine = tokio::select! {
                engine = self.campaign() => engine,
                never = dispatcher.relay() => match never {},
                () = shutdown.cancelled() => break,
            };
            dispatcher.set_role(Role::Leader(engine.clone()));
            dispatcher.queue.push(if dispatcher.is_scheduled {
                Reason::Upkeep
            } else {
                Reason::Start
            });
            let passes = Passes::new(engine.clone(), self.reader.clone());
            let ending = async {
                shutdown.cancelled().await;
                tokio::time::timeout(FAREWELL, engine.wind_down())
                    .await
                    .ok();
            };
            let lost = tokio::select! {
                never = serve_queue(passes, &dispatcher.queue, self.poster.as_deref()) => match never {},
                never = engine.clone().repair() => match never {},
                cause = self.lease.keep() => Some(cause),
                () = ending => None,
            };
            dispatcher.set_role(Role::Starting);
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
                Err(problem) => self.dispatcher.set_role(Role::Blocked(problem)),
            }
            release(&self.api, &mut self.lease).await;
            tokio::time::sleep(backoff::delay(
                failures,
                Duration::from_millis(250),
                Duration::from_secs(10),
            ))
            .await;
            failures += 1;
        }
    }

    async fn try_to_lead(&mut self) -> Result<Engine, Problem> {
        let (dispatcher, api) = (&self.dispatcher, &self.api);
        let engine = || {
            Engine::new(
                api.clone(),
                dispatcher.settings.clone(),
                dispatcher.metrics.clone(),
            )
        };
        // A process with the wrong source must not even take the Lease.
        engine().await?;
        while let Attempt::Held { holder, .. } = acquire(&mut self.lease).await? {
            dispatcher.set_role(Role::Standby(holder));
            self.lease.await_change().await;
        }
        // The last leader may have changed the state since.
        engine().await
    }
}

pub async fn acquire(lease: &mut Lease) -> Result<Attempt, Problem> {
    lease
        .try_acquire()
        .await
        .map_err(|error| error.problem(format!("take {}", lease.id())))
}

/// Hands the Lease over, if it is held.
pub async fn release(api: &Api, lease: &mut Lease) {
    if api.fence.closes_at().is_some()
        && !matches!(
            tokio::time::timeout(FAREWELL, lease.release()).await,
            Ok(Ok(()))
        )
    {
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
