//! The states that a unit can be in.

use serde::{Deserialize, Serialize};

/// From the best to the worst.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
pub enum Health {
    Unmanaged,
    #[default]
    Healthy,
    Progressing,
    Degraded,
    Failed,
}

impl Health {
    pub const WORST_FIRST: [Self; 5] = [
        Self::Failed,
        Self::Degraded,
        Self::Progressing,
        Self::Healthy,
        Self::Unmanaged,
    ];
}
