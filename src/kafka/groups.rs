//! Which consumer groups there are, and who their members are.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::{Buf, Bytes};
use kafka_protocol::ResponseError;
use kafka_protocol::messages::{
    ConsumerGroupDescribeRequest, ConsumerProtocolAssignment, DescribeGroupsRequest, ListGroupsRequest,
    consumer_group_describe_response, describe_groups_response,
};
use kafka_protocol::protocol::{Decodable, Message};

use super::Cluster;
use super::error::{KafkaError, KafkaResult, Kind};
use super::messages::by_partition;
use super::routing::{Answers, Broker, BrokerId, GroupId, Policy};
use crate::domain::error::{Error, Result};
use crate::domain::group::{Group, GroupListing, GroupMember, GroupState};
use crate::domain::partition::TopicPartition;

/// A coordinator that is loading will be done in a moment. A dead broker will not, and no other has its share.
const LISTING: Policy = Policy {
    retries: |error, failures| {
        error.is_retriable() && failures < if matches!(error.kind, Kind::Response(_)) { 8 } else { 1 }
    },
    ..Policy::LOOKUP
};

impl Cluster {
    /// The consumer groups by name, and an error if some broker did not tell its share of them.
    pub async fn list_groups(&self) -> Result<(Vec<GroupListing>, Option<Error>)> {
        let brokers: Vec<_> = self.brokers().await?.iter().map(|broker| BrokerId(broker.id)).collect();
        let list = |broker: Arc<Broker>, ids: Vec<BrokerId>| async move {
            let answer = broker.call(0..=5, |_| ListGroupsRequest::default()).await?;
            let groups = KafkaError::check(answer.error_code).map(|()| answer.groups);
            Ok(ids.into_iter().map(|id| (id, groups.clone())).collect())
        };
        let (mut groups, mut gap) = (Vec::new(), None);
        for (BrokerId(broker), share) in self.router.retry(brokers, LISTING, list).await? {
            let share = share.map_err(|error| gap = Some(error)).unwrap_or_default();
            for listed in share.into_iter().filter(|listed| is_of_consumers(&listed.protocol_type)) {
                self.router.learn_coordinator(&listed.group_id, broker);
                groups.push(GroupListing {
                    name: listed.group_id.as_str().into(),
                    state: state(&listed.group_state),
                });
            }
        }
        groups.sort_by(|a, b| a.name.cmp(&b.name));
        groups.dedup_by(|a, b| a.name == b.name);
        Ok((groups, gap))
    }

    /// `None` if Kafka knows no such group.
    pub async fn describe_group(&self, group: &str) -> Result<Option<Group>> {
        self.describe_groups(vec![group.into()]).await?.pop_first().map_or(Ok(None), |(_, group)| group)
    }

    pub async fn describe_groups(
        &self,
        groups: Vec<Arc<str>>,
    ) -> Result<BTreeMap<Arc<str>, Result<Option<Group>>>> {
        let groups: Vec<_> = groups.into_iter().map(GroupId).collect();
        let described = self.router.retry(groups, Policy::LOOKUP, describe).await?;
        Ok(described.into_iter().map(|(GroupId(name), group)| (name, group)).collect())
    }
}

/// To DescribeGroups, a live group of the consumer protocol (KIP-848) looks like none, so those are asked about again.
async fn describe(broker: Arc<Broker>, groups: Vec<GroupId>) -> KafkaResult<Answers<GroupId, Option<Group>>> {
    let names = |groups: &[GroupId]| groups.iter().map(|group| group.on_the_wire().into()).collect();
    let answer = broker.call(0..=6, |_| DescribeGroupsRequest::default().with_groups(names(&groups))).await?;
    let described =
        answer.groups.into_iter().map(|it| (GroupId(it.group_id.as_str().into()), classic_group(it)));
    let (unknown, mut answers): (Vec<_>, Vec<_>) =
        described.partition(|(_, group)| matches!(group, Ok(None)));
    if unknown.is_empty()
        || broker
            .version::<ConsumerGroupDescribeRequest>(0..=1)
            .await
            .is_err_and(|it| it.kind == Kind::Unsupported)
    {
        answers.extend(unknown);
        return Ok(answers);
    }
    let unknown: Vec<_> = unknown.into_iter().map(|(group, _)| group).collect();
    let answer = broker
        .call(0..=1, |_| ConsumerGroupDescribeRequest::default().with_group_ids(names(&unknown)))
        .await?;
    answers.extend(
        answer.groups.into_iter().map(|it| (GroupId(it.group_id.as_str().into()), consumer_group(it))),
    );
    Ok(answers)
}

fn classic_group(described: describe_groups_response::DescribedGroup) -> KafkaResult<Option<Group>> {
    let state = state(&described.group_state);
    if !exists(described.error_code)?
        || state == GroupState::Dead
        || !is_of_consumers(&described.protocol_type)
    {
        return Ok(None);
    }
    let members = described.members.into_iter().map(|member| GroupMember {
        client_id: member.client_id.to_string(),
        host: member.client_host.to_string(),
        partitions: assignment(member.member_assignment).unwrap_or_default(),
    });
    let assignor = described.protocol_data.to_string();
    Ok(Some(Group { state, new_protocol: false, assignor, members: members.collect() }))
}

/// To the broker these bytes are opaque, so a client may have put anything there.
fn assignment(mut bytes: Bytes) -> Option<Vec<TopicPartition>> {
    // Later versions only add fields.
    let version = bytes.try_get_i16().ok()?.min(ConsumerProtocolAssignment::VERSIONS.max);
    let topics = ConsumerProtocolAssignment::decode(&mut bytes, version).ok()?.assigned_partitions;
    Some(partitions(topics.into_iter().map(|it| (it.topic, it.partitions))))
}

fn consumer_group(described: consumer_group_describe_response::DescribedGroup) -> KafkaResult<Option<Group>> {
    let state = state(&described.group_state);
    // Kafka 3.7 to 3.9 list the request, and refuse it unless the new coordinator is turned on.
    let is_turned_off = described.error_code == ResponseError::UnsupportedVersion.code();
    if is_turned_off || !exists(described.error_code)? || state == GroupState::Dead {
        return Ok(None);
    }
    let members = described.members.into_iter().map(|member| GroupMember {
        client_id: member.client_id.to_string(),
        host: member.client_host.to_string(),
        partitions: partitions(
            member.assignment.topic_partitions.into_iter().map(|it| (it.topic_name, it.partitions)),
        ),
    });
    let assignor = described.assignor_name.to_string();
    Ok(Some(Group { state, new_protocol: true, assignor, members: members.collect() }))
}

fn partitions(
    topics: impl Iterator<Item = (kafka_protocol::messages::TopicName, Vec<i32>)>,
) -> Vec<TopicPartition> {
    by_partition(topics, |index| (index, ())).into_iter().map(|(at, ())| at).collect()
}

pub(super) fn exists(error_code: i16) -> KafkaResult<bool> {
    match KafkaError::check(error_code) {
        Err(error) if error.is(ResponseError::GroupIdNotFound) => Ok(false),
        checked => checked.map(|()| true),
    }
}

/// A group that only stores offsets has no protocol. Connect's workers, for one, have another.
fn is_of_consumers(protocol_type: &str) -> bool {
    matches!(protocol_type, "consumer" | "")
}

fn state(name: &str) -> GroupState {
    match name {
        "Stable" => GroupState::Stable,
        "Empty" => GroupState::Empty,
        "Dead" => GroupState::Dead,
        _ => GroupState::Rebalancing,
    }
}
