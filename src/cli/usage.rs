//! Mistakes in the flags that are found after clap has parsed them.

use std::fmt::Display;

use clap::error::ErrorKind;

/// Ends the process with status 2.
pub fn wrong_usage(message: impl Display) -> ! {
    error(message).exit()
}

/// The commands call this, so it spells out the usage rather than derive it from them.
pub fn error(message: impl Display) -> clap::Error {
    clap::Command::new("otelsync")
        .override_usage("otelsync [OPTIONS] <COMMAND>")
        .error(ErrorKind::ValueValidation, message)
}
