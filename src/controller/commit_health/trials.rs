//! The collectors that a commit answers for: those that it changed, and those that earlier commits changed and that
//! have not passed since.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::trial::{Outcome, Trial};
use crate::compile::{Desired, Unit};
use crate::controller::context::View;
use crate::controller::record::Records;
use crate::model::flow::FlowVerdict;
use crate::object::UnitId;

#[derive(Default)]
pub struct Trials {
    by_unit: BTreeMap<UnitId, Trial>,
    /// These two spare an input the pass over all trials.
    unpassed: BTreeSet<UnitId>,
    failing: BTreeSet<UnitId>,
}

impl Trials {
    /// With an empty `earlier`, as after a start, every collector counts as changed.
    pub fn follow(&mut self, earlier: &Desired, desired: &Desired) {
        let is_judged = |form: &Arc<Unit>| form.runs_collectors() && !form.unmanaged;
        self.unpassed
            .retain(|id| desired.units.get(id).is_some_and(is_judged));
        self.failing.retain(|id| self.unpassed.contains(id));
        if earlier.revision.id != desired.revision.id {
            self.by_unit.retain(|id, _| self.unpassed.contains(id));
        }
        for form in desired.units.values().filter(|it| is_judged(it)) {
            let before = earlier.units.get(&form.id);
            if before.is_none_or(|old| !Arc::ptr_eq(old, form) && !old.matches(form)) {
                self.begin(&form.id);
            }
        }
    }

    fn begin(&mut self, id: &UnitId) {
        self.by_unit.insert(id.clone(), Trial::default());
        self.unpassed.insert(id.clone());
        self.failing.remove(id);
    }

    /// Forgets what was seen of each collector.
    pub fn begin_anew(&mut self) {
        for id in std::mem::take(&mut self.by_unit).keys() {
            self.begin(id);
        }
    }

    pub fn count_round(&mut self, id: &UnitId, verdict: FlowVerdict) {
        if let Some(trial) = self.by_unit.get_mut(id) {
            trial.count_round(verdict);
        }
    }

    pub fn update(&mut self, id: &UnitId, records: &Records, view: View) {
        let (Some(trial), Some(form)) = (self.by_unit.get_mut(id), view.goal.unit(id)) else {
            return;
        };
        trial.update(form, records.get(id), view);
        match trial.outcome {
            Outcome::Passed(_) => self.unpassed.remove(id),
            _ => self.unpassed.insert(id.clone()),
        };
        match trial.outcome {
            Outcome::Failing(_) => self.failing.insert(id.clone()),
            _ => self.failing.remove(id),
        };
    }

    /// One that has passed may have changed again while its job runs, so all get a last look.
    pub fn have_all_passed(&mut self, records: &Records, view: View) -> bool {
        if self.unpassed.is_empty() {
            let ids: Vec<_> = self.by_unit.keys().cloned().collect();
            for id in &ids {
                self.update(id, records, view);
            }
        }
        self.unpassed.is_empty()
    }

    pub fn is_failing(&self, id: &UnitId) -> bool {
        self.failing.contains(id)
    }

    /// The first collector that fails, with words that name it and the cause.
    pub fn first_failure(&self) -> Option<(&UnitId, String)> {
        let id = self.failing.first()?;
        match &self.by_unit.get(id)?.outcome {
            Outcome::Failing(words) => Some((id, format!("{id} {words}"))),
            _ => None,
        }
    }

    /// What is known of the flow of each collector that has passed.
    pub fn passed(&self) -> Vec<FlowVerdict> {
        let verdict = |trial: &Trial| match trial.outcome {
            Outcome::Passed(verdict) => Some(verdict),
            _ => None,
        };
        self.by_unit.values().filter_map(verdict).collect()
    }
}
