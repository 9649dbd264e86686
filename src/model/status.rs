//! The JSON of `GET /status` and `POST /sync`. Programs read it, so fields are only ever added.

use std::collections::BTreeMap;
use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::component::ComponentPlace;
use super::flow::{Flow, FlowVerdict, Link, Rates};
use super::health::Health;
use super::injection::InjectionStatus;
use super::pipeline::Pipeline;
use super::request::{Reason, Request};
use super::rollout::Phase;
use super::rollout_status::{RolloutStatus, UnitRollout};
use super::settings::Settings;
use super::state::Hold;
use super::team::TeamStatus;
use crate::problem::Problem;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub instance: String,
    pub repo: String,
    pub path: String,
    /// The commit that the cluster is being kept at.
    pub commit: Option<String>,
    pub message: String,
    pub paused: bool,
    pub syncing: bool,
    /// The sync that is under way.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub running_sync: Option<RunningSync>,
    pub source: SourceStatus,
    /// The API server doesn't answer the leader, so the states of the units are from before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster_down: Option<Outage>,
    /// No leader could be asked, so nothing but the instance's name and source is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub no_leader: Option<Outage>,
    /// The commit has not been read, so `units` are only what was found in the cluster.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub incomplete: bool,
    /// This replica has only begun to lead, and has yet to see all that is in the cluster.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub catching_up: bool,
    /// Errors and warnings that belong to no unit.
    pub problems: Vec<Problem>,
    pub hold: Option<Hold>,
    /// Those that are under way or were rolled back, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rollouts: Vec<RolloutStatus>,
    pub last_sync: Option<SyncReport>,
    /// The last sync that wrote something.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_change: Option<SyncReport>,
    pub syncs: Vec<SyncReport>,
    pub units: Vec<UnitStatus>,
    /// Objects that Git no longer asks for, and that are still there.
    pub kept: Vec<Kept>,
    /// Only where the admission policies are in use.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub injection: Option<InjectionStatus>,
}

impl Status {
    pub fn of(settings: &Settings) -> Self {
        let origin = settings.origin.clone();
        Self {
            instance: settings.instance.to_string(),
            repo: origin.repo,
            path: origin.path,
            ..Self::default()
        }
    }

    pub fn count(&self, health: Health) -> usize {
        self.units
            .iter()
            .filter(|unit| unit.state == health)
            .count()
    }

    /// Whether a unit that is not listed may still exist.
    pub fn may_lack_units(&self) -> bool {
        self.incomplete || self.catching_up
    }

    pub fn is_failing(&self) -> bool {
        self.problems.iter().any(Problem::is_error)
            || self.hold.is_some()
            || self.count(Health::Failed) > 0
    }

