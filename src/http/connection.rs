//! One HTTP/1 connection, with two things that hyper does not offer: a deadline on a caller that has stopped
//! reading, and a way to break off an answer only after its last bytes have left.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::http::Version;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::Sleep;
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;

/// For a request's head, and again for its body. Also how long a connection may lie idle between requests.
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

/// A chunk that never comes. A cut between two chunks passes for the end with some clients, such as a loop over
/// the lines of Python's `urlopen`.
const CUT_CHUNK: &[u8] = b"1\r\n";

/// In a response's extensions: its body raises this, and then stays pending, to have the transfer aborted.
///
/// A body that returned an error instead would make hyper and the compressor drop what they still hold,
/// the error line among it.
#[derive(Clone, Default)]
pub struct Cut(Arc<AtomicBool>);

impl Cut {
    pub fn raise(&self) {
        self.0.store(true, Ordering::Release);
    }

    fn is_raised(&self) -> bool {
        self.0.load(Ordering::Acquire)
    }
}

/// Serves requests until the peer closes, or until the one under way when `closing` fires has been answered.
pub async fn serve<S>(socket: S, router: Router, client_timeout: Duration, closing: CancellationToken)
where
    S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
{
    let (abort, is_chunked) = (Cut::default(), Arc::<AtomicBool>::default());
    let socket = Guarded {
        socket,
        abort: abort.clone(),
        is_chunked: is_chunked.clone(),
        unsent: CUT_CHUNK,
        patience: client_timeout,
        stall: None,
    };
    let answer = hyper::service::service_fn(move |request: hyper::Request<_>| {
        let (router, abort, is_chunked) = (router.clone(), abort.clone(), is_chunked.clone());
        async move {
            is_chunked.store(request.version() == Version::HTTP_11, Ordering::Relaxed);
            let response = router.oneshot(request).await?;
            let cut = response.extensions().get::<Cut>().cloned();
            Ok::<_, std::convert::Infallible>(response.map(|body| Cuttable { body, cut, abort }))
        }
    });
    let connection = hyper::server::conn::http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(REQUEST_TIMEOUT.min(client_timeout))
        .serve_connection(TokioIo::new(socket), answer);
    let mut connection = std::pin::pin!(connection);
    let ended = tokio::select! {
        ended = &mut connection => ended,
        () = closing.cancelled() => {
            connection.as_mut().graceful_shutdown();
            connection.await
        }
    };
    if let Err(error) = ended {
        tracing::debug!(%error, "a connection ended early");
    }
}

/// The outermost body: when it is pending after a cut, every layer within has given up all that it held.
struct Cuttable {
    body: Body,
    cut: Option<Cut>,
    abort: Cut,
}

impl http_body::Body for Cuttable {
    type Data = bytes::Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<http_body::Frame<Self::Data>, Self::Error>>> {
        let polled = Pin::new(&mut self.body).poll_frame(context);
        if polled.is_pending() && self.cut.as_ref().is_some_and(Cut::is_raised) {
            self.abort.raise();
        }
        polled
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> http_body::SizeHint {
        self.body.size_hint()
    }
}

struct Guarded<S> {
    socket: S,
    abort: Cut,
    is_chunked: Arc<AtomicBool>,
    /// What is left to write of `CUT_CHUNK`.
    unsent: &'static [u8],
    patience: Duration,
    stall: Option<Pin<Box<Sleep>>>,
}

impl<S> Guarded<S> {
    /// hyper stops polling a body that it cannot write, so the deadline has to sit on the socket.
    fn within_deadline<T>(
        &mut self,
        context: &mut Context<'_>,
        polled: Poll<io::Result<T>>,
    ) -> Poll<io::Result<T>> {
        if polled.is_ready() {
            self.stall = None;
            return polled;
        }
        let patience = self.patience;
        ready!(
            self.stall.get_or_insert_with(|| Box::pin(tokio::time::sleep(patience))).as_mut().poll(context)
        );
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Guarded<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_read(context, buffer)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Guarded<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let polled = Pin::new(&mut self.socket).poll_write(context, bytes);
        self.within_deadline(context, polled)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let polled = Pin::new(&mut self.socket).poll_write_vectored(context, slices);
        self.within_deadline(context, polled)
    }

    fn is_write_vectored(&self) -> bool {
        self.socket.is_write_vectored()
    }

    /// hyper flushes the socket only once its own buffer is empty.
    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        while self.abort.is_raised() && self.is_chunked.load(Ordering::Relaxed) && !self.unsent.is_empty() {
            let unsent = self.unsent;
            self.unsent = &unsent[ready!(self.as_mut().poll_write(context, unsent))?.max(1)..];
        }
        let polled = Pin::new(&mut self.socket).poll_flush(context);
        ready!(self.within_deadline(context, polled))?;
        Poll::Ready(if self.abort.is_raised() {
            Err(io::ErrorKind::ConnectionAborted.into())
        } else {
            Ok(())
        })
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        let polled = Pin::new(&mut self.socket).poll_shutdown(context);
        self.within_deadline(context, polled)
    }
}
