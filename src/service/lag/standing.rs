//! One group as its coordinator tells it, and the rows that follow from that and the logs.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use super::monitor::Logs;
use crate::domain::error::Code;
use crate::domain::group::{Group, GroupKind, GroupListing, GroupMember, GroupOffsets, GroupState};
use crate::domain::lag::{Owner, PartitionLag, TopicLogs};
use crate::domain::partition::TopicPartition;

/// It is asked before the logs are, or a commit could seem past the end.
pub(super) struct Standing {
    pub name: Arc<str>,
    pub description: Option<Group>,
    /// For want of a description.
    pub listing: Option<GroupListing>,
    pub offsets: GroupOffsets,
    /// The topics to give rows for.
    pub topics: BTreeSet<Arc<str>>,
    pub asked: Duration,
}

impl Standing {
    /// About the topics that the group has a commit on or is assigned.
    pub fn new(name: Arc<str>, description: Option<Group>, offsets: GroupOffsets, asked: Duration) -> Self {
        let mut standing = Self { name, description, listing: None, offsets, topics: BTreeSet::new(), asked };
        let topics: BTreeSet<_> = standing.partitions().map(|at| &at.topic).collect();
        standing.topics = topics.into_iter().cloned().collect();
        standing
    }

    pub fn exists(&self) -> bool {
        self.description.is_some() || !self.offsets.commits.is_empty()
    }

    fn members(&self) -> impl Iterator<Item = &GroupMember> {
        self.description.iter().flat_map(|group| &group.members)
    }

    fn partitions(&self) -> impl Iterator<Item = &TopicPartition> {
        self.offsets.commits.keys().chain(self.members().flat_map(|member| &member.partitions))
    }

    pub fn kind(&self) -> Option<GroupKind> {
        self.description.as_ref().map(|group| group.kind).or(self.listing.as_ref().map(|group| group.kind))
    }

    /// A group that cannot be described may well have members.
    pub fn state_and_members(&self) -> (GroupState, Option<usize>) {
        match (&self.description, &self.listing) {
            (Some(group), _) => (group.state, Some(group.members.len())),
            (None, Some(listed)) => (listed.state, (listed.state == GroupState::Empty).then_some(0)),
            (None, None) if self.exists() => (GroupState::Unknown, None),
            (None, None) => (GroupState::Dead, Some(0)),
        }
    }

    /// `None` for a partition that several members share.
    fn owners(&self) -> HashMap<&TopicPartition, Option<Arc<Owner>>> {
        let mut owners = HashMap::new();
        for member in self.members() {
            let owner = Arc::new(Owner { client_id: member.client_id.clone(), host: member.host.clone() });
            for at in &member.partitions {
                owners.entry(at).and_modify(|owner| *owner = None).or_insert_with(|| Some(owner.clone()));
            }
        }
        owners
    }

    /// The rows as far as offsets alone tell them.
    pub fn rows(&self, logs: &Logs) -> Vec<PartitionLag> {
        let (mut rows, is_share) = (Vec::new(), self.kind() == Some(GroupKind::Share));
        let committed = |at: &TopicPartition| self.offsets.commits.get(at).map(|commit| commit.offset);
        let failed =
            |at: TopicPartition, error| PartitionLag::unknown(at.clone(), committed(&at)).failed(error);
        for name in &self.topics {
            match &logs[name] {
                Ok(TopicLogs { topic, logs }) => {
                    rows.extend(topic.all_partitions().into_iter().zip(logs).map(|(at, log)| {
                        match log {
                            Ok(log) if is_share => PartitionLag::new(at.clone(), committed(&at), log)
                                .shared(self.offsets.lags.get(&at).copied()),
                            Ok(log) => PartitionLag::new(at.clone(), committed(&at), log),
                            Err(error) => failed(at, error.clone()),
                        }
                    }));
                }
                // A deleted topic's commits are about to go too.
                Err(error) if error.code == Code::TopicNotFound => {}
                Err(error) => {
                    let known: BTreeSet<_> = self.partitions().filter(|at| at.topic == *name).collect();
                    rows.extend(known.into_iter().map(|at| failed(at.clone(), error.clone())));
                }
            }
        }
        let mut owners = self.owners();
        for row in &mut rows {
            let owner = owners.remove(&row.at);
            (row.is_assigned, row.owner) = (owner.is_some(), owner.flatten());
        }
        rows
    }
}
