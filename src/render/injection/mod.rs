//! Sidecars and `Instrumentation`s as parameters: PodTemplates from which the admission policies take what they add
//! to a pod. The policies themselves are fixed, and `policy` writes them for the chart.

mod agents;
pub mod instrumentation;
mod parameter;
#[cfg(test)]
mod policy;
pub mod sidecar;
mod web_servers;

pub use self::agents::default_image;

#[cfg(test)]
mod tests;
