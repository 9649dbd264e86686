//! Plain data that the stages hand to each other.

pub mod applications;
pub mod commit_health;
pub mod component;
pub mod counters;
pub mod event;
pub mod fingerprints;
pub mod flow;
pub mod habit;
pub mod health;
pub mod history;
pub mod injection;
pub mod live;
pub mod observed;
pub mod our_fields;
pub mod pipeline;
pub mod pod;
pub mod request;
pub mod rollout;
pub mod rollout_status;
pub mod scope;
pub mod settings;
pub mod snapshot;
pub mod startup;
pub mod state;
pub mod status;
pub mod workload;
