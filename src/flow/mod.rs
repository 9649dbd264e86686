//! Tells from a collector's own counters whether its telemetry arrives.
//!
//! A *round* is one reading of some of a collector's pods. `judge` compares two readings of one component, `pod` does
//! that for all of a pod's, `revision` chooses and sums the pods of one template, and `tracker` holds a collector's.
//! In a rollout, `comparison` holds the new pods' `side` against the old pods'.

pub mod cause;
pub mod comparison;
mod component;
mod history;
mod judge;
pub mod last_error;
mod pod;
mod redact;
mod revision;
pub mod side;
#[cfg(test)]
mod tests;
mod tracker;
mod traffic;
mod turns;

pub use self::revision::Miss;
pub use self::tracker::{Candidate, Concern, Finding, ROUNDS_UNTIL_DEGRADED, Tracker};
