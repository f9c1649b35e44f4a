//! Accepts connections, with limits on how many there are and how long they may stall.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::ConnectInfo;
use axum::{Extension, Router};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tower_layer::Layer;

use super::Tls;
use super::write_timeout::WriteTimeout;

/// Further connections are closed at once.
const MAX_CONNECTIONS: usize = 10_000;
/// Kept back from connections, for the database and for exports.
#[cfg(unix)]
const RESERVED_FILES: usize = 128;
/// For a request's headers, and so also for an idle connection between requests.
const HEADER_TIMEOUT: Duration = Duration::from_secs(30);
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
const WRITE_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_BUFFER_BYTES: usize = 64 << 10;
/// How long requests under way may take to finish at shutdown.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) async fn serve(
    listener: TcpListener,
    mut tls: Option<Tls>,
    router: Router,
    shutdown: CancellationToken,
) {
    let graceful = GracefulShutdown::new();
    let slots = Arc::new(Semaphore::new(room_for_connections()));
    while let Some(accepted) = shutdown.run_until_cancelled(listener.accept()).await {
        let (stream, peer): (_, SocketAddr) = match accepted {
            Ok(accepted) => accepted,
            Err(error) => {
                // Usually too many open files, which passes as connections close.
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(200)).await;
                continue;
            }
        };
        let Ok(slot) = slots.clone().try_acquire_owned() else { continue };
        let _ = stream.set_nodelay(true);
        let stream = WriteTimeout::new(stream, WRITE_TIMEOUT);
        let (router, watcher) = (router.clone(), graceful.watcher());
        let acceptor = tls.as_mut().map(Tls::acceptor);
        tokio::spawn(async move {
            match acceptor {
                None => answer(stream, peer, router, watcher).await,
                Some(acceptor) => {
                    let handshake =
                        tokio::time::timeout(HANDSHAKE_TIMEOUT, acceptor.accept(stream));
                    if let Ok(Ok(stream)) = handshake.await {
                        answer(stream, peer, router, watcher).await;
                    }
                }
            }
            drop(slot);
        });
    }
    drop(listener);
    if tokio::time::timeout(DRAIN_TIMEOUT, graceful.shutdown()).await.is_err() {
        tracing::warn!("some requests did not finish in time");
    }
}

async fn answer(
    stream: impl AsyncRead + AsyncWrite + Unpin + 'static,
    peer: SocketAddr,
    router: Router,
    watcher: Watcher,
) {
    let service = TowerToHyperService::new(Extension(ConnectInfo(peer)).layer(router));
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEADER_TIMEOUT)
        .max_buf_size(MAX_BUFFER_BYTES)
        .serve_connection(TokioIo::new(stream), service);
    // A client that breaks off is its own affair.
    let _ = watcher.watch(connection).await;
}

/// Raises the limit on open files, which often starts at 1,024, as far as it needs and may.
#[cfg(unix)]
fn room_for_connections() -> usize {
    let wanted = (MAX_CONNECTIONS + RESERVED_FILES) as libc::rlim_t;
    let mut limit = libc::rlimit { rlim_cur: wanted, rlim_max: wanted };
    // SAFETY: the call writes only to the struct that it is given.
    unsafe { libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) };
    let raised = libc::rlimit { rlim_cur: wanted.min(limit.rlim_max), ..limit };
    // SAFETY: the call only reads the struct that it is given.
    let raise = || unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &raised) } == 0;
    if raised.rlim_cur > limit.rlim_cur && raise() {
        limit = raised;
    }
    let files = limit.rlim_cur.min(wanted) as usize;
    let room = files.saturating_sub(RESERVED_FILES).max(files / 2);
    if room < MAX_CONNECTIONS {
        tracing::warn!(connections = room, "the limit on open files allows few connections");
    }
    room
}

#[cfg(not(unix))]
fn room_for_connections() -> usize {
    MAX_CONNECTIONS
}
