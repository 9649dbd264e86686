//! Tests of what users deploy: the image, and the way from one release to the next. Building those takes a while.

#[path = "../harness/mod.rs"]
mod harness;
#[path = "../system/sandbox.rs"]
mod sandbox;

mod image;
mod registry;
mod upgrade;
