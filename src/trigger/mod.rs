//! Every reason to sync, merged into one queue.

pub mod files;
pub mod queue;
pub mod timers;
