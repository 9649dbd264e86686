//! Asks the cluster what a sync would do. It holds no Lease, so the fence lets no write through.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};
use serde_json::Value;

use super::Engine;
use super::adopt::not_ours;
use super::converge::Stop;
use super::plan::shields::{Past, ProtectedUnits};
use super::plan::{self, Step, clashes, orphans, replacement};
use super::preflight::not_served;
use super::reader::Reader;
use super::write::{Whole, secret_values};
use crate::cluster::objects::Target;
use crate::cluster::seen::LiveObject;
use crate::compile::{ReferenceHashes, Unit};
use crate::diff::{self, Action, Change, Forecast};
use crate::object::{Kind, Object, ObjectId, Resource};
use crate::problem::Problem;
use crate::source::Snapshot;

impl From<Stop> for Problem {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Failed(problem) | Stop::NoNamespace(problem) => problem,
            Stop::Waiting(reason) => Self::error(reason),
            Stop::Superseded => Self::error("a preview writes nothing"),
        }
    }
}

impl Engine {
    pub async fn preview(
        &self,
        reader: &Reader,
        snapshot: &Arc<Snapshot>,
    ) -> Result<Forecast, Problem> {
        let mut problems = self.track_applied_kinds().await;
        let mut desired = self.compile(reader, snapshot).await;
        self.survey(&desired).await?;
        if !ReferenceHashes::due(&desired.units).is_empty() {
            let key = self.key_secret().read().await?.unwrap_or_default();
            ReferenceHashes::default().stamp(
                &mut desired.units,
                key.as_bytes(),
                &self.settings.instance,
            );
        }
        let coming: BTreeSet<_> = desired
            .owners
            .keys()
            .filter(|id| id.kind == Kind::NAMESPACE)
            .map(|id| &*id.name)
            .collect();
        let defined: BTreeSet<_> = desired
            .units
            .values()
            .filter_map(|unit| Some(&unit.defines.as_ref()?.kind))
            .collect();
        let tries: Vec<_> = desired
            .units
            .values()
            .filter(|unit| unit.is_applicable())
            .map(async |unit| (unit, self.try_unit(unit, &coming, &defined).await))
            .collect();
        let (mut changes, mut failing) = (Vec::new(), BTreeSet::new());
        for (unit, outcome) in futures::stream::iter(tries)
            .buffered(self.settings.concurrency)
            .collect::<Vec<_>>()
            .await
        {
            match outcome {
                Ok(found) => changes.extend(found),
                Err(problem) => {
                    problems.push(unit.own(problem));
                    failing.insert(unit.id.clone());
                }
            }
        }
        let mut state = (*self.state.get()).clone();
        let mut observed = std::mem::take(&mut *self.live.observed());
        state.unconfirmed |= state.source.is_none() && observed.units().next().is_some();
        let shields = ProtectedUnits::of(
            &desired,
            Past {
                desired: None,
                shields: &state.shields,
            },
            &orphans::absent(&desired, &observed),
        );
        let doubted = self.doubted_kinds();
        let aftermath = diff::Aftermath {
            shields: &shields,
            state: &state,
            doubted: &doubted,
            failing: &failing,
            limits: self.settings.limits,
        };
        let mut forecast = diff::conclude(&desired, &mut observed, changes, &aftermath);
        forecast.from = "the cluster".to_owned();
        forecast.problems.extend(problems);
        let readings: Vec<_> = forecast
            .changes
            .iter_mut()
            .map(async |change| self.read_before(change).await)
            .collect();
        futures::stream::iter(readings)
            .buffer_unordered(self.settings.concurrency)
            .try_collect::<()>()
            .await?;
        Ok(forecast)
    }

    /// Fills in the live form of what is deleted, and of the config that a new one succeeds.
    async fn read_before(&self, change: &mut Change) -> Result<(), Problem> {
        let Some(id) = change.compared_with.clone() else {
            return Ok(());
        };
        let resource = match id.kind.known() {
            Some(known) => Some(known.clone()),
            None => self.discovery.catalog().remove(&id.kind),
        };
        if let Some(resource) = &resource {
            change.before = self
                .read(Target { resource, id: &id })
                .await?
                .map(|whole| whole.json);
        }
        Ok(())
    }

