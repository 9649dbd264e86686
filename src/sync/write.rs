//! Applies one object, and deals with whatever is in its way.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::Value;

use super::converge::{Run, Stop};
use super::plan::handover::Ledger;
use super::plan::{self, Step, clashes, replacement};
use crate::cluster::api::{Call, Reply};
use crate::cluster::error::ApiError;
use crate::cluster::events::Reason;
use crate::cluster::objects::Target;
use crate::cluster::seen::{Fit, LiveObject, Ownership};
use crate::object::{Kind, Object, entries, fields, text};
use crate::problem::Problem;

/// Each conflict means that someone else wrote in between, as a controller does with the status.
const TRIES: usize = 12;

/// A live object, whole.
pub struct Whole {
    pub seen: Arc<LiveObject>,
    pub json: Value,
}

/// How one try at an object ended.
pub enum Next {
    Done,
    /// Decide anew, from the object as it is now.
    Again(Option<Arc<LiveObject>>),
    Reread,
}

impl Run<'_> {
    pub async fn write(&mut self, object: &Object, target: Target<'_>) -> Result<(), Stop> {
        let mut seen = self.engine.live.get(&object.id);
        // Whether this is a repair is judged once, before our own steps change the picture.
        let was_in_place = self
            .last_good
            .as_ref()
            .and_then(|unit| unit.object(&object.id))
            .is_some_and(|before| before.hash == object.hash);
        let was_skipped = self
            .engine
            .record(&self.unit.id, |record| !record.outcome.notes.is_empty())
            && seen.is_none();
        let is_repair = (was_in_place && !was_skipped)
            || seen
                .as_ref()
                .is_some_and(|seen| seen.hash == Some(object.hash));
        for _ in 0..TRIES {
            self.ensure_current()?;
            seen = match self.try_once(object, target, seen, is_repair).await? {
                Next::Done => return Ok(()),
                Next::Again(seen) => seen,
                Next::Reread => self.read(target).await?.map(|whole| whole.seen),
            };
        }
        Err(
            Problem::error(format!("{} keeps changing while it is applied", object.id))
                .fix("find what else writes it")
                .into(),
        )
    }

    async fn try_once(
        &mut self,
        object: &Object,
        target: Target<'_>,
        seen: Option<Arc<LiveObject>>,
        is_repair: bool,
    ) -> Result<Next, Stop> {
        let (engine, id) = (self.engine, &object.id);
        let instance = &engine.settings.instance;
        let step = plan::step(object, seen.as_deref(), instance);
        match (step, &seen) {
            (Step::Claim, Some(seen)) => return self.adopt(object, target, seen).await,
            (Step::AwaitDeletion, Some(seen)) => {
                let finalizers = seen.terminating.as_deref().unwrap_or_default();
                let cause = format!(
                    "{id} is being deleted{}",
                    if finalizers.is_empty() {
                        String::new()
                    } else {
                        format!(", and waits for {finalizers}")
                    }
                );
                return Err(Problem::error(cause)
                    .fix("it is made anew once it is gone")
                    .into());
            }
            (Step::Apply | Step::Ask, _) => {}
            _ => return Ok(Next::Done),
        }
        let body = plan::body(object, seen.as_deref(), instance);
        let force = plan::forces(seen.as_deref());
        let apply = target.apply(
            body.clone(),
            seen.as_ref().map(|seen| &*seen.version),
            &instance.manager(),
            force,
        );
        if let Some(seen) = &seen {
            if step == Step::Ask && self.changes_nothing(&apply, seen, target).await {
                engine.live.observed().confirm(id, seen);
                return Ok(Next::Done);
            }
            let holds_replicas = seen.held.as_ref().is_some_and(|held| held.replicas);
            if holds_replicas
                && body["spec"]["replicas"].is_null()
                && self.goal.desired.scaled.contains(id)
            {
                let Some(whole) = self
                    .read(target)
                    .await?
                    .filter(|whole| whole.seen.version == seen.version)
                else {
                    return Ok(Next::Reread);
                };
                return self
                    .patch(
                        target,
                        &whole,
                        self.ledger(&whole).release_replicas().into_patch(),
                    )
                    .await;
            }
        }
        if is_repair && self.holds_back(object, target).await? {
            return Ok(Next::Done);
        }
        let reply = match engine.api.call(&apply).await {
            Ok(reply) => reply,
            Err(error) if error.is_outdated() => return Ok(Next::Reread),
            Err(error) if error.code() == 422 && seen.is_some() => {
                return self.make_way(object, target, body, error).await;
            }
            Err(error) => return Err(self.refused(target, &body, error)),
        };
        let applied = self.accept(target, &reply, &body)?;
        if seen
            .as_ref()
            .is_none_or(|seen| seen.version != applied.version)
        {
            self.count(object, &reply, is_repair);
        }
        if id.kind == Kind::SERVICE
            && self.drops_cluster_ip(&body, seen.as_deref())
            && let Some(whole) = self.read(target).await?
            && replacement::stays_headless(&body, &whole.json)
        {
            return self.replace(target, body, &whole).await;
        }
        Ok(Next::Done)
    }

    /// Whether this apply stops declaring a Service's `clusterIP`.
    fn drops_cluster_ip(&self, body: &Value, seen: Option<&LiveObject>) -> bool {
        let held = seen.and_then(|seen| seen.held.as_ref());
        body["spec"]["clusterIP"].is_null()
            && held.is_some_and(|held| !held.set()["f:spec"]["f:clusterIP"].is_null())
    }

    async fn changes_nothing(&self, apply: &Call, seen: &LiveObject, target: Target<'_>) -> bool {
        let reply = self.engine.api.call(&apply.clone().dry_run()).await;
        let result = reply.and_then(|reply| {
            LiveObject::parse(&target.id.kind, &reply.body, &self.engine.settings.instance)
        });
        result.is_ok_and(|(_, result)| result.held == seen.held)
    }

    /// An apply was invalid. If that is because of the live object and not of ours, clears the way.
    async fn make_way(
        &mut self,
        object: &Object,
        target: Target<'_>,
        body: Value,
        error: ApiError,
    ) -> Result<Next, Stop> {
        let Some(whole) = self.read(target).await? else {
            return Ok(Next::Again(None));
        };
        if plan::step(object, Some(&whole.seen), &self.engine.settings.instance) != Step::Apply
            && whole.seen.hash != Some(object.hash)
        {
            return Ok(Next::Again(Some(whole.seen)));
        }
        if error.is_immutable() && whole.seen.is_ours() {
            return self.replace(target, body, &whole).await;
        }
        let ledger = self.ledger(&whole);
        let mut clashes = clashes::find(&body, &whole.json);
        clashes.retain(|path| !ledger.holds_alone(path));
        if clashes.is_empty() || !whole.seen.is_ours() || whole.seen.suspended {
            return Err(self.refused(target, &body, error));
        }
        self.patch(target, &whole, ledger.claim(&clashes).into_patch())
            .await
    }

    /// Whether a fight over the object calls for a truce. It is named once.
    async fn holds_back(&mut self, object: &Object, target: Target<'_>) -> Result<bool, Stop> {
        let (engine, id) = (self.engine, &object.id);
        let (is_in_truce, is_named) = engine.record(&self.unit.id, |record| {
            let fight = record.fight_over(id);
            (fight.is_in_truce(), fight.account.is_some())
        });
        if is_in_truce && !is_named {
            let cause = match self.read(target).await? {
                None => format!("something keeps deleting {id}"),
                Some(whole) => {
                    let field = plan::lost_fields(object, &whole.seen, &engine.settings.instance)
                        .into_iter()
                        .next()
                        .unwrap_or_default();
                    let (ledger, shown) = (
                        self.ledger(&whole),
                        if field.is_empty() {
                            "a field".to_owned()
                        } else {
                            fields::show(&field)
                        },
                    );
                    format!(
                        "the manager `{}` keeps changing {shown} of {id}",
                        ledger.rival(&field).unwrap_or("unknown")
                    )
                }
            };
            let account = Problem::warning(format!("{cause}, so repairs are slowed"))
                .fix("stop it, or leave that field out of the repository");
            tracing::warn!(unit = %self.unit.id, "{account}");
            engine.record(&self.unit.id, |record| {
                record.fight_over(id).account = Some(account)
            });
        }
        Ok(is_in_truce)
    }

    fn count(&mut self, object: &Object, reply: &Reply, is_repair: bool) {
        let (engine, id) = (self.engine, &object.id);
        *(if reply.created {
            &mut self.tally.created
        } else {
            &mut self.tally.configured
        }) += 1;
        if is_repair {
            engine.record(&self.unit.id, |record| record.fight_over(id).count_repair());
            engine.metrics.repairs.inc();
            let note = format!(
                "repaired {id}, which was {}",
                if reply.created { "deleted" } else { "changed" }
            );
            tracing::info!(unit = %self.unit.id, "{note}");
            engine.emit(Some(&self.unit), Reason::Repaired, &note);
        } else {
            tracing::debug!(unit = %self.unit.id, "{} {id}", if reply.created { "created" } else { "configured" });
        }
    }

    pub fn ledger(&self, whole: &Whole) -> Ledger {
        Ledger::of(&whole.json, &self.engine.settings.instance.manager())
    }

    pub fn refused(&self, target: Target<'_>, body: &Value, error: ApiError) -> Stop {
        self.lost(
            target.resource,
            error.hiding(&secret_values(body)),
            format!("apply {}", target.id),
        )
    }

    /// Takes in the answer to an apply.
    fn accept(&self, target: Target<'_>, reply: &Reply, body: &Value) -> Result<LiveObject, Stop> {
        let (engine, id) = (self.engine, target.id);
        let parsed = LiveObject::parse(&id.kind, &reply.body, &engine.settings.instance);
        let seen = LiveObject {
            fit: Fit::Whole,
            ..parsed.map_err(|error| self.refused(target, body, error))?.1
        };
        engine.live.answered(id, seen.clone());
        let warnings = reply.warnings.iter().map(|warning| {
            (
                id.clone(),
                crate::secret::hide(warning, secret_values(body)),
            )
        });
        engine.record(&self.unit.id, |record| {
            let earlier: Vec<_> = record.warnings.extract_if(.., |(about, _)| about == id).collect();
            for warning in warnings {
                if !earlier.contains(&warning) {
                    tracing::warn!(unit = %self.unit.id, "{id}: {}", crate::problem::one_line(&warning.1));
                }
                record.warnings.push(warning);
            }
        });
        Ok(seen)
    }

    pub async fn read(&self, target: Target<'_>) -> Result<Option<Whole>, Stop> {
        self.engine.read(target).await
    }

    /// A merge patch that holds only if the object is still `whole`.
    pub async fn patch(
        &self,
        target: Target<'_>,
        whole: &Whole,
        patch: Value,
    ) -> Result<Next, Stop> {
        let call = target.merge(
            patch,
            &whole.seen.version,
            &self.engine.settings.instance.manager(),
        );
        match self
            .engine
            .api
            .call(&call)
            .await
            .and_then(|reply| self.engine.whole(target, &reply))
        {
            Ok(patched) => Ok(Next::Again(Some(patched.seen))),
            Err(error) if error.is_outdated() || error.code() == 404 => Ok(Next::Reread),
            Err(error) => Err(self.refused(target, &whole.json, error)),
        }
    }
}

