//! What a commit would change. The decisions are the daemon's own, made on a real or an imagined cluster.

mod between;
mod conclude;
mod credentials;
mod daemon_flags;
mod drawing;
mod finding;
mod findings;
mod fleet;
mod forecast;
mod imagined;
mod imagined_jobs;
mod remarks;
pub mod report;
mod side;
mod summary;
mod unified;
mod waves;

pub use self::between::between;
pub use self::conclude::conclude;
pub use self::daemon_flags::missing_flags;
pub use self::findings::config_in;
pub use self::fleet::{Listing, listings};
pub use self::forecast::mounted_config;
pub use self::forecast::{Action, Change, Forecast};
pub use self::imagined_jobs::Cluster;
pub use self::summary::Summary;

#[cfg(test)]
mod tests;
