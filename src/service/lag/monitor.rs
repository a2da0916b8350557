//! Turns groups' commits into rows of lag, for one group or for all, and remembers what it saw.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::retention::Retentions;
use super::standing::Standing;
use super::sweep::SharedSweep;
use super::unread::{FirstUnread, Spot};
use crate::domain::error::Result;
use crate::domain::lag::{Circumstances, History, PartitionLag, SweptGroup, TopicLogs, next_to_read};
use crate::domain::partition::TopicPartition;
use crate::kafka::Cluster;
use crate::service::now_ms;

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
}

/// How much a look-up may cost Kafka.
#[derive(Clone, Copy)]
pub(super) struct Effort {
    pub most_probes: usize,
    pub retention_age: Duration,
}

pub(super) type Logs = BTreeMap<Arc<str>, Result<TopicLogs>>;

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
        }
    }

    pub fn forget(&self, group: &str, partitions: impl IntoIterator<Item = TopicPartition>) {
        self.history.lock().unwrap().forget(group, partitions);
    }

    pub(super) fn clock(&self) -> Duration {
        self.began.elapsed()
    }

    pub(super) async fn logs(&self, names: impl IntoIterator<Item = Arc<str>>) -> Result<Logs> {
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
