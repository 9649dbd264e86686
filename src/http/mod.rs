//! The HTTP API and the page.

mod absence;
mod answers;
pub mod auth;
pub mod client;
mod connections;
pub mod dispatcher;
mod drawing;
mod page;
mod protocol;
mod rollouts;
mod routes;
pub mod server;
pub mod tls;
mod webhook;

pub use self::routes::router;
