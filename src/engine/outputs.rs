//! Where the engine's effects go, apart from the cluster and the log.

use std::sync::Arc;

use crate::report::commit_status::Poster;
use crate::report::metrics::Metrics;
use crate::trigger::queue::Queue;

pub struct Outputs {
    /// Takes the syncs that the controller asks for.
    pub queue: Arc<Queue>,
    pub metrics: Arc<Metrics>,
    pub poster: Option<Arc<Poster>>,
}
