//! One partition of a fetcher: where it stands, and what it makes of each answer.
//!
//! ```text
//!            ┌─ any other retriable error ──▶ needs its leader ◀─────────────┐
//!            │                                  │ same epoch  │ a later one  │ a later epoch
//! fetchable ─┤ ◀────────────────────────────────┘             ▼              │
//!     ▲      │                                          needs validation     │
//!     │      └─ OFFSET_OUT_OF_RANGE ──▶ needs its log ────────│──────────────┘
//!     └──────── less what is lost ◀───────────┴───────────────┘
//! ```
//!
//! A position is known to hold under `leader_epoch`. A later leader may lack records that the earlier one served,
//! and have others at their offsets, so it is first asked where that epoch ended (KIP-320).

use std::sync::Arc;
use std::time::Duration;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::fetch_response::PartitionData;
use tokio::time::Instant;
use uuid::Uuid;

use super::accept::accept;
use super::sizing::Shape;
use super::{Content, Delivery, Purpose, Ticket, corrupt};
use crate::domain::cursor::Cursor;
use crate::domain::error::Error;
use crate::domain::partition::{Isolation, TopicPartition};
use crate::domain::topic::{Log, Topic};
use crate::kafka::batch;
use crate::kafka::error::{About, KafkaError, KafkaResult, Kind};
use crate::kafka::messages::known;
use crate::kafka::offsets::EpochEnd;
use crate::kafka::routing::{Backoff, topic_uuid};

/// Then the leader is asked again, as Java does after `metadata.max.age.ms` (KIP-392).
const READ_REPLICA_LIFE: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    Leader,
    Validation,
    Log,
    Fetch { broker: i32 },
}

/// A batch whose base offset was lowered makes an answer begin too early or, if the broker passes over it, too late.
/// Fetching from one offset before brings it along with the batch before it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum GapCheck {
    NotBegun,
    StepBack,
    Done,
}

pub struct Partition {
    pub at: TopicPartition,
    pub topic: Arc<Topic>,
    pub topic_id: Uuid,
    pub ticket: Ticket,
    purpose: Purpose,
    /// The next offset to fetch.
    pub offset: i64,
    pub end: Option<i64>,
    leader_epoch: Option<i32>,
    /// The latest epoch under which the position was validated.
    validated: Option<i32>,
    /// A range's offsets from here on were truncated.
    truncated_at: Option<i64>,
    /// The leader and its epoch, by the newest metadata.
    leader: Option<i32>,
    pub current_epoch: Option<i32>,
    read_replica: Option<(i32, Instant)>,
    /// As of the last answer.
    pub log: Option<Log>,
    /// The high watermark under `leader_epoch`, as last seen. It outlasts an assignment.
    seen_end: i64,
    /// The offset and length of the batch at which the last answer was cut short.
    pub announced: Option<(i64, usize)>,
    gap_check: GapCheck,
    /// Answers in a row that brought only markers and aborted records.
    pub barren_answers: u32,
    trouble: Option<Need>,
    pub is_in_flight: bool,
    /// Failed, or a probe that has been served.
    is_parked: bool,
    pub retry_at: Option<Instant>,
    backoff: Backoff,
}

impl Partition {
    pub fn new(ticket: Ticket, topic: Arc<Topic>, partition: i32, cursor: Cursor, purpose: Purpose) -> Self {
        let mut new = Self {
            at: topic.partition(partition),
            topic_id: topic_uuid(&topic),
            topic: topic.clone(),
            ticket,
            purpose,
            offset: cursor.position(),
            end: cursor.end(),
            leader_epoch: cursor.leader_epoch(),
            validated: None,
            truncated_at: None,
            leader: None,
            current_epoch: None,
            read_replica: None,
            log: None,
            seen_end: 0,
            announced: None,
            gap_check: GapCheck::NotBegun,
            barren_answers: 0,
            trouble: None,
            is_in_flight: false,
            is_parked: false,
            retry_at: None,
            backoff: Backoff::default(),
        };
        new.learn_leader(&topic);
        new
    }

    /// Keeps what an earlier assignment has learnt about the brokers.
    pub fn succeed(&mut self, earlier: &Self) {
        if earlier.current_epoch >= self.current_epoch {
            (self.leader, self.current_epoch, self.read_replica) =
                (earlier.leader, earlier.current_epoch, earlier.read_replica);
        }
        if earlier.leader_epoch == self.leader_epoch {
            self.seen_end = earlier.seen_end;
        }
    }

    pub fn is_active(&self) -> bool {
        !self.is_parked && self.end.is_none_or(|end| self.offset < end)
    }

    /// Whether offsets that are known to exist have yet to come.
    pub fn is_owed(&self) -> bool {
        self.is_active() && self.end.is_some()
    }

