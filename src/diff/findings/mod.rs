//! Puts into words what a change does to each unit.
//!
//! Both sides are read from the objects alone, so a base commit and a cluster give the same words.

mod accounts;
mod destinations;
mod exposure;
mod fields;
mod form;
mod injection;
mod objects;
mod pipelines;
mod placement;
mod pod;
mod privileges;
mod programs;
mod receivers;
mod rights;
mod secrets;
mod settings;
mod unit;

pub use self::form::config_in;
pub use self::unit::Examiner;
