//! Keeps the state's record of the source, the commit and the kinds in use, and watches those kinds.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::join_all;

use super::{Engine, Goal};
use crate::compile::Desired;
use crate::model::state::AppliedKind;
use crate::object::{Kind, Resource, kind};
use crate::problem::Problem;
use crate::rbac::daemon;

impl Engine {
    /// Watches every kind in the state, and returns what stands in the way.
    pub(super) async fn track_applied_kinds(&self) -> Vec<Problem> {
        let track = async |applied: &AppliedKind| {
            let kind = applied.kind();
            let doing = || format!("list {}, so none of them is pruned", applied.kind);
            let found = self
                .discovery
                .resolve_any(&kind, kind::split_api_version(&applied.api_version).1)
                .await;
            match found.map_err(|error| error.problem(doing()))? {
                Some(resource) if resource.namespaced || self.settings.namespaces.is_empty() => {
                    self.tracker.track(&resource).await.map_err(|error| {
                        self.discovery.forget(&resource);
                        error.problem(doing())
                    })
                }
                // Its objects went with its CRD, or are outside the namespaces that the instance is confined to.
                _ => {
                    self.tracker.write_off(&kind);
                    Ok(())
                }
            }
        };
        let state = self.state.get();
        let tracking: Vec<_> = state.kinds.iter().map(&track).collect();
        join_all(tracking)
            .await
            .into_iter()
            .filter_map(Result::err)
            .map(Problem::into_warning)
            .collect()
    }

    /// The kinds in the state whose picture can't be trusted.
    pub(super) fn doubted_kinds(&self) -> BTreeSet<Kind> {
        self.state
            .get()
            .kinds
            .iter()
            .map(AppliedKind::kind)
            .filter(|kind| self.tracker.doubt(kind).is_some())
            .collect()
    }

    /// Watches each kind that the commit has or that a definition could render, where the daemon may.
    pub(super) async fn survey(&self, desired: &Desired) -> Result<Vec<Resource>, Problem> {
        let objects = desired.units.values().flat_map(|unit| &unit.objects);
        let mut kinds: BTreeMap<&Kind, &str> = daemon::rendered_kinds()
            .map(|resource| (&resource.kind, &*resource.version))
            .collect();
        kinds.extend(objects.map(|object| (&object.id.kind, &*object.version)));
        let namespaces = &self.settings.namespaces;
        let track = async |(kind, version): (&Kind, &str)| {
            let Some(resource) = self.discovery.resolve(kind, version).await.ok().flatten() else {
                return Ok(None);
            };
            let rights = daemon::to_watch(&resource, namespaces)
                .into_iter()
                .collect();
            if (!resource.namespaced && !namespaces.is_empty())
                || !self.access.lacking(rights).await?.is_empty()
            {
                return Ok(None);
            }
            self.tracker.track(&resource).await.map(|()| Some(resource))
        };
        let tracking: Vec<_> = kinds.into_iter().map(&track).collect();
        let tracked: Result<Vec<_>, _> = join_all(tracking).await.into_iter().collect();
        Ok(tracked
            .map_err(|error| error.problem("look for objects of this instance"))?
            .into_iter()
            .flatten()
            .collect())
    }

    /// Records the source. If the state is new and objects of ours aren't, they may be another source's.
    pub(super) async fn bind(&self, desired: &Desired) -> Result<(), Problem> {
        let is_new = self.state.get().source.is_none();
        let tracked = self.survey(desired).await?;
        let found: BTreeSet<_> = self
            .live
            .observed()
            .objects()
            .filter(|(_, seen)| seen.unit.is_some())
            .map(|(id, _)| id.kind.clone())
            .collect();
        let wanted: BTreeSet<_> = desired.owners.keys().map(|id| &id.kind).collect();
        let in_use = tracked
            .iter()
            .filter(|resource| found.contains(&resource.kind) || wanted.contains(&resource.kind));
        let kinds = in_use.map(AppliedKind::from);
        self.state
            .update(|state| {
                state.source = Some(self.settings.origin.clone());
                state.unconfirmed |= is_new && !found.is_empty();
                state.kinds.extend(kinds);
            })
            .await
    }

    /// Stores the commit, and drops the kinds that have no objects left, whose rights the admin may now take away.
    pub(super) async fn record_commit(&self, goal: &Goal) -> Result<(), Problem> {
        let (desired, state) = (&goal.desired, self.state.get());
        let is_whole = || {
            desired.missing.is_none()
                && desired.unparsed.is_empty()
                && desired.units.values().all(|unit| unit.error().is_none())
        };
        let is_unused = |kind: &Kind| {
            !desired.owners.keys().any(|id| id.kind == *kind)
                && self.tracker.doubt(kind).is_none()
                && !self
                    .live
                    .observed()
                    .objects()
                    .any(|(id, seen)| id.kind == *kind && seen.unit.is_some())
        };
        let unused: Vec<_> = state
            .kinds
            .iter()
            .filter(|applied| is_unused(&applied.kind()) && is_whole())
            .collect();
        self.state
            .update(|state| {
                state.commit = Some(desired.revision.id.clone());
                state.kinds.retain(|applied| !unused.contains(&applied));
            })
            .await
    }
}
