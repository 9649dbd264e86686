//! What runs today, as files to commit: the operator's resources in a cluster, or rendered manifests.

mod config;
mod manifests;
mod metadata;
mod operator;
mod rights;
mod workload;

pub use self::manifests::from_manifests;
pub use self::operator::survey;

#[cfg(test)]
mod tests;
