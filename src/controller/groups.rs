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
    pub lingering: BTreeSet<UnitId>,
    /// Lingering, with objects that are to go as soon as they can.
    pub clearing: BTreeSet<UnitId>,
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
        let lingering = form
            .filter(|form| form.is_applicable())
            .filter(|form| objects.ids_of(id).any(|live| form.object(live).is_none()));
        let leftovers = lingering.map(|form| view.leftovers_of(form));
        let is_clearing = leftovers
            .iter()
            .flatten()
            .any(|it| it.is_waiting() || it.is_due());
        set_membership(&mut self.absent, id, is_absent);
        set_membership(&mut self.failing, id, is_failing);
        set_membership(&mut self.retrying, id, record.retry.at.is_some());
        set_membership(&mut self.lingering, id, lingering.is_some());
        set_membership(&mut self.clearing, id, is_clearing);
    }

    pub fn all(&self) -> impl Iterator<Item = &UnitId> {
        let groups = [&self.absent, &self.failing, &self.retrying, &self.lingering];
        groups.into_iter().flatten()
    }
}
