//! Brings one unit to what the commit asks for.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::plan::{self, Step, fate};
use super::record::Outcome;
use super::{Engine, Goal};
use crate::cluster::error::ApiError;
use crate::cluster::objects::Target;
use crate::compile::Unit;
use crate::object::{Kind, Object, Resource, UnitId};
use crate::problem::Problem;
use crate::rbac::{self, Right, daemon};
use crate::report::status::Tally;

/// How long the API server may take to serve the kind of a CRD that was just applied.
const CRD_PATIENCE: Duration = Duration::from_secs(10);

/// Why a unit's try ends early.
pub enum Stop {
    Failed(Problem),
    /// The object's namespace is missing or is being deleted.
    NoNamespace(Problem),
    Waiting(String),
    /// A newer commit has come, or this process may not write any more.
    Superseded,
}

impl From<Problem> for Stop {
    fn from(problem: Problem) -> Self {
        Self::Failed(problem)
    }
}

/// One try at one unit. Its maker holds the unit's turn.
pub struct Run<'a> {
    pub engine: &'a Engine,
    pub goal: Arc<Goal>,
    pub unit: Arc<Unit>,
    /// The unit as it was when it was last in place, which tells drift from a change in Git.
    pub last_good: Option<Arc<Unit>>,
    pub outcome: Outcome,
    pub tally: Tally,
}

impl Engine {
    /// Whether the unit is in place with nothing left to retire, which takes no request to tell.
    pub(super) fn is_settled(&self, unit: &Unit, goal: &Goal) -> bool {
        let mut observed = self.live.observed();
        for object in &unit.objects {
            let seen = observed.get(&object.id);
            match plan::step(object, seen.map(Arc::as_ref), &self.settings.instance) {
                Step::Nothing | Step::Suspended => {}
                Step::Confirm => seen.cloned().into_iter().for_each(|seen| observed.confirm(&object.id, &seen)),
                _ => return false,
            }
        }
        (self.tracker.is_unbroken() || unit.objects.iter().all(|object| self.tracker.covers(&object.id)))
            && !fate::retire(unit, &goal.desired, &observed, self.settings.limits.prunes)
                .iter()
                .any(|left| left.is_due())
    }

    pub(super) async fn converge(&self, id: &UnitId) -> Tally {
        let _turn = self.turn(id).await;
        let goal = self.goal();
        let wanted = goal.desired.units.get(id).filter(|unit| unit.is_applicable()).cloned();
        let (last_good, must_wait) = self.record(id, |record| {
            record.last_good.take_if(|_| !goal.preserves(id));
            let is_new = wanted.as_ref().is_some_and(|unit| !record.has_tried(unit));
            if is_new || wanted.is_none() {
                record.start_afresh();
            }
            (record.last_good.clone(), record.is_backing_off())
        });
        let Some(unit) = wanted.clone().or(last_good.clone()).filter(|_| !self.api.fence.is_paused()) else {
            self.announce(id, &goal);
            return Tally::default();
        };
        let mut run = Run {
            engine: self,
            goal: goal.clone(),
            unit: unit.clone(),
            last_good,
            outcome: Outcome::default(),
            tally: Tally::default(),
        };
        let ended = if wanted.is_some() && !must_wait { Some(run.apply().await) } else { None };
        let is_whole = matches!(ended, Some(Ok(())));
        match ended {
            Some(Err(Stop::Superseded)) => return run.tally,
            Some(Err(Stop::Failed(problem) | Stop::NoNamespace(problem))) => run.outcome.error = Some(problem),
            Some(Err(Stop::Waiting(reason))) => run.outcome.waiting = Some(reason),
            Some(Ok(())) | None => {}
        }
        if run.outcome.error.is_some() || wanted.is_none() || must_wait {
            run.restore().await;
        }
        self.record(id, |record| {
            if is_whole {
                record.last_good = Some(unit.clone());
                record.warnings.retain(|(id, _)| unit.object(id).is_some());
            }
            if !must_wait {
                record.tried = wanted;
                record.conclude(run.outcome);
            }
        });
        self.rescheduled.notify_one();
        self.announce(id, &goal);
        run.tally
    }

    /// Turns a failed call into the end of a try.
    pub(super) fn stop(&self, error: ApiError, doing: impl std::fmt::Display) -> Stop {
        if error.code() == 403 && !error.is_about_namespace() {
            self.access.forget();
        }
        match error {
            ApiError::Fenced => Stop::Superseded,
            _ if error.is_about_namespace() => Stop::NoNamespace(error.problem(doing)),
            _ => Stop::Failed(error.problem(doing)),
        }
    }
}

