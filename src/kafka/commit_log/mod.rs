//! One group's commits as they lie in `__consumer_offsets`. Nothing of another group leaves this file.

mod format;

use std::collections::HashMap;
use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use uuid::Uuid;

use super::batch::{self, Batch, Flaw, Progress, Records};
use super::fetch::{Content, Fetcher, Purpose, corrupt};
use super::routing::topic_id_text;
use super::{Cluster, FirstRecord, Probe};
use crate::domain::cursor::Cursor;
use crate::domain::error::Result;
use crate::domain::partition::{Isolation, TopicPartition};
use crate::domain::past::PastCommit;
use crate::domain::record::Record;
use crate::domain::topic::{Log, Topic};

/// The leader of each of its partitions coordinates a share of the groups.
pub const OFFSETS_TOPIC: &str = "__consumer_offsets";

pub enum Entry<'a> {
    Commit {
        offset: i64,
        time: i64,
        /// Set if it is part of that producer's transaction, and so counts only from its marker on.
        producer: Option<i64>,
        /// Partitions are numbered from 0, in the order in which they were first seen.
        key: usize,
        at: &'a TopicPartition,
        /// `None` removes the commit.
        commit: Option<PastCommit>,
    },
    /// The end of any producer's transaction.
    Marker { time: i64, producer: i64, is_abort: bool },
    /// Compaction has removed entries, of whatever group, up to this offset. The entry there has that stamp.
    Gap { end: i64, time: Option<i64> },
}

/// The group's partition, as far as it went when it was opened.
pub struct CommitLog {
    cluster: Arc<Cluster>,
    topic: Arc<Topic>,
    log: Log,
    fetcher: Fetcher,
    decoder: Decoder,
}

struct Decoder {
    group: String,
    at: TopicPartition,
    keys: HashMap<Box<[u8]>, (usize, TopicPartition)>,
    topic_ids: HashMap<Uuid, Arc<str>>,
}

impl Cluster {
    pub async fn commit_log(self: &Arc<Self>, group: &str) -> Result<CommitLog> {
        let topic = self.topic(OFFSETS_TOPIC).await?;
        let at = topic.partition(format::partition_of(group, topic.partition_count().max(1)));
        Ok(CommitLog {
            cluster: self.clone(),
            topic,
            log: self.log(&at).await?,
            // Under `read_committed`, any group's open transaction would hide all that came after it.
            fetcher: Fetcher::start(self.clone(), Purpose::RangeWithMarkers, Isolation::ReadUncommitted),
            decoder: Decoder { group: group.into(), at, keys: HashMap::new(), topic_ids: HashMap::new() },
        })
    }
}

impl CommitLog {
    pub fn end(&self) -> i64 {
        self.log.end
    }

    /// Of the first entry that is stamped after `time`, or else the end.
    pub async fn offset_after(&self, time: i64) -> Result<i64> {
        let found = self.cluster.first_stamped(&self.decoder.at, time + 1).await?;
        Ok(found.map_or(self.log.end, |found| found.min(self.log.end)))
    }

    pub async fn read(&mut self, offsets: Range<i64>, mut visit: impl FnMut(Entry<'_>)) -> Result<()> {
        let (mut unseen, most) = (offsets.clone(), self.cluster.max_record_bytes);
        let mut cursor = Cursor::new(offsets.start.max(self.log.start), Some(offsets.end));
        self.fetcher.assign(0, &self.topic, self.decoder.at.partition, cursor);
        while !cursor.is_done() {
            let delivery = self.fetcher.next().await?;
            match delivery.content {
                _ if !self.fetcher.is_current(delivery.ticket) => continue,
                Content::Batches(batches) => {
                    let read = batches
                        .into_iter()
                        .try_for_each(|it| self.decoder.read(it, &mut unseen, most, &mut visit));
                    read.map_err(|flaw| corrupt(&self.decoder.at, unseen.start, &flaw))?;
                }
                Content::Lost(_) => {}
                Content::Failed(error) => return Err(error),
            }
            cursor.advance_to(delivery.next);
            // Other requests share this thread.
            tokio::task::yield_now().await;
        }
        if !unseen.is_empty() {
            visit(Entry::Gap { end: unseen.end, time: None });
        }
        Ok(())
    }

    /// Whether the records at these offsets are still there. Each replica compacts by itself, so another leader's
    /// word would prove nothing.
    pub async fn still_has(&self, offsets: &[i64]) -> Result<bool> {
        let (topic, partition, log) = (&self.topic, self.decoder.at.partition, self.log);
        let probe = |&from: &i64| Probe { topic: topic.clone(), partition, from, log, not_before: None };
        let probes: Vec<_> = offsets.iter().map(probe).collect();
        for (first, &offset) in
            self.cluster.first_records(&probes, Isolation::ReadUncommitted).await.into_iter().zip(offsets)
        {
            if !matches!(first?, FirstRecord::At(record) if record.offset == offset) {
                return Ok(false);
            }
        }
        Ok(self.cluster.log(&self.decoder.at).await?.leader_epoch == log.leader_epoch)
    }
}

impl Decoder {
    /// Visits what the batch has of `unseen`, and takes that off its front.
    fn read(
        &mut self,
        batch: Batch,
        unseen: &mut Range<i64>,
        most: usize,
        visit: &mut impl FnMut(Entry<'_>),
    ) -> Result<(), Flaw> {
        let (producer, marker) =
            (batch.transactional_producer(), batch.is_control().then(|| batch.is_abort_marker()));
        let (mut records, at) = (Records::open(batch, most)?, self.at.clone());
        let mut take = |entry: batch::Entry| {
            let batch::Entry::Record(record) = entry else {
                return ControlFlow::Break("a record is too large");
            };
            if !unseen.contains(&record.offset) {
                return ControlFlow::Continue(());
            }
            let time = record.timestamp.unwrap_or(0);
            if record.offset > unseen.start {
                visit(Entry::Gap { end: record.offset, time: Some(time) });
            }
            unseen.start = record.offset + 1;
            if let Some((is_abort, producer)) = marker.zip(producer) {
                visit(Entry::Marker { time, producer, is_abort });
            } else if let Some(key) = record.key.and_then(|key| format::key_of(&self.group, key)) {
                let Some(entry) = self.commit(key, record, producer) else {
                    return ControlFlow::Break("a commit is of an unknown format");
                };
                visit(entry);
            }
            ControlFlow::Continue(())
        };
        loop {
            match records.visit(&at, most, &mut take)? {
                Progress::Broke(flaw) => return Err(flaw.into()),
                Progress::More => {}
                Progress::Ended => return Ok(()),
            }
        }
    }

    fn commit(&mut self, key: &[u8], record: &Record, producer: Option<i64>) -> Option<Entry<'_>> {
        if !self.keys.contains_key(key) {
            self.keys.insert(key.into(), (self.keys.len(), format::topic_partition(key)?));
        }
        let commit = match record.value {
            Some(value) => Some(format::value(value)?),
            None => None,
        };
        // Kafka stores a negative offset too, and then answers that there is no commit.
        let commit = commit.filter(|(commit, _)| commit.offset >= 0).map(|(commit, id)| PastCommit {
            commit,
            topic_id: id.map(|id| self.topic_ids.entry(id).or_insert_with(|| topic_id_text(id)).clone()),
        });
        let ((key, at), time) = (&self.keys[key], record.timestamp.unwrap_or(0));
        Some(Entry::Commit { offset: record.offset, time, producer, key: *key, at, commit })
    }
}
