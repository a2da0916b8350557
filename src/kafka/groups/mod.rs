//! Which groups there are, who their members are, and where they stand.

mod commits;
mod describe;
mod list;
mod share;

use std::collections::BTreeMap;
use std::sync::Arc;

use kafka_protocol::ResponseError;

use super::Cluster;
use super::error::{KafkaError, KafkaResult};
use super::routing::{Broker, GroupId, Policy};
use crate::domain::error::Result;
use crate::domain::group::{Group, GroupKind, GroupListing, GroupOffsets, GroupState};

impl Cluster {
    /// `None` if Kafka knows no such group.
    pub async fn describe_group(&self, group: &str) -> Result<Option<Group>> {
        self.describe_groups(vec![group.into()]).await?.pop_first().map_or(Ok(None), |(_, group)| group)
    }

    /// In one request, where `describe_group` may take four.
    pub async fn is_share_group(&self, group: &str) -> Result<bool> {
        let group = GroupId(group.into());
        let asked = std::slice::from_ref(&group);
        let ask = |broker: Arc<Broker>| async move {
            match describe::share(&broker, asked).await?.pop() {
                Some((_, Err(error))) if error.is(ResponseError::TopicAuthorizationFailed) => Ok(true),
                described => described.map_or(Ok(false), |(_, group)| Ok(group?.is_some())),
            }
        };
        self.router.retry_one(group.clone(), Policy::LOOKUP, ask).await
    }

    pub async fn describe_groups(
        &self,
        groups: Vec<Arc<str>>,
    ) -> Result<BTreeMap<Arc<str>, Result<Option<Group>>>> {
        let groups: Vec<_> = groups.into_iter().map(GroupId).collect();
        let described = self.router.retry(groups, Policy::LOOKUP, describe::any).await?;
        Ok(described.into_iter().map(|(GroupId(name), group)| (name, group)).collect())
    }

    /// Of groups of any kind.
    pub async fn offsets_of_groups(
        &self,
        groups: &[GroupListing],
    ) -> Result<BTreeMap<Arc<str>, Result<GroupOffsets>>> {
        let names = |share: bool| {
            groups
                .iter()
                .filter(|it| (it.kind == GroupKind::Share) == share)
                .map(|it| it.name.clone())
                .collect()
        };
        let (commits, mut all) = tokio::try_join!(
            self.commits_of_groups(names(false), None),
            self.share_offsets_of_groups(names(true))
        )?;
        let plain = |commits| GroupOffsets { commits, ..Default::default() };
        all.extend(commits.into_iter().map(|(name, commits)| (name, commits.map(plain))));
        Ok(all)
    }

    /// On every topic. A group of unknown kind is taken to have commits.
    pub async fn group_offsets(&self, group: &str, kind: Option<GroupKind>) -> Result<GroupOffsets> {
        let kind = kind.unwrap_or(GroupKind::Simple);
        let listed = [GroupListing { name: group.into(), kind, state: GroupState::Unknown }];
        self.offsets_of_groups(&listed).await?.pop_first().expect("each group has an outcome").1
    }
}

fn exists(error_code: i16) -> KafkaResult<bool> {
    match KafkaError::check(error_code) {
        Err(error) if error.is(ResponseError::GroupIdNotFound) => Ok(false),
        checked => checked.map(|()| true),
    }
}

/// `None` for a group that reads no topics, such as that of Connect's workers. Before Kafka 3.8 there is no `group_type`.
fn kind(group_type: &str, protocol_type: &str) -> Option<GroupKind> {
    Some(match protocol_type {
        "" => GroupKind::Simple,
        "consumer" if group_type.eq_ignore_ascii_case("consumer") => GroupKind::Consumer,
        "consumer" => GroupKind::Classic,
        "streams" => GroupKind::Streams,
        "share" => GroupKind::Share,
        _ => return None,
    })
}

fn state(name: &str) -> GroupState {
    match name {
        "Stable" => GroupState::Stable,
        "Empty" => GroupState::Empty,
        "Dead" => GroupState::Dead,
        _ => GroupState::Rebalancing,
    }
}
