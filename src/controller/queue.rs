//! Whose turn it is. A unit is in the queue at most once, and has at most one job.

use std::collections::{HashMap, VecDeque};

use crate::object::UnitId;

/// Repairs have slots of their own, so that they never wait behind a large sync.
const REPAIRS_AT_ONCE: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lane {
    Sync,
    Repair,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Queued(Lane),
    /// It has left its slot in the middle of an attempt, to let others catch up.
    GivingWay,
    Active(Lane),
}

#[derive(Default)]
struct Line {
    /// May also hold units that have moved to the other lane, which are skipped.
    units: VecDeque<UnitId>,
    active: usize,
}

#[derive(Default)]
pub struct Queue {
    places: HashMap<UnitId, Place>,
    sync: Line,
    repair: Line,
}

impl Queue {
    fn line(&mut self, lane: Lane) -> &mut Line {
        match lane {
            Lane::Sync => &mut self.sync,
            Lane::Repair => &mut self.repair,
        }
    }

    /// Whether the unit is queued or active.
    pub fn contains(&self, unit: &UnitId) -> bool {
        self.places.contains_key(unit)
    }

    /// Queues the unit. One that waits in the sync's lane moves over if it needs a repair.
    pub fn push(&mut self, unit: &UnitId, lane: Lane) {
        let place = self.places.get(unit);
        let moves_over = lane == Lane::Repair && place == Some(&Place::Queued(Lane::Sync));
        if place.is_none() || moves_over {
            self.places.insert(unit.clone(), Place::Queued(lane));
            self.line(lane).units.push_back(unit.clone());
        }
    }

    /// Makes the next unit active, if a slot is free for it.
    pub fn pop(&mut self, syncs_at_once: usize) -> Option<UnitId> {
        let repair = self.pop_from(Lane::Repair, REPAIRS_AT_ONCE);
        repair.or_else(|| self.pop_from(Lane::Sync, syncs_at_once.max(1)))
    }

    fn pop_from(&mut self, lane: Lane, slots: usize) -> Option<UnitId> {
        while self.line(lane).active < slots {
            let unit = self.line(lane).units.pop_front()?;
            let place = self.places.get(&unit).copied();
            if place == Some(Place::Queued(lane)) || place == Some(Place::GivingWay) {
                self.line(lane).active += 1;
                self.places.insert(unit.clone(), Place::Active(lane));
                return Some(unit);
            }
        }
        None
    }

    /// Takes the unit out, and tells the lane whose slot it had.
    pub fn release(&mut self, unit: &UnitId) -> Lane {
        let Some(Place::Active(lane)) = self.places.remove(unit) else {
            return Lane::Repair;
        };
        self.line(lane).active -= 1;
        lane
    }

    /// Sends an active unit to the back of its lane.
    pub fn give_way(&mut self, unit: &UnitId) {
        let lane = self.release(unit);
        self.places.insert(unit.clone(), Place::GivingWay);
        self.line(lane).units.push_back(unit.clone());
    }
}
