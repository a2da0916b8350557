//! Reading partitions from given offsets, without a gap or a repeat: the engine under every stream and probe.
//!
//! It blocks, so it runs on a thread of its own.

mod lane;
mod trouble;

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::OwnedSemaphorePermit;

use self::lane::{Fetch, Lane};
use super::failure::About;
use super::ffi::KafkaError;
use super::properties::Kind;
use super::reader::Reader;
use super::{Cluster, Pace};
use crate::domain::cursor::Cursor;
use crate::domain::error::{Error, Result};
use crate::domain::partition::{Isolation, TopicPartition};
use crate::domain::range::{Lost, OnDataLoss};
use crate::domain::record::Record;
use crate::domain::topic::Topic;

/// A partition held up by an open transaction rests this long between fetches.
const REST: Duration = Duration::from_millis(50);
/// A reader that asked a dead broker for metadata goes on to ask by itself.
const METADATA_WAIT: Duration = Duration::from_secs(1);

/// What to do after a record was taken.
pub enum Step {
    Next,
    /// Pass over this partition's records below the offset.
    SkipTo(i64),
    /// End this poll and drop what was fetched ahead. The next poll fetches it again.
    Pause,
}

pub struct Scan {
    cluster: Arc<Cluster>,
    runtime: tokio::runtime::Handle,
    pace: Pace,
    wide_permit: Option<OwnedSemaphorePermit>,
    isolation: Isolation,
    on_data_loss: OnDataLoss,
    /// Taken from the pool when the first partition is added, and dropped after any failure.
    reader: Option<Reader>,
    lanes: Vec<Lane>,
    lane_of: HashMap<TopicPartition, usize>,
    lost: Vec<Lost>,
    silence: trouble::Silence,
    heard_anything: bool,
    /// Set if a partition that cannot be read is to end only its own lane.
    failures: Option<Vec<(usize, Error)>>,
}

impl Scan {
    /// Must be called within the runtime, which serves the look-ups that explain a failure.
    pub fn new(cluster: Arc<Cluster>, pace: Pace, isolation: Isolation, on_data_loss: OnDataLoss) -> Self {
        Self {
            wide_permit: None,
            cluster,
            runtime: tokio::runtime::Handle::current(),
            pace,
            isolation,
            on_data_loss,
            reader: None,
            lanes: Vec::new(),
            lane_of: HashMap::new(),
            lost: Vec::new(),
            silence: trouble::Silence::new(),
            heard_anything: false,
            failures: None,
        }
    }

    /// A partition that is denied or corrupt then counts as done, and shows in `failures`.
    pub fn outliving_failures(mut self) -> Self {
        self.failures = Some(Vec::new());
        self
    }

    pub fn failures(&self) -> &[(usize, Error)] {
        self.failures.as_deref().unwrap_or_default()
    }

    /// Reads this partition under `cursor` from now on. Returns its lane: lanes are numbered from 0 in the
    /// order in which partitions were first added.
    pub fn add(&mut self, topic: &Arc<Topic>, partition: i32, cursor: Cursor) -> Result<usize> {
        topic.require_partition(partition)?;
        let timeout = self.cluster.timeout.min(METADATA_WAIT);
        let slot = self.reader_for(topic)?.open(topic, timeout)?;
        let partition = topic.partition(partition);
        let index = *self.lane_of.entry(partition.clone()).or_insert(self.lanes.len());
        if index == self.lanes.len() {
            self.lanes.push(Lane { partition, slot, cursor, fetch: Fetch::Stopped, at_log_end: false });
        } else {
            let lane = &mut self.lanes[index];
            (lane.cursor, lane.fetch, lane.at_log_end) = (cursor, Fetch::Astray, false);
        }
        Ok(index)
    }

    /// Moves the end of a partition that was added. An end at its position, or before, stops it.
    pub fn set_end(&mut self, partition: &TopicPartition, end: i64) {
        if let Some(&index) = self.lane_of.get(partition) {
            let lane = &mut self.lanes[index];
            // Records past the old end may have been fetched and passed over.
            if lane.cursor.is_done() && lane.fetch != Fetch::Stopped {
                lane.fetch = Fetch::Astray;
            }
            lane.cursor.set_end(end);
        }
    }

    pub fn cursors(&self) -> impl Iterator<Item = (&TopicPartition, Cursor)> {
        self.lanes.iter().map(|lane| (&lane.partition, lane.cursor))
    }

    pub fn is_done(&self) -> bool {
        self.lanes.iter().all(|lane| lane.cursor.is_done())
    }

    /// Whether a fetch has been answered, which shows that Kafka allows reading.
    pub fn heard_anything(&self) -> bool {
        self.heard_anything
    }

    /// What was skipped under `OnDataLoss::Skip` since the last call.
    pub fn take_lost(&mut self) -> Vec<Lost> {
        std::mem::take(&mut self.lost)
    }

