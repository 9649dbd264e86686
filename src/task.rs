//! Work on other tasks and threads, whose panic is the caller's too.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use tokio::runtime::{Builder, Runtime};
use tokio::sync::oneshot;
use tokio::task::JoinError;
use tracing::Span;

/// Reading YAML recurses as deep as a file may nest. A stack's pages cost nothing until they are used.
const STACK_BYTES: usize = 16 << 20;

/// A runtime on the calling thread. Its work is waiting for the API server, so more threads would cost more in
/// wake-ups than they gain.
pub fn runtime() -> std::io::Result<Runtime> {
    let mut builder = Builder::new_current_thread();
    builder.thread_stack_size(STACK_BYTES).enable_all().build()
}

/// The result of a task that nobody cancels.
pub fn outcome<T>(joined: Result<T, JoinError>) -> T {
    joined.unwrap_or_else(|error| resume_unwind(error.into_panic()))
}

/// Runs `work` on a thread that may block, within the caller's span.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let span = Span::current();
    outcome(tokio::task::spawn_blocking(move || span.in_scope(work)).await)
}

/// Runs the future that `make` gives on a new thread, with a runtime of its own.
///
/// The thread starts at once. Dropping the returned future leaves it running.
pub fn on_own_thread<F, T>(
    name: &str,
    make: impl FnOnce() -> F + Send + 'static,
) -> impl Future<Output = T> + Send + 'static
where
    F: Future<Output = T>,
    T: Send + 'static,
{
    let (sender, receiver) = oneshot::channel();
    let run = move || {
        let runtime = runtime().expect("a runtime can be made");
        // `make` is called inside the runtime, as it may spawn tasks.
        let work = async { make().await };
        let result = catch_unwind(AssertUnwindSafe(|| runtime.block_on(work)));
        // A blocking task, such as a stalled fetch, can't be cancelled and may never end.
        runtime.shutdown_background();
        _ = sender.send(result);
    };
    std::thread::Builder::new()
        .name(name.to_owned())
        .stack_size(STACK_BYTES)
        .spawn(run)
        .expect("a thread can be started");
    async move {
        let result = receiver.await.expect("the thread sends its result");
        result.unwrap_or_else(|panic| resume_unwind(panic))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_thread_ends_without_waiting_for_its_blocking_tasks() {
        let (_never_sent, stalled) = std::sync::mpsc::channel::<()>();
        let name = String::from("worker");
        let thread = on_own_thread(&name, async || {
            tokio::task::spawn_blocking(move || stalled.recv());
            std::thread::current().name().map(str::to_owned)
        });
        let reported = outcome(tokio::spawn(thread).await);
        assert_eq!(reported, Some(name));
    }

    #[tokio::test]
    #[should_panic(expected = "on the thread")]
    async fn a_panic_on_a_thread_reaches_the_caller() {
        on_own_thread("worker", async || panic!("on the thread")).await
    }
}
