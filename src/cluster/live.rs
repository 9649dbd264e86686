//! The picture of the cluster that the watches and our own writes keep current.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::Notify;

use super::observed::Observed;
use super::seen::{Fit, LiveObject, compare_versions};
use crate::object::{Kind, ObjectId, UnitId};

/// What one watch covers: a kind, in one namespace or in all.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Scope {
    pub kind: Kind,
    pub namespace: Option<Box<str>>,
}

impl Scope {
    pub fn holds(&self, id: &ObjectId) -> bool {
        id.kind == self.kind && (self.namespace.is_none() || self.namespace == id.namespace)
    }
}

#[derive(Default)]
pub struct Live {
    observed: Mutex<Observed>,
    /// The version that each watch has reached. It is locked only while `observed` is.
    progress: Mutex<HashMap<Scope, Box<str>>>,
    /// Objects that changed, each with the unit that it was of.
    changed: Mutex<HashMap<ObjectId, Option<UnitId>>>,
    wake: Notify,
}

impl Live {
    pub fn observed(&self) -> MutexGuard<'_, Observed> {
        self.observed.lock()
    }

    pub fn get(&self, id: &ObjectId) -> Option<Arc<LiveObject>> {
        self.observed().get(id).cloned()
    }

    pub fn touch(&self, id: ObjectId, unit: Option<UnitId>) {
        self.changed.lock().insert(id, unit);
        self.wake.notify_one();
    }

    /// Waits for changes, and takes them.
    pub async fn changes(&self) -> HashMap<ObjectId, Option<UnitId>> {
        self.wake.notified().await;
        std::mem::take(&mut self.changed.lock())
    }

    /// Takes in an object from a list or a watch.
    pub fn listed(&self, id: ObjectId, seen: LiveObject) {
        self.update(&mut self.observed(), id, seen);
    }

    pub fn watched(&self, scope: &Scope, id: ObjectId, seen: LiveObject, is_gone: bool) {
        let mut observed = self.observed();
        self.progress
            .lock()
            .insert(scope.clone(), seen.version.clone());
        if !is_gone {
            self.update(&mut observed, id, seen);
        } else if observed
            .get(&id)
            .is_some_and(|known| compare_versions(&known.version, &seen.version).is_le())
        {
            let unit = observed.remove(&id).and_then(|gone| gone.unit.clone());
            self.touch(id, unit);
        }
    }

    /// Ends a list at `version`: what it didn't hold is gone, unless we wrote it since.
    pub fn relisted(&self, scope: &Scope, version: Option<&str>, present: &HashSet<ObjectId>) {
        let mut observed = self.observed();
        self.progress
            .lock()
            .insert(scope.clone(), version.unwrap_or_default().into());
        let is_gone = |id: &ObjectId, seen: &LiveObject| {
            scope.holds(id)
                && !present.contains(id)
                && version.is_none_or(|version| compare_versions(&seen.version, version).is_le())
        };
        let gone: Vec<_> = observed
            .objects()
            .filter(|(id, seen)| is_gone(id, seen))
            .map(|(id, _)| id.clone())
            .collect();
        for id in gone {
            let unit = observed.remove(&id).and_then(|gone| gone.unit.clone());
            self.touch(id, unit);
        }
    }

    /// Takes in the answer to a call of ours. If the watch is already past it, the watch knows better.
    pub fn answered(&self, id: &ObjectId, seen: LiveObject) {
        let mut observed = self.observed();
        let reached = |namespace| {
            let scope = Scope {
                kind: id.kind.clone(),
                namespace,
            };
            self.progress
                .lock()
                .get(&scope)
                .is_some_and(|version| compare_versions(version, &seen.version).is_ge())
        };
        let is_behind = reached(None) || reached(id.namespace.clone());
        if seen.fit == Fit::Whole {
            observed.confirm(id, &seen);
        }
        if !is_behind {
            self.update(&mut observed, id.clone(), seen);
        }
    }

    /// Forgets an object that a call found gone, or no longer ours.
    pub fn forget(&self, id: &ObjectId, uid: &str) {
        let mut observed = self.observed();
        if observed.get(id).is_some_and(|seen| *seen.uid == *uid) {
            observed.remove(id);
        }
    }

    fn update(&self, observed: &mut Observed, mut id: ObjectId, mut seen: LiveObject) {
        let mut is_news = seen.fit != Fit::Whole;
        if let Some((known_id, known)) = observed.entry(&id) {
            if compare_versions(&seen.version, &known.version) != Ordering::Greater {
                return;
            }
            seen.succeed(known);
            is_news &= LiveObject {
                version: known.version.clone(),
                ..seen.clone()
            } != **known;
            id = known_id.clone();
        }
        if is_news {
            self.touch(id.clone(), seen.unit.clone());
        }
        observed.insert(id, seen);
    }
}