    /// Waits up to `timeout` for records, and visits all that have come, each with its lane. A record on which
    /// `visit` fails counts as unread. After an error the scan only tells its cursors.
    pub fn poll(
        &mut self,
        timeout: Duration,
        visit: impl FnMut(usize, &Record) -> Result<Step>,
    ) -> Result<()> {
        let polled = self.try_poll(timeout, visit);
        if polled.is_err() {
            self.reader = None;
        }
        polled
    }

    fn try_poll(
        &mut self,
        timeout: Duration,
        mut visit: impl FnMut(usize, &Record) -> Result<Step>,
    ) -> Result<()> {
        let timeout = if self.steer()? { timeout.min(REST) } else { timeout };
        let Some(reader) = &self.reader else {
            std::thread::sleep(timeout);
            return Ok(());
        };
        let (began, lanes) = (Instant::now(), &mut self.lanes);
        let (mut outcome, mut visited, mut advanced, mut last_failure) = (Ok(Step::Next), 0, false, None);
        let served = reader.drain(timeout, |index, fetched| {
            let lane = &mut lanes[index];
            let before = lane.cursor.position();
            visited += 1;
            let step = match fetched.error() {
                None => lane.take_records(&fetched, |record| visit(index, record)),
                Some(error) => lane.take_news(fetched.offset(), error).map(|passing| {
                    last_failure = passing.or(last_failure.take());
                    Step::Next
                }),
            };
            advanced |= lane.cursor.position() != before;
            if let Ok(Step::Next) = step {
                return ControlFlow::Continue(());
            }
            if let (Err(error), Some(failures)) = (&step, &mut self.failures) {
                failures.push((index, error.clone()));
                lane.cursor.set_end(lane.cursor.position());
                return ControlFlow::Continue(());
            }
            outcome = step;
            ControlFlow::Break(())
        })?;
        if let Step::Pause = outcome? {
            self.pause();
        }
        self.heard_anything |= visited > 0;
        // Entries that nobody visits are markers, unless they are left over from a partition's restart.
        let passing_markers = served > visited && !self.lanes.iter().any(Lane::is_held_up);
        self.recover_refused()?;
        self.mind_silence(began, advanced || passing_markers, last_failure)
    }

    /// Stops fetching and frees what was fetched ahead, until the next poll.
    pub fn pause(&mut self) {
        if let Some(reader) = &mut self.reader {
            reader.clear();
        }
        for lane in &mut self.lanes {
            if !matches!(lane.fetch, Fetch::Refused { .. }) {
                lane.fetch = Fetch::Stopped;
            }
        }
    }

    /// Starts and stops partitions as their cursors ask. Returns whether one is resting.
    fn steer(&mut self) -> Result<bool> {
        let Some(reader) = &mut self.reader else { return Ok(false) };
        let mut resting = false;
        for (index, lane) in self.lanes.iter_mut().enumerate() {
            let (slot, partition) = (lane.slot, lane.partition.partition);
            match lane.fetch {
                Fetch::Stopped if lane.cursor.is_done() => {}
                _ if lane.cursor.is_done() => {
                    reader.stop(slot, partition);
                    lane.fetch = Fetch::Stopped;
                }
                Fetch::Running | Fetch::Refused { .. } => {}
                Fetch::Resting(until) if Instant::now() < until => {
                    reader.stop(slot, partition);
                    resting = true;
                }
                Fetch::Stopped | Fetch::Astray | Fetch::Resting(_) => {
                    reader.start(slot, partition, lane.cursor.position(), index)?;
                    lane.fetch = Fetch::Running;
                }
            }
        }
        Ok(resting)
    }

    fn reader_for(&mut self, topic: &Topic) -> Result<&mut Reader> {
        let (cluster, pace, isolation) = (&self.cluster, self.pace, self.isolation);
        let explain = |error: KafkaError| error.explain(About::Cluster);
        let mut reader = match self.reader.take() {
            Some(reader) => reader,
            None => {
                let window;
                (window, self.wide_permit) = cluster.pool.window(cluster, pace, topic);
                cluster.pool.take(cluster, Kind { pace, window, isolation }, &topic.name).map_err(explain)?
            }
        };
        // A topic that this scan itself reads must stay the same one, which `open` then checks.
        if reader.is_stale_for(topic) && self.lanes.iter().all(|lane| lane.partition.topic != topic.name) {
            let fresh = Reader::new(cluster, reader.kind).map_err(explain)?;
            let old = std::mem::replace(&mut reader, fresh);
            for lane in &mut self.lanes {
                (lane.slot, lane.fetch) = (reader.open(old.topic(lane.slot), METADATA_WAIT)?, Fetch::Stopped);
            }
        }
        Ok(self.reader.insert(reader))
    }
}

impl Drop for Scan {
    fn drop(&mut self) {
        // The library reports a partition's failure only once, so a reader that has seen one is not kept.
        let is_sound = self.failures().is_empty() && !std::thread::panicking();
        if let Some(reader) = self.reader.take().filter(|_| is_sound) {
            self.cluster.pool.give_back(reader);
        }
    }
}
