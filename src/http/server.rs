//! Accepts connections, within limits on their number and on how slowly they may talk.

use std::convert::Infallible;
use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use socket2::SockRef;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tower_http::timeout::RequestBodyTimeoutLayer;

use super::connections::{Connection, Connections};

const MAX_HEAD_BYTES: usize = 32 << 10;
/// The kernel would keep megabytes for each slow reader, and count them as the container's.
const SEND_BUFFER_BYTES: usize = 32 << 10;
/// For a handshake, a request's head, a webhook's body, and an idle connection. Any other body may pause for twice as long.
pub const READ_TIMEOUT: Duration = Duration::from_secs(10);
/// Bounds a client that never reads its answer.
const MAX_LIFETIME: Duration = Duration::from_secs(3600);

pub async fn serve(listener: TcpListener, tls: Option<TlsAcceptor>, router: Router) -> Infallible {
    let router = router.layer(RequestBodyTimeoutLayer::new(2 * READ_TIMEOUT));
    let mut connections = Connections::default();
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // Out of file descriptors, most likely.
            connections.close_stalest();
            tokio::time::sleep(Duration::from_millis(10)).await;
            continue;
        };
        tokio::spawn(attend(
            stream,
            tls.clone(),
            connections.admit(),
            router.clone(),
        ));
        // A flood of connections must leave time to answer them.
        tokio::task::yield_now().await;
    }
}

async fn attend(
    stream: TcpStream,
    tls: Option<TlsAcceptor>,
    connection: Arc<Connection>,
    router: Router,
) {
    stream.set_nodelay(true).ok();
    SockRef::from(&stream)
        .set_send_buffer_size(SEND_BUFFER_BYTES)
        .ok();
    let talking = async {
        let stream = secure(stream, tls).await?;
        Ok::<_, Box<dyn Error + Send + Sync>>(talk(stream, &connection, router).await?)
    };
    tokio::select! {
        () = connection.closed() => tracing::debug!("a connection was closed to make room"),
        ended = timeout(MAX_LIFETIME, talking) => {
            if let Ok(Err(error)) = ended {
                tracing::debug!("a connection ended: {error}");
            }
        }
    }
}

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

async fn secure(stream: TcpStream, tls: Option<TlsAcceptor>) -> std::io::Result<Box<dyn Stream>> {
    let Some(tls) = tls else {
        return Ok(Box::new(stream));
    };
    let handshake = tls.accept_with(stream, |it| it.set_buffer_limit(Some(SEND_BUFFER_BYTES)));
    // Boxed, so that a plain connection doesn't carry room for it.
    Ok(Box::new(timeout(READ_TIMEOUT, Box::pin(handshake)).await??))
}

async fn talk(
    stream: Box<dyn Stream>,
    connection: &Arc<Connection>,
    router: Router,
) -> hyper::Result<()> {
    let router = TowerToHyperService::new(router);
    let service = service_fn(|mut request: http::Request<_>| {
        connection.note_request();
        request.extensions_mut().insert(connection.clone());
        router.call(request)
    });
    http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(READ_TIMEOUT)
        .max_buf_size(MAX_HEAD_BYTES)
        // Otherwise hyper may copy an answer that several connections share.
        .writev(true)
        .serve_connection(TokioIo::new(stream), service)
        .await
}
