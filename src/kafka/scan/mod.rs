//! Records of partitions from given offsets, each once and in order: what every stream reads.
//!
//! Records are visited on the task that polls it. Fetching and unpacking run elsewhere.

mod unpacker;

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use self::unpacker::Unpacker;
pub use self::unpacker::workers as unpackers;
use super::Cluster;
use super::batch::{Batch, Entry, Progress, Records};
use super::fetch::{Content, Delivery, Fetcher, Purpose, corrupt};
use crate::domain::cursor::Cursor;
use crate::domain::error::{Code, Error, Result};
use crate::domain::partition::{Isolation, TopicPartition};
use crate::domain::range::{Lost, OnDataLoss};
use crate::domain::record::Record;
use crate::domain::topic::Topic;

/// A poll returns after this many windows of a large batch, or deliveries, even if it has visited nothing.
const STEPS_PER_POLL: usize = 64;

/// What to do after a record was taken.
pub enum Step {
    Next,
    /// End this poll. The next goes on with the record after.
    Pause,
}

pub struct Scan {
    cluster: Arc<Cluster>,
    on_data_loss: OnDataLoss,
    unpacker: Unpacker,
    partitions: Vec<Partition>,
    index_of: HashMap<TopicPartition, usize>,
    reading: Option<Reading>,
    lost: Vec<Lost>,
    names_topics: bool,
    heard_anything: bool,
    is_suspended: bool,
}

struct Partition {
    at: TopicPartition,
    topic: Arc<Topic>,
    cursor: Cursor,
}

/// A delivery of batches that is under way.
struct Reading {
    delivery: Delivery,
    batches: std::vec::IntoIter<Batch>,
    records: Option<Records>,
}

impl Scan {
    pub fn new(
        cluster: Arc<Cluster>,
        purpose: Purpose,
        isolation: Isolation,
        on_data_loss: OnDataLoss,
    ) -> Self {
        Self {
            unpacker: Unpacker::new(Fetcher::start(cluster.clone(), purpose, isolation)),
            cluster,
            on_data_loss,
            partitions: Vec::new(),
            index_of: HashMap::new(),
            reading: None,
            lost: Vec::new(),
            names_topics: false,
            heard_anything: false,
            is_suspended: false,
        }
    }

    /// For a scan of several topics: each loss names its own.
    pub fn naming_topics(self) -> Self {
        Self { names_topics: true, ..self }
    }

    /// Reads this partition under `cursor` from now on. Returns its index: partitions are numbered from 0 in the
    /// order in which they were first added.
    pub fn add(&mut self, topic: &Arc<Topic>, partition: i32, cursor: Cursor) -> Result<usize> {
        topic.require_partition(partition)?;
        let added = Partition { at: topic.partition(partition), topic: topic.clone(), cursor };
        let index = *self.index_of.entry(added.at.clone()).or_insert(self.partitions.len());
        match self.partitions.get_mut(index) {
            Some(earlier) => *earlier = added,
            None => self.partitions.push(added),
        }
        self.fetch_from_cursor(index);
        Ok(index)
    }

    /// Moves the end of a partition that was added. An end at its position, or before, stops it.
    pub fn set_end(&mut self, partition: &TopicPartition, end: i64) {
        let Some(&index) = self.index_of.get(partition) else { return };
        let cursor = &mut self.partitions[index].cursor;
        let (was_done, before) = (cursor.is_done(), cursor.end());
        cursor.set_end(end);
        // Records past the old end may have been fetched and passed over.
        match (before == Some(end), was_done || cursor.is_done()) {
            (true, _) => {}
            (false, true) => self.fetch_from_cursor(index),
            (false, false) if self.is_suspended => {}
            (false, false) => self.unpacker.fetcher.set_end(index, end),
        }
    }

    fn fetch_from_cursor(&mut self, index: usize) {
        let Partition { at, topic, cursor } = &self.partitions[index];
        let mut cursor = *cursor;
        if self.is_suspended {
            cursor.set_end(cursor.position());
        }
        self.unpacker.fetcher.assign(index, topic, at.partition, cursor);
    }

    pub fn cursors(&self) -> impl Iterator<Item = (&TopicPartition, Cursor)> {
        self.partitions.iter().map(|partition| (&partition.at, partition.cursor))
    }

    pub fn is_done(&self) -> bool {
        self.partitions.iter().all(|partition| partition.cursor.is_done())
    }

    /// Whether the next poll has records to go on with.
    pub fn is_reading(&self) -> bool {
        self.reading.is_some()
    }

    /// Whether a fetch has been answered, which shows that Kafka allows reading.
    pub fn heard_anything(&self) -> bool {
        self.heard_anything
    }

    /// How long brokers have told it to wait, in all, on account of a quota.
    pub fn quota_wait_ms(&self) -> u64 {
        self.unpacker.fetcher.quota_wait_ms()
    }

    /// What was skipped under `OnDataLoss::Skip` since the last call.
    pub fn take_lost(&mut self) -> Vec<Lost> {
        std::mem::take(&mut self.lost)
    }

    /// Stops fetching and frees what was fetched ahead, until the next poll.
    pub fn suspend(&mut self) {
        if !self.is_suspended {
            self.set_suspended(true);
            self.reading = None;
            self.unpacker.clear();
        }
    }

