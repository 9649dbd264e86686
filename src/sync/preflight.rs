//! What is made sure of before a unit's first write.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::converge::{Run, Stop};
use super::plan::{self, Step};
use crate::compile::Unit;
use crate::object::{Kind, Object, Resource, UnitId};
use crate::problem::Problem;
use crate::rbac::{self, Right, daemon};

/// How long the API server may take to serve the kind of a CRD that was just applied.
const CRD_PATIENCE: Duration = Duration::from_secs(10);

pub fn not_served(object: &Object) -> Problem {
    Problem::error(format!(
        "the cluster doesn't serve {} in {}",
        object.id.kind.name,
        object.api_version()
    ))
    .fix("it is applied once its CRD is there")
}

impl Run<'_> {
    /// `None` for a kind that a collector can do without, and that the cluster doesn't serve.
    pub async fn resolve(&mut self, object: &Object) -> Result<Option<Resource>, Stop> {
        let (engine, kind, began) = (self.engine, &object.id.kind, Instant::now());
        let is_coming = || {
            let defines_it = |unit: &&Arc<Unit>| {
                unit.defines
                    .as_ref()
                    .is_some_and(|defined| defined.kind == *kind)
            };
            let crd = self
                .goal
                .desired
                .units
                .values()
                .find(defines_it)
                .and_then(|crd| crd.objects.first());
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
            Ok(Some(resource)) if resource.namespaced == object.id.namespace.is_some() => {
                return Ok(Some(resource));
            }
            Ok(Some(_)) => {
                return Err(Stop::Waiting(format!(
                    "the kind {name} has just arrived, and is applied with the next sync"
                )));
            }
            Ok(None) => not_served(object),
            Err(error) => error.problem(format!("look up {api_version}")),
        };
        if self.unit.outline.is_none() {
            return Err(problem.into());
        }
        self.note(problem.into_warning());
        Ok(None)
    }

    /// Makes sure, before the first write, that the daemon may make all of them.
    pub async fn preflight(&self, pending: &[(&Object, Resource)]) -> Result<(), Stop> {
        let confined = !self.engine.settings.namespaces.is_empty();
        let mut rights = BTreeSet::new();
        for (object, resource) in pending {
            let id = &object.id;
            let deletes = self.engine.settings.limits.prunes && !id.kind.is_precious();
            rights.extend(daemon::to_manage(
                resource,
                id.namespace.as_deref(),
                confined,
                deletes,
            ));
            if id.kind.is_role() {
                rights.extend(
                    rbac::granted_by(&object.body())
                        .into_iter()
                        .flatten()
                        .map(|(_, right): (_, Right)| right),
                );
            }
        }
        let lacking = self
            .engine
            .access
            .lacking(rights)
            .await
            .map_err(|error| self.engine.stop(error, "check the daemon's rights"))?;
        if lacking.is_empty() {
            Ok(())
        } else {
            Err(daemon::lacking(&lacking).into())
        }
    }

    /// A binding needs its role to be the repository's own, and a collector its Secrets and ConfigMaps in place.
    pub fn check_references(&self) -> Result<(), Stop> {
        let (desired, instance) = (&self.goal.desired, &self.engine.settings.instance);
        for id in &self.unit.refers_to {
            let seen = self.engine.live.get(id);
            let own_unit = UnitId::manifest(id);
            let is_in_place = match desired
                .units
                .get(desired.owners.get(id).unwrap_or(&own_unit))
            {
                Some(owner) => {
                    owner.error().is_none()
                        && owner.object(id).is_some_and(|object| {
                            let step = plan::step(object, seen.as_deref(), instance);
                            matches!(step, Step::Nothing | Step::Confirm)
                                || (step == Step::Suspended
                                    && id.kind != Kind::CLUSTER_ROLE
                                    && id.kind != Kind::ROLE)
                        })
                }
                None => {
                    !(seen.is_some_and(|seen| seen.is_ours()) && self.goal.preserves(&own_unit))
                }
            };
            if !is_in_place {
                return Err(
                    Problem::error(format!("it needs {id}, which could not be applied"))
                        .fix("mend that first")
                        .into(),
                );
            }
        }
        Ok(())
    }
}
