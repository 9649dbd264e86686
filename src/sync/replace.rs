//! Deletes and creates an object whose change the API server refuses in place.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::Engine;
use super::converge::{Run, Stop};
use super::plan::handover::Ledger;
use super::plan::replacement::{self, Way};
use super::write::{Next, Whole};
use crate::cluster::error::ApiError;
use crate::cluster::objects::{Dependents, Target};
use crate::cluster::seen::Ownership;
use crate::model::state::Replacement;
use crate::object::{Kind, ObjectId, UnitId, kind, marks, remove, text};

/// After this the unit waits in the background for the old object to go.
const PATIENCE: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(50);
/// Holds what others had set on a replaced object, so that our applies leave it alone.
const HEIR: &str = "otelsync/carried-over";

impl Run<'_> {
    /// Nothing is deleted without our label in our manager's hands, and here no apply can put it there.
    async fn mark(&self, target: Target<'_>, old: &Whole) -> Result<Next, Stop> {
        let patch = match old.json["metadata"]["labels"][marks::OWNER] {
            Value::Null => {
                json!({"metadata": {"labels": {marks::OWNER: self.engine.settings.instance.name()}}})
            }
            _ => self
                .ledger(old)
                .claim(&[["f:metadata", "f:labels", &format!("f:{}", marks::OWNER)]
                    .map(str::to_owned)
                    .into()])
                .into_patch(),
        };
        self.patch(target, old, patch).await
    }

    pub async fn replace(
        &mut self,
        target: Target<'_>,
        body: Value,
        old: &Whole,
    ) -> Result<Next, Stop> {
        let (engine, id) = (self.engine, target.id);
        let way = replacement::way(&id.kind, &body, &old.json);
        replacement::permit(id, &body, &old.seen, &way)?;
        target
            .check_replacement(&engine.api, &body, &old.json)
            .await
            .map_err(|error| self.refused(target, &body, error))?;
        if old.seen.ownership != Ownership::Proven {
            return self.mark(target, old).await;
        }
        let is_relabelled = !replacement::is_relabelling(&old.json)
            || old
                .seen
                .workload
                .as_ref()
                .is_some_and(|workload| workload.is_complete());
        let relabelling = || {
            Stop::Waiting(format!(
                "the pods of {id} are getting the labels of its new selector"
            ))
        };
        let dependents = match way {
            Way::Relabel(patch) => {
                return match self.patch(target, old, patch).await? {
                    Next::Reread => Ok(Next::Reread),
                    _ => Err(relabelling()),
                };
            }
            Way::KeepPods if !is_relabelled => return Err(relabelling()),
            Way::KeepPods => Dependents::Keep,
            Way::Recreate => Dependents::Delete,
        };
        let carried = replacement::carried(&body, &old.json, &self.ledger(old));
        let job = Replacement {
            unit: self.unit.id.clone(),
            uid: old.seen.uid.to_string(),
            body,
            carried,
        };
        // The state is no place for a Secret or a megabyte of data, and with these two nothing is stranded meanwhile.
        if ![Kind::SECRET, Kind::CONFIG_MAP].contains(&id.kind) {
            engine
                .state
                .update(|state| state.replacements.push(job.clone()))
                .await?;
        }
        let deleted = engine.api.call(&target.delete(&old.seen, dependents)).await;
        let finished = engine.finish(&job).await;
        match deleted {
            Err(error) if error.is_outdated() => return finished.map(|()| Next::Reread),
            Err(error) if error.code() != 404 => {
                return Err(engine.stop(error, format!("replace {id}")));
            }
            _ => finished?,
        }
        tracing::info!(unit = %self.unit.id, "replaced {id}");
        self.tally.replaced += 1;
        Ok(Next::Reread)
    }
}

impl Engine {
    /// Goes on with what an earlier try, or an earlier process, began.
    pub(super) async fn finish_replacements(&self, unit: &UnitId) -> Result<(), Stop> {
        for job in self
            .state
            .get()
            .replacements
            .iter()
            .filter(|job| job.unit == *unit)
        {
            self.finish(job).await?;
        }
        Ok(())
    }

    async fn finish(&self, job: &Replacement) -> Result<(), Stop> {
        let (id, began) = (ObjectId::of(&job.body), Instant::now());
        let version = kind::split_api_version(text(&job.body["apiVersion"])).1;
        let resource = self
            .discovery
            .resolve(&id.kind, version)
            .await
            .map_err(|error| self.stop(error, format!("replace {id}")))?;
        let mut outcome = Ok(());
        if let Some(resource) = &resource {
            let target = Target { resource, id: &id };
            let mut found = self.read(target).await?;
            while found
                .as_ref()
                .is_some_and(|old| *old.seen.uid == job.uid && old.seen.terminating.is_some())
            {
                if began.elapsed() > PATIENCE {
                    return Err(Stop::Waiting(format!(
                        "{id} is being replaced, and the old one is not gone yet"
                    )));
                }
                tokio::time::sleep(POLL).await;
                found = self.read(target).await?;
            }
            if found
                .as_ref()
                .is_none_or(|found| *found.seen.uid != job.uid)
            {
                self.live.forget(&id, &job.uid);
                outcome = match self.create(target, job, found).await {
                    // What was valid no longer is, so the commit has the last word.
                    Err(
                        error @ ApiError::Status {
                            code: 400 | 403 | 404 | 422,
                            ..
                        },
                    ) => Err(self.stop(error, format!("replace {id}"))),
                    other => Ok(other.map_err(|error| self.stop(error, format!("replace {id}")))?),
                };
            }
        }
        self.state
            .update(|state| state.replacements.retain(|other| other.uid != job.uid))
            .await?;
        outcome
    }

    async fn create(
        &self,
        target: Target<'_>,
        job: &Replacement,
        made: Option<Whole>,
    ) -> Result<(), ApiError> {
        let manager = self.settings.instance.manager();
        let (mut body, mut carried) = (job.body.clone(), job.carried.clone());
        // The count must be right from the start, or the new workload would scale the pods that it takes over.
        let count = remove(&mut carried, "spec");
        if let Some(count) = &count {
            body["spec"]["replicas"] = count["replicas"].clone();
        }
        let mut made = match made {
            Some(made) => made,
            None => {
                let mut call = target.apply(body, None, &manager, true);
                call.accept = "application/json";
                self.whole(target, &self.api.call(&call).await?)?
            }
        };
        while made.seen.is_ours() && (count.is_some() || carried["metadata"].is_object()) {
            let ledger = Ledger::of(&made.json, &manager);
            let mut patch = if count.is_some() {
                ledger.release_replicas()
            } else {
                ledger
            }
            .into_patch();
            for section in ["labels", "annotations"]
                .into_iter()
                .filter(|section| carried["metadata"][section].is_object())
            {
                patch["metadata"][section] = carried["metadata"][section].clone();
            }
            match self
                .api
                .call(&target.merge(patch, &made.seen.version, HEIR))
                .await
            {
                Err(error) if error.is_outdated() => match target.get(&self.api).await? {
                    Some(reply) => made = self.whole(target, &reply)?,
                    None => break,
                },
                reply => return self.whole(target, &reply?).map(drop),
            }
        }
        Ok(())
    }
}
