//! How the daemon's knowledge reaches people: metrics, and the status of a commit.

pub mod commit_status;
pub mod metrics;
