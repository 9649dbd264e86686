//! What an instance keeps in its ConfigMap, because it must outlast a restart.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::fingerprints::UnitFingerprints;
use super::rollout::{Member, Rollout};
use super::scope::Scope;
use crate::object::{Kind, Resource, UnitId, fields, kind};
use crate::problem::Problem;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub repo: String,
    pub path: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AppliedKind {
    pub api_version: String,
    pub kind: String,
    /// Absent if the objects may be wherever the instance works.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<Box<str>>,
}

impl From<&Resource> for AppliedKind {
    fn from(resource: &Resource) -> Self {
        Self {
            api_version: resource.api_version(),
            kind: resource.kind.name.to_string(),
            namespace: None,
        }
    }
}

impl AppliedKind {
    pub fn kind(&self) -> Kind {
        Kind::of(&self.api_version, &self.kind)
    }

    pub fn scope(&self) -> Scope {
        Scope {
            kind: self.kind(),
            namespace: self.namespace.clone(),
        }
    }

    pub fn version(&self) -> &str {
        kind::split_api_version(&self.api_version).1
    }
}

/// A prune that waits for confirmation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hold {
    /// The commit that confirms it.
    pub commit: String,
    pub reason: String,
    pub units: BTreeSet<UnitId>,
}

impl Hold {
    /// The error that a hold is shown as.
    pub fn problem(&self) -> Problem {
        let fix = format!(
            "if that is meant, run `otelsync trigger --confirm-prune {}`, or pass that flag to `sync`",
            self.commit
        );
        Problem::error(format!(
            "the prune of {} unit(s) is held: {}",
            self.units.len(),
            self.reason
        ))
        .fix(fix)
    }
}

/// An object that is being deleted in order to be made anew.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Replacement {
    pub unit: UnitId,
    pub uid: String,
    pub body: Value,
    /// What others had set on the old object, as a merge patch.
    pub carried: Value,
    /// The fields of `body` that others had added to the old object's spec.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub added_by_others: Vec<fields::Path>,
}

/// Units that left Git in the commit in which others came, and that those may be meant to replace.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Succession {
    pub leaving: BTreeSet<UnitId>,
    pub arriving: BTreeSet<UnitId>,
}

/// Fields are only ever added, and a new one is left out while it is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    pub source: Option<Origin>,
    pub commit: Option<String>,
    /// Every kind that may have objects of ours.
    pub kinds: BTreeSet<AppliedKind>,
    pub paused: bool,
    /// Objects of ours were there before this state was.
    pub unconfirmed: bool,
    pub hold: Option<Hold>,
    /// Units whose prune was confirmed and is not finished.
    pub confirmed: BTreeSet<UnitId>,
    /// For each file that can't be read, the units that it held before.
    #[serde(rename = "shields")]
    pub protected: BTreeMap<String, BTreeSet<UnitId>>,
    pub replacements: Vec<Replacement>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub successions: Vec<Succession>,
    /// The units of `commit`, so that a newcomer can be told from them after a restart.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub units: Option<UnitFingerprints>,
    /// Units of `commit` that are to be left alone, for when that commit can't be read any more.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub unmanaged: BTreeSet<UnitId>,
    /// The branch or tag that a short `--ref` named, so that it can't come to mean the other.
    #[serde(rename = "followedRef", skip_serializing_if = "Option::is_none")]
    pub followed_ref: Option<String>,
    /// Those that are under way or were rolled back, oldest first. A unit is in one at most.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rollouts: Vec<Rollout>,
    /// The cluster may run definitions that a release which knows only the first format would misread.
    #[serde(
        rename = "newerDefinitions",
        skip_serializing_if = "std::ops::Not::not"
    )]
    pub has_newer_definitions: bool,
}

impl State {
    /// Whether a release that knows only the first format can take over without harm.
    pub fn fits_first_format(&self) -> bool {
        self.rollouts.is_empty() && self.successions.is_empty() && !self.has_newer_definitions
    }

    pub fn rollout_of(&self, unit: &UnitId) -> Option<&Rollout> {
        let mut rollouts = self.rollouts.iter();
        rollouts.find(|rollout| rollout.members.contains_key(unit))
    }

    pub fn member(&self, unit: &UnitId) -> Option<&Member> {
        self.rollout_of(unit)?.members.get(unit)
    }

    pub fn member_mut(&mut self, unit: &UnitId) -> Option<&mut Member> {
        let mut rollouts = self.rollouts.iter_mut();
        rollouts.find_map(|rollout| rollout.members.get_mut(unit))
    }
}
