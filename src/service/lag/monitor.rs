//! Turns groups' commits into rows of lag, for one group or for all, and remembers what it saw.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::sweep::SharedSweep;
use super::unread::{FirstUnread, Spot};
use crate::domain::error::{Code, Result};
use crate::domain::group::Group;
use crate::domain::lag::{History, Owner, PartitionLag, TopicLogs, next_to_read};
use crate::domain::partition::{Commit, PerPartition, TopicPartition};
use crate::kafka::Cluster;
use crate::service::now_ms;

/// One for each cluster. It asks Kafka only when it is asked itself.
pub struct Monitor {
    pub cluster: Arc<Cluster>,
    pub unread: FirstUnread,
    pub(super) listing: SharedSweep,
    pub(super) scraping: SharedSweep,
    history: Mutex<History>,
    began: Instant,
}

/// What a group's coordinator told. It is asked before the logs are, or a commit could seem past the end.
pub(super) struct Standing {
    pub name: Arc<str>,
    pub description: Option<Group>,
    pub commits: PerPartition<Commit>,
    /// The topics to give rows for.
    pub topics: BTreeSet<Arc<str>>,
    pub asked: Duration,
}

pub(super) type Logs = BTreeMap<Arc<str>, Result<TopicLogs>>;

impl Standing {
    /// About the topics that the group has a commit on or is assigned, as far as they are `wanted`.
    pub fn new(
        name: Arc<str>,
        description: Option<Group>,
        commits: PerPartition<Commit>,
        asked: Duration,
        wanted: impl Fn(&str) -> bool,
    ) -> Self {
        let assigned =
            description.iter().flat_map(|group| &group.members).flat_map(|member| &member.partitions);
        let topics: BTreeSet<_> = commits.keys().chain(assigned).map(|at| &at.topic).collect();
        let topics = topics.into_iter().filter(|topic| wanted(topic)).cloned().collect();
        Self { name, description, commits, topics, asked }
    }

    pub fn exists(&self) -> bool {
        self.description.is_some() || !self.commits.is_empty()
    }

    fn owners(&self) -> HashMap<&TopicPartition, Arc<Owner>> {
        let members = self.description.iter().flat_map(|group| &group.members);
        let owned = members.flat_map(|member| {
            let owner = Arc::new(Owner { client_id: member.client_id.clone(), host: member.host.clone() });
            member.partitions.iter().map(move |at| (at, owner.clone()))
        });
        owned.collect()
    }
}

impl Monitor {
    pub fn new(cluster: Arc<Cluster>) -> Self {
        Self {
            unread: FirstUnread::new(cluster.clone()),
            cluster,
            listing: SharedSweep::default(),
            scraping: SharedSweep::default(),
            history: Mutex::default(),
            began: Instant::now(),
        }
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

    /// Each group's rows, and how many of them went without a probe because `most_probes` had been made.
    pub(super) async fn rows(
        &self,
        groups: &[Standing],
        logs: &Logs,
        most_probes: usize,
    ) -> (Vec<Vec<PartitionLag>>, usize) {
        let mut rows: Vec<_> = groups.iter().map(|group| rows_by_offset(group, logs)).collect();
        let (mut open, mut spots) = (Vec::new(), Vec::new());
        for row in rows.iter_mut().flatten().filter(|row| row.error.is_none()) {
            let Ok(TopicLogs { topic, logs }) = &logs[&row.at.topic] else { continue };
            let Ok(log) = logs[row.at.partition as usize] else { continue };
            if let Some(from) = next_to_read(row.committed, &log) {
                spots.push(Spot { topic, partition: row.at.partition, from, log, lag: row.lag });
                open.push(row);
            }
        }
        let found = self.unread.find(&spots, most_probes).await;
        let (now_ms, mut skipped) = (now_ms(), 0);
        for (row, unread) in open.into_iter().zip(found) {
            match unread {
                Some(Ok(unread)) => row.learn(unread, now_ms),
                Some(Err(error)) => row.error = Some(Box::new(error)),
                None => skipped += 1,
            }
        }
        for (group, rows) in groups.iter().zip(&mut rows) {
            let mut owners = group.owners();
            rows.iter_mut().for_each(|row| row.owner = owners.remove(&row.at));
            self.history.lock().unwrap().observe(&group.name, rows, group.asked);
        }
        (rows, skipped)
    }
}

/// The rows as far as offsets alone tell them.
fn rows_by_offset(group: &Standing, logs: &Logs) -> Vec<PartitionLag> {
    let mut rows = Vec::new();
    let committed = |at: &TopicPartition| group.commits.get(at).map(|commit| commit.offset);
    let failed = |at: TopicPartition, error| PartitionLag::unknown(at.clone(), committed(&at)).failed(error);
    for name in &group.topics {
        match &logs[name] {
            Ok(TopicLogs { topic, logs }) => {
                rows.extend(topic.all_partitions().into_iter().zip(logs).map(|(at, log)| match log {
                    Ok(log) => PartitionLag::new(at.clone(), committed(&at), log),
                    Err(error) => failed(at, error.clone()),
                }));
            }
            // A deleted topic's commits are about to go too.
            Err(error) if error.code == Code::TopicNotFound => {}
            Err(error) => {
                let known = group.commits.keys().filter(|at| at.topic == *name);
                rows.extend(known.map(|at| failed(at.clone(), error.clone())));
            }
        }
    }
    rows
}
