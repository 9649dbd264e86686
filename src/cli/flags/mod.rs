//! Flags that several commands share.

mod policy;
mod reading;
mod repository;
mod target;
mod writing;

use std::time::Duration;

pub use self::policy::Policy;
pub use self::reading::Reading;
pub use self::target::{Connection, Target};
pub use self::writing::Writing;
use crate::object::names;

pub fn namespace(text: &str) -> Result<String, &'static str> {
    names::is_dns_label(text)
        .then(|| text.to_owned())
        .ok_or("that is not a valid namespace")
}

pub fn duration(text: &str) -> Result<Duration, String> {
    let parsed = humantime::parse_duration(text).map_err(|error| error.to_string())?;
    let range = Duration::from_millis(10)..=Duration::from_secs(366 * 86_400);
    range
        .contains(&parsed)
        .then_some(parsed)
        .ok_or("use at least 10ms and at most a year".to_owned())
}
