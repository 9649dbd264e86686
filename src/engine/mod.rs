//! Runs the controller: feeds it inputs and carries out its effects, on a thread of its own.

mod command;
mod driver;
mod effects;
mod handle;
mod leader;
mod loader;
mod log;
pub mod optional_rights;
mod outputs;
pub mod policy_api;
mod preflight;
mod preview;
mod reader;
mod rivals;
mod running_configs;
mod term;
mod unknown_data;
mod whereabouts;
mod written_places;

pub use self::handle::Engine;
pub use self::leader::Leader;
pub use self::outputs::Outputs;
pub use self::preflight::check_may_lead;
pub use self::preview::preview;
pub use self::reader::Reader;
pub use self::whereabouts::{mismatches, read_state, state_elsewhere};
