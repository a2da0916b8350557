//! The history topic: where frames lie in it, and how one group's samples are found.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::config::HistorySettings;
use crate::domain::cursor::Cursor;
use crate::domain::error::{Code, Error, Result};
use crate::domain::lag::Retention;
use crate::domain::partition::Isolation;
use crate::domain::past::{
    Chain, Frame, LONGEST_CHAIN, SHARDS, Sample, Sampling, Unreadable, Wanted, Window, shard_of,
};
use crate::domain::range::OnDataLoss;
use crate::domain::topic::Topic;
use crate::kafka::{Cluster, Journal, Layout, Purpose, Scan, Step};

const POLL: Duration = Duration::from_secs(1);
/// A sample stands for its group until this many more were due.
const SAMPLES_IN_REACH: u32 = 3;

pub struct HistoryTopic {
    pub name: String,
    pub every: Duration,
    pub journal: Journal,
    /// Why this replica's last round of recording failed.
    pub failure: Mutex<Option<Error>>,
    /// With room for the chain that the oldest sample is part of.
    retention_ms: i64,
}

/// The partitions that hold frames. A topic that was made with too few has several shards in each.
pub fn used_partitions(topic: &Topic) -> i32 {
    topic.partition_count().clamp(1, SHARDS.into())
}

pub fn partition_of(shard: u8, topic: &Topic) -> i32 {
    i32::from(shard) % used_partitions(topic)
}

/// So many records of a partition hold a whole chain of each of its shards, and the start of the one before.
pub fn two_chains(topic: &Topic) -> i64 {
    (2 * LONGEST_CHAIN * u32::from(SHARDS).div_ceil(used_partitions(topic).unsigned_abs())).into()
}

impl HistoryTopic {
    /// `None` if nothing is to be recorded. Must be called within the runtime.
    pub fn new(cluster: &Arc<Cluster>, settings: &HistorySettings) -> Result<Option<Self>> {
        let HistorySettings { keep: Some(keep), topic, every } = settings.clone() else { return Ok(None) };
        let retention_ms = (keep + every * LONGEST_CHAIN).as_millis() as i64;
        let settings = vec![
            ("cleanup.policy", "delete".into()),
            ("retention.ms", retention_ms.to_string()),
            ("retention.bytes", "-1".into()),
            // Only whole segments are removed.
            ("segment.ms", (retention_ms / 8).max(600_000).to_string()),
            ("max.message.bytes", "16777216".into()),
        ];
        let journal = Journal::new(cluster.clone(), &topic, Layout { partitions: SHARDS.into(), settings })?;
        Ok(Some(Self { name: topic, every, journal, failure: Mutex::default(), retention_ms }))
    }

    /// For a topic that was made by hand, or for a shorter `--history`. It is never shortened, as that loses data.
    pub async fn extend_retention(&self) -> Result<()> {
        let (cluster, name) = (self.journal.cluster(), Arc::<str>::from(&*self.name));
        match cluster.retentions(std::slice::from_ref(&name)).await?.get(&name) {
            Some(&Retention::Millis(kept)) if kept < self.retention_ms => {
                cluster.set_retention(&name, self.retention_ms).await
            }
            _ => Ok(()),
        }
    }

    /// Visits the frames between these offsets of each partition, until `visit` breaks. A later release's is `None`.
    pub async fn read(
        &self,
        topic: &Arc<Topic>,
        ranges: impl IntoIterator<Item = (i32, std::ops::Range<i64>)>,
        mut visit: impl FnMut(Option<Frame>) -> ControlFlow<()>,
    ) -> Result<()> {
        let mut scan = Scan::new(
            self.journal.cluster().clone(),
            Purpose::Range,
            Isolation::ReadUncommitted,
            OnDataLoss::Skip,
        );
        for (partition, offsets) in ranges {
            scan.add(topic, partition, Cursor::new(offsets.start, Some(offsets.end)))?;
        }
        let mut flow = ControlFlow::Continue(());
        while flow.is_continue() && !scan.is_done() {
            scan.poll(POLL, |record| {
                flow = match Frame::decode(record.value) {
                    Ok(frame) => visit(Some(frame)),
                    Err(Unreadable::Later) => visit(None),
                    Err(Unreadable::Foreign) => {
                        return Err(Code::Internal.because(format!(
                            "The history topic `{}` holds records that are not kafspan's, so nothing is written to it. \
                             Give --history-topic a topic of its own.",
                            self.name
                        )));
                    }
                };
                Ok(Step::Pause)
            })
            .await?;
            // A frame can hold thousands of groups, and other requests share this thread.
            tokio::task::consume_budget().await;
        }
        Ok(())
    }

    /// The group's samples from the last before the window to the first after it, which may be `present`.
    pub async fn sampling<'a>(
        &self,
        group: &Arc<str>,
        window: Window,
        wanted: Wanted<'a>,
        present: Sample,
    ) -> Result<Sampling<'a>> {
        let (cluster, shard) = (self.journal.cluster(), shard_of(group));
        let topic = cluster.topic(&self.name).await?;
        let at = topic.partition(partition_of(shard, &topic));
        let (log, found) = tokio::try_join!(cluster.log(&at), cluster.first_stamped(&at, window.from))?;
        let mut back = two_chains(&topic);
        loop {
            let from = (found.unwrap_or(log.end).min(log.end) - back).max(log.start);
            let mut sampling =
                Sampling::new(window, wanted, (self.every * SAMPLES_IN_REACH).as_millis() as i64);
            let (mut chain, mut flow) = (Chain::default(), ControlFlow::Continue(()));
            self.read(&topic, [(at.partition, from..log.end)], |frame| {
                let Some(frame) = frame.filter(|frame| frame.shard == shard) else { return flow };
                // It may have seen later commits than `present`, which would then pass for a jump.
                if frame.taken.end > present.taken.start {
                    return flow;
                }
                let is_in_window = frame.taken.end > window.from;
                if is_in_window && !sampling.knows_the_start() && from > log.start {
                    return ControlFlow::Break(());
                }
                if let Some(sample) = chain.apply(frame).then(|| chain.sample(group)).flatten() {
                    flow = sampling.add(sample);
                }
                flow
            })
            .await?;
            // The group may have been unknown for long, as when its coordinator was away.
            if sampling.knows_the_start() || from == log.start {
                if let Some(failure) = self.failure.lock().unwrap().clone().filter(|_| sampling.is_empty()) {
                    return Err(failure);
                }
                if flow.is_continue() {
                    sampling.end_with(present);
                }
                return Ok(sampling);
            }
            back = back.saturating_mul(8);
        }
    }
}
