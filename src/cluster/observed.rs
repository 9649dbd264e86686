//! What is known of the cluster. Decisions are pure functions of this and of a commit.

use std::collections::HashMap;
use std::sync::Arc;

use super::pods::Crash;
use super::seen::{Fit, LiveObject};
use crate::object::{Digest, Object, ObjectId, UnitId};

struct Member {
    id: ObjectId,
    /// [`LiveObject::intact_form`], copied here so that checking a whole unit takes one look-up.
    form: Option<Digest>,
}

#[derive(Default)]
pub struct Observed {
    objects: HashMap<ObjectId, Arc<LiveObject>>,
    by_unit: HashMap<UnitId, Vec<Member>>,
    /// Failing pods.
    pub crashes: HashMap<ObjectId, Crash>,
}

impl Observed {
    pub fn get(&self, id: &ObjectId) -> Option<&Arc<LiveObject>> {
        self.objects.get(id)
    }

    pub fn objects(&self) -> impl Iterator<Item = (&ObjectId, &Arc<LiveObject>)> {
        self.objects.iter()
    }

    pub fn units(&self) -> impl Iterator<Item = &UnitId> {
        self.by_unit.keys()
    }

    pub fn entry(&self, id: &ObjectId) -> Option<(&ObjectId, &Arc<LiveObject>)> {
        self.objects.get_key_value(id)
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

    /// Whether the unit has each of these objects, intact.
    pub fn holds_all(&self, unit: &UnitId, objects: &[Object]) -> bool {
        let members = self.members(unit);
        objects.iter().all(|object| {
            members
                .iter()
                .any(|held| held.id == object.id && held.form == Some(object.hash))
        })
    }

    pub fn insert(&mut self, id: ObjectId, mut seen: LiveObject) {
        self.remove(&id);
        let form = seen.intact_form();
        if let Some(unit) = &mut seen.unit {
            let entry = self.by_unit.entry(unit.clone());
            // All objects of a unit then share one copy of its id.
            *unit = entry.key().clone();
            entry.or_default().push(Member {
                id: id.clone(),
                form,
            });
        }
        self.objects.insert(id, Arc::new(seen));
    }

    pub fn remove(&mut self, id: &ObjectId) -> Option<Arc<LiveObject>> {
        let seen = self.objects.remove(id)?;
        if let Some((unit, members)) = seen
            .unit
            .as_ref()
            .and_then(|unit| Some((unit, self.by_unit.get_mut(unit)?)))
        {
            members.retain(|member| member.id != *id);
            if members.is_empty() {
                self.by_unit.remove(unit);
            }
        }
        Some(seen)
    }

    /// Notes that the object, as `checked` shows it, holds all that its hash stands for.
    pub fn confirm(&mut self, id: &ObjectId, checked: &LiveObject) {
        let is_same = |seen: &LiveObject| {
            (&seen.uid, seen.hash, &seen.held) == (&checked.uid, checked.hash, &checked.held)
        };
        if let Some(seen) = self.objects.get(id).filter(|seen| is_same(seen)) {
            // From here on it shares the commit's copy of the id, which then compares by address.
            self.insert(
                id.clone(),
                LiveObject {
                    fit: Fit::Whole,
                    ..LiveObject::clone(seen)
                },
            );
        }
    }
}
