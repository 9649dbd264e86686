//! The form that a unit is kept at while the commit's form can't be applied.

use std::sync::Arc;

use crate::compile::Unit;
use crate::model::observed::Observed;
use crate::object::{Kind, Object, ObjectId, UnitId};
use crate::plan::{configs, leftovers, rollout, widen};

#[derive(Default)]
pub struct LastGood {
    form: Option<Arc<Unit>>,
    /// The oldest form whose pods may still run, while it is not `form`.
    outgoing: Option<Arc<Unit>>,
    /// The form that was last being written. A write can land without an answer, and show only later.
    begun: Option<Arc<Unit>>,
    /// The form was read back from the cluster, which is worth doing only once.
    was_recovered: bool,
}

/// Whether the live object was last applied from `object`, in either shape.
pub fn has_reached(object: &Object, observed: &Observed) -> bool {
    let hash = observed.get(&object.id).and_then(|live| live.hash);
    hash.is_some_and(|hash| hash == object.hash || hash == widen::hash(object))
}

impl LastGood {
    pub fn form(&self) -> Option<&Arc<Unit>> {
        self.form.as_ref()
    }

    pub fn object(&self, id: &ObjectId) -> Option<&Object> {
        self.form.as_ref()?.object(id)
    }

    /// The object as the oldest pods that may run know it.
    pub fn outgoing_object(&self, id: &ObjectId) -> Option<&Object> {
        self.outgoing.as_ref().or(self.form.as_ref())?.object(id)
    }

    pub fn may_recover(&self) -> bool {
        self.form.is_none() && !self.was_recovered
    }

    pub fn note_writing(&mut self, form: &Arc<Unit>) {
        self.begun = Some(form.clone());
    }

    /// Takes in writes that have turned out to have landed, whatever has become of the commit.
    pub fn catch_up(&mut self, observed: &Observed) {
        let has_landed = |form: &mut Arc<Unit>| rollout::are_workloads_applied(form, observed);
        if let Some(begun) = self.begun.take_if(has_landed) {
            self.advance(&begun, false, observed);
        }
    }

    /// Moves on to `wanted` as far as the cluster has. Until its workloads are applied, nothing of it counts as good.
    /// `is_written` says that all of it was applied that can be.
    pub fn advance(&mut self, wanted: &Arc<Unit>, is_written: bool, observed: &Observed) {
        let is_current = self.form.as_ref().is_some_and(|it| Arc::ptr_eq(it, wanted));
        if is_current || !rollout::are_workloads_applied(wanted, observed) {
            return;
        }
        let has_rolled = rollout::workloads(wanted).any(|workload| !self.has(workload));
        let mut objects = wanted.objects.iter();
        let next = if objects.all(|object| self.has(object) || has_reached(object, observed)) {
            wanted.clone()
        } else if self.form.is_some() || is_written {
            let mixed = self.mix(wanted, has_rolled, is_written, observed);
            if self.form.as_ref().is_some_and(|form| form.matches(&mixed)) {
                return;
            }
            mixed.into()
        } else {
            return;
        };
        let earlier = self.form.replace(next);
        if has_rolled && self.outgoing.is_none() {
            self.outgoing = earlier;
        }
    }

    fn has(&self, object: &Object) -> bool {
        self.object(&object.id)
            .is_some_and(|it| it.hash == object.hash)
    }

    /// Each object in the newest form that it has reached.
    fn mix(&self, wanted: &Unit, has_rolled: bool, is_written: bool, observed: &Observed) -> Unit {
        let mut objects = Vec::new();
        for object in &wanted.objects {
            // Its turn came before the workload's, so the pods need it even if it was deleted since, or suspended.
            let was_missed = match observed.get(&object.id) {
                Some(live) => live.suspended,
                None => self.object(&object.id).is_some(),
            };
            let is_needed = has_rolled && was_missed && leftovers::serves_pods(&object.id.kind);
            if is_needed || has_reached(object, observed) {
                objects.push(object.clone());
            } else {
                objects.extend(self.object(&object.id).cloned());
            }
        }
        if !has_rolled && !is_written {
            let earlier = self.form.iter().flat_map(|form| &form.objects);
            objects.extend(
                earlier
                    .filter(|it| wanted.object(&it.id).is_none())
                    .cloned(),
            );
        }
        Unit::of_objects(wanted.id.clone(), objects)
    }

    /// Forgets what the cluster has left behind.
    pub fn drop_outdated(&mut self, observed: &Observed) {
        let Some(form) = &self.form else { return };
        if self.outgoing.is_some() && !rollout::has_old_pods(form, observed) {
            self.outgoing = None;
        }
        // Going back to it would roll the pods a second time, and to a form that Git has left.
        if rollout::contradicts(form, observed) {
            self.outgoing = self.outgoing.take().or(self.form.take());
            self.form = None;
            self.was_recovered = false;
        }
    }

    pub fn restore(&mut self, stored: &Arc<Unit>) {
        self.form = Some(stored.clone());
    }

    pub fn recover(&mut self, unit: &UnitId, mut objects: Vec<Object>) {
        objects.sort_by_key(|it| (it.id.kind.is_workload(), it.id.kind.is_binding()));
        self.was_recovered = true;
        if !objects.is_empty() {
            self.form = Some(Unit::of_objects(unit.clone(), objects).into());
        }
    }
}

/// The live objects that make up a unit's running form. A collector without a workload has none.
pub fn recoverable<'a>(unit: &UnitId, observed: &'a Observed) -> Vec<&'a ObjectId> {
    let is_archived =
        |id: &ObjectId| unit.is_collector() && configs::is_config(id) && !observed.is_used(id);
    let mut found = Vec::new();
    for (id, live) in observed.objects().of_unit(unit) {
        if live.is_ours() && live.terminating.is_none() && !is_archived(id) {
            found.push(id);
        }
    }
    let is_main = |kind: &Kind| kind.is_workload() || kind.is_for_injection();
    if unit.is_rendered() && !found.iter().any(|id| is_main(&id.kind)) {
        found.clear();
    }
    found
}
