//! One connection to one broker. Requests may overlap; a broker answers them in their order.
//!
//! A task owns the socket. It ends at the first failure, which then fails every request that waits, or when the
//! `Connection` is dropped. A caller cancels a request by dropping its future.

mod dial;
pub mod frame;
#[cfg(feature = "kerberos")]
mod kerberos;
mod sasl;
mod tls;

use std::collections::HashMap;
use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use kafka_protocol::messages::ApiKey;
use kafka_protocol::protocol::{Request, StrBytes, VersionRange};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

pub use self::dial::Dialer;
use super::error::{KafkaError, KafkaResult, Kind};

/// When bytes last came from a broker, on any of its connections.
pub type LastHeard = Arc<Mutex<Option<Instant>>>;

pub struct Connection {
    outgoing: mpsc::UnboundedSender<Outgoing>,
    /// Why it has closed, once it has.
    failure: Arc<OnceLock<KafkaError>>,
    /// Each unanswered request holds a copy.
    unanswered: Arc<()>,
    next_id: AtomicI32,
    client_id: StrBytes,
    /// By API key.
    versions: HashMap<i16, VersionRange>,
    /// A broker closes a connection that is used after its SASL session has ended (KIP-368).
    usable_until: Option<Instant>,
    last_used: Mutex<Instant>,
    _task: AbortOnDropHandle<()>,
}

#[derive(Clone, Copy)]
pub struct Limits {
    /// The longest that the broker may send no byte, once it is this request's turn.
    pub silence: Duration,
    pub frame_bytes: usize,
}

struct Outgoing {
    frame: Vec<u8>,
    awaited: Awaited,
}

struct Awaited {
    limits: Limits,
    begun: oneshot::Sender<Instant>,
    whole: oneshot::Sender<Bytes>,
    _counted: Arc<()>,
}

/// A request that has been queued for sending.
pub struct Sent<R> {
    id: i32,
    version: i16,
    begun: oneshot::Receiver<Instant>,
    whole: oneshot::Receiver<Bytes>,
    failure: Arc<OnceLock<KafkaError>>,
    request: std::marker::PhantomData<fn(R)>,
}

impl Connection {
    fn over(socket: impl AsyncRead + AsyncWrite + Send + 'static, client_id: &str, heard: LastHeard) -> Self {
        let ((outgoing, queued), failure) = (mpsc::unbounded_channel(), Arc::<OnceLock<_>>::default());
        Self {
            _task: AbortOnDropHandle::new(tokio::spawn(serve(socket, queued, heard, failure.clone()))),
            outgoing,
            failure,
            unanswered: Arc::default(),
            next_id: AtomicI32::new(0),
            client_id: client_id.to_owned().into(),
            versions: HashMap::new(),
            usable_until: None,
            last_used: Mutex::new(Instant::now()),
        }
    }

    pub fn is_usable(&self) -> bool {
        self.failure.get().is_none() && self.usable_until.is_none_or(|until| Instant::now() < until)
    }

    pub fn unanswered(&self) -> usize {
        Arc::strong_count(&self.unanswered) - 1
    }

    pub fn unused_for(&self) -> Duration {
        self.last_used.lock().unwrap().elapsed()
    }

    /// The highest version of a request, within `wanted`, that both sides have.
    pub fn version<R: Request>(&self, wanted: std::ops::RangeInclusive<i16>) -> KafkaResult<i16> {
        let ours = R::VERSIONS.intersect(&VersionRange { min: *wanted.start(), max: *wanted.end() });
        let shared = self.versions.get(&R::KEY).map(|theirs| theirs.intersect(&ours));
        shared.filter(|shared| !shared.is_empty()).map(|shared| shared.max).ok_or_else(|| {
            let name = ApiKey::try_from(R::KEY).map_or(R::KEY.to_string(), |key| format!("{key:?}"));
            KafkaError::new(Kind::Unsupported, format!("it lacks the request {name} in versions {ours}"))
        })
    }

    pub fn send<R: Request>(&self, request: &R, version: i16, limits: Limits) -> KafkaResult<Sent<R>> {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let frame = frame::encode(request, version, id, self.client_id.clone())?;
        let ((on_begun, begun), (on_whole, whole)) = (oneshot::channel(), oneshot::channel());
        let awaited = Awaited { limits, begun: on_begun, whole: on_whole, _counted: self.unanswered.clone() };
        *self.last_used.lock().unwrap() = Instant::now();
        // If the task has ended, the answer tells why.
        let _ = self.outgoing.send(Outgoing { frame, awaited });
        Ok(Sent { id, version, begun, whole, failure: self.failure.clone(), request: Default::default() })
    }
}

impl<R: Request> Sent<R> {
    /// When the answer's first bytes came. To be awaited once at most.
    pub async fn begun(&mut self) -> KafkaResult<Instant> {
        (&mut self.begun).await.map_err(|_| closed(&self.failure))
    }

    pub async fn answer(self) -> KafkaResult<R::Response> {
        let frame = self.whole.await.map_err(|_| closed(&self.failure))?;
        frame::decode::<R>(frame, self.version, self.id)
    }
}

fn closed(failure: &OnceLock<KafkaError>) -> KafkaError {
    failure.get().cloned().unwrap_or_else(|| KafkaError::new(Kind::Disconnected, "the connection was closed"))
}

/// Writes and reads side by side: a broker reads no further request while it cannot send an answer.
async fn serve(
    socket: impl AsyncRead + AsyncWrite,
    mut queued: mpsc::UnboundedReceiver<Outgoing>,
    heard: LastHeard,
    failure: Arc<OnceLock<KafkaError>>,
) {
    let (reader, mut writer) = tokio::io::split(socket);
    let (sent, mut in_order) = mpsc::unbounded_channel();
    let mut current = None;
    let write = async {
        while let Some(Outgoing { frame, awaited }) = queued.recv().await {
            if !awaited.whole.is_closed() && sent.send(awaited).is_ok() {
                // The reader has the better account of a broken connection, such as a TLS alert.
                let _ = async { writer.write_all(&frame).await.and(writer.flush().await) }.await;
            }
        }
        std::future::pending().await
    };
    let read = async {
        let mut reader = BufReader::new(reader);
        loop {
            let Awaited { limits, begun, whole, _counted: counted } = tokio::select! {
                biased;
                Some(awaited) = in_order.recv() => awaited,
                // A broker sends nothing unasked, so this is how an idle connection ends.
                unasked = reader.fill_buf() => in_order.try_recv().map_err(|_| frame::broken(unasked.err()))?,
            };
            // Kept outside, so that the failure is known before its caller looks for it.
            let (begun, _) = current.insert((Some(begun), whole));
            let on_bytes = || {
                let now = Instant::now();
                *heard.lock().unwrap() = Some(now);
                begun.take().map(|begun| begun.send(now));
            };
            let frame = frame::read(&mut reader, limits, on_bytes).await?;
            drop(counted);
            current.take().map(|(_, whole)| whole.send(frame));
        }
    };
    let Err::<std::convert::Infallible, _>(error) = tokio::select! {
        biased;
        never = write => never,
        failed = read => failed,
    };
    let _ = failure.set(error);
}
