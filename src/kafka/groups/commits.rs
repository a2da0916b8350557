//! Groups' commits, asked of and written to their coordinators.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::try_join_all;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::offset_commit_request::{
    OffsetCommitRequestPartition, OffsetCommitRequestTopic,
};
use kafka_protocol::messages::offset_delete_request::{
    OffsetDeleteRequestPartition, OffsetDeleteRequestTopic,
};
use kafka_protocol::messages::offset_fetch_request::{
    OffsetFetchRequestGroup, OffsetFetchRequestTopic, OffsetFetchRequestTopics,
};
use kafka_protocol::messages::{OffsetCommitRequest, OffsetDeleteRequest, OffsetFetchRequest, TopicName};
use kafka_protocol::protocol::StrBytes;

use super::exists;
use crate::domain::error::Result;
use crate::domain::partition::{Commit, PerPartition, TopicPartition};
use crate::domain::topic::Topic;
use crate::kafka::Cluster;
use crate::kafka::error::{About, KafkaError, KafkaResult};
use crate::kafka::messages::{by_partition, by_topic, known};
use crate::kafka::routing::{Answers, Broker, GroupId, Policy};

/// A group's answer on each partition. An offset below 0 means that it has no commit there.
type Entries = Answers<TopicPartition, Commit>;

impl Cluster {
    /// The last settled commits, on every topic unless `partitions` are named. An unknown group has none.
    pub async fn commits(
        &self,
        group: &str,
        partitions: Option<&[TopicPartition]>,
    ) -> Result<PerPartition<Commit>> {
        if partitions.is_some_and(<[_]>::is_empty) {
            return Ok(PerPartition::new());
        }
        let mut commits = self.commits_of_groups(vec![group.into()], partitions).await?;
        commits.pop_first().expect("each group has an outcome").1
    }

    pub async fn commits_on(&self, group: &str, topics: &[Arc<Topic>]) -> Result<PerPartition<Commit>> {
        let partitions: Vec<_> = topics.iter().flat_map(|topic| topic.all_partitions()).collect();
        self.commits(group, Some(&partitions)).await
    }

    /// `commits` for many groups, in few requests.
    pub async fn commits_of_groups(
        &self,
        groups: Vec<Arc<str>>,
        partitions: Option<&[TopicPartition]>,
    ) -> Result<BTreeMap<Arc<str>, Result<PerPartition<Commit>>>> {
        let ask = |broker: Arc<Broker>, groups| async move {
            // A coordinator that has just taken over can give an older commit, or none, unless asked for stable ones
            // (KIP-447). Those it refuses while a transaction's are pending, when the settled ones are what is wanted.
            let is_pending = |error: &KafkaError| error.is(ResponseError::UnstableOffsetCommit);
            let (pending, mut answers): (Vec<_>, Vec<_>) = (fetch_offsets(&broker, groups, partitions, true)
                .await?)
                .into_iter()
                .partition(|(_, entries)| entries.as_ref().is_err_and(is_pending));
            if !pending.is_empty() {
                let groups = pending.into_iter().map(|(group, _)| group).collect();
                answers.extend(fetch_offsets(&broker, groups, partitions, false).await?);
            }
            Ok(answers)
        };
        let groups: Vec<_> = groups.into_iter().map(GroupId).collect();
        let settled = |(GroupId(group), entries): (GroupId, Result<Entries>)| {
            let commits = entries.and_then(|entries| commits_among(&group, entries));
            (group, commits)
        };
        Ok(self.router.retry(groups, Policy::LOOKUP, ask).await?.into_iter().map(settled).collect())
    }

    /// Writes commits as an outsider, which creates the group if need be. Each partition has its own outcome, and
    /// after a timeout or a broken connection only reading back tells whether it was written.
    pub async fn alter_commits(
        &self,
        group: &str,
        commits: &PerPartition<Commit>,
    ) -> PerPartition<Result<()>> {
        let write = |broker: Arc<Broker>| async move {
            let topics = by_topic(
                commits,
                |index, commit| {
                    OffsetCommitRequestPartition::default()
                        .with_partition_index(index)
                        .with_committed_offset(commit.offset)
                        .with_committed_leader_epoch(commit.leader_epoch.unwrap_or(-1))
                        .with_committed_metadata(Some(commit.metadata.clone().into()))
                },
                |name, partitions| {
                    OffsetCommitRequestTopic::default().with_name(name).with_partitions(partitions)
                },
            );
            let request =
                OffsetCommitRequest::default().with_group_id(StrBytes::from(group.to_owned()).into());
            // Version 10 names topics by id.
            let answer = broker.call(2..=9, |_| request.with_topics(topics)).await?;
            let topics = answer.topics.into_iter().map(|it| (it.name, it.partitions));
            Ok(by_partition(topics, |it| (it.partition_index, KafkaError::check(it.error_code))))
        };
        self.write_to_coordinator(group, commits.keys().cloned().collect(), "Read", write).await
    }

