//! Runs another program to its end, within a time limit.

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
    let (output, errors) = (tempfile::tempfile()?, tempfile::tempfile()?);
    let mut child = command
        .stdin(Stdio::null())
        .stdout(output.try_clone()?)
        .stderr(errors.try_clone()?)
        .spawn()?;
    let Some(status) = child.wait_timeout(timeout)? else {
        child.kill().and_then(|()| child.wait())?;
        return Err(io::Error::new(
            io::ErrorKind::TimedOut,
            format!("it ran for over {} s", timeout.as_secs()),
        ));
    };
    let (mut written, mut bytes) = (if status.success() { output } else { errors }, Vec::new());
    written.rewind()?;
    written.take(limit as u64).read_to_end(&mut bytes)?;
    let text = String::from_utf8_lossy(&bytes).into_owned();
    Ok(if status.success() {
        Ok(text)
    } else {
        Err(text)
    })
}
