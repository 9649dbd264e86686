//! A large prune waits until it is confirmed.

use std::collections::BTreeSet;

use super::violation::{Promise, Verdict};
use crate::model::settings::Limits;
use crate::model::state::Hold;
use crate::object::UnitId;
use crate::simulation::commit::Commit;
use crate::simulation::file::Flaw;
use crate::simulation::tree::{COLLECTORS, Path, SECRET, path_of};

/// Low enough for the three collectors to be a large prune, until six ConfigMaps are counted with them.
pub const LIMITS: Limits = Limits {
    prunes: true,
    few: 2,
    percent: 30,
    most: 25,
};

/// Collectors, and ConfigMaps.
const SORTS: [fn(Path) -> bool; 2] = [|path| COLLECTORS.contains(&path), |path| path > SECRET];

/// Units of one sort that left Git together. Whatever spares one of them spares all, so they are pruned together.
struct Removal {
    commit: usize,
    units: BTreeSet<UnitId>,
    /// The units that may count towards the whole.
    all: BTreeSet<UnitId>,
    arrivals: BTreeSet<UnitId>,
}

impl Removal {
    fn is_large(&self) -> bool {
        let count = self.units.len();
        count > LIMITS.few && count * 100 > self.all.len() * LIMITS.percent
    }
}

#[derive(Default)]
pub struct Holds {
    removals: Vec<Removal>,
    /// The units that someone has been shown, and has agreed to lose.
    confirmed: BTreeSet<UnitId>,
    /// Confirmed units that have come back since the last convergence. The state may not know that yet.
    returned: BTreeSet<UnitId>,
    /// The commit of the last confirmation, which covers all that it removes.
    confirmed_commit: Option<usize>,
    /// Collectors that were not in Git when a process found them, and found no state.
    older_than_state: BTreeSet<UnitId>,
}

impl Holds {
    /// `present` are the units in the cluster, and `deletable` those that nothing there protects.
    pub fn take_commit(
        &mut self,
        earlier: &Commit,
        commit: &Commit,
        present: &BTreeSet<UnitId>,
        deletable: &BTreeSet<UnitId>,
    ) {
        let has = |unit: &UnitId| commit.units.contains_key(unit);
        // The daemon can't see that a unit has come back in a file that can't be read.
        let is_back = |unit: &UnitId| {
            let intent = commit.units.get(unit);
            intent.is_some_and(|intent| intent.file.flaw != Some(Flaw::Garbled))
        };
        self.returned.extend(self.confirmed.extract_if(.., is_back));
        self.older_than_state.retain(|unit| !has(unit));
        let units = commit.units.keys().cloned();
        let arrivals: BTreeSet<_> = units.filter(|it| !earlier.units.contains_key(it)).collect();
        for removal in &mut self.removals {
            removal.units.retain(|unit| !has(unit));
            let later_arrivals = arrivals.difference(&removal.arrivals);
            removal.all.extend(later_arrivals.cloned());
        }
        self.removals.retain(Removal::is_large);
        let mut leavers: BTreeSet<_> = earlier.units.keys().cloned().collect();
        // A unit whose file now holds another may be spared for that one's sake.
        leavers.retain(|unit| commit.unit_at(path_of(unit)).is_none());
        leavers.retain(|unit| deletable.contains(unit) && !self.confirmed.contains(unit));
        for is_of_sort in SORTS {
            let units = leavers.iter().filter(|unit| is_of_sort(path_of(unit)));
            self.removals.push(Removal {
                commit: commit.number,
                units: units.cloned().collect(),
                all: earlier.units.keys().chain(present).cloned().collect(),
                arrivals: arrivals.clone(),
            });
        }
    }

    /// After someone's edit, the file's units may be gone or protected, and so no part of a prune.
    pub fn note_foreign_edit(&mut self, path: Path) {
        self.older_than_state.retain(|unit| path_of(unit) != path);
        for removal in &mut self.removals {
            removal.units.retain(|unit| path_of(unit) != path);
        }
    }

    pub fn note_new_process(&mut self) {
        self.confirmed.append(&mut self.returned);
        self.older_than_state.clear();
    }

    pub fn note_convergence(&mut self, whole: &BTreeSet<UnitId>) {
        self.returned.clear();
        self.confirmed.retain(|unit| !whole.contains(unit));
    }

    pub fn set_older_than_state(&mut self, units: BTreeSet<UnitId>) {
        self.older_than_state = units;
    }

    pub fn confirm(&mut self, hold: &Hold, commit: &Commit) {
        self.confirmed_commit = Some(commit.number);
        self.older_than_state.clear();
        self.confirmed.extend(hold.units.iter().cloned());
        self.removals.retain(|removal| {
            removal.commit > commit.number && removal.units.is_disjoint(&hold.units)
        });
    }

    pub fn is_confirmed(&self, unit: &UnitId) -> bool {
        self.confirmed.contains(unit)
    }

    pub fn check_prune(&self, unit: &UnitId, commit: &Commit) -> Verdict {
        if self.older_than_state.contains(unit) {
            let detail = format!("{unit} is older than the state, and was pruned unasked");
            return Promise::LargePruneIsHeld.broken(detail);
        }
        let is_confirmed = self.is_confirmed(unit) || self.confirmed_commit == Some(commit.number);
        if commit.units.is_empty() && !is_confirmed {
            let detail = format!("nothing is left in Git, and {unit} was pruned unasked");
            return Promise::LargePruneIsHeld.broken(detail);
        }
        let mut large = self.removals.iter().filter(|removal| removal.is_large());
        let Some(removal) = large.find(|removal| removal.units.contains(unit)) else {
            return Ok(());
        };
        let count = removal.units.len();
        let all = removal.all.len();
        let detail = format!("{unit} was pruned unasked, as one of {count} of {all} units");
        Promise::LargePruneIsHeld.broken(detail)
    }
}

pub fn check_headline(hold: &Hold) -> Verdict {
    let count = hold.units.len();
    let told = hold.reason.strip_prefix("it would remove ");
    if told.is_some_and(|told| !told.starts_with(&format!("{count} of "))) {
        let detail = format!("it holds {count} units, and says that {}", hold.reason);
        return Promise::HoldTellsItsSize.broken(detail);
    }
    Ok(())
}
