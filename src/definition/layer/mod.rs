//! Layers: parts of a collector's `spec` that are written once, and merged into the definitions that take them.

pub mod admission;
mod built_in;
mod library;
mod merge;
mod pipelines;
mod taking;
mod written;

pub use self::library::{Layer, Library};
pub use self::taking::{Taken, stamped, take};
pub use self::written::{ANNOTATION, Written, read};
