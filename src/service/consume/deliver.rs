//! A member's stream: the records of its partitions, between lines on ownership and checkpoints.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::checkpoints::Checkpoints;
use super::keeper::{Books, Keeper, Ownership};
use super::starts::Starts;
use crate::domain::error::{Code, Error, Result};
use crate::domain::job::{Job, JobState};
use crate::domain::ledger::Reached;
use crate::domain::partition::PerPartition;
use crate::domain::range::Range;
use crate::kafka::Scan;
use crate::service::jobs::RunningJob;
use crate::service::stream::{self, Interrupts, Pump, Role, STALL, Watch};

const POLL: Duration = Duration::from_millis(50);
/// The stream counts as idle when no record has come for this long.
const IDLE: Duration = Duration::from_millis(5);
const LAST_ACK_WAIT: Duration = Duration::from_secs(10);
/// When the last checkpoint covers nothing new, this only spares a prompt acknowledgement its 409.
const COURTESY_WAIT: Duration = Duration::from_millis(500);

pub struct Member {
    keeper: Arc<Keeper>,
    starts: Starts,
    checkpoints: Checkpoints,
    watch: Watch,
    owned: PerPartition<Range>,
    /// `Pump::scanned` before the last poll.
    scanned: u64,
    /// When `max_unacked` last let records through.
    had_room: Instant,
}

impl Member {
    pub fn new(keeper: Arc<Keeper>, starts: Starts, checkpoints: Checkpoints, watch: Watch) -> Self {
        Self {
            keeper,
            starts,
            checkpoints,
            watch,
            owned: PerPartition::new(),
            scanned: 0,
            had_room: Instant::now(),
        }
    }

    /// Runs until the stream ends, and tells why it did.
    pub async fn run(mut self, scan: Scan, pump: &mut Pump, running: &mut RunningJob) -> Error {
        let error = stream::run(&mut self, scan, pump, running).await.expect_err("a member has no end");
        if let Some(failure) = self.keeper.books().failure.clone() {
            return failure;
        }
        if matches!(error.code, Code::Cancelled | Code::ShuttingDown) && !pump.output.caller_left() {
            self.offer_last_checkpoint(pump).await;
        }
        error
    }

    async fn follow_changes(&mut self, scan: &mut Scan, pump: &mut Pump, job: &mut Job) -> Result<()> {
        loop {
            let Some(change) = self.keeper.books().changes.pop_front() else { return Ok(()) };
            self.checkpoints.send_if_due(pump, true);
            match change {
                Ownership::Revoked(partitions) if partitions.is_empty() => {}
                Ownership::Revoked(partitions) => {
                    for partition in &partitions {
                        scan.set_end(partition, 0);
                        self.owned.remove(partition);
                    }
                    pump.output.event("revoked", &partitions);
                }
                Ownership::Assigned(partitions, tenure) => {
                    for start in self.starts.of(&partitions).await? {
                        let (at, cursor) =
                            (start.topic.partition(start.range.partition), start.range.cursor());
                        let index = scan.add(&start.topic, at.partition, cursor)?;
                        let (offset, leader_epoch) = (cursor.position(), cursor.leader_epoch());
                        let reached = Reached { partition: at.clone(), tenure, offset, leader_epoch };
                        self.checkpoints.start(index, reached, start.is_committed);
                        job.lost.extend(start.lost);
                        self.owned.insert(at, start.range);
                    }
                    pump.output.event("assigned", &partitions);
                }
            }
        }
    }

    async fn offer_last_checkpoint(&mut self, pump: &mut Pump) {
        let has_news =
            self.checkpoints.has_advanced() || self.keeper.books().ledger.pending_checkpoints() > 0;
        let deadline = Instant::now() + if has_news { LAST_ACK_WAIT } else { COURTESY_WAIT };
        self.checkpoints.send(pump);
        pump.output.interrupts = Interrupts::default();
        // A caller too slow to get this checkpoint may still acknowledge an earlier one meanwhile.
        pump.output.send_within(LAST_ACK_WAIT).await;
        let is_over = |books: &Books| books.ledger.pending_checkpoints() == 0 || books.failure.is_some();
        while Instant::now() < deadline
            && !pump.output.caller_left()
            && !self.keeper.wait_until(POLL, is_over).await
        {}
    }
}

impl Role for Member {
    fn is_eager(&self) -> bool {
        true
    }

    fn after_poll(&mut self, scan: &Scan, pump: &mut Pump) -> Result<Option<JobState>> {
        // Markers and skipped losses move a position without a record.
        for (index, (_, cursor)) in scan.cursors().enumerate() {
            self.checkpoints.reach(index, cursor);
        }
        let is_idle = std::mem::replace(&mut self.scanned, pump.scanned) == pump.scanned;
        self.checkpoints.send_if_due(pump, is_idle);
        Ok(None)
    }

    async fn before_poll(
        &mut self,
        scan: &mut Scan,
        pump: &mut Pump,
        job: &mut Job,
    ) -> Result<Option<Duration>> {
        self.watch.news()?;
        self.follow_changes(scan, pump, job).await?;
        if !self.checkpoints.wait_for_room(pump).await {
            if self.had_room.elapsed() > STALL {
                scan.suspend();
            }
            return Ok(None);
        }
        self.had_room = Instant::now();
        Ok(Some(if self.checkpoints.has_advanced() { IDLE } else { POLL }))
    }

    #[inline]
    fn is_poll_over(&self, pump: &Pump) -> bool {
        self.checkpoints.is_due(pump)
    }

    fn note_progress(&mut self, scan: &mut Scan, job: &mut Job) {
        for (at, cursor) in scan.cursors() {
            if let Some(range) = self.owned.get_mut(at) {
                (range.position, range.leader_epoch) = (cursor.position(), cursor.leader_epoch());
            }
        }
        job.partitions = self.owned.values().cloned().collect();
        job.lost.extend(scan.take_lost());
    }
}
