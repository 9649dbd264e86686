//! The only code that calls Kubernetes.

pub mod access;
pub mod api;
pub mod discovery;
pub mod error;
pub mod events;
pub mod fence;
pub mod lease;
pub mod live;
pub mod objects;
pub mod observed;
pub mod pods;
pub mod secrets;
pub mod seen;
pub mod state;
pub mod tracker;
pub mod watch;
pub mod workload;
