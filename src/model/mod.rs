//! Plain data that the stages hand to each other.

pub mod health;
pub mod pipeline;
pub mod request;
pub mod settings;
pub mod snapshot;
pub mod state;
pub mod status;
