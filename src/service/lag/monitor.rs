//! Turns groups' commits into rows of lag, for one group or for all, and remembers what it saw.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use super::retention::Retentions;
use super::standing::Standing;
use super::sweep::SharedSweep;
use super::unread::{FirstUnread, Spot};
use crate::domain::error::Result;
use crate::domain::lag::{Circumstances, History, Memory, PartitionLag, SweptGroup, TopicLogs, next_to_read};
use crate::domain::partition::TopicPartition;
use crate::domain::past::Sample;
use crate::kafka::Cluster;
use crate::service::now_ms;

/// Leaves room for times before the start.
const CLOCK_START: Duration = Duration::from_secs(100 * 365 * 86_400);
/// For this long after the start, look-ups wait for the recorded past.
const RECALL_WAIT: Duration = Duration::from_secs(10);

/// One for each cluster. It asks Kafka only when it is asked itself.
pub struct Monitor {
    pub cluster: Arc<Cluster>,
    pub unread: FirstUnread,
    pub(super) listing: SharedSweep,
    pub(super) scraping: SharedSweep,
    retentions: Retentions,
    history: Mutex<History>,
    stall_after: Option<Duration>,
    began: Instant,
    /// Cancelled once the recorder has told what it knows, or if there is none.
    pub recalled: CancellationToken,
}

/// How much a look-up may cost Kafka.
#[derive(Clone, Copy)]
pub(super) struct Effort {
    pub most_probes: usize,
    pub retention_age: Duration,
}

pub type Logs = BTreeMap<Arc<str>, Result<TopicLogs>>;

impl Monitor {
    pub fn new(cluster: Arc<Cluster>, stall_after: Option<Duration>) -> Self {
        Self {
            unread: FirstUnread::new(cluster.clone()),
            cluster,
            listing: SharedSweep::default(),
            scraping: SharedSweep::default(),
            retentions: Retentions::default(),
            history: Mutex::default(),
            stall_after,
            began: Instant::now(),
            recalled: CancellationToken::new(),
        }
    }

    pub fn forget(&self, group: &str, partitions: impl IntoIterator<Item = TopicPartition>) {
        self.history.lock().unwrap().forget(group, partitions);
    }

    pub(super) fn clock(&self) -> Duration {
        CLOCK_START + self.began.elapsed()
    }

    /// Epoch milliseconds on that clock.
    fn clock_at(&self, time: i64) -> Duration {
        self.clock().saturating_sub(Duration::from_millis((now_ms() - time).max(0).unsigned_abs()))
    }

    /// Takes in one of the recorder's samples, and what was stored with it.
    pub fn observe(&self, group: &Arc<str>, sample: &Sample, memory: Option<&Memory>) {
        let (at, mut history) = (self.clock_at(sample.taken.start), self.history.lock().unwrap());
        memory.into_iter().for_each(|memory| history.recall(group, memory, at));
        history.observe_sample(group, &sample.rows, at);
    }

    /// To be stored with a sample that was begun at `time`.
    pub fn memory(&self, group: &str, time: i64) -> Option<Memory> {
        self.history.lock().unwrap().memory(group, self.clock_at(time))
    }

    pub async fn logs(&self, names: impl IntoIterator<Item = Arc<str>>) -> Result<Logs> {
        let topics = self.cluster.describe_topics(names).await?;
        let partitions: Vec<_> = topics.values().flatten().flat_map(|topic| topic.all_partitions()).collect();
        // Both are in the order of topic, then partition.
        let mut logs = self.cluster.logs(&partitions).await?.into_values();
        let with_logs = topics.into_iter().map(|(name, topic)| {
            (
                name,
                topic.map(|topic| TopicLogs {
                    logs: logs.by_ref().take(topic.partitions.len()).collect(),
                    topic,
                }),
            )
        });
        Ok(with_logs.collect())
    }

    /// Each group with its rows, and how many of those went without a probe.
    pub(super) async fn measure(
        &self,
        groups: Vec<Standing>,
        logs: &Logs,
        effort: Effort,
    ) -> (Vec<SweptGroup>, usize) {
        let _ = tokio::time::timeout_at((self.began + RECALL_WAIT).into(), self.recalled.cancelled()).await;
        let mut rows: Vec<_> = groups.iter().map(|group| group.rows(logs)).collect();
        let skipped = self.probe(&groups, &mut rows, logs, effort).await;
        let judged = groups.into_iter().zip(rows).map(|(group, mut rows)| {
            let (kind, (state, members)) = (group.kind(), group.state_and_members());
            let rhythm = self.history.lock().unwrap().observe(&group.name, &mut rows, group.asked);
            let subscribed = group.description.and_then(|group| group.subscribed);
            let about = Circumstances {
                name: group.name,
                kind,
                state,
                members,
                subscribed,
                rhythm,
                stall_after: self.stall_after,
            };
            about.judge(&mut rows);
            SweptGroup { about, rows, error: None }
        });
        (judged.collect(), skipped)
    }

    async fn probe(
        &self,
        groups: &[Standing],
        rows: &mut [Vec<PartitionLag>],
        logs: &Logs,
        effort: Effort,
    ) -> usize {
        let (mut open, mut spots) = (Vec::new(), Vec::new());
        for (group, rows) in groups.iter().zip(rows) {
            for row in rows.iter_mut().filter(|row| row.error.is_none() && !row.drained) {
                let Ok(TopicLogs { topic, logs }) = &logs[&row.at.topic] else { continue };
                let Ok(log) = logs[row.at.partition as usize] else { continue };
                if let Some(from) = next_to_read(row.committed, &log) {
                    spots.push(Spot { topic, partition: row.at.partition, from, log });
                    open.push((&*group.name, row));
                }
            }
        }
        let want = |place: usize| {
            let (group, row) = &open[place];
            (self.history.lock().unwrap().claim(group, row), row.lag)
        };
        let topics = spots.chunk_by(|a, b| Arc::ptr_eq(a.topic, b.topic)).map(|it| it[0].topic.name.clone());
        let (found, retentions) = tokio::join!(
            self.unread.find_some(&spots, effort.most_probes, want),
            self.retentions.of(&self.cluster, topics.collect(), effort.retention_age),
        );
        let (now_ms, mut skipped) = (now_ms(), 0);
        for ((_, row), unread) in open.into_iter().zip(found) {
            row.retention = retentions.get(&row.at.topic).copied().unwrap_or_default();
            match unread {
                Some(Ok(unread)) => row.learn(unread, now_ms),
                Some(Err(error)) => row.error = Some(Box::new(error)),
                None => skipped += 1,
            }
        }
        skipped
    }
}
