//! The `otelsync` program. Its interfaces are its commands and its HTTP API; this library has no other.

mod backoff;
mod cli;
mod cluster;
mod collector;
mod compile;
mod daemon;
mod definition;
mod diff;
mod heap;
mod http;
mod import;
#[cfg(test)]
mod layers;
mod model;
mod object;
mod problem;
mod process;
mod rbac;
mod render;
mod report;
mod secret;
mod source;
mod sync;
mod task;
#[cfg(test)]
mod testing;
mod trigger;

pub use cli::main;
