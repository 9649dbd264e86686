//! Carries out the deletions that the plan has decided on.

use std::sync::Arc;

use futures::StreamExt;
use serde_json::json;

use super::converge::Stop;
use super::plan::fate::{self, Leftover, PruneDecision};
use super::plan::orphans::{self, Pruning, Situation};
use super::{Engine, Goal};
use crate::cluster::events::Reason;
use crate::cluster::objects::{Dependents, Target};
use crate::cluster::seen::LiveObject;
use crate::model::status::Tally;
use crate::object::{ObjectId, Resource, UnitId, kind};
use crate::problem::Problem;

const TRIES: usize = 4;

impl Engine {
    pub(super) fn plan_pruning(&self, goal: &Goal, confirmations: &[String]) -> Pruning {
        let (state, doubted) = (self.state.get(), self.doubted_kinds());
        let failing = self
            .records
            .lock()
            .iter()
            .filter(|(_, record)| record.outcome.error.is_some())
            .map(|(unit, _)| unit.clone())
            .collect();
        orphans::plan(&Situation {
            desired: &goal.desired,
            observed: &self.live.observed(),
            shields: &goal.shields,
            state: &state,
            doubted: &doubted,
            failing: &failing,
            confirmations,
            limits: self.settings.limits,
        })
    }

    /// Removes the units that have left Git. A hold or a confirmation is stored before anything is deleted.
    pub(super) async fn prune(
        &self,
        goal: &Arc<Goal>,
        confirmations: &[String],
        tally: &mut Tally,
    ) -> Result<Vec<Problem>, Problem> {
        let pruning = self.plan_pruning(goal, confirmations);
        let earlier = self.state.get().hold.clone();
        self.state
            .update(|state| {
                (state.hold, state.confirmed, state.unconfirmed) = (
                    pruning.hold.clone(),
                    pruning.confirmed.clone(),
                    pruning.unconfirmed,
                )
            })
            .await?;
        if let Some(hold) = pruning
            .hold
            .as_ref()
            .filter(|hold| earlier.is_none_or(|earlier| earlier.commit != hold.commit))
        {
            let note = hold.problem().to_string();
            tracing::warn!("{note}");
            self.emit(None, Reason::PruneHeld, &note);
        }
        let remove = async |(unit, leftovers): (&UnitId, &Vec<Leftover>)| {
            let _turn = self.turn(unit).await;
            let mut tally = Tally::default();
            let failures = self.delete(unit, leftovers, goal, &mut tally).await;
            (
                tally,
                failures
                    .into_iter()
                    .map(|problem| problem.of_unit(unit))
                    .collect::<Vec<_>>(),
            )
        };
        let due = pruning
            .units
            .iter()
            .filter(|(_, leftovers)| leftovers.iter().any(Leftover::is_due));
        let is_container = |(_, leftovers): &(_, &Vec<Leftover>)| {
            leftovers.iter().any(|left| left.id.kind.is_container())
        };
        let (containers, contents): (Vec<_>, Vec<_>) = due.partition(is_container);
        let mut failures = Vec::new();
        for units in [contents, containers] {
            let removals: Vec<_> = units.into_iter().map(&remove).collect();
            let mut removals =
                futures::stream::iter(removals).buffer_unordered(self.settings.concurrency);
            while let Some((removed, failed)) = removals.next().await {
                *tally += removed;
                failures.extend(failed);
            }
        }
        let left = orphans::absent(&goal.desired, &self.live.observed());
        self.state
            .update(|state| state.confirmed.retain(|unit| left.contains(unit)))
            .await?;
        failures.sort();
        Ok(failures)
    }

    /// Deletes those of `leftovers` that are due. One that fails doesn't stop the others.
    pub(super) async fn delete(
        &self,
        unit: &UnitId,
        leftovers: &[Leftover],
        goal: &Arc<Goal>,
        tally: &mut Tally,
    ) -> Vec<Problem> {
        let (mut failures, mut deleted) = (Vec::new(), Vec::new());
        for left in leftovers
            .iter()
            .filter(|left| left.is_due() && self.tracker.doubt(&left.id.kind).is_none())
        {
            let newest = self.goal();
            if !Arc::ptr_eq(&newest, goal) && newest.desired.revision != goal.desired.revision {
                break;
            }
            match self.remove(left).await {
                Ok(true) => deleted.push(left.id.to_string()),
                Ok(false) => {}
                Err(Stop::Failed(problem) | Stop::NoNamespace(problem)) => failures.push(problem),
                Err(Stop::Waiting(_) | Stop::Superseded) => break,
            }
        }
        if !deleted.is_empty() {
            tally.deleted += deleted.len();
            self.metrics.pruned.inc_by(deleted.len() as u64);
            let note = format!("pruned {}", deleted.join(", "));
            tracing::info!(%unit, "{note}");
            self.emit(
                goal.desired.units.get(unit).map(Arc::as_ref),
                Reason::Pruned,
                &format!("{unit}: {note}"),
            );
        }
        failures
    }

    /// Whether the object was deleted. It is only ever deleted in the very version that was judged.
    async fn remove(&self, left: &Leftover) -> Result<bool, Stop> {
        let (id, mut seen) = (&left.id, left.seen.clone());
        let Some(resource) = self.resource_of(id).await? else {
            return Ok(false);
        };
        let target = Target {
            resource: &resource,
            id,
        };
        for _ in 0..TRIES {
            let call = match left.fate {
                PruneDecision::Release => {
                    // With the uid, the apply can't create it again if its owner has just deleted it.
                    let bare = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": id.name, "uid": seen.uid}});
                    target.apply(
                        bare,
                        Some(&seen.version),
                        &self.settings.instance.manager(),
                        false,
                    )
                }
                _ => target.delete(&seen, Dependents::Delete),
            };
            match self.api.call(&call).await {
                Ok(reply) => {
                    // An object that waits for a finalizer, or that stays, comes back in the answer.
                    match LiveObject::parse(&id.kind, &reply.body, &self.settings.instance) {
                        Ok((_, after))
                            if after.terminating.is_some()
                                || left.fate == PruneDecision::Release =>
                        {
                            self.live.answered(id, after)
                        }
                        _ => self.live.forget(id, &seen.uid),
                    }
                    return Ok(left.fate == PruneDecision::Delete);
                }
                Err(error) if error.is_outdated() || error.code() == 404 => {}
                Err(error) => return Err(self.stop(error, format!("delete {id}"))),
            }
            match self
                .read(target)
                .await?
                .map(|whole| whole.seen)
                .filter(|now| now.uid == seen.uid)
            {
                Some(now) if now.unit == seen.unit && fate::fate(id, &now) == left.fate => {
                    seen = now
                }
                Some(_) => return Ok(false),
                None => {
                    self.live.forget(id, &seen.uid);
                    return Ok(false);
                }
            }
        }
        Err(
            Problem::error(format!("{id} keeps changing while it is deleted"))
                .fix("find what else writes it")
                .into(),
        )
    }

    async fn resource_of(&self, id: &ObjectId) -> Result<Option<Resource>, Stop> {
        let state = self.state.get();
        let Some(applied) = state.kinds.iter().find(|applied| applied.kind() == id.kind) else {
            return Ok(None);
        };
        let found = self
            .discovery
            .resolve_any(&id.kind, kind::split_api_version(&applied.api_version).1)
            .await;
        found.map_err(|error| self.stop(error, format!("delete {id}")))
    }
}
