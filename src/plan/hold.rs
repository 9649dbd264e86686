//! When a prune is too large to go ahead unasked.

use std::collections::BTreeSet;

use crate::compile::Desired;
use crate::model::observed::Observed;
use crate::model::settings::Limits;
use crate::model::state::{Hold, State};
use crate::object::UnitId;

const SHORTEST_COMMIT_PREFIX: usize = 7;

pub fn names_commit(written: &str, commit: &str) -> bool {
    written.len() >= SHORTEST_COMMIT_PREFIX && commit.starts_with(written)
}

pub struct Prune<'a> {
    /// The units that would lose objects, less those for which that is confirmed.
    pub removed: &'a BTreeSet<UnitId>,
    /// The units of the earlier hold that may still be there.
    pub still_held: BTreeSet<UnitId>,
    pub desired: &'a Desired,
    pub observed: &'a Observed,
    pub state: &'a State,
    pub limits: Limits,
}

impl Prune<'_> {
    /// A hold stands as long as any of its units does, and takes in later removals.
    pub fn hold(&self) -> Option<Hold> {
        let commit = &self.desired.revision.id;
        let standing = self.state.hold.as_ref();
        let Some(earlier) = standing.filter(|_| !self.still_held.is_empty()) else {
            return self.needs_hold().then(|| Hold {
                commit: commit.clone(),
                reason: self.reason(self.removed.len()),
                units: self.removed.clone(),
            });
        };
        let mut hold = earlier.clone();
        hold.units = self.still_held.union(self.removed).cloned().collect();
        if hold.units != earlier.units {
            hold.reason = self.reason(hold.units.len());
        }
        // Confirming a commit must not delete more than was shown for it.
        if !self.removed.is_subset(&earlier.units) {
            hold.commit = commit.clone();
        }
        Some(hold)
    }

    fn needs_hold(&self) -> bool {
        let count = self.removed.len();
        if count == 0 {
            return false;
        }
        let is_large_share = count * 100 > self.earlier_units() * self.limits.percent;
        self.desired.is_empty()
            || self.state.unconfirmed
            || count > self.limits.most
            || (count > self.limits.few && is_large_share)
    }

    fn reason(&self, count: usize) -> String {
        if self.desired.is_empty() {
            "nothing is left in the repository's path".to_owned()
        } else if self.state.unconfirmed {
            "objects of this instance were there before its state was".to_owned()
        } else {
            let all = self.earlier_units().max(count);
            format!("it would remove {count} of {all} units")
        }
    }

    /// How many units there are, less those that came with a removal: they would make any removal look small.
    fn earlier_units(&self) -> usize {
        let objects = self.observed.objects();
        let successions = self.state.successions.iter();
        let newcomers: BTreeSet<_> = successions
            .flat_map(|succession| &succession.arriving)
            .filter(|unit| objects.has_unit(unit))
            .collect();
        objects.units().len() - newcomers.len()
    }
}
