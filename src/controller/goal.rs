//! The commit that the cluster is being brought to.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use crate::compile::{Desired, Unit, UnparsedFile};
use crate::model::fingerprints::UnitFingerprints;
use crate::model::scope::Scope;
use crate::model::state::State;
use crate::object::{Kind, ObjectId, UnitId};
use crate::plan::kinds;
use crate::plan::protection::ProtectedUnits;
use crate::problem::Problem;
use crate::rbac::own_namespace;

/// How far the goal can be relied on.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Standing {
    /// No commit has been read yet.
    #[default]
    Unread,
    Current,
    /// Another process has led since it was read, and may have begun a newer commit.
    Stale,
    /// Only its id is known: the source no longer has the commit that the state names.
    Lost,
    /// The source has not answered since the start, and the state tells what is to be kept meanwhile.
    Unreachable,
}

impl Standing {
    /// Whether this process has yet to learn of any commit.
    pub fn is_unread(self) -> bool {
        matches!(self, Self::Unread | Self::Unreachable)
    }
}

#[derive(Default)]
pub struct Goal {
    pub standing: Standing,
    pub desired: Arc<Desired>,
    pub protected: ProtectedUnits,
    /// The rest is worked out once for each commit, so that a sync with no new commit needn't look at every unit.
    pub scopes: BTreeSet<Scope>,
    pub unmanaged: BTreeSet<UnitId>,
    pub fingerprints: UnitFingerprints,
    /// The CRD of each kind that the commit defines.
    pub definitions: HashMap<Kind, ObjectId>,
    pub has_collectors: bool,
    /// Why units in the daemon's own namespace fail, if the commit has any.
    pub own_namespace_warning: Option<Problem>,
    /// Every file and every unit could be read.
    pub is_whole: bool,
}

impl Goal {
    pub fn new(desired: Arc<Desired>, protected: ProtectedUnits) -> Self {
        let mut goal = Self {
            standing: Standing::Current,
            protected,
            own_namespace_warning: own_namespace::explanation(desired.problems()),
            fingerprints: UnitFingerprints::of(desired.units.keys()),
            is_whole: desired.missing.is_none() && desired.unparsed.is_empty(),
            ..Self::default()
        };
        for unit in desired.units.values() {
            goal.take_in(unit);
        }
        goal.desired = desired;
        goal
    }

    fn take_in(&mut self, unit: &Unit) {
        self.has_collectors |= unit.runs_collectors();
        self.is_whole &= unit.error().is_none();
        if unit.unmanaged {
            self.unmanaged.insert(unit.id.clone());
        }
        for object in &unit.objects {
            self.scopes.insert(Scope {
                kind: object.id.kind.clone(),
                namespace: kinds::usual_namespace(&object.id),
            });
            if let Some(defined) = &unit.defines {
                self.definitions
                    .insert(defined.kind.clone(), object.id.clone());
            }
        }
    }

    pub fn lost(commit: String) -> Self {
        let mut desired = Desired::default();
        desired.revision.id = commit;
        Self {
            standing: Standing::Lost,
            desired: desired.into(),
            has_collectors: true,
            ..Self::default()
        }
    }

    pub fn unreachable() -> Self {
        Self {
            standing: Standing::Unreachable,
            ..Self::lost(String::new())
        }
    }

    pub fn commit(&self) -> Option<&str> {
        let is_known = !self.standing.is_unread();
        is_known.then_some(&self.desired.revision.id)
    }

    /// The compiled commit, if it was ever read.
    pub fn as_read(&self) -> Option<&Desired> {
        let was_read = matches!(self.standing, Standing::Current | Standing::Stale);
        was_read.then_some(&self.desired)
    }

    pub fn unit(&self, id: &UnitId) -> Option<&Arc<Unit>> {
        self.desired.units.get(id)
    }

    /// The unit's form, if it may be applied.
    pub fn applicable(&self, id: &UnitId) -> Option<&Arc<Unit>> {
        let form = self.unit(id).filter(|form| form.is_applicable());
        form.filter(|_| self.standing == Standing::Current)
    }

    /// Whether the unit is meant to be there, even if this commit doesn't say in which form.
    pub fn preserves(&self, id: &UnitId, state: &State) -> bool {
        if let Some(unit) = self.unit(id) {
            return !unit.unmanaged;
        }
        if state.confirmed.contains(id) {
            return false;
        }
        if matches!(self.standing, Standing::Lost | Standing::Unreachable) {
            return !state.unmanaged.contains(id) && !is_known_to_have_left(id, state);
        }
        self.desired.missing.is_some() || self.protected.covers(id)
    }

    /// The units that a file held before it broke.
    pub fn lost_in(&self, file: &UnparsedFile) -> impl Iterator<Item = &UnitId> {
        let held = self
            .protected
            .by_file
            .get(&*file.path)
            .into_iter()
            .flatten();
        held.filter(|unit| self.unit(unit).is_none())
    }
}

/// Whether the state tells that the unit has left Git.
pub fn is_known_to_have_left(id: &UnitId, state: &State) -> bool {
    let mut successions = state.successions.iter();
    state.confirmed.contains(id)
        || state.hold.iter().any(|hold| hold.units.contains(id))
        || successions.any(|succession| succession.leaving.contains(id))
}
