//! What the admin has told an instance.

use std::time::Duration;

use globset::GlobSet;

use super::injection::Policies;
use super::state::Origin;
use crate::object::{Instance, Kind, UnitId};

#[derive(Clone, Debug)]
pub struct Settings {
    pub instance: Instance,
    pub state_namespace: String,
    /// Empty for the whole cluster.
    pub namespaces: Vec<String>,
    pub origin: Origin,
    pub rebind: bool,
    pub adopt: GlobSet,
    pub may_loosen_pod_security: bool,
    pub limits: Limits,
    pub concurrency: usize,
    pub operation: Operation,
    /// How often collectors' own counters are read. `None` if they are not.
    pub flow_interval: Option<Duration>,
    /// How long a canary soaks. `None` if rollouts are not guarded.
    pub soak: Option<Duration>,
    /// Whether each commit's collectors are followed until they pass, for its health status.
    pub judges_commits: bool,
    pub policies: Policies,
}

/// When the process takes new commits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operation {
    /// A daemon that takes each commit as it comes.
    Continuous,
    /// A daemon that takes commits only at the times of a schedule.
    Scheduled,
    /// A command that syncs once and exits.
    Once,
}

impl Settings {
    /// A pattern with no kind also covers plain manifests, except those that hold credentials or rights.
    pub fn may_adopt(&self, unit: &UnitId, kind: &Kind) -> bool {
        let is_sensitive = *kind == Kind::SECRET || kind.is_role() || kind.is_binding();
        self.adopt.is_match(&**unit) || (!is_sensitive && self.adopt.is_match(unit.path()))
    }
}

/// When a prune is too large to go ahead unasked.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub prunes: bool,
    /// Held past this many units, if they are also over `percent` of all.
    pub few: usize,
    pub percent: usize,
    /// Held past this many units in any case.
    pub most: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            prunes: true,
            few: 3,
            percent: 20,
            most: 25,
        }
    }
}
