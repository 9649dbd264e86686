//! Runs another program to its end, within a time limit.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::process::{Command, Stdio};
use std::time::Duration;

use wait_timeout::ChildExt;

/// What the program wrote: to stdout if it succeeded, and to stderr if it failed. At most `limit` bytes are read.
pub fn run(
    command: &mut Command,
    timeout: Duration,
    limit: usize,
) -> io::Result<Result<String, String>> {
    // Files, as a pipe that nobody reads would fill up.
    let output = tempfile::tempfile()?;
    let errors = tempfile::tempfile()?;
    let mut child = command
        .stdin(Stdio::null())
        .stdout(output.try_clone()?)
        .stderr(errors.try_clone()?)
        .spawn()?;
    let Some(status) = child.wait_timeout(timeout)? else {
        child.kill()?;
        child.wait()?;
        return Err(io::Error::new(
            io::ErrorKind::TimedOut,
            format!("it ran for over {} s", timeout.as_secs()),
        ));
    };
    if status.success() {
        read_back(output, limit).map(Ok)
    } else {
        read_back(errors, limit).map(Err)
    }
}

fn read_back(mut file: File, limit: usize) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(limit as u64).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
