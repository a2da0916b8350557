//! When a member's stream sends a checkpoint, and when it has to wait for one to be acknowledged.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::keeper::{Books, Keeper};
use super::options::Limits;
use crate::domain::cursor::Cursor;
use crate::domain::ledger::Reached;
use crate::service::now_ms;
use crate::service::stream::Pump;

/// A filter that seldom matches still lets the commit advance this often.
const LONGEST_GAP: Duration = Duration::from_secs(1);
/// A caller that acknowledges none gets no more checkpoints than this for dropped records alone.
const MOST_WITHOUT_RECORDS: usize = 1000;
const WAIT_SLICE: Duration = Duration::from_millis(50);

pub struct Checkpoints {
    keeper: Arc<Keeper>,
    limits: Limits,
    /// By the scan's index.
    partitions: Vec<Progress>,
    advanced: bool,
    /// `Pump::records` at the last checkpoint, and when that was.
    last: (u64, Instant),
    /// The count of records at which `max_unacked` is reached, as far as was last seen.
    allowed: u64,
}

struct Progress {
    reached: Reached,
    is_in_a_checkpoint: bool,
}

impl Checkpoints {
    pub fn new(keeper: Arc<Keeper>, limits: Limits) -> Self {
        Self {
            keeper,
            limits,
            partitions: Vec::new(),
            advanced: false,
            last: (0, Instant::now()),
            allowed: limits.max_unacked,
        }
    }

    pub fn start(&mut self, index: usize, reached: Reached, is_committed: bool) {
        let started = Progress { reached, is_in_a_checkpoint: is_committed };
        match self.partitions.get_mut(index) {
            Some(old) => *old = started,
            None => self.partitions.push(started),
        }
    }

    pub fn reach(&mut self, index: usize, cursor: Cursor) {
        let Progress { reached, is_in_a_checkpoint } = &mut self.partitions[index];
        if reached.offset != cursor.position() {
            (reached.offset, reached.leader_epoch) = (cursor.position(), cursor.leader_epoch());
            (*is_in_a_checkpoint, self.advanced) = (false, true);
        }
    }

    pub fn has_advanced(&self) -> bool {
        self.advanced
    }

    /// Whether a checkpoint must come before the next record. One also comes before a send that may wait, so that
    /// `ack_timeout` runs for a caller that has stopped reading.
    #[inline]
    pub fn is_due(&self, pump: &Pump) -> bool {
        pump.records - self.last.0 >= self.limits.max_batch
            || pump.records >= self.allowed
            || pump.output.is_full()
    }

    /// Whether fewer than `max_unacked` records are unacknowledged, after waiting a moment for that.
    pub async fn wait_for_room(&mut self, pump: &mut Pump) -> bool {
        let (records, most) = (pump.records, self.limits.max_unacked);
        let allowed = |books: &Books| books.ledger.acknowledged_records() + most;
        if records >= allowed(&self.keeper.books()) && pump.output.send_within(WAIT_SLICE).await {
            self.keeper.wait_until(WAIT_SLICE, |books| records < allowed(books)).await;
        }
        self.allowed = allowed(&self.keeper.books());
        records < self.allowed
    }

    /// After each poll.
    pub fn send_if_due(&mut self, pump: &mut Pump, is_idle: bool) {
        let is_wanted = pump.records > self.last.0
            || self.keeper.books().ledger.pending_checkpoints() < MOST_WITHOUT_RECORDS;
        if self.advanced
            && is_wanted
            && (is_idle || self.is_due(pump) || self.last.1.elapsed() >= LONGEST_GAP)
        {
            self.send(pump);
        }
    }

    pub fn send(&mut self, pump: &mut Pump) {
        let unsent = |it: &mut Progress| {
            (!std::mem::replace(&mut it.is_in_a_checkpoint, true)).then(|| it.reached.clone())
        };
        let moved = self.partitions.iter_mut().filter_map(unsent).collect();
        let number = self.keeper.books().ledger.checkpoint(pump.records, moved, now_ms());
        (self.advanced, self.last) = (false, (pump.records, Instant::now()));
        pump.output.event("checkpoint", &self.keeper.checkpoint_text(number));
    }
}
