//! How the daemon's knowledge reaches people: the status, metrics and the status of a commit.

pub mod commit_status;
pub mod metrics;
pub mod status;