    /// Every error, each once: a broken file's is also that of the units which it held.
    pub fn errors(&self) -> Vec<Problem> {
        let of_units = self
            .units
            .iter()
            .flat_map(|unit| unit.error.iter().chain(&unit.warnings));
        let all = self
            .problems
            .iter()
            .chain(of_units)
            .filter(|problem| problem.is_error());
        let mut errors: Vec<_> = all.cloned().collect();
        errors.sort();
        errors.dedup();
        errors
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outage {
    pub since: Timestamp,
    /// The latest cause.
    pub error: Problem,
}

/// How fresh the commit is.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SourceStatus {
    /// When the source last told its newest commit. `None` if it hasn't to this leader.
    pub read_at: Option<Timestamp>,
    /// Since when it has not answered.
    pub failing_since: Option<Timestamp>,
    pub error: Option<Problem>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RunningSync {
    pub started: Timestamp,
    pub reasons: Vec<Reason>,
    /// `None` while the source is being read.
    pub commit: Option<String>,
    /// What it has written so far.
    pub changes: Tally,
}

/// A commit that changed a unit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CommitMark {
    pub commit: String,
    /// When it was applied.
    pub at: Timestamp,
    /// The first line.
    pub message: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct UnitStatus {
    pub id: String,
    pub file: String,
    pub state: Health,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub detail: String,
    pub error: Option<Problem>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Problem>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_words: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pipelines: Vec<Pipeline>,
    /// Those that the config's `service` starts.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub extensions: Vec<String>,
    /// Only a collector has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flow: Option<Flow>,
    /// Its part in a guarded rollout. One that is done is shown until the unit next changes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollout: Option<UnitRollout>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sends_to: Vec<Link>,
    /// The layers that teams have attached to a shared collector.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub teams: Vec<TeamStatus>,
    /// Only with `detail`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub components: Vec<ComponentPlace>,
    /// Those of the last hour, oldest first. Only with `detail`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub commits: Vec<CommitMark>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub objects: Vec<ObjectStatus>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub permissions: Vec<Permission>,
    /// Some objects get their final shape only when the old pods are gone.
    #[serde(skip)]
    pub awaits_old_pods: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ObjectStatus {
    pub object: String,
    pub state: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Permission {
    pub rule: String,
    /// `collector`, `allocator`, or `application` for a sidecar's, which is not granted.
    pub holder: String,
    pub component: String,
    pub place: String,
    pub why: String,
    pub dangerous: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Kept {
    pub unit: String,
    pub object: String,
    pub reason: String,
    /// It is deleted once the pods have moved on.
    #[serde(skip)]
    pub awaits_old_pods: bool,
}

/// Which units come with their objects and permissions.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Detail {
    pub detail: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
}

impl Detail {
    pub fn covers(&self, unit: &str) -> bool {
        self.detail || self.names(unit)
    }

    pub fn names(&self, unit: &str) -> bool {
        self.unit.as_deref() == Some(unit)
    }
}

/// How many units are in each state.
#[derive(Default)]
pub struct Census {
    pub units: BTreeMap<Health, usize>,
    /// Units that are progressing, or for which something will change when their old pods are gone.
    pub unsettled: usize,
    /// The units that are Failed or Degraded.
    pub unhealthy: Vec<(String, Health)>,
    /// The units whose prune waits for confirmation.
    pub held: Vec<String>,
    pub paused: bool,
    pub flow: FlowCensus,
    /// How many collectors are in each phase of a rollout.
    pub phases: BTreeMap<Phase, usize>,
    pub injection: Option<InjectionStatus>,
}

/// How many collectors have each verdict. It counts none while flow is not read.
#[derive(Default)]
pub struct FlowCensus {
    pub collectors: BTreeMap<FlowVerdict, usize>,
    /// The units that are Losing, and those that are Backlogged.
    pub troubled: BTreeMap<FlowVerdict, Vec<String>>,
    pub rates: Rates,
}

impl FlowCensus {
    pub fn count(&mut self, unit: &str, verdict: FlowVerdict, rates: Rates) {
        *self.collectors.entry(verdict).or_default() += 1;
        self.rates += rates;
        if verdict.is_trouble() {
            let units = self.troubled.entry(verdict).or_default();
            units.push(unit.to_owned());
        }
    }
}

impl Census {
    pub fn count(&mut self, unit: &str, health: Health) {
        *self.units.entry(health).or_default() += 1;
        if matches!(health, Health::Failed | Health::Degraded) {
            self.unhealthy.push((unit.to_owned(), health));
        }
    }
}

/// Counts of objects written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tally {
    pub created: usize,
    pub configured: usize,
    pub replaced: usize,
    pub deleted: usize,
}

impl Tally {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// "2 created, 1 deleted", or nothing.
impl fmt::Display for Tally {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts = [
            (self.created, "created"),
            (self.configured, "configured"),
            (self.replaced, "replaced"),
            (self.deleted, "deleted"),
        ];
        let counts = counts.iter().filter(|(count, _)| *count > 0);
        let parts = Vec::from_iter(counts.map(|(count, what)| format!("{count} {what}")));
        out.write_str(&parts.join(", "))
    }
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.created += other.created;
        self.configured += other.configured;
        self.replaced += other.replaced;
        self.deleted += other.deleted;
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SyncReport {
    pub ok: bool,
    pub commit: Option<String>,
    pub started: Timestamp,
    pub seconds: f64,
    pub reasons: Vec<Reason>,
    pub changes: Tally,
    /// The first of the units that it changed, by name.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub units: Vec<String>,
    /// How many units it changed.
    pub changed: usize,
    /// How many units failed.
    pub failed: usize,
    /// The first cause, unless it is `ok`.
    pub error: Option<Problem>,
    /// The result says something of the commit, as it doesn't when the fetch failed or writes are paused.
    #[serde(skip)]
    pub concerns_commit: bool,
}

impl SyncReport {
    pub const MAX_UNITS: usize = 50;

    pub fn begun(request: &Request, started: Timestamp) -> Self {
        Self {
            started,
            reasons: request.reasons.iter().copied().collect(),
            ..Self::default()
        }
    }

    /// Makes this report stand for the changes of a later sync too. Units that neither names may go uncounted.
    pub fn add_changes(&mut self, later: &Self) {
        self.changes += later.changes;
        self.units.extend_from_slice(&later.units);
        self.units.sort();
        self.units.dedup();
        self.changed = self.changed.max(later.changed).max(self.units.len());
        self.units.truncate(Self::MAX_UNITS);
    }

    /// Nobody asked for this sync.
    pub fn is_routine(&self) -> bool {
        self.reasons
            .iter()
            .all(|reason| matches!(reason, Reason::Poll | Reason::Upkeep))
    }

    pub fn summary(&self) -> String {
        let mut parts = Vec::new();
        if !self.changes.is_empty() {
            parts.push(self.changes.to_string());
        }
        if self.failed > 0 {
            parts.push(format!("{} unit(s) failed", self.failed));
        }
        let commit = self
            .commit
            .as_deref()
            .map(|commit| format!(" {}", short(commit)))
            .unwrap_or_default();
        let verb = if self.ok {
            "synced"
        } else {
            "did not fully sync"
        };
        format!(
            "{verb}{commit} in {:.2} s: {}",
            self.seconds,
            if parts.is_empty() {
                "no change".to_owned()
            } else {
                parts.join(", ")
            }
        )
    }
}

pub fn short(commit: &str) -> &str {
    commit.get(..12).unwrap_or(commit)
}