impl Run<'_> {
    async fn apply(&mut self) -> Result<(), Stop> {
        let (engine, unit) = (self.engine, self.unit.clone());
        engine.finish_replacements(&unit.id).await?;
        let mut pending = Vec::new();
        for object in &unit.objects {
            let seen = engine.live.get(&object.id);
            let step = plan::step(object, seen.as_deref(), &engine.settings.instance);
            if step.may_write() || step == Step::AwaitDeletion || !engine.tracker.covers(&object.id) {
                pending.extend(self.resolve(object).await?.map(|resource| (object, resource)));
            }
        }
        if !pending.is_empty() {
            self.preflight(&pending).await?;
            self.check_references()?;
            for (object, resource) in &pending {
                let watching = engine.tracker.track_around(resource, &object.id).await;
                watching.map_err(|error| self.lost(resource, error, format!("watch {}", resource.plural)))?;
            }
            engine.remember_kinds(pending.iter().map(|(_, resource)| resource)).await?;
        }
        let home = unit.id.path().split('/').next();
        for (object, resource) in &pending {
            match self.write(object, Target { resource, id: &object.id }).await {
                // A role for a namespace that isn't there yet doesn't hold up the collector.
                Err(Stop::NoNamespace(_)) if unit.outline.is_some() && object.id.namespace.as_deref() != home => {
                    let namespace = object.id.namespace.as_deref().unwrap_or_default();
                    let cause = format!(
                        "the namespace {namespace} does not exist or is being deleted, so the collector has no rights in it"
                    );
                    self.note(Problem::warning(cause).fix("they are granted once it is there"));
                }
                outcome => outcome?,
            }
        }
        if self.outcome.waiting.is_none() {
            let leftovers =
                fate::retire(&unit, &self.goal.desired, &engine.live.observed(), engine.settings.limits.prunes);
            let failures = engine.delete(&unit.id, &leftovers, &self.goal, &mut self.tally).await;
            failures.into_iter().for_each(|problem| self.note(problem.into_warning()));
        }
        Ok(())
    }

    /// Repairs the last good form, where the cluster hasn't moved on from it.
    async fn restore(&mut self) {
        let (engine, Some(last_good)) = (self.engine, self.last_good.clone()) else { return };
        let is_replacing = engine.state.get().replacements.iter().any(|replacement| replacement.unit == last_good.id);
        let newer = std::mem::replace(&mut self.unit, last_good.clone());
        for object in last_good.objects.iter().filter(|_| !is_replacing) {
            let seen = engine.live.get(&object.id);
            let is_at_newer = seen.as_ref().is_some_and(|seen| seen.hash.is_some_and(|hash| hash != object.hash));
            // One that the newer form has too is repaired to whichever form it is in.
            let Some(object) = (if is_at_newer {
                newer.object(&object.id).filter(|newer| seen.as_ref().is_some_and(|seen| seen.hash == Some(newer.hash)))
            } else {
                Some(object)
            }) else {
                continue;
            };
            let is_ours_to_keep = self.goal.desired.owners.get(&object.id).is_none_or(|owner| *owner == last_good.id);
            if !matches!(plan::step(object, seen.as_deref(), &engine.settings.instance), Step::Apply | Step::Ask)
                || !is_ours_to_keep
                || !engine.tracker.covers(&object.id)
            {
                continue;
            }
            let Ok(Some(resource)) = engine.discovery.resolve(&object.id.kind, &object.version).await else { continue };
            if let Err(Stop::Failed(problem) | Stop::NoNamespace(problem)) =
                self.write(object, Target { resource: &resource, id: &object.id }).await
            {
                self.outcome.error.get_or_insert(problem);
                return;
            }
        }
    }

    pub fn note(&mut self, problem: Problem) {
        if !self.outcome.notes.contains(&problem) {
            self.outcome.notes.push(problem);
        }
    }

    /// As [`Engine::stop`], for a call that may find its kind gone.
    pub fn lost(&self, resource: &Resource, error: ApiError, doing: String) -> Stop {
        if error.code() == 404 && !error.is_about_namespace() {
            self.engine.discovery.forget(resource);
        }
        self.engine.stop(error, doing)
    }

    /// `None` for a kind that a collector can do without, and that the cluster doesn't serve.
    async fn resolve(&mut self, object: &Object) -> Result<Option<Resource>, Stop> {
        let (engine, kind, began) = (self.engine, &object.id.kind, Instant::now());
        let is_coming = || {
            let defines_it = |unit: &&Arc<Unit>| unit.defines.as_ref().is_some_and(|defined| defined.kind == *kind);
            let crd = self.goal.desired.units.values().find(defines_it).and_then(|crd| crd.objects.first());
            crd.is_some_and(|crd| engine.live.get(&crd.id).is_some())
                && !engine.record(&self.unit.id, |record| record.has_tried(&self.unit))
        };
        let found = loop {
            match engine.discovery.resolve(kind, &object.version).await {
                Ok(None) if began.elapsed() < CRD_PATIENCE && is_coming() => {
                    tokio::time::sleep(Duration::from_millis(100)).await
                }
                outcome => break outcome,
            }
        };
        let (api_version, name) = (object.api_version(), &kind.name);
        let problem = match found {
            Ok(Some(resource)) if resource.namespaced == object.id.namespace.is_some() => return Ok(Some(resource)),
            Ok(Some(_)) => {
                return Err(Stop::Waiting(format!(
                    "the kind {name} has just arrived, and is applied with the next sync"
                )));
            }
            Ok(None) => Problem::error(format!("the cluster doesn't serve {name} in {api_version}"))
                .fix("it is applied once its CRD is there"),
            Err(error) => error.problem(format!("look up {api_version}")),
        };
        if self.unit.outline.is_none() {
            return Err(problem.into());
        }
        self.note(problem.into_warning());
        Ok(None)
    }

    /// Makes sure, before the first write, that the daemon may make all of them.
    async fn preflight(&self, pending: &[(&Object, Resource)]) -> Result<(), Stop> {
        let confined = !self.engine.settings.namespaces.is_empty();
        let mut rights = BTreeSet::new();
        for (object, resource) in pending {
            let id = &object.id;
            let deletes = self.engine.settings.limits.prunes && !id.kind.is_precious();
            rights.extend(daemon::to_manage(resource, id.namespace.as_deref(), confined, deletes));
            if id.kind.is_role() {
                rights
                    .extend(rbac::granted_by(&object.body()).into_iter().flatten().map(|(_, right): (_, Right)| right));
            }
        }
        let lacking = self
            .engine
            .access
            .lacking(rights)
            .await
            .map_err(|error| self.engine.stop(error, "check the daemon's rights"))?;
        if lacking.is_empty() { Ok(()) } else { Err(daemon::lacking(&lacking).into()) }
    }

    /// A binding needs its role to be the repository's own, and a collector its Secrets and ConfigMaps in place.
    fn check_references(&self) -> Result<(), Stop> {
        let (desired, instance) = (&self.goal.desired, &self.engine.settings.instance);
        for id in &self.unit.refers_to {
            let seen = self.engine.live.get(id);
            let own_unit = UnitId::manifest(id);
            let is_in_place = match desired.units.get(desired.owners.get(id).unwrap_or(&own_unit)) {
                Some(owner) => {
                    owner.error().is_none()
                        && owner.object(id).is_some_and(|object| {
                            let step = plan::step(object, seen.as_deref(), instance);
                            matches!(step, Step::Nothing | Step::Confirm)
                                || (step == Step::Suspended && id.kind != Kind::CLUSTER_ROLE && id.kind != Kind::ROLE)
                        })
                }
                None => !(seen.is_some_and(|seen| seen.is_ours()) && self.goal.preserves(&own_unit)),
            };
            if !is_in_place {
                return Err(Problem::error(format!("it needs {id}, which could not be applied"))
                    .fix("mend that first")
                    .into());
            }
        }
        Ok(())
    }

    /// A write is made only for the newest commit.
    pub fn ensure_current(&self) -> Result<(), Stop> {
        let now = self.engine.goal();
        let unit = |goal: &Goal| goal.desired.units.get(&self.unit.id).map(|unit| (unit.is_applicable(), unit.clone()));
        let is_same = Arc::ptr_eq(&now, &self.goal)
            || match (unit(&now), unit(&self.goal)) {
                (Some((is_applicable, now)), Some((was_applicable, before))) => {
                    is_applicable == was_applicable && now.matches(&before)
                }
                (now_unit, before) => now_unit.is_none() && before.is_none() && now.preserves(&self.unit.id),
            };
        if is_same { Ok(()) } else { Err(Stop::Superseded) }
    }
}
