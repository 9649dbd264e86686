//! How sidecars and agents get into pods, and which pods lack theirs.

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use crate::problem::Problem;

#[derive(Clone, Copy, Debug, Default, PartialEq, ValueEnum)]
pub enum Method {
    /// As PodTemplates, for the chart's admission policies
    #[default]
    Policy,
    /// As they are written, for a running OpenTelemetry Operator
    Operator,
    /// Not at all: such definitions fail
    Off,
}

/// What is known of the policies, which the daemon may not read.
#[derive(Clone, Debug, Default)]
pub struct Policies {
    /// The admin has said that they are installed.
    pub are_expected: bool,
    /// The namespaces whose definitions any pod may name. `None` if they are not known.
    pub shared_namespaces: Option<Vec<String>>,
    /// Those whose parameters can be seen. Empty for all.
    pub watched_namespaces: Vec<String>,
    /// Besides `kube-*`.
    pub untouched_namespaces: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct InjectionStatus {
    /// Each pod that asks for anything is counted once, by its worst state.
    pub current: usize,
    pub missing: usize,
    pub outdated: usize,
    pub gaps: Vec<Gap>,
    /// How many gaps are not listed. `detail` lists all.
    pub more_gaps: usize,
    /// The pods are still being listed, or `problem` keeps some from being seen.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub incomplete: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<Problem>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum GapState {
    /// The pod asks for it, and it or one of its containers lacks it.
    #[default]
    Missing,
    /// A new pod would get something else.
    Outdated,
}

/// Pods of one workload that are short of one thing for one reason.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Gap {
    pub state: GapState,
    pub namespace: String,
    /// Such as `deployment/shop`, or `pod/NAME` for one that has no owner.
    pub workload: String,
    /// `sidecar`, or a language.
    pub asks: String,
    pub reason: String,
    /// What must be done before a new pod fares better.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
    /// The command that replaces the pods, where their owner has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restart: Option<String>,
    pub count: usize,
    /// The first by name. `detail` lists all.
    pub pods: Vec<String>,
}

impl Gap {
    /// The fix and the restart, as one instruction.
    pub fn remedy(&self) -> String {
        let restart = match &self.restart {
            Some(command) => format!("run `{command}`"),
            None => "create the pod anew".to_owned(),
        };
        match &self.fix {
            Some(fix) => format!("{fix}, then {restart}"),
            None => restart,
        }
    }

    /// "a, b and 7 more".
    pub fn pod_names(&self) -> String {
        let names = self.pods.join(", ");
        match self.count.saturating_sub(self.pods.len()) {
            0 => names,
            more => format!("{names} and {more} more"),
        }
    }
}