    /// Whether its last answer was an error that it has yet to get over.
    pub fn is_troubled(&self) -> bool {
        self.trouble.is_some()
    }

    pub fn need(&self, now: Instant) -> Option<Need> {
        if !self.is_active() || self.is_in_flight || self.retry_at.is_some_and(|at| now < at) {
            return None;
        }
        let replica = self.read_replica.filter(|&(_, until)| now < until).map(|(replica, _)| replica);
        Some(match (self.trouble, self.leader) {
            (Some(need), _) => need,
            (None, None) => Need::Leader,
            _ if self.leader_epoch.is_some()
                && self.leader_epoch.max(self.validated) < self.current_epoch =>
            {
                Need::Validation
            }
            (None, Some(leader)) => Need::Fetch { broker: replica.unwrap_or(leader) },
        })
    }

    pub fn leader_epoch(&self) -> Option<i32> {
        self.leader_epoch
    }

    pub fn fetch_offset(&self) -> i64 {
        self.offset - i64::from(self.gap_check == GapCheck::StepBack)
    }

    /// The offsets that a fetch could bring at once, as far as is known.
    pub fn backlog(&self, isolation: Isolation) -> Option<i64> {
        let log_end = self.log.map(|log| log.visible_end(isolation));
        Some((log_end.into_iter().chain(self.end).min()? - self.offset).max(0))
    }

    /// Metadata from a broker that lags is passed over.
    pub fn learn_leader(&mut self, topic: &Topic) {
        let Some(info) = topic.partitions.get(self.at.partition as usize) else { return };
        if info.leader_epoch.is_none() || info.leader_epoch >= self.current_epoch {
            (self.leader, self.current_epoch) = (info.leader, info.leader_epoch);
        }
    }

    pub fn on_metadata(&mut self, topic: &Topic, now: Instant) {
        self.learn_leader(topic);
        match self.leader {
            Some(_) => self.trouble = None,
            None => self.retry(now),
        }
    }

    pub fn on_epoch_end(&mut self, end: EpochEnd, now: Instant, out: &mut Vec<Delivery>) {
        // A deposed leader does not know where its own epoch ended.
        if end.as_of < self.current_epoch {
            return self.retry(now);
        }
        self.validated = self.current_epoch;
        if let Some(offset) = end.offset {
            self.truncate(offset, out);
        }
    }

    /// After OFFSET_OUT_OF_RANGE.
    pub fn on_log(&mut self, log: Log, now: Instant, out: &mut Vec<Delivery>) {
        self.trouble = None;
        if log.leader_epoch != self.current_epoch || (log.start..=log.end).contains(&self.offset) {
            self.retry(now);
        } else if self.offset < log.start {
            let to = self.end.map_or(log.start, |end| end.min(log.start));
            self.lose(self.offset..to, to, out);
            self.lose_truncated(out);
        } else {
            self.truncate(log.end, out);
        }
    }

    /// Returns an error that it will try to get over.
    pub fn on_fetched(
        &mut self,
        data: PartitionData,
        isolation: Isolation,
        shape: &mut Shape,
        now: Instant,
        out: &mut Vec<Delivery>,
    ) -> KafkaResult<()> {
        if let Err(error) = KafkaError::check(data.error_code) {
            return self.on_error(error, now, out);
        }
        if let Some(replica) = known(data.preferred_read_replica.0) {
            self.read_replica = Some((replica, now + READ_REPLICA_LIFE));
            return Ok(());
        }
        let last_stable = known(data.last_stable_offset).unwrap_or(data.high_watermark);
        let is_first =
            self.log.replace(Log::new(data.log_start_offset, last_stable, data.high_watermark)).is_none();
        let records = data.records.unwrap_or_default();
        if self.should_step_back(&records, data.log_start_offset, is_first) {
            self.gap_check = GapCheck::StepBack;
            return Ok(());
        }
        if self.gap_check == GapCheck::StepBack && !records.is_empty() {
            self.gap_check = GapCheck::Done;
        }

        let aborted = data.aborted_transactions.filter(|_| isolation == Isolation::ReadCommitted);
        let end = self.end.into_iter().chain(self.truncated_at).min().unwrap_or(i64::MAX);
        let has_records = !records.is_empty();
        let (aborted, keeps_markers) =
            (aborted.unwrap_or_default(), self.purpose == Purpose::RangeWithMarkers);
        let accepted = accept(records, self.offset..end, data.high_watermark, aborted, keeps_markers);
        let (offsets, epoch_before) = (accepted.next - self.offset, self.leader_epoch);
        if has_records {
            shape.measure(accepted.bytes, offsets, accepted.largest_batch);
            self.announced = accepted.announced;
        }
        // A range keeps the epoch of its plan, under which alone its end means anything.
        if !self.purpose.is_range() || self.leader_epoch.is_none() {
            (self.leader_epoch, self.seen_end) = (self.current_epoch, data.high_watermark);
        }
        (self.offset, self.backoff) = (accepted.next, Backoff::default());
        if offsets > 0 {
            self.gap_check = GapCheck::NotBegun;
            self.barren_answers = if accepted.batches.is_empty() { self.barren_answers + 1 } else { 0 };
            self.is_parked = self.purpose == Purpose::Probe && !accepted.batches.is_empty();
        } else if self.is_owed() && self.backlog(isolation) == Some(0) {
            // A follower trails its leader, and one that has fallen out of sync would do so for good.
            self.read_replica = None;
        }
        if offsets > 0 || is_first || self.leader_epoch != epoch_before {
            out.push(self.delivery(Content::Batches(accepted.batches)));
        }
        match accepted.flaw {
            Some(flaw) if !self.is_parked => self.fail(corrupt(&self.at, self.offset, &flaw), out),
            _ => self.lose_truncated(out),
        }
        Ok(())
    }