impl super::Engine {
    pub(super) async fn read(&self, target: Target<'_>) -> Result<Option<Whole>, Stop> {
        let found = target
            .get(&self.api)
            .await
            .and_then(|reply| reply.map(|reply| self.whole(target, &reply)).transpose());
        found.map_err(|error| self.stop(error, format!("read {}", target.id)))
    }

    pub(super) fn whole(&self, target: Target<'_>, reply: &Reply) -> Result<Whole, ApiError> {
        let (_, mut seen) =
            LiveObject::parse(&target.id.kind, &reply.body, &self.settings.instance)?;
        if let Some(known) = self.live.get(target.id) {
            seen.succeed(&known);
        }
        // The watch shows only labelled objects, and would never tell us that another is gone.
        if seen.ownership == Ownership::Proven {
            self.live.answered(target.id, seen.clone());
        }
        Ok(Whole {
            seen: seen.into(),
            json: reply.parse()?,
        })
    }
}

/// A Secret's values, encoded and plain.
pub fn secret_values(body: &Value) -> Vec<String> {
    let encoded = entries(&body["data"])
        .filter(|_| body["kind"] == "Secret")
        .map(|(_, value)| text(value));
    let plain = |encoded: &str| {
        String::from_utf8_lossy(&BASE64_STANDARD.decode(encoded).unwrap_or_default())
            .trim()
            .to_owned()
    };
    encoded
        .flat_map(|encoded| [encoded.to_owned(), plain(encoded)])
        .collect()
}