    fn set_suspended(&mut self, is_suspended: bool) {
        self.is_suspended = is_suspended;
        (0..self.partitions.len()).for_each(|index| self.fetch_from_cursor(index));
        self.unpacker.fetcher.flush();
    }

    /// Before a read is called whole. An old broker serves a topic that was deleted and made again without a word.
    pub async fn confirm_topics(&mut self) -> Result<()> {
        let mut topics: Vec<_> = self.partitions.iter().map(|partition| partition.topic.clone()).collect();
        topics.dedup_by(|a, b| a.name == b.name);
        if self.unpacker.fetcher.has_fetched_by_name() {
            for topic in topics {
                self.cluster.same_topic(&topic.name, &topic.id).await?;
            }
        }
        Ok(())
    }

    /// Waits up to `timeout` for records, and visits some of those that have come.
    /// A record on which `visit` fails counts as unread, and comes again at the next poll.
    pub async fn poll(
        &mut self,
        timeout: Duration,
        mut visit: impl FnMut(&Record) -> Result<Step>,
    ) -> Result<()> {
        if self.is_suspended {
            self.set_suspended(false);
        }
        self.unpacker.fetcher.flush();
        if self.reading.is_none() {
            let Ok(delivery) = tokio::time::timeout(timeout, self.unpacker.next()).await else {
                return Ok(());
            };
            self.begin(delivery?)?;
        }
        for _ in 0..STEPS_PER_POLL {
            if let Step::Pause = self.read(&mut visit)? {
                break;
            }
            if self.reading.is_none() {
                let Some(delivery) = self.unpacker.try_next() else { break };
                self.begin(delivery?)?;
            }
        }
        Ok(())
    }

    fn begin(&mut self, mut delivery: Delivery) -> Result<()> {
        let Partition { at, cursor, .. } = &mut self.partitions[delivery.ticket.index];
        // Trouble past the end is no trouble of this read.
        if !self.unpacker.fetcher.is_current(delivery.ticket) || cursor.is_done() {
            return Ok(());
        }
        match std::mem::replace(&mut delivery.content, Content::Batches(Vec::new())) {
            Content::Failed(error) => return Err(error),
            Content::Lost(offsets) => {
                let topic = self.names_topics.then(|| at.topic.clone());
                let lost = Lost { topic, partition: at.partition, from: offsets.start, to: offsets.end };
                if self.on_data_loss == OnDataLoss::Fail {
                    return Err(Lost::error(&at.topic, &[lost]));
                }
                cursor.jump_to(delivery.next);
                cursor.set_leader_epoch(delivery.leader_epoch);
                self.lost.push(lost);
            }
            Content::Batches(batches) => {
                cursor.set_leader_epoch(delivery.leader_epoch);
                self.reading = Some(Reading { delivery, batches: batches.into_iter(), records: None });
            }
        }
        self.heard_anything = true;
        Ok(())
    }

    /// Reads on until the delivery, or a window of a large batch, is over.
    fn read(&mut self, visit: &mut impl FnMut(&Record) -> Result<Step>) -> Result<Step> {
        let Some(Reading { delivery, batches, records }) = &mut self.reading else { return Ok(Step::Next) };
        let (index, most) = (delivery.ticket.index, self.cluster.max_record_bytes);
        let Partition { at, cursor, .. } = &mut self.partitions[index];
        while self.unpacker.fetcher.is_current(delivery.ticket) && !cursor.is_done() {
            let position = cursor.position();
            let unreadable = |flaw| corrupt(at, position, &flaw);
            let open = match records {
                Some(open) => open,
                None => match batches.next() {
                    Some(batch) => records.insert(Records::open(batch, most).map_err(unreadable)?),
                    None => {
                        cursor.advance_to(delivery.next);
                        break;
                    }
                },
            };
            let take = |entry: Entry| match entry {
                Entry::Record(record) if cursor.admits(record.offset) => {
                    let step = visit(record).inspect(|_| cursor.advance_to(record.offset + 1));
                    if matches!(step, Ok(Step::Next)) {
                        ControlFlow::Continue(())
                    } else {
                        ControlFlow::Break(step)
                    }
                }
                Entry::Oversize(record) if cursor.admits(record.offset) => {
                    ControlFlow::Break(Err(too_large(at, record.offset, most)))
                }
                _ if cursor.is_done() => ControlFlow::Break(Ok(Step::Next)),
                _ => ControlFlow::Continue(()),
            };
            match open.visit(at, most, take).map_err(unreadable)? {
                Progress::Broke(Ok(Step::Next)) => {}
                Progress::Broke(paused_or_failed) => return paused_or_failed,
                Progress::More => return Ok(Step::Next),
                Progress::Ended => {
                    cursor.advance_to(open.last_offset() + 1);
                    *records = None;
                }
            }
        }
        self.reading = None;
        Ok(Step::Next)
    }
}

fn too_large(at: &TopicPartition, offset: i64, most: usize) -> Error {
    let detail = format!(
        "The record at offset {offset} of {at} has more than {} MiB. Raise --max-record-mib, or read on from the next offset.",
        most >> 20
    );
    Code::TooLarge.because(detail).with("partition", at.partition).with("offset", offset)
}
