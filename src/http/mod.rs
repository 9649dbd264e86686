//! The HTTP API and the page.

pub mod auth;
pub mod client;
pub mod dispatcher;
mod page;
mod protocol;
mod routes;
pub mod server;
mod webhook;

pub use self::routes::router;
