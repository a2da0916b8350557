//! Each kind of group has a request of its own, to which groups of the other kinds look like none.

use std::collections::BTreeSet;
use std::sync::Arc;

use bytes::{Buf, Bytes};
use kafka_protocol::ResponseError;
use kafka_protocol::messages::{
    self, ConsumerGroupDescribeRequest, ConsumerProtocolAssignment, ConsumerProtocolSubscription,
    DescribeGroupsRequest, ShareGroupDescribeRequest, StreamsGroupDescribeRequest, TopicName,
    consumer_group_describe_response, describe_groups_response, share_group_describe_response,
    streams_group_describe_response,
};
use kafka_protocol::protocol::{Decodable, Message, Request};

use super::{exists, kind, state};
use crate::domain::group::{Group, GroupKind, GroupMember, GroupState};
use crate::domain::partition::TopicPartition;
use crate::kafka::error::{KafkaResult, Kind};
use crate::kafka::messages::by_partition;
use crate::kafka::routing::{Answers, Broker, GroupId};

type Described = Answers<GroupId, Option<Group>>;

pub async fn any(broker: Arc<Broker>, groups: Vec<GroupId>) -> KafkaResult<Described> {
    let mut found = Vec::new();
    let mut keep_found = |answers: Described| {
        let (unknown, known): (Vec<_>, Vec<_>) =
            answers.into_iter().partition(|(_, it)| matches!(it, Ok(None)));
        found.extend(known);
        Vec::from_iter(unknown.into_iter().map(|(group, _)| group))
    };
    let unknown = keep_found(classic(&broker, &groups).await?);
    let unknown = keep_found(consumer(&broker, &unknown).await?);
    let unknown = keep_found(streams(&broker, &unknown).await?);
    found.extend(share(&broker, &unknown).await?);
    Ok(found)
}

async fn classic(broker: &Arc<Broker>, groups: &[GroupId]) -> KafkaResult<Described> {
    let answer = broker.call(0..=6, |_| DescribeGroupsRequest::default().with_groups(names(groups))).await?;
    Ok(answer
        .groups
        .into_iter()
        .map(|it| entry(&it.group_id.clone(), it.error_code, classic_group(it)))
        .collect())
}

async fn consumer(broker: &Arc<Broker>, groups: &[GroupId]) -> KafkaResult<Described> {
    let request = ConsumerGroupDescribeRequest::default().with_group_ids(names(groups));
    let Some(answer) = ask(broker, groups, request).await? else { return Ok(none(groups)) };
    Ok(answer
        .groups
        .into_iter()
        .map(|it| entry(&it.group_id.clone(), it.error_code, consumer_group(it)))
        .collect())
}

async fn streams(broker: &Arc<Broker>, groups: &[GroupId]) -> KafkaResult<Described> {
    let request = StreamsGroupDescribeRequest::default().with_group_ids(names(groups));
    let Some(answer) = ask(broker, groups, request).await? else { return Ok(none(groups)) };
    Ok(answer
        .groups
        .into_iter()
        .map(|it| entry(&it.group_id.clone(), it.error_code, streams_group(it)))
        .collect())
}

pub async fn share(broker: &Arc<Broker>, groups: &[GroupId]) -> KafkaResult<Described> {
    let request = ShareGroupDescribeRequest::default().with_group_ids(names(groups));
    let Some(answer) = ask(broker, groups, request).await? else { return Ok(none(groups)) };
    Ok(answer
        .groups
        .into_iter()
        .map(|it| entry(&it.group_id.clone(), it.error_code, share_group(it)))
        .collect())
}

/// `None` if there is nothing to ask, or the broker lacks the request and so has no such groups.
async fn ask<R: Request>(
    broker: &Arc<Broker>,
    groups: &[GroupId],
    request: R,
) -> KafkaResult<Option<R::Response>> {
    if groups.is_empty() {
        return Ok(None);
    }
    match broker.call(0..=1, |_| request).await {
        Err(error) if error.kind == Kind::Unsupported => Ok(None),
        answer => answer.map(Some),
    }
}

fn names(groups: &[GroupId]) -> Vec<messages::GroupId> {
    groups.iter().map(|group| group.on_the_wire().into()).collect()
}

fn none(groups: &[GroupId]) -> Described {
    groups.iter().map(|group| (group.clone(), Ok(None))).collect()
}

fn entry(name: &str, error_code: i16, group: Group) -> (GroupId, KafkaResult<Option<Group>>) {
    // A broker lists the request even while that kind of group is turned off.
    let is_turned_off = error_code == ResponseError::UnsupportedVersion.code();
    let exists = if is_turned_off { Ok(false) } else { exists(error_code) };
    (GroupId(name.into()), exists.map(|exists| (exists && group.state != GroupState::Dead).then_some(group)))
}

