//! Live objects, by id and by unit.

use std::collections::HashMap;
use std::sync::Arc;

use crate::model::live::LiveObject;
use crate::model::pod::PodGroup;
use crate::object::{Digest, Object, ObjectId, UnitId};

struct Member {
    id: ObjectId,
    /// [`LiveObject::intact_form`], copied here so that checking a whole unit takes one look-up.
    form: Option<Digest>,
}

#[derive(Default)]
pub struct Objects {
    by_id: HashMap<ObjectId, Arc<LiveObject>>,
    by_unit: HashMap<UnitId, Vec<Member>>,
    /// While a collector changes its mode, two workloads have the same labels.
    workloads: HashMap<PodGroup, Vec<ObjectId>>,
}

impl Objects {
    pub fn get(&self, id: &ObjectId) -> Option<&Arc<LiveObject>> {
        self.by_id.get(id)
    }

    pub fn entry(&self, id: &ObjectId) -> Option<(&ObjectId, &Arc<LiveObject>)> {
        self.by_id.get_key_value(id)
    }

    /// In no particular order.
    pub fn iter(&self) -> impl Iterator<Item = (&ObjectId, &Arc<LiveObject>)> {
        self.by_id.iter()
    }

    /// The units that have objects, in no particular order.
    pub fn units(&self) -> impl ExactSizeIterator<Item = &UnitId> {
        self.by_unit.keys()
    }

    pub fn has_unit(&self, unit: &UnitId) -> bool {
        self.by_unit.contains_key(unit)
    }

    fn members(&self, unit: &UnitId) -> &[Member] {
        self.by_unit.get(unit).map_or(&[], Vec::as_slice)
    }

    pub fn ids_of<'a>(&'a self, unit: &UnitId) -> impl Iterator<Item = &'a ObjectId> + use<'a> {
        self.members(unit).iter().map(|member| &member.id)
    }

    pub fn of_unit<'a>(
        &'a self,
        unit: &UnitId,
    ) -> impl Iterator<Item = (&'a ObjectId, &'a Arc<LiveObject>)> + use<'a> {
        self.ids_of(unit).filter_map(|id| self.entry(id))
    }

    pub fn workloads_of(&self, group: PodGroup) -> &[ObjectId] {
        self.workloads.get(&group).map_or(&[], Vec::as_slice)
    }

    /// Whether the unit has each of these objects, intact.
    pub fn has_intact(&self, unit: &UnitId, objects: &[Object]) -> bool {
        let members = self.members(unit);
        objects.iter().all(|object| {
            let is_it =
                |member: &Member| member.id == object.id && member.form == Some(object.hash);
            members.iter().any(is_it)
        })
    }

    /// No object may have this id yet.
    pub(super) fn insert(&mut self, id: ObjectId, mut live: LiveObject) {
        let form = live.intact_form();
        if let Some(unit) = &mut live.unit {
            let entry = self.by_unit.entry(unit.clone());
            // All objects of a unit then share one copy of its id.
            *unit = entry.key().clone();
            let id = id.clone();
            entry.or_default().push(Member { id, form });
        }
        if let Some(group) = pod_group(&live) {
            self.workloads.entry(group).or_default().push(id.clone());
        }
        self.by_id.insert(id, Arc::new(live));
    }

    pub(super) fn remove(&mut self, id: &ObjectId) -> Option<Arc<LiveObject>> {
        let live = self.by_id.remove(id)?;
        if let Some(unit) = &live.unit
            && let Some(members) = self.by_unit.get_mut(unit)
        {
            members.retain(|member| member.id != *id);
            if members.is_empty() {
                self.by_unit.remove(unit);
            }
        }
        if let Some(group) = pod_group(&live)
            && let Some(workloads) = self.workloads.get_mut(&group)
        {
            workloads.retain(|other| other != id);
            if workloads.is_empty() {
                self.workloads.remove(&group);
            }
        }
        Some(live)
    }
}

fn pod_group(live: &LiveObject) -> Option<PodGroup> {
    live.workload.as_ref()?.pods
}
