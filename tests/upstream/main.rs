//! Tests that the real OpenTelemetry Operator, Target Allocator and a larger collector judge. Go takes minutes to build them the first time.

#[path = "../harness/mod.rs"]
mod harness;
#[path = "../system/sandbox.rs"]
mod sandbox;

mod allocator;
mod built_in_layers;
mod operator;
mod programs;
