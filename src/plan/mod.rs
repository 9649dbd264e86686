//! The rules that the controller goes by, as pure functions of a commit and of what was seen in the cluster.

pub mod additions;
pub mod canary;
pub mod clashes;
pub mod configs;
mod dependents;
pub mod enforcement;
pub mod field_owners;
pub mod health;
pub mod hold;
pub mod injection;
pub mod kinds;
pub mod leftovers;
pub mod order;
pub mod orphans;
pub mod our_part;
pub mod protection;
pub mod recovery;
pub mod replacement;
pub mod rollout;
pub mod staging;
pub mod step;
pub mod succession;
pub mod waves;
pub mod widen;

#[cfg(test)]
mod tests;