    pub async fn delete_commits(
        &self,
        group: &str,
        partitions: &[TopicPartition],
    ) -> PerPartition<Result<()>> {
        let write = |broker: Arc<Broker>| async move {
            let topics = by_topic(
                partitions.iter().map(|at| (at, ())),
                |index, ()| OffsetDeleteRequestPartition::default().with_partition_index(index),
                |name, partitions| {
                    OffsetDeleteRequestTopic::default().with_name(name).with_partitions(partitions)
                },
            );
            let request =
                OffsetDeleteRequest::default().with_group_id(StrBytes::from(group.to_owned()).into());
            let answer = broker.call(0..=0, |_| request.with_topics(topics)).await?;
            KafkaError::check(answer.error_code)?;
            let topics = answer.topics.into_iter().map(|it| (it.name, it.partitions));
            Ok(by_partition(topics, |it| (it.partition_index, KafkaError::check(it.error_code))))
        };
        self.write_to_coordinator(group, partitions.to_vec(), "Delete (and Read on its topics)", write).await
    }

    pub(super) async fn write_to_coordinator<F>(
        &self,
        group: &str,
        partitions: Vec<TopicPartition>,
        needs: &'static str,
        write: impl Fn(Arc<Broker>) -> F,
    ) -> PerPartition<Result<()>>
    where
        F: Future<Output = KafkaResult<Answers<TopicPartition, ()>>>,
    {
        if partitions.is_empty() {
            return PerPartition::new();
        }
        let write = |broker| {
            let written = write(broker);
            async { whole_unless(written.await?, KafkaError::missed_the_coordinator) }
        };
        let written = self.router.retry_one(GroupId(group.into()), Policy::write(needs), write).await;
        let mut written = written.map(PerPartition::from_iter);
        let outcome = |at: TopicPartition| {
            let outcome = written.as_mut().map_err(|error| error.clone()).and_then(|entries| {
                let entry = entries.remove(&at).unwrap_or_else(|| Err(KafkaError::left_out()));
                entry.map_err(|error| error.explain(About::Group { group, topic: Some(&at.topic), needs }))
            });
            (at, outcome)
        };
        partitions.into_iter().map(outcome).collect()
    }
}

/// Versions 8 and 9 take many groups at once (KIP-709); 10 names topics by id.
async fn fetch_offsets(
    broker: &Arc<Broker>,
    groups: Vec<GroupId>,
    partitions: Option<&[TopicPartition]>,
    stable: bool,
) -> KafkaResult<Answers<GroupId, Entries>> {
    fn asked<T>(
        partitions: Option<&[TopicPartition]>,
        topic: impl Fn(TopicName, Vec<i32>) -> T,
    ) -> Option<Vec<T>> {
        Some(by_topic(partitions?.iter().map(|at| (at, ())), |index, ()| index, topic))
    }
    // The two forms of the answer have the same fields in different types.
    macro_rules! entries {
        ($group:expr) => {
            exists($group.error_code).and_then(|_| {
                let entries =
                    by_partition($group.topics.into_iter().map(|it| (it.name, it.partitions)), |it| {
                        let commit = Commit {
                            offset: it.committed_offset,
                            metadata: it.metadata.as_deref().unwrap_or_default().to_owned(),
                            leader_epoch: known(it.committed_leader_epoch),
                        };
                        (it.partition_index, KafkaError::check(it.error_code).map(|()| commit))
                    });
                whole_unless(entries, KafkaError::is_retriable_by_name)
            })
        };
    }
    if broker.version::<OffsetFetchRequest>(8..=9).await.is_ok() {
        let topics = asked(partitions, |name, it| {
            OffsetFetchRequestTopics::default().with_name(name).with_partition_indexes(it)
        });
        let group = |id: &GroupId| {
            OffsetFetchRequestGroup::default()
                .with_group_id(id.on_the_wire().into())
                .with_topics(topics.clone())
        };
        let request = OffsetFetchRequest::default()
            .with_require_stable(stable)
            .with_groups(groups.iter().map(group).collect());
        let answers = broker.call(8..=9, |_| request).await?.groups;
        return Ok(answers
            .into_iter()
            .map(|group| (GroupId(group.group_id.as_str().into()), entries!(group)))
            .collect());
    }
    let one = async |id: GroupId| {
        let topics = asked(partitions, |name, it| {
            OffsetFetchRequestTopic::default().with_name(name).with_partition_indexes(it)
        });
        let request =
            OffsetFetchRequest::default().with_group_id(id.on_the_wire().into()).with_topics(topics);
        let answer =
            broker.call(2..=7, |version| request.with_require_stable(stable && version >= 7)).await?;
        Ok((id, entries!(answer)))
    };
    try_join_all(groups.into_iter().map(one)).await
}

pub(super) fn commits_among(group: &str, entries: Entries) -> Result<PerPartition<Commit>> {
    let commit = |(at, entry): (TopicPartition, KafkaResult<Commit>)| match entry {
        Ok(commit) => (commit.offset >= 0).then_some(Ok((at, commit))),
        Err(error) if error.is(ResponseError::UnknownTopicOrPartition) => None,
        Err(error) => {
            Some(Err(error.explain(About::Group { group, topic: Some(&at.topic), needs: "Describe" })))
        }
    };
    entries.into_iter().filter_map(commit).collect()
}

/// Kafka reports some failures of a whole request on each of its partitions.
pub(super) fn whole_unless<K, T>(
    entries: Answers<K, T>,
    fails_all: fn(&KafkaError) -> bool,
) -> KafkaResult<Answers<K, T>> {
    match entries.iter().find_map(|(_, entry)| entry.as_ref().err().filter(|error| fails_all(error))) {
        Some(error) => Err(error.clone()),
        None => Ok(entries),
    }
}
