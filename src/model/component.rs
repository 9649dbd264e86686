//! A component of a collector's pipelines, and the types of telemetry.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Receiver,
    Processor,
    Connector,
    Exporter,
}

impl Role {
    pub const ALL: [Self; 4] = [
        Self::Receiver,
        Self::Processor,
        Self::Connector,
        Self::Exporter,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Receiver => "receiver",
            Self::Processor => "processor",
            Self::Connector => "connector",
            Self::Exporter => "exporter",
        }
    }
}

impl fmt::Display for Role {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Signal {
    Traces,
    Metrics,
    Logs,
    Profiles,
}

impl Signal {
    pub const ALL: [Self; 4] = [Self::Traces, Self::Metrics, Self::Logs, Self::Profiles];

    /// The signal of the pipeline `traces` or `traces/name`.
    pub fn of_pipeline(name: &str) -> Option<Self> {
        let kind = name.split('/').next()?;
        Self::ALL.into_iter().find(|signal| signal.name() == kind)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Traces => "traces",
            Self::Metrics => "metrics",
            Self::Logs => "logs",
            Self::Profiles => "profiles",
        }
    }

    /// What the collector counts of it.
    pub fn items(self) -> &'static str {
        match self {
            Self::Traces => "spans",
            Self::Metrics => "data points",
            Self::Logs => "log records",
            Self::Profiles => "samples",
        }
    }
}

/// What the name of a built-in layer's file starts with. No repository has that file.
pub const BUILT_IN_FILE: &str = "built-in:";

/// A component that a pipeline uses, and where it is defined.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ComponentPlace {
    pub role: Role,
    pub id: Box<str>,
    /// The layer that defines it, or the base or the patch where kustomize built the unit. Otherwise it is in the unit's file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<Arc<str>>,
    /// Zero if it is not known.
    pub line: u32,
}
