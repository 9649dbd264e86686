//! Counts what the runs came across. An oracle that is never put to the test proves nothing.

use std::collections::BTreeMap;

use super::oracle::{Oracle, Write};
use super::stored::Stored;
use crate::object::Kind;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Occurrence {
    Step,
    Creation,
    Update,
    Deletion,
    Replacement,
    Repair,
    Recovery,
    FailedJob,
    Widening,
    Narrowing,
    SecretPruned,
    /// A collector was deleted after another had taken its place.
    Succession,
    HoldStored,
    ConfirmedDeletion,
    PauseAnswered,
    TermEndedDuringSync,
    Convergence,
    /// The cluster converged with nothing broken, held or marked, so that each object was accounted for.
    ExactConvergence,
    BrokenUnitKept,
}

#[derive(Debug, Default, PartialEq)]
pub struct Coverage(BTreeMap<Occurrence, usize>);

impl Coverage {
    pub fn count(&mut self, occurrence: Occurrence) {
        *self.0.entry(occurrence).or_default() += 1;
    }

    pub fn count_if(&mut self, has_occurred: bool, occurrence: Occurrence) {
        if has_occurred {
            self.count(occurrence);
        }
    }

    pub fn count_write(&mut self, write: &Write, oracle: &Oracle) {
        match (write.before, write.after) {
            (Some(before), Some(after)) => self.count_update(before, after),
            (Some(_), None) if write.is_prune() => self.count_prune(write, oracle),
            (Some(_), None) => {}
            (None, _) => self.count(Occurrence::Creation),
        }
    }

    fn count_update(&mut self, before: &Stored, after: &Stored) {
        let before = before.content.provides.len();
        let after = after.content.provides.len();
        self.count(Occurrence::Update);
        self.count_if(after > before, Occurrence::Widening);
        self.count_if(after < before, Occurrence::Narrowing);
    }

    fn count_prune(&mut self, write: &Write, oracle: &Oracle) {
        let content = &write.object().content;
        let has_successor = write.basis.commit.unit_at(content.path).is_some();
        let is_succession = has_successor && content.workload.is_some();
        let is_confirmed = oracle.holds.is_confirmed(&content.unit);
        self.count(Occurrence::Deletion);
        self.count_if(write.id.kind == Kind::SECRET, Occurrence::SecretPruned);
        self.count_if(is_succession, Occurrence::Succession);
        self.count_if(is_confirmed, Occurrence::ConfirmedDeletion);
    }

    pub fn of(&self, occurrence: Occurrence) -> usize {
        self.0.get(&occurrence).copied().unwrap_or_default()
    }
}
