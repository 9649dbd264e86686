//! What a commit would change. The decisions are the daemon's own, made on a real or an imagined cluster.

mod between;
mod conclude;
mod forecast;
pub mod format;
mod imagined;
mod imagined_jobs;
mod summary;
mod text;

pub use self::between::between;
pub use self::conclude::conclude;
pub use self::forecast::{Action, Change, Forecast};
pub use self::imagined_jobs::Cluster;
pub use self::summary::Summary;
