//! The promises, checked against the cluster as it truly is and against what each file's author meant.
//!
//! Nothing here asks `plan` or the controller what is right. `judge` has the rules for each write, and `convergence`
//! those for a cluster at rest.

mod additions;
mod convergence;
mod holds;
mod judge;
mod needs;
mod orders;
mod successions;
mod violation;
mod write;

pub use self::convergence::Convergence;
pub use self::holds::{LIMITS, check_headline};
pub use self::judge::Oracle;
pub use self::needs::users;
pub use self::orders::check_scheduled_fetch;
pub use self::violation::{Promise, Verdict, Violation};
pub use self::write::{Basis, Write};
