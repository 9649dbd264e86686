//! Plain data that the stages hand to each other.

pub mod pipeline;
pub mod snapshot;