    async fn try_unit(
        &self,
        unit: &Unit,
        coming: &BTreeSet<&str>,
        defined: &BTreeSet<&Kind>,
    ) -> Result<Vec<Change>, Problem> {
        let mut changes = Vec::new();
        for object in &unit.objects {
            let id = &object.id;
            if !plan::step(
                object,
                self.live.get(id).as_deref(),
                &self.settings.instance,
            )
            .may_write()
            {
                continue;
            }
            let found = self
                .discovery
                .resolve(&id.kind, &object.version)
                .await
                .map_err(|error| error.problem(format!("look up {}", id.kind)))?;
            match found {
                Some(resource) => {
                    changes.extend(self.try_object(unit, object, &resource, coming).await?)
                }
                None if defined.contains(&id.kind) => changes.push(Change::new(
                    &unit.id,
                    id,
                    Action::Create,
                    None,
                    Some(object.body()),
                )),
                None if unit.outline.is_some() => {}
                None => return Err(not_served(object)),
            }
        }
        Ok(changes)
    }

    async fn try_object(
        &self,
        unit: &Unit,
        object: &Object,
        resource: &Resource,
        coming: &BTreeSet<&str>,
    ) -> Result<Option<Change>, Problem> {
        let (id, instance): (&ObjectId, _) = (&object.id, &self.settings.instance);
        let target = Target { resource, id };
        let live = self.read(target).await?;
        let seen = live.as_ref().map(|whole| &*whole.seen);
        let step = plan::step(object, seen, instance);
        let body = plan::body(object, seen, instance);
        let change = |action, after| {
            Ok(Some(Change::new(
                &unit.id,
                id,
                action,
                live.as_ref().map(|whole| whole.json.clone()),
                Some(after),
            )))
        };
        match (step, seen) {
            (Step::Claim, Some(seen)) if !self.settings.may_adopt(&unit.id, &id.kind) => {
                return Err(not_ours(id, seen, &unit.id));
            }
            _ if !step.may_write() => return Ok(None),
            _ => {}
        }
        let force = plan::forces(seen);
        let mut apply = target
            .apply(body.clone(), Some(""), &instance.manager(), force)
            .dry_run();
        apply.accept = "application/json";
        let refusal = |error: crate::cluster::error::ApiError| {
            error
                .hiding(&secret_values(&body))
                .problem(format!("apply {id}"))
        };
        let action = if step == Step::Claim {
            Action::Adopt
        } else {
            Action::Update
        };
        match (self.api.call(&apply).await, &live) {
            (Ok(_), None) => change(Action::Create, body),
            (Ok(reply), Some(Whole { seen, json })) => {
                let (after, (_, tried)): (Value, _) = (
                    reply.parse().map_err(refusal)?,
                    LiveObject::parse(&id.kind, &reply.body, instance).map_err(refusal)?,
                );
                match id.kind == Kind::SERVICE && replacement::stays_headless(&body, json) {
                    _ if step == Step::Ask && tried.held == seen.held => Ok(None),
                    true => change(Action::Replace, body),
                    false => change(action, after),
                }
            }
            (Err(error), Some(whole)) if error.is_immutable() => {
                replacement::permit(
                    id,
                    &body,
                    &whole.seen,
                    &replacement::way(&id.kind, &body, &whole.json),
                )?;
                target
                    .check_replacement(&self.api, &body, &whole.json)
                    .await
                    .map_err(refusal)?;
                change(Action::Replace, body)
            }
            (Err(error), Some(whole))
                if error.code() == 422 && !clashes::find(&body, &whole.json).is_empty() =>
            {
                change(action, body)
            }
            (Err(error), None)
                if error.is_about_namespace()
                    && !id
                        .namespace
                        .as_deref()
                        .is_some_and(|namespace| coming.contains(namespace)) =>
            {
                let is_abroad =
                    unit.outline.is_some() && id.namespace.as_deref() != unit.id.split('/').next();
                if is_abroad {
                    Ok(None)
                } else {
                    Err(refusal(error))
                }
            }
            // Its namespace, or the role that it binds, comes with the same sync.
            (Err(error), None) if error.code() == 404 => change(Action::Create, body),
            (Err(error), _) => Err(refusal(error)),
        }
    }
}
