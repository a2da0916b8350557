//! The way from a stream to its caller: a buffer, and a channel that holds few of them.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use bytes::Bytes;
use serde::Serialize;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use crate::domain::error::{Code, Error, Result};
use crate::domain::place::Note;

const CHUNK_BYTES: usize = 512 << 10;
/// Room for the line that fills a chunk, so that the buffer seldom has to grow.
const CHUNK_SLACK: usize = 16 << 10;
const CHUNKS_QUEUED: usize = 2;
/// Lines wait at most this long for company.
const LINGER: Duration = Duration::from_millis(20);
/// The status waits at most this long for Kafka's first answer, which tells whether reading is allowed.
const FIRST_ANSWER_WAIT: Duration = Duration::from_millis(500);

pub enum Chunk {
    Lines(Bytes),
    /// The last lines of a whole stream.
    End(Bytes),
}

/// NDJSON on its way to a caller. If the channel closes without `Chunk::End`, the stream was cut.
pub struct LineStream {
    pub job: String,
    pub notes: BTreeSet<Note>,
    pub chunks: mpsc::Receiver<Chunk>,
}

/// What ends a stream early, besides its caller's leaving.
#[derive(Clone, Default)]
pub struct Interrupts {
    pub cancelled: CancellationToken,
    pub shutdown: CancellationToken,
}

impl Interrupts {
    pub fn check(&self) -> Result<()> {
        if self.cancelled.is_cancelled() {
            Err(Code::Cancelled.because("The job was cancelled."))
        } else if self.shutdown.is_cancelled() {
            Err(Code::ShuttingDown
                .because("This replica is shutting down. Go on with `resume`, or call again."))
        } else {
            Ok(())
        }
    }

    pub async fn wait(&self) {
        tokio::select! {
            () = self.cancelled.cancelled() => {}
            () = self.shutdown.cancelled() => {}
        }
    }
}

pub struct Output {
    buffer: Vec<u8>,
    chunks: mpsc::Sender<Chunk>,
    /// Until this is used, a failure can still be the answer's status.
    opening: Option<oneshot::Sender<Result<()>>>,
    pub interrupts: Interrupts,
    last_sent: Instant,
    bytes_sent: u64,
}

impl Output {
    /// The future gives the stream once it has opened, or the error that it was refused with.
    pub fn new(
        job: &str,
        notes: BTreeSet<Note>,
        interrupts: Interrupts,
    ) -> (Self, impl Future<Output = Result<LineStream>> + use<>) {
        let ((sender, chunks), (opening, opened)) = (mpsc::channel(CHUNKS_QUEUED), oneshot::channel());
        let output = Self {
            buffer: Vec::with_capacity(CHUNK_BYTES + CHUNK_SLACK),
            chunks: sender,
            opening: Some(opening),
            interrupts,
            last_sent: Instant::now(),
            bytes_sent: 0,
        };
        let stream = LineStream { job: job.to_owned(), notes, chunks };
        let vanished =
            |_| Err(Code::Internal.because("The stream ended before it began. Please report this."));
        (output, async move { opened.await.unwrap_or_else(vanished).map(|()| stream) })
    }

    #[inline]
    pub fn buffer(&mut self) -> &mut Vec<u8> {
        &mut self.buffer
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.buffer.len() >= CHUNK_BYTES
    }

    pub fn is_due(&self, eager: bool) -> bool {
        self.is_full() || (self.opening.is_none() && (eager || self.last_sent.elapsed() >= LINGER))
    }

    /// How long a poll may wait without holding back lines.
    pub fn patience(&self, otherwise: Duration) -> Duration {
        if self.buffer.is_empty() { otherwise } else { otherwise.min(LINGER) }
    }

    /// Writes the line `{"name":value}`.
    pub fn event(&mut self, name: &str, value: &impl Serialize) {
        let line = std::collections::BTreeMap::from([(name, value)]);
        serde_json::to_writer(&mut self.buffer, &line).expect("events are plain data");
        self.buffer.push(b'\n');
    }

    pub fn caller_left(&self) -> bool {
        self.chunks.is_closed()
    }

    pub fn check(&self) -> Result<()> {
        if self.caller_left() { Err(caller_left()) } else { self.interrupts.check() }
    }

    /// Lets the status go out if Kafka has answered, or is slow to.
    pub fn open_if(&mut self, kafka_answered: bool) {
        if let Some(opening) =
            self.opening.take_if(|_| kafka_answered || self.last_sent.elapsed() > FIRST_ANSWER_WAIT)
        {
            let _ = opening.send(Ok(()));
        }
    }

    /// Sends the buffer, waiting while the caller is slow. Returns false, and keeps the buffer, if the caller
    /// takes longer than `patience` or the stream is to stop.
    pub async fn send_within(&mut self, patience: Duration) -> bool {
        if self.buffer.is_empty() {
            return true;
        }
        self.open_if(true);
        let chunks = self.chunks.clone();
        let room = tokio::select! {
            biased;
            room = tokio::time::timeout(patience, chunks.reserve()) => room.ok().and_then(Result::ok),
            () = self.interrupts.wait() => None,
        };
        room.map(|room| room.send(Chunk::Lines(self.take_lines()))).is_some()
    }

    /// Waits until the connection has taken all that was sent, or has broken.
    pub async fn drained(&self) {
        let _ = self.chunks.reserve_many(CHUNKS_QUEUED).await;
    }

    /// Sends the last lines. After a failure they end in an error line, and the stream is cut.
    pub async fn close(mut self, failure: Option<Error>) {
        if let Some(error) = &failure {
            // Kafka tells of a missing Read ACL only in its answer to the first fetch or join.
            if let Some(opening) =
                self.opening.take_if(|_| matches!(error.code, Code::KafkaDenied | Code::InvalidRequest))
            {
                let _ = opening.send(Err(error.clone()));
                return;
            }
            self.event("error", error);
        }
        let lines = Bytes::from(std::mem::take(&mut self.buffer));
        // Queued before the status goes out, so that a short answer takes a single write.
        let _ =
            self.chunks.send(if failure.is_some() { Chunk::Lines(lines) } else { Chunk::End(lines) }).await;
        self.open_if(true);
    }

    pub fn bytes_written(&self) -> u64 {
        self.bytes_sent + self.buffer.len() as u64
    }

    fn take_lines(&mut self) -> Bytes {
        self.last_sent = Instant::now();
        self.bytes_sent += self.buffer.len() as u64;
        if self.is_full() {
            return std::mem::replace(&mut self.buffer, Vec::with_capacity(CHUNK_BYTES + CHUNK_SLACK)).into();
        }
        let lines = Bytes::copy_from_slice(&self.buffer);
        self.buffer.clear();
        lines
    }
}

pub fn caller_left() -> Error {
    Code::Cancelled.because("The caller hung up, or stopped reading for longer than --client-timeout.")
}
