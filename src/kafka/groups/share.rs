//! Share groups' start offsets, which stand for their commits (KIP-932).

use std::collections::BTreeMap;
use std::sync::Arc;

use kafka_protocol::messages::alter_share_group_offsets_request::{
    AlterShareGroupOffsetsRequestPartition, AlterShareGroupOffsetsRequestTopic,
};
use kafka_protocol::messages::describe_share_group_offsets_request::DescribeShareGroupOffsetsRequestGroup;
use kafka_protocol::messages::describe_share_group_offsets_response::DescribeShareGroupOffsetsResponseGroup;
use kafka_protocol::messages::{AlterShareGroupOffsetsRequest, DescribeShareGroupOffsetsRequest};

use super::commits::{commits_among, whole_unless};
use super::exists;
use crate::domain::error::Result;
use crate::domain::group::GroupOffsets;
use crate::domain::partition::{Commit, PerPartition, TopicPartition};
use crate::kafka::Cluster;
use crate::kafka::error::{KafkaError, KafkaResult};
use crate::kafka::messages::{by_partition, by_topic, known};
use crate::kafka::routing::{Answers, Broker, GroupId, Policy};

/// In place of a start offset: the next member begins at `share.auto.offset.reset`.
const UNINITIALIZED: i64 = -1;

/// Each partition's start offset and lag.
type Entries = Answers<TopicPartition, (i64, i64)>;

impl Cluster {
    pub(super) async fn share_offsets_of_groups(
        &self,
        groups: Vec<Arc<str>>,
    ) -> Result<BTreeMap<Arc<str>, Result<GroupOffsets>>> {
        let ask = |broker: Arc<Broker>, groups: Vec<GroupId>| async move {
            let on_all_topics = |group: &GroupId| {
                DescribeShareGroupOffsetsRequestGroup::default()
                    .with_group_id(group.on_the_wire().into())
                    .with_topics(None)
            };
            let request = DescribeShareGroupOffsetsRequest::default()
                .with_groups(groups.iter().map(on_all_topics).collect());
            let answers = broker.call(0..=1, |_| request).await?.groups;
            Ok(answers
                .into_iter()
                .map(|group| (GroupId(group.group_id.as_str().into()), entries(group)))
                .collect())
        };
        let answers =
            self.router.retry(Vec::from_iter(groups.into_iter().map(GroupId)), Policy::LOOKUP, ask).await?;
        let settled = |(GroupId(group), entries): (GroupId, Result<Entries>)| {
            let offsets = entries.and_then(|entries| offsets_among(&group, entries));
            (group, offsets)
        };
        Ok(answers.into_iter().map(settled).collect())
    }

    /// `None` removes one. Kafka forgets which later records the group has acknowledged.
    pub async fn alter_share_offsets(
        &self,
        group: &str,
        starts: &PerPartition<Option<Commit>>,
    ) -> PerPartition<Result<()>> {
        let write = |broker: Arc<Broker>| async move {
            let topics = by_topic(
                starts,
                |index, start| {
                    AlterShareGroupOffsetsRequestPartition::default()
                        .with_partition_index(index)
                        .with_start_offset(start.as_ref().map_or(UNINITIALIZED, |start| start.offset))
                },
                |name, partitions| {
                    AlterShareGroupOffsetsRequestTopic::default()
                        .with_topic_name(name)
                        .with_partitions(partitions)
                },
            );
            let request = AlterShareGroupOffsetsRequest::default()
                .with_group_id(GroupId(group.into()).on_the_wire().into());
            let answer = broker.call(0..=0, |_| request.with_topics(topics)).await?;
            KafkaError::check(answer.error_code)?;
            let topics = answer.responses.into_iter().map(|it| (it.topic_name, it.partitions));
            Ok(by_partition(topics, |it| (it.partition_index, KafkaError::check(it.error_code))))
        };
        self.write_to_coordinator(group, starts.keys().cloned().collect(), "Read", write).await
    }
}

fn entries(group: DescribeShareGroupOffsetsResponseGroup) -> KafkaResult<Entries> {
    exists(group.error_code)?;
    let entries = by_partition(group.topics.into_iter().map(|it| (it.topic_name, it.partitions)), |it| {
        (it.partition_index, KafkaError::check(it.error_code).map(|()| (it.start_offset, it.lag)))
    });
    whole_unless(entries, KafkaError::is_retriable_by_name)
}

fn offsets_among(group: &str, entries: Entries) -> Result<GroupOffsets> {
    let lags =
        entries.iter().filter_map(|(at, entry)| Some((at.clone(), known(entry.as_ref().ok()?.1)?))).collect();
    let start = |(offset, _)| Commit { offset, ..Commit::default() };
    let starts = entries.into_iter().map(|(at, entry)| (at, entry.map(start))).collect();
    Ok(GroupOffsets { commits: commits_among(group, starts)?, lags })
}
