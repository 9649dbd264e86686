//! Slows the repairs of an object that something else keeps changing.

use std::time::{Duration, Instant};

use fastrand::Rng;

use crate::backoff;
use crate::object::ObjectId;
use crate::problem::Problem;

/// This many repairs of one object, each within `GAP` of the last, are a fight.
const REPAIRS: u32 = 5;
const GAP: Duration = Duration::from_secs(10);
const FIRST_DELAY: Duration = Duration::from_secs(1);
const LONGEST_DELAY: Duration = Duration::from_secs(300);

/// The recent repairs of one object.
pub struct Fight {
    object: ObjectId,
    repairs: u32,
    next_repair: Instant,
    /// Who is fighting, and over what.
    pub explanation: Option<Problem>,
}

impl Fight {
    fn is_over(&self, now: Instant) -> bool {
        now > self.next_repair + GAP
    }
}

#[derive(Default)]
pub struct Fights(Vec<Fight>);

impl Fights {
    /// The fight for which the object may not be repaired yet.
    pub fn delaying(&self, object: &ObjectId, now: Instant) -> Option<&Fight> {
        let fight = self.0.iter().find(|fight| fight.object == *object)?;
        (now < fight.next_repair).then_some(fight)
    }

    pub fn count_repair(&mut self, object: &ObjectId, now: Instant, rng: &mut Rng) {
        self.0.retain(|fight| !fight.is_over(now));
        let Some(fight) = self.0.iter_mut().find(|fight| fight.object == *object) else {
            return self.0.push(Fight {
                object: object.clone(),
                repairs: 1,
                next_repair: now,
                explanation: None,
            });
        };
        fight.repairs += 1;
        fight.next_repair = match fight.repairs.checked_sub(REPAIRS) {
            Some(rounds) => now + backoff::seeded_delay(rounds, FIRST_DELAY, LONGEST_DELAY, rng),
            None => now,
        };
    }

    pub fn explain(&mut self, object: &ObjectId, explanation: Problem) {
        if let Some(fight) = self.0.iter_mut().find(|fight| fight.object == *object) {
            fight.explanation = Some(explanation);
        }
    }

    pub fn explanations(&self, now: Instant) -> impl Iterator<Item = &Problem> {
        let ongoing = self.0.iter().filter(move |fight| !fight.is_over(now));
        ongoing.filter_map(|fight| fight.explanation.as_ref())
    }

    /// When the next delay ends.
    pub fn next_repair(&self, now: Instant) -> Option<Instant> {
        let times = self.0.iter().map(|fight| fight.next_repair);
        times.filter(|at| now < *at).min()
    }
}
