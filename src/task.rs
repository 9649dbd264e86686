//! Work on other tasks and threads, whose panic is the caller's too.

use tokio::task::JoinError;

/// The result of a task that nobody cancels.
pub fn outcome<T>(joined: Result<T, JoinError>) -> T {
    joined.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}

/// Runs `work` off the thread that serves the cluster and HTTP.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    outcome(tokio::task::spawn_blocking(work).await)
}
