//! The first record at or after an offset: what time lag, `drained` and the search by time all ask.
//!
//! Only a record's offset and stamp are read, so its size does not matter.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::Cluster;
use super::batch::{Batch, Entry, Flaw, Progress, Records};
use super::fetch::{Content, Fetcher, Purpose, corrupt};
use crate::domain::cursor::Cursor;
use crate::domain::error::Result;
use crate::domain::partition::{Isolation, PerPartition, TopicPartition};
use crate::domain::topic::{Log, OffsetAndTimestamp, Topic};

/// Each has up to two connections to a broker.
pub(super) const MOST_PROBES_AT_ONCE: usize = 8;

#[derive(Clone)]
pub struct Probe {
    pub topic: Arc<Topic>,
    pub partition: i32,
    pub from: i64,
    /// The partition as just looked up. Nothing past its end is found.
    pub log: Log,
    /// Pass over records stamped before this.
    pub not_before: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FirstRecord {
    At(OffsetAndTimestamp),
    /// Only markers, aborted records and compacted offsets are left.
    NoneLeft,
    /// None can be read yet, but an open transaction holds back the rest of the log.
    BehindTransaction,
}

/// The probes of one partition, which share their fetches.
struct Search<'a> {
    at: TopicPartition,
    topic: &'a Arc<Topic>,
    /// Those still unanswered, each with its place among all, and the lowest offset last.
    waiting: Vec<(usize, &'a Probe)>,
    end: i64,
}

impl Cluster {
    /// One answer for each probe, in their order.
    pub async fn first_records(
        self: &Arc<Self>,
        probes: &[Probe],
        isolation: Isolation,
    ) -> Vec<Result<FirstRecord>> {
        let if_none_is_found =
            |Probe { from, log, .. }: &Probe| match log.visible_end(isolation).max(*from) < log.end {
                true => Ok(FirstRecord::BehindTransaction),
                false => Ok(FirstRecord::NoneLeft),
            };
        let (mut answers, mut searches): (Vec<_>, _) =
            (probes.iter().map(if_none_is_found).collect(), searches(probes, isolation));
        if searches.is_empty() {
            return answers;
        }
        let _turn = self.probe_turns.acquire().await;
        // A search by time may have far to go.
        let purpose = if probes.iter().any(|probe| probe.not_before.is_some()) {
            Purpose::Range
        } else {
            Purpose::Probe
        };
        let (mut fetcher, mut open) = (Fetcher::start(self.clone(), purpose, isolation), searches.len());
        for (index, search) in searches.iter().enumerate() {
            fetcher.assign(index, search.topic, search.at.partition, search.cursor(0));
        }
        while open > 0 {
            let delivery = match fetcher.next().await {
                Ok(delivery) => delivery,
                Err(error) => return vec![Err(error); probes.len()],
            };
            let (index, search) = (delivery.ticket.index, &mut searches[delivery.ticket.index]);
            if !fetcher.is_current(delivery.ticket) || search.waiting.is_empty() {
                continue;
            }
            let is_served = matches!(&delivery.content, Content::Batches(batches) if !batches.is_empty());
            let outcome = match delivery.content {
                Content::Batches(batches) => {
                    search.look_through(batches, self.max_record_bytes, &mut answers).await
                }
                Content::Lost(_) => Ok(()),
                Content::Failed(error) => Err(error),
            };
            if let Err(error) = outcome {
                search.waiting.drain(..).for_each(|(place, _)| answers[place] = Err(error.clone()));
            }
            let cursor = search.cursor(delivery.next);
            if cursor.is_done() {
                search.waiting.clear();
                open -= 1;
            }
            if cursor.is_done() || (is_served && purpose == Purpose::Probe) {
                fetcher.assign(index, search.topic, search.at.partition, cursor);
            }
        }
        answers
    }
}

fn searches(probes: &[Probe], isolation: Isolation) -> Vec<Search<'_>> {
    let mut searches: PerPartition<Search> = PerPartition::new();
    for (place, probe) in probes.iter().enumerate() {
        let (at, end) = (probe.topic.partition(probe.partition), probe.log.visible_end(isolation));
        if probe.from.max(probe.log.start) < end {
            let search = searches.entry(at.clone()).or_insert(Search {
                at,
                topic: &probe.topic,
                waiting: Vec::new(),
                end,
            });
            search.waiting.push((place, probe));
            search.end = search.end.max(end);
        }
    }
    searches
        .values_mut()
        .for_each(|search| search.waiting.sort_by_key(|(_, probe)| std::cmp::Reverse(probe.from)));
    searches.into_values().collect()
}

impl Search<'_> {
    /// What is left to look through, given that all below `reached` has been.
    fn cursor(&self, reached: i64) -> Cursor {
        let from = self.waiting.last().map_or(self.end, |(_, probe)| probe.from.max(probe.log.start));
        Cursor::new(from.max(reached), Some(self.end))
    }

    async fn look_through(
        &mut self,
        batches: Vec<Batch>,
        most: usize,
        answers: &mut [Result<FirstRecord>],
    ) -> Result<()> {
        for batch in batches {
            let from = self.cursor(0).position();
            if from < self.end && from <= batch.last_offset {
                self.look_into(batch, most, answers).await.map_err(|flaw| corrupt(&self.at, from, &flaw))?;
            }
        }
        Ok(())
    }

    async fn look_into(
        &mut self,
        batch: Batch,
        most: usize,
        answers: &mut [Result<FirstRecord>],
    ) -> Result<(), Flaw> {
        let (last_offset, mut records) = (batch.last_offset, Records::open(batch, most)?);
        let mut look = |entry: Entry| {
            let Entry::Oversize(record) = entry else { unreachable!("every record is longer than nothing") };
            let matches = |(_, probe): &mut (usize, &Probe)| {
                (probe.from.max(probe.log.start)..self.end).contains(&record.offset)
                    && (probe.not_before.is_none() || record.timestamp >= probe.not_before)
            };
            while let Some((place, _)) = self.waiting.pop_if(matches) {
                answers[place] = Ok(FirstRecord::At(record));
            }
            let wants_more = self.waiting.last().is_some_and(|(_, probe)| probe.from <= last_offset);
            if wants_more { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        while let Progress::More = records.visit(&self.at, 0, &mut look)? {
            // A batch can unpack to gigabytes, and other requests share this thread.
            tokio::task::consume_budget().await;
        }
        Ok(())
    }
}
