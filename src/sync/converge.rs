//! Brings one unit to what the commit asks for.

use std::sync::Arc;

use super::plan::{self, Step, fate};
use super::record::Outcome;
use super::{Engine, Goal};
use crate::cluster::error::ApiError;
use crate::cluster::objects::Target;
use crate::compile::Unit;
use crate::model::status::Tally;
use crate::object::{Resource, UnitId};
use crate::problem::Problem;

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

/// How much of a unit a try applies.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Whole,
    /// Unless it fails, such a try concludes nothing, and a whole one must follow.
    BeforeBindings,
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
        let unsure = if observed.holds_all(&unit.id, &unit.objects) {
            &[][..]
        } else {
            &unit.objects
        };
        for object in unsure {
            let seen = observed.get(&object.id);
            match plan::step(object, seen.map(Arc::as_ref), &self.settings.instance) {
                Step::Nothing | Step::Suspended => {}
                Step::Confirm => seen
                    .cloned()
                    .into_iter()
                    .for_each(|seen| observed.confirm(&object.id, &seen)),
                _ => return false,
            }
        }
        (self.tracker.is_unbroken()
            || unit
                .objects
                .iter()
                .all(|object| self.tracker.covers(&object.id)))
            && !fate::retire(unit, &goal.desired, &observed, self.bar_to_pruning())
                .iter()
                .any(|left| left.is_due())
    }

    pub(super) async fn converge(&self, id: &UnitId, extent: Extent) -> Tally {
        let _turn = self.turn(id).await;
        let goal = self.goal();
        let wanted = goal
            .desired
            .units
            .get(id)
            .filter(|unit| unit.is_applicable())
            .cloned();
        let (last_good, must_wait) = self.record(id, |record| {
            record.last_good.take_if(|_| !goal.preserves(id));
            let is_new = wanted.as_ref().is_some_and(|unit| !record.has_tried(unit));
            if is_new || (wanted.is_none() && record.tried.is_some()) {
                record.start_afresh();
            }
            (record.last_good.clone(), record.is_backing_off())
        });
        let Some(unit) = wanted
            .clone()
            .or(last_good.clone())
            .filter(|_| !self.api.fence.is_paused())
        else {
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
        let ended = if wanted.is_some() && !must_wait {
            Some(run.apply(extent).await)
        } else {
            None
        };
        let is_whole = matches!(ended, Some(Ok(())));
        match ended {
            Some(Err(Stop::Superseded)) => return run.tally,
            Some(Ok(())) if extent != Extent::Whole => return run.tally,
            Some(Err(Stop::Failed(problem) | Stop::NoNamespace(problem))) => {
                run.outcome.error = Some(problem)
            }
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
    async fn apply(&mut self, extent: Extent) -> Result<(), Stop> {
        let (engine, unit) = (self.engine, self.unit.clone());
        engine.finish_replacements(&unit.id).await?;
        let mut pending = Vec::new();
        for object in &unit.objects {
            let seen = engine.live.get(&object.id);
            let step = plan::step(object, seen.as_deref(), &engine.settings.instance);
            if step.may_write() || step == Step::AwaitDeletion || !engine.tracker.covers(&object.id)
            {
                pending.extend(
                    self.resolve(object)
                        .await?
                        .map(|resource| (object, resource)),
                );
            }
        }
        if !pending.is_empty() {
            self.preflight(&pending).await?;
            self.check_references()?;
            for (object, resource) in &pending {
                let watching = engine.tracker.track_around(resource, &object.id).await;
                watching.map_err(|error| {
                    self.lost(resource, error, format!("watch {}", resource.plural))
                })?;
            }
            engine
                .remember_kinds(pending.iter().map(|(_, resource)| resource))
                .await?;
        }
        let home = unit.id.path().split('/').next();
        for (object, resource) in &pending {
            if extent == Extent::BeforeBindings && object.id.kind.is_binding() {
                break;
            }
            match self
                .write(
                    object,
                    Target {
                        resource,
                        id: &object.id,
                    },
                )
                .await
            {
                // A role for a namespace that isn't there yet doesn't hold up the collector.
                Err(Stop::NoNamespace(_))
                    if unit.outline.is_some() && object.id.namespace.as_deref() != home =>
                {
                    let namespace = object.id.namespace.as_deref().unwrap_or_default();
                    let cause = format!(
                        "the namespace {namespace} does not exist or is being deleted, so the collector has no rights in it"
                    );
                    self.note(Problem::warning(cause).fix("they are granted once it is there"));
                }
                outcome => outcome?,
            }
        }
        if extent == Extent::Whole && self.outcome.waiting.is_none() {
            let leftovers = fate::retire(
                &unit,
                &self.goal.desired,
                &engine.live.observed(),
                engine.bar_to_pruning(),
            );
            let failures = engine
                .delete(&unit.id, &leftovers, &self.goal, &mut self.tally)
                .await;
            failures
                .into_iter()
                .for_each(|problem| self.note(problem.into_warning()));
        }
        Ok(())
    }

    /// Repairs the last good form, where the cluster hasn't moved on from it.
    async fn restore(&mut self) {
        let (engine, Some(last_good)) = (self.engine, self.last_good.clone()) else {
            return;
        };
        let is_replacing = engine
            .state
            .get()
            .replacements
            .iter()
            .any(|replacement| replacement.unit == last_good.id);
        let newer = std::mem::replace(&mut self.unit, last_good.clone());
        for object in last_good.objects.iter().filter(|_| !is_replacing) {
            let seen = engine.live.get(&object.id);
            let is_at_newer = seen
                .as_ref()
                .is_some_and(|seen| seen.hash.is_some_and(|hash| hash != object.hash));
            // One that the newer form has too is repaired to whichever form it is in.
            let Some(object) = (if is_at_newer {
                newer.object(&object.id).filter(|newer| {
                    seen.as_ref()
                        .is_some_and(|seen| seen.hash == Some(newer.hash))
                })
            } else {
                Some(object)
            }) else {
                continue;
            };
            let is_ours_to_keep = self
                .goal
                .desired
                .owners
                .get(&object.id)
                .is_none_or(|owner| *owner == last_good.id);
            if !matches!(
                plan::step(object, seen.as_deref(), &engine.settings.instance),
                Step::Apply | Step::Ask
            ) || !is_ours_to_keep
                || !engine.tracker.covers(&object.id)
            {
                continue;
            }
            let Ok(Some(resource)) = engine
                .discovery
                .resolve(&object.id.kind, &object.version)
                .await
            else {
                continue;
            };
            if let Err(Stop::Failed(problem) | Stop::NoNamespace(problem)) = self
                .write(
                    object,
                    Target {
                        resource: &resource,
                        id: &object.id,
                    },
                )
                .await
            {
                if self.outcome.error.as_ref() != Some(&problem) {
                    self.note(problem.into_warning());
                }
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

    /// A write is made only for the newest commit.
    pub fn ensure_current(&self) -> Result<(), Stop> {
        let now = self.engine.goal();
        let unit = |goal: &Goal| {
            goal.desired
                .units
                .get(&self.unit.id)
                .map(|unit| (unit.is_applicable(), unit.clone()))
        };
        let is_same = Arc::ptr_eq(&now, &self.goal)
            || match (unit(&now), unit(&self.goal)) {
                (Some((is_applicable, now)), Some((was_applicable, before))) => {
                    is_applicable == was_applicable && now.matches(&before)
                }
                (now_unit, before) => {
                    now_unit.is_none() && before.is_none() && now.preserves(&self.unit.id)
                }
            };
        if is_same {
            Ok(())
        } else {
            Err(Stop::Superseded)
        }
    }
}
