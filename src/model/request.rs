//! Why a sync is asked for.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reason {
    Start,
    Poll,
    Schedule,
    Webhook,
    Files,
    Manual,
    /// Retries and prunes for the commit in hand, between the times of a schedule.
    Upkeep,
}

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub reasons: BTreeSet<Reason>,
    /// Commits whose held prune may go on.
    pub confirmations: Vec<String>,
}

impl From<Reason> for Request {
    fn from(reason: Reason) -> Self {
        Self {
            reasons: [reason].into(),
            confirmations: Vec::new(),
        }
    }
}

impl Request {
    pub fn takes_new_commits(&self) -> bool {
        self.reasons.iter().any(|reason| *reason != Reason::Upkeep)
    }

    /// A person asked, so units that are backing off are tried now.
    pub fn is_explicit(&self) -> bool {
        self.reasons.contains(&Reason::Manual)
    }
}
