//! The few units that need attention, by why. With these at hand, a sync with no new commit looks at no other unit.

use std::collections::BTreeSet;

use super::context::View;
use super::record::Record;
use crate::object::UnitId;

#[derive(Default)]
pub struct Groups {
    /// In the cluster, and not in the commit.
    pub absent: BTreeSet<UnitId>,
    /// In the commit, with an error.
    pub failing: BTreeSet<UnitId>,
    /// To be tried again.
    pub retrying: BTreeSet<UnitId>,
    /// In the commit, with objects that its form doesn't have.
    pub with_leftovers: BTreeSet<UnitId>,
    /// With leftovers that are to go as soon as they can.
    pub with_pending_deletes: BTreeSet<UnitId>,
}

fn set_membership(group: &mut BTreeSet<UnitId>, id: &UnitId, is_member: bool) {
    if is_member {
        group.insert(id.clone());
    } else {
        group.remove(id);
    }
}

impl Groups {
    pub fn place(&mut self, id: &UnitId, record: &Record, view: View) {
        let objects = view.observed.objects();
        let form = view.goal.unit(id);
        let is_absent = form.is_none() && objects.has_unit(id);
        let is_failing = form.is_some_and(|form| record.error(form).is_some());
        let with_leftovers = form
            .filter(|form| form.is_applicable())
            .filter(|form| objects.ids_of(id).any(|live| form.object(live).is_none()));
        let leftovers = with_leftovers.map(|form| view.leftovers_of(form));
        let has_pending_delete = leftovers
            .iter()
            .flatten()
            .any(|it| it.is_waiting() || it.is_due());
        set_membership(&mut self.absent, id, is_absent);
        set_membership(&mut self.failing, id, is_failing);
        set_membership(&mut self.retrying, id, record.retry.at.is_some());
        set_membership(&mut self.with_leftovers, id, with_leftovers.is_some());
        set_membership(&mut self.with_pending_deletes, id, has_pending_delete);
    }

    pub fn all(&self) -> impl Iterator<Item = &UnitId> {
        let groups = [
            &self.absent,
            &self.failing,
            &self.retrying,
            &self.with_leftovers,
        ];
        groups.into_iter().flatten()
    }
}
