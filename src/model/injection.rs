//! How sidecars and agents get into pods.

use clap::ValueEnum;

#[derive(Clone, Copy, Debug, Default, PartialEq, ValueEnum)]
pub enum Method {
    /// As PodTemplates, for the chart's admission policies
    #[default]
    Policy,
    /// As they are written, for a running OpenTelemetry Operator
    Operator,
    /// Not at all: such definitions fail
    Off,
}
