//! Tests that need more than conda-forge offers: Go for a real collector, Chromium, promtool and user namespaces.

#[path = "../harness/mod.rs"]
mod harness;

mod additions;
mod browser;
mod catalogue;
mod collectors;
mod commit_health;
mod flow;
mod injection;
mod kubelet;
mod metrics;
mod page;
mod pod;
mod rollout;
mod sandbox;
