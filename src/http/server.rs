//! Listening, and stopping in good order.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::{sleep, timeout};
use tokio_util::task::TaskTracker;

use super::connection;
use super::tls::Tls;
use crate::config::Settings;
use crate::domain::error::{Code, Result};
use crate::service::Service;

/// For the error lines of streams that were stopped to reach their callers.
const LAST_WORDS: Duration = Duration::from_secs(5);
/// After a failed accept, such as when descriptors have run out.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// Runs until SIGTERM or SIGINT, and the drain that follows.
pub fn serve(settings: Settings) -> Result<()> {
    let failed = |error| Code::Internal.because(format!("The service could not start: {error}"));
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .thread_stack_size(crate::service::pipeline::STACK_BYTES)
        .enable_all()
        .build();
    let runtime = runtime.map_err(failed)?;
    let served = runtime.block_on(async {
        let (mut terminate, mut interrupt) =
            (signal(SignalKind::terminate()).map_err(failed)?, signal(SignalKind::interrupt()).map_err(failed)?);
        let listener = TcpListener::bind(settings.listen).await.map_err(|error| {
            Code::InvalidRequest.because(format!("Cannot listen on {}: {error}. Choose another --listen.", settings.listen))
        })?;
        let tls = settings.tls.as_ref().map(Tls::new).transpose()?;
        let service = Service::start(settings)?;
        let router = super::router(&service)?;
        tracing::info!(address = %listener.local_addr().map_err(failed)?, https = tls.is_some(), version = env!("CARGO_PKG_VERSION"), "listening");

        let connections = TaskTracker::new();
        let accepting = tokio::spawn(accept(listener, tls, router, service.clone(), connections.clone()));
        let mut signalled = async || tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} };
        signalled().await;
        tokio::select! {
            () = drain(&service, accepting.abort_handle(), &connections) => {}
            () = signalled() => tracing::warn!("stopping at once, on a second signal"),
        }
        Ok(())
    });
    // Threads may be stuck in a name look-up or on a registry, and are not waited for.
    runtime.shutdown_background();
    served
}

async fn accept(
    listener: TcpListener,
    tls: Option<Tls>,
    router: Router,
    service: Arc<Service>,
    connections: TaskTracker,
) {
    loop {
        match listener.accept().await {
            Ok((socket, _)) => {
                // Only slower without it.
                let _ = socket.set_nodelay(true);
                let (patience, closing) = (service.settings.client_timeout, service.shutdown.closing.clone());
                let (tls, router) = (tls.clone(), router.clone());
                connections.spawn(async move {
                    let Some(tls) = tls else {
                        return connection::serve(socket, router, patience, closing).await;
                    };
                    if let Some(Some(socket)) =
                        closing.run_until_cancelled(tls.accept(socket, patience)).await
                    {
                        connection::serve(socket, router, patience, closing).await;
                    }
                });
            }
            Err(error) => {
                tracing::warn!(%error, "a connection could not be accepted");
                sleep(ACCEPT_PAUSE).await;
            }
        }
    }
}

/// The listener stays open while streams run, since a member's last checkpoint is acknowledged through it.
async fn drain(service: &Service, accepting: tokio::task::AbortHandle, connections: &TaskTracker) {
    let (settings, shutdown) = (&service.settings, &service.shutdown);
    tracing::info!("shutting down");
    shutdown.unready.cancel();
    sleep(settings.shutdown_delay).await;
    shutdown.draining.cancel();
    let out_of_time = tokio::time::Instant::now() + settings.drain_timeout;
    let close = async {
        shutdown.tasks_ended().await;
        accepting.abort();
        shutdown.closing.cancel();
        connections.close();
        connections.wait().await;
    };
    let mut close = std::pin::pin!(close);
    if tokio::time::timeout_at(out_of_time, &mut close).await.is_err() {
        shutdown.drained.cancel();
        if timeout(LAST_WORDS, close).await.is_err() {
            tracing::warn!("some callers were cut off without a last line");
        }
    }
    tracing::info!("stopped");
}