    fn should_step_back(&self, records: &[u8], log_start: i64, is_first: bool) -> bool {
        let first = batch::announced(records).map(|(offset, _)| offset);
        // Only an assignment's own offset may lie within a batch.
        first.is_some_and(|first| first > self.offset || (first < self.offset && !is_first))
            && first != self.announced.map(|(offset, _)| offset)
            && self.gap_check == GapCheck::NotBegun
            && self.offset > log_start.max(0)
            && self.purpose != Purpose::Probe
    }

    /// Returns the error if it will try to get over it.
    pub fn on_error(&mut self, error: KafkaError, now: Instant, out: &mut Vec<Delivery>) -> KafkaResult<()> {
        use ResponseError::*;
        let was_at_replica = self.read_replica.take().is_some();
        match error.kind {
            Kind::Response(OffsetOutOfRange) if self.gap_check == GapCheck::StepBack => {
                self.gap_check = GapCheck::Done
            }
            // Only the leader knows what is out of range (KIP-392).
            Kind::Response(OffsetOutOfRange) if was_at_replica => self.retry(now),
            Kind::Response(OffsetOutOfRange) => self.trouble = Some(Need::Log),
            Kind::Response(CorruptMessage) => {
                self.fail(corrupt(&self.at, self.offset, &error.to_string()), out)
            }
            // A read from tiered storage that fails or times out has no code of its own.
            kind if error.is_retriable() || kind == Kind::Response(UnknownServerError) => {
                self.retry(now);
                return Err(error);
            }
            _ => self.fail(error.explain(About::Topic { topic: &self.at.topic, needs: "Read" }), out),
        }
        Ok(())
    }

    /// Asks for its leader after a pause.
    pub fn retry(&mut self, now: Instant) {
        (self.trouble, self.retry_at) = (Some(Need::Leader), Some(now + self.backoff.next()));
    }

    pub fn fail(&mut self, error: Error, out: &mut Vec<Delivery>) {
        self.is_parked = true;
        out.push(self.delivery(Content::Failed(error)));
    }

    /// Whatever the log held from `offset` on is gone.
    pub fn truncate(&mut self, offset: i64, out: &mut Vec<Delivery>) {
        // A follower's end that moved after the election is of the new log.
        let old_end = self.end.map_or(0, |end| end.min(self.seen_end)).max(self.offset);
        if self.purpose.is_range() {
            self.truncated_at = self.truncated_at.into_iter().chain([offset]).min();
            self.lose_truncated(out);
        } else if offset < old_end {
            (self.leader_epoch, self.seen_end) = (self.current_epoch, offset);
            self.lose(offset..old_end, offset.min(self.offset), out);
        }
    }

    /// A range is read up to the truncation, and never beyond: what lies there now is not what was asked for.
    fn lose_truncated(&mut self, out: &mut Vec<Delivery>) {
        if let (Some(truncated_at), Some(end)) = (self.truncated_at, self.end)
            && (truncated_at..end).contains(&self.offset)
        {
            self.lose(self.offset..end, end, out);
        }
    }

    pub fn lose(&mut self, offsets: std::ops::Range<i64>, next: i64, out: &mut Vec<Delivery>) {
        (self.offset, self.announced, self.gap_check) = (next, None, GapCheck::NotBegun);
        out.push(self.delivery(Content::Lost(offsets)));
    }

    fn delivery(&self, content: Content) -> Delivery {
        Delivery {
            ticket: self.ticket,
            content,
            next: self.offset,
            leader_epoch: self.leader_epoch,
            memory: None,
        }
    }
}
