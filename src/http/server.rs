//! Accepts connections, within limits on their number and on how slowly they may talk.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tower_http::timeout::RequestBodyTimeoutLayer;

const MAX_CONNECTIONS: usize = 512;
const MAX_HEAD_BYTES: usize = 32 << 10;
/// For a request's head, a webhook's body, and an idle connection. Any other body may pause for twice as long.
pub const READ_TIMEOUT: Duration = Duration::from_secs(10);
/// Bounds a client that never reads its answer.
const MAX_LIFETIME: Duration = Duration::from_secs(3600);

pub async fn serve(listener: TcpListener, router: Router) -> Infallible {
    let router = router.layer(RequestBodyTimeoutLayer::new(2 * READ_TIMEOUT));
    let service = TowerToHyperService::new(router);
    let slots = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    loop {
        let slot = slots.clone().acquire_owned().await;
        let Ok((stream, _)) = listener.accept().await else {
            // Out of file descriptors, most likely.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        stream.set_nodelay(true).ok();
        let mut builder = http1::Builder::new();
        builder
            .timer(TokioTimer::new())
            .header_read_timeout(READ_TIMEOUT)
            .max_buf_size(MAX_HEAD_BYTES);
        let connection = builder.serve_connection(TokioIo::new(stream), service.clone());
        tokio::spawn(async move {
            if let Ok(Err(error)) = tokio::time::timeout(MAX_LIFETIME, connection).await {
                tracing::debug!("a connection ended: {error}");
            }
            drop(slot);
        });
    }
}
