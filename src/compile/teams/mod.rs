//! Shared collectors, to which teams attach layers of their own.

mod candidates;
mod choosing;
mod naming;
mod slips;
mod spare_ends;
mod verdicts;
mod vetting;

pub use self::choosing::compile;
pub use self::verdicts::{hand_to_layers, in_doubt};

#[cfg(test)]
mod tests;
