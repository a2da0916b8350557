//! A member's stream: the records of its partitions, between lines on ownership and checkpoints.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::runtime::Handle;

use super::checkpoints::Checkpoints;
use super::keeper::{Keeper, Ownership};
use super::starts::Starts;
use crate::domain::error::{Code, Error, Result};
use crate::domain::job::Job;
use crate::domain::partition::{PerPartition, TopicPartition};
use crate::domain::range::Range;
use crate::kafka::Scan;
use crate::service::jobs::RunningJob;
use crate::service::stream::{Interrupts, Pump, Watch};

const POLL: Duration = Duration::from_millis(50);
/// The stream counts as idle when no record has come for this long.
const IDLE: Duration = Duration::from_millis(5);
const LAST_ACK_WAIT: Duration = Duration::from_secs(10);
/// When the last checkpoint covers nothing new, this only spares a prompt acknowledgement its 409.
const COURTESY_WAIT: Duration = Duration::from_millis(500);

pub struct Delivery {
    pub scan: Scan,
    pub keeper: Arc<Keeper>,
    pub starts: Starts,
    pub checkpoints: Checkpoints,
    pub watch: Watch,
    pub owned: PerPartition<Range>,
}

impl Delivery {
    /// Blocks until the stream ends, and tells why it did.
    pub fn run(mut self, pump: &mut Pump, running: &mut RunningJob) -> Error {
        let Err(error) = self.deliver(pump, running);
        self.scan.pause();
        self.note_progress(pump, &mut running.stored.job);
        if let Some(failure) = self.keeper.books().failure.clone() {
            return failure;
        }
        if matches!(error.code, Code::Cancelled | Code::ShuttingDown) && !pump.output.caller_left() {
            self.offer_last_checkpoint(pump);
        }
        error
    }

    fn deliver(&mut self, pump: &mut Pump, running: &mut RunningJob) -> Result<std::convert::Infallible> {
        loop {
            pump.settle(&mut self.scan, true)?;
            self.watch.news()?;
            self.follow_changes(pump, &mut running.stored.job)?;
            if running.is_due_to_publish() {
                self.note_progress(pump, &mut running.stored.job);
                running.publish();
            }
            if !self.checkpoints.wait_for_room(pump) {
                continue;
            }
            let (checkpoints, scanned) = (&mut self.checkpoints, pump.scanned);
            self.scan.poll(
                if checkpoints.has_advanced() { IDLE } else { pump.output.patience(POLL) },
                |lane, record| {
                    pump.take(record)?;
                    checkpoints.reach(lane, record.offset + 1);
                    Ok(checkpoints.pace(pump))
                },
            )?;
            // Markers and skipped losses move a position without a record.
            for (lane, (_, cursor)) in self.scan.cursors().enumerate() {
                checkpoints.reach(lane, cursor.position());
            }
            checkpoints.send_if_due(pump, pump.scanned == scanned);
        }
    }

    fn follow_changes(&mut self, pump: &mut Pump, job: &mut Job) -> Result<()> {
        loop {
            let Some(change) = self.keeper.books().changes.pop_front() else { return Ok(()) };
            self.checkpoints.send_if_due(pump, true);
            match change {
                Ownership::Revoked(partitions) if partitions.is_empty() => {}
                Ownership::Revoked(partitions) => {
                    for partition in &partitions {
                        self.scan.set_end(partition, 0);
                        self.owned.remove(partition);
                    }
                    pump.output.event("revoked", &partitions);
                }
                Ownership::Assigned(partitions, tenure) => {
                    for start in Handle::current().block_on(self.starts.of(&partitions))? {
                        let at: TopicPartition = start.topic.partition(start.range.partition);
                        let lane = self.scan.add(&start.topic, at.partition, start.range.cursor())?;
                        self.checkpoints.start(
                            lane,
                            at.clone(),
                            tenure,
                            start.range.from,
                            start.is_committed,
                        );
                        job.lost.extend(start.lost);
                        self.owned.insert(at, start.range);
                    }
                    pump.output.event("assigned", &partitions);
                }
            }
        }
    }

    fn offer_last_checkpoint(&mut self, pump: &mut Pump) {
        let has_news =
            self.checkpoints.has_advanced() || self.keeper.books().ledger.pending_checkpoints() > 0;
        let deadline = Instant::now() + if has_news { LAST_ACK_WAIT } else { COURTESY_WAIT };
        self.checkpoints.send(pump);
        pump.output.interrupts = Interrupts::default();
        // A caller too slow to get this checkpoint may still acknowledge an earlier one meanwhile.
        pump.output.send_within(LAST_ACK_WAIT);
        let is_over =
            |books: &super::keeper::Books| books.ledger.pending_checkpoints() == 0 || books.failure.is_some();
        while Instant::now() < deadline
            && !pump.output.caller_left()
            && !self.keeper.wait_until(POLL, is_over)
        {}
    }

    fn note_progress(&mut self, pump: &mut Pump, job: &mut Job) {
        for (at, cursor) in self.scan.cursors() {
            if let Some(range) = self.owned.get_mut(at) {
                range.position = cursor.position();
            }
        }
        job.partitions = self.owned.values().cloned().collect();
        job.lost.extend(self.scan.take_lost());
        pump.count_into(job);
    }
}
