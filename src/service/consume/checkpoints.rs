//! When a member's stream sends a checkpoint, and when it has to wait for one to be acknowledged.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::keeper::Keeper;
use super::options::Limits;
use crate::domain::ledger::{Reached, Tenure};
use crate::domain::partition::TopicPartition;
use crate::kafka::Step;
use crate::service::now_ms;
use crate::service::stream::{Pump, STALL};

/// A filter that seldom matches still lets the commit advance this often.
const LONGEST_GAP: Duration = Duration::from_secs(1);
/// A caller that acknowledges none gets no more checkpoints than this for dropped records alone.
const MOST_WITHOUT_RECORDS: usize = 1000;
const WAIT_SLICE: Duration = Duration::from_millis(50);

pub struct Checkpoints {
    keeper: Arc<Keeper>,
    limits: Limits,
    /// By the scan's lane.
    lanes: Vec<Lane>,
    advanced: bool,
    /// `Pump::records` at the last checkpoint, and when that was.
    last: (u64, Instant),
    /// The count of records at which `max_unacked` is reached, as far as was last seen.
    allowed: u64,
}

struct Lane {
    reached: Reached,
    is_in_a_checkpoint: bool,
}

impl Checkpoints {
    pub fn new(keeper: Arc<Keeper>, limits: Limits) -> Self {
        Self {
            keeper,
            limits,
            lanes: Vec::new(),
            advanced: false,
            last: (0, Instant::now()),
            allowed: limits.max_unacked,
        }
    }

    pub fn start(
        &mut self,
        lane: usize,
        partition: TopicPartition,
        tenure: Tenure,
        offset: i64,
        is_committed: bool,
    ) {
        let started =
            Lane { reached: Reached { partition, tenure, offset }, is_in_a_checkpoint: is_committed };
        match self.lanes.get_mut(lane) {
            Some(old) => *old = started,
            None => self.lanes.push(started),
        }
    }

    #[inline]
    pub fn reach(&mut self, lane: usize, offset: i64) {
        let lane = &mut self.lanes[lane];
        if lane.reached.offset != offset {
            (lane.reached.offset, lane.is_in_a_checkpoint, self.advanced) = (offset, false, true);
        }
    }

    pub fn has_advanced(&self) -> bool {
        self.advanced
    }

    /// After each record. It waits here rather than pausing at once, since a pause drops what was fetched ahead.
    #[inline]
    pub fn pace(&mut self, pump: &mut Pump) -> Step {
        // Before a send that may block, too, so that `ack_timeout` runs for a caller that has stopped reading.
        if pump.records - self.last.0 < self.limits.max_batch
            && pump.records < self.allowed
            && !pump.output.is_full()
        {
            return pump.pace();
        }
        self.send(pump);
        let began = Instant::now();
        while !self.wait_for_room(pump) {
            if !pump.send_all() || began.elapsed() > STALL || self.has_news() {
                return Step::Pause;
            }
        }
        if self.has_news() { Step::Pause } else { pump.pace() }
    }

    /// Whether fewer than `max_unacked` records are unacknowledged, after waiting a moment for that.
    pub fn wait_for_room(&mut self, pump: &mut Pump) -> bool {
        let (records, most) = (pump.records, self.limits.max_unacked);
        self.allowed = self.keeper.books().ledger.acknowledged_records() + most;
        if records >= self.allowed && pump.send_all() {
            self.keeper.wait_until(WAIT_SLICE, |books| records < books.ledger.acknowledged_records() + most);
            self.allowed = self.keeper.books().ledger.acknowledged_records() + most;
        }
        records < self.allowed
    }

    /// After each poll.
    pub fn send_if_due(&mut self, pump: &mut Pump, is_idle: bool) {
        let is_wanted = pump.records > self.last.0
            || self.keeper.books().ledger.pending_checkpoints() < MOST_WITHOUT_RECORDS;
        if self.advanced && is_wanted && (is_idle || self.last.1.elapsed() >= LONGEST_GAP) {
            self.send(pump);
        }
    }

    pub fn send(&mut self, pump: &mut Pump) {
        let unsent = |lane: &mut Lane| {
            (!std::mem::replace(&mut lane.is_in_a_checkpoint, true)).then(|| lane.reached.clone())
        };
        let moved = self.lanes.iter_mut().filter_map(unsent).collect();
        let number = self.keeper.books().ledger.checkpoint(pump.records, moved, now_ms());
        (self.advanced, self.last) = (false, (pump.records, Instant::now()));
        pump.output.event("checkpoint", &self.keeper.checkpoint_text(number));
    }

    fn has_news(&self) -> bool {
        !self.keeper.books().changes.is_empty()
    }
}
