//! The program as users run it, against a real control plane, real Git and a real Gitea.

#[path = "../harness/mod.rs"]
mod harness;

mod adoption;
mod allocator;
mod applying;
mod ceiling;
mod changes;
mod chart;
mod clusters;
mod commands;
mod commit_health;
mod confinement;
mod cost;
mod diff;
mod doctor;
mod drift;
mod faults;
mod flow;
mod flow_logs;
mod git;
mod git_hosts;
mod graph;
mod guarded;
mod health;
mod helm_releases;
mod holds;
mod http;
mod injection;
mod kustomize;
mod layers;
mod leadership;
mod lease_lapses;
mod limits;
mod logs;
mod model;
mod narrow_rights;
mod notifications;
mod outages;
mod past;
mod pauses;
mod permissions;
mod pruning;
mod read_token;
mod recipes;
mod refused_pods;
mod renames;
mod rollouts;
mod schedules;
mod signatures;
mod sops;
mod source_faults;
mod sources;
mod stored_forms;
mod tls;
mod top;
mod waiting;

/// What most tests use.
mod prelude {
    pub use serde_json::{Value, json};

    pub use crate::harness::kube::path;
    pub use crate::harness::plane::{Controllers, Plane};
    pub use crate::harness::proxy::Fault;
    pub use crate::harness::world::{
        World, collector, gateway, manifest, merged, receiving, scraping,
    };
    pub use crate::harness::{
        assert_mentions, documents, eventually, items, project, text, until, within,
    };

    pub const NO_WRITES: [&str; 0] = [];
}
