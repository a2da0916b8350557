//! Fetching partitions from given offsets, without a gap or a repeat.
//!
//! ```text
//! Fetcher ── assignments ──▶ driver task ── requests ──▶ brokers
//!    ▲                       │ FetchState
//!    └─ whole batches, in ───┘
//!       a queue bounded by bytes
//! ```
//!
//! `FetchState` decides everything and does no I/O. The driver carries out its requests. Nothing is unpacked here.

mod accept;
mod budget;
mod driver;
mod exchange;
mod partition;
mod request;
mod sizing;
mod stall;
mod state;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

pub use self::budget::Budget;
use self::budget::Reservation;
use super::Cluster;
use super::batch::{Batch, Flaw};
use crate::domain::cursor::Cursor;
use crate::domain::error::{Code, Error};
use crate::domain::partition::{Isolation, TopicPartition};
use crate::domain::topic::Topic;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Reads up to ends that were in the log at the cursors' leader epochs.
    Range,
    /// The same, and keeps transaction markers.
    RangeWithMarkers,
    /// Reads whatever comes. An end, if there is one, may move.
    Follow,
    /// Fetches a batch or two of each partition, and no more until it is assigned again.
    Probe,
}

impl Purpose {
    fn is_range(self) -> bool {
        matches!(self, Self::Range | Self::RangeWithMarkers)
    }
}

/// One assignment of one partition. What was fetched under an earlier one is to be dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ticket {
    /// Partitions are numbered from 0, in the order in which they were first assigned.
    pub index: usize,
    generation: u64,
}

/// Those of one partition come in order.
pub struct Delivery {
    pub ticket: Ticket,
    pub content: Content,
    /// Where the partition stands after it.
    pub next: i64,
    pub leader_epoch: Option<i32>,
    /// Its share of the queue, which is free again when the last copy is dropped.
    pub memory: Option<Arc<Reservation>>,
}

pub enum Content {
    /// Checked, and less markers and aborted records. The first may begin before the position, and the last may
    /// reach past the end.
    Batches(Vec<Batch>),
    /// Retention or truncation has removed these offsets.
    Lost(std::ops::Range<i64>),
    /// The partition's last.
    Failed(Error),
}

enum Command {
    Assign(Ticket, Arc<Topic>, i32, Cursor),
    SetEnd(usize, i64),
}

#[derive(Default)]
struct Observed {
    quota_wait_ms: AtomicU64,
    has_fetched_by_name: AtomicBool,
}

/// Dropping it cancels every fetch.
pub struct Fetcher {
    /// In lists, so that partitions that are assigned together share their first fetch.
    commands: mpsc::UnboundedSender<Vec<Command>>,
    unsent: Vec<Command>,
    deliveries: mpsc::UnboundedReceiver<Delivery>,
    generations: Vec<u64>,
    observed: Arc<Observed>,
    _driver: AbortOnDropHandle<()>,
}

impl Fetcher {
    pub fn start(cluster: Arc<Cluster>, purpose: Purpose, isolation: Isolation) -> Self {
        let ((commands, commanded), (deliver, deliveries)) =
            (mpsc::unbounded_channel(), mpsc::unbounded_channel());
        let (observed, runtime) = (Arc::<Observed>::default(), cluster.router.runtime.clone());
        let driver =
            runtime.spawn(driver::run(cluster, purpose, isolation, commanded, deliver, observed.clone()));
        Self {
            commands,
            unsent: Vec::new(),
            deliveries,
            generations: Vec::new(),
            observed,
            _driver: AbortOnDropHandle::new(driver),
        }
    }

    /// Fetches under `cursor` from the next `flush` on. A new partition takes the next `index`.
    pub fn assign(&mut self, index: usize, topic: &Arc<Topic>, partition: i32, cursor: Cursor) {
        self.generations.resize(self.generations.len().max(index + 1), 0);
        self.generations[index] += 1;
        let ticket = Ticket { index, generation: self.generations[index] };
        self.unsent.push(Command::Assign(ticket, topic.clone(), partition, cursor));
    }

    pub fn set_end(&mut self, index: usize, end: i64) {
        self.unsent.push(Command::SetEnd(index, end));
    }

    pub fn flush(&mut self) {
        if !self.unsent.is_empty() {
            let _ = self.commands.send(std::mem::take(&mut self.unsent));
        }
    }

    pub fn is_current(&self, ticket: Ticket) -> bool {
        self.generations[ticket.index] == ticket.generation
    }

    /// Safe to cancel.
    pub async fn next(&mut self) -> Result<Delivery, Error> {
        self.flush();
        let stopped = || Code::Internal.because("Fetching has stopped without a reason. Please report this.");
        self.deliveries.recv().await.ok_or_else(stopped)
    }

    pub fn try_next(&mut self) -> Option<Delivery> {
        self.deliveries.try_recv().ok()
    }

    /// How long brokers have told it to wait, in all, on account of a quota.
    pub fn quota_wait_ms(&self) -> u64 {
        self.observed.quota_wait_ms.load(Ordering::Relaxed)
    }

    /// Before Fetch version 13 (KIP-516), a broker serves a deleted topic's namesake without a word.
    pub fn has_fetched_by_name(&self) -> bool {
        self.observed.has_fetched_by_name.load(Ordering::Relaxed)
    }
}

pub fn corrupt(at: &TopicPartition, offset: i64, flaw: &Flaw) -> Error {
    let detail =
        format!("The batch at offset {offset} of {at} cannot be read ({flaw}). Read on from a later offset.");
    Code::CorruptRecord.because(detail).with("partition", at.partition).with("offset", offset)
}
