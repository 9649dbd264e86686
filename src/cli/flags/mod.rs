//! Flags that several commands share.

mod guarding;
mod notifying;
mod parse;
mod pick;
mod policy;
mod reading;
mod repository;
mod serving;
mod target;
mod writing;

pub use self::guarding::Guarding;
pub use self::notifying::Notifying;
pub use self::parse::{duration, namespace};
pub use self::pick::Pick;
pub use self::policy::Policy;
pub use self::reading::Reading;
pub use self::serving::Serving;
pub use self::target::{Connection, Target};
pub use self::writing::Writing;