/// A member's subscription and assignment are opaque to the broker, so a client may have put anything there. Both
/// are empty during a rebalance.
fn classic_group(described: describe_groups_response::DescribedGroup) -> Group {
    let (kind, mut subscribed) = (kind("", &described.protocol_type), Some(BTreeSet::new()));
    let members = described.members.into_iter().map(|member| {
        let subscription = kind.and(opaque::<ConsumerProtocolSubscription>(member.member_metadata));
        match (&mut subscribed, subscription) {
            (Some(all), Some(own)) => all.extend(own.topics.iter().map(|topic| topic.as_str().into())),
            _ => subscribed = None,
        }
        let assignment = kind.and(opaque::<ConsumerProtocolAssignment>(member.member_assignment));
        let assigned = assignment.into_iter().flat_map(|it| it.assigned_partitions);
        GroupMember {
            client_id: member.client_id.to_string(),
            host: member.client_host.to_string(),
            partitions: partitions(assigned.map(|it| (it.topic, it.partitions))),
        }
    });
    let members = members.collect();
    let assignor = described.protocol_data.to_string();
    Group {
        assignor,
        ..group(kind.unwrap_or(GroupKind::Classic), &described.group_state, members, subscribed)
    }
}

fn opaque<M: Message + Decodable>(mut bytes: Bytes) -> Option<M> {
    // Later versions only add fields.
    let version = bytes.try_get_i16().ok()?.min(M::VERSIONS.max);
    M::decode(&mut bytes, version).ok()
}

fn consumer_group(described: consumer_group_describe_response::DescribedGroup) -> Group {
    let has_pattern = described
        .members
        .iter()
        .any(|it| it.subscribed_topic_regex.as_ref().is_some_and(|it| !it.is_empty()));
    // What a pattern matches shows only in the assignment.
    let is_told = !has_pattern || state(&described.group_state) == GroupState::Stable;
    let subscribed =
        is_told.then(|| topics(described.members.iter().flat_map(|it| &it.subscribed_topic_names)));
    let members = described.members.into_iter().map(|member| GroupMember {
        client_id: member.client_id.to_string(),
        host: member.client_host.to_string(),
        partitions: partitions(
            member.assignment.topic_partitions.into_iter().map(|it| (it.topic_name, it.partitions)),
        ),
    });
    group(GroupKind::Consumer, &described.group_state, members.collect(), subscribed)
}

fn share_group(described: share_group_describe_response::DescribedGroup) -> Group {
    let subscribed = topics(described.members.iter().flat_map(|it| &it.subscribed_topic_names));
    let members = described.members.into_iter().map(|member| GroupMember {
        client_id: member.client_id.to_string(),
        host: member.client_host.to_string(),
        partitions: partitions(
            member.assignment.topic_partitions.into_iter().map(|it| (it.topic_name, it.partitions)),
        ),
    });
    group(GroupKind::Share, &described.group_state, members.collect(), Some(subscribed))
}

/// A task reads one partition of each input of its subtopology.
fn streams_group(described: streams_group_describe_response::DescribedGroup) -> Group {
    let subtopologies = described.topology.and_then(|topology| topology.subtopologies);
    let inputs = |id: Option<&str>| {
        let chosen =
            subtopologies.iter().flatten().filter(|it| id.is_none_or(|id| *it.subtopology_id == *id));
        let inputs = chosen.flat_map(|it| {
            it.source_topics.iter().chain(it.repartition_source_topics.iter().map(|it| &it.name))
        });
        inputs.cloned().collect::<Vec<_>>()
    };
    let members = described.members.into_iter().map(|member| {
        let tasks = member.assignment.active_tasks.iter();
        let assigned = tasks.flat_map(|tasks| {
            inputs(Some(&tasks.subtopology_id)).into_iter().map(|topic| (topic, tasks.partitions.clone()))
        });
        GroupMember {
            client_id: member.client_id.to_string(),
            host: member.client_host.to_string(),
            partitions: partitions(assigned),
        }
    });
    let subscribed = subtopologies.is_some().then(|| topics(inputs(None).iter()));
    let changelogs = subtopologies.as_ref().map(|all| {
        all.iter().flat_map(|it| &it.state_changelog_topics).map(|it| it.name.as_str().into()).collect()
    });
    Group { changelogs, ..group(GroupKind::Streams, &described.group_state, members.collect(), subscribed) }
}

/// A topic that a member is assigned counts as subscribed to.
fn group(
    kind: GroupKind,
    state_name: &str,
    members: Vec<GroupMember>,
    mut subscribed: Option<BTreeSet<Arc<str>>>,
) -> Group {
    if let Some(topics) = &mut subscribed {
        topics.extend(members.iter().flat_map(|member| &member.partitions).map(|at| at.topic.clone()));
    }
    Group { kind, state: state(state_name), assignor: String::new(), members, subscribed, changelogs: None }
}

fn topics<'a>(names: impl Iterator<Item = &'a TopicName>) -> BTreeSet<Arc<str>> {
    names.map(|name| name.as_str().into()).collect()
}

fn partitions(topics: impl Iterator<Item = (TopicName, Vec<i32>)>) -> Vec<TopicPartition> {
    by_partition(topics, |index| (index, ())).into_iter().map(|(at, ())| at).collect()
}
