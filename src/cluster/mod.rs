//! The only code that calls Kubernetes.

pub mod access;
pub mod api;
pub mod applications;
pub mod call;
mod contact;
pub mod daemon;
pub mod discovery;
pub mod error;
pub mod events;
pub mod forms;
pub mod gate;
pub mod lease;
pub mod lease_object;
pub mod live;
pub mod missing_pods;
pub mod objects;
pub mod pod_log;
pub mod second_writer;
pub mod secrets;
mod sinks;
pub mod state;
pub mod tracker;
pub mod watch;
