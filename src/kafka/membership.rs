//! A place in a consumer group. Its records are fetched by a `Scan`, so a slow reader never costs it the place.

use std::sync::Arc;
use std::time::Duration;

use super::failure::About;
use super::ffi::{ErrorCode, Member, MemberEvent};
use super::{Cluster, properties};
use crate::domain::error::{Code, Error, Result};
use crate::domain::group::Protocol;
use crate::domain::partition::{Commit, PerPartition, TopicPartition};

/// Every method but `wake` blocks.
pub struct Membership {
    member: Member,
    group: String,
    timeout: Duration,
}

pub enum Change {
    Assigned(Vec<TopicPartition>),
    Revoked(Vec<TopicPartition>),
}

pub struct CommitFailure {
    pub error: Error,
    /// The group is rebalancing or its coordinator is moving: poll, then commit what is still owned.
    pub passing: bool,
}

impl Membership {
    pub fn join(cluster: &Cluster, group: &str, protocol: Protocol, topics: &[Arc<str>]) -> Result<Self> {
        let member = Member::join(&properties::member(&cluster.properties, group, protocol), topics);
        let member = member.map_err(|error| error.explain(about(group)))?;
        Ok(Self { member, group: group.to_owned(), timeout: cluster.timeout })
    }

    /// Fails only when the member can never join; the client gets over all else by itself.
    pub fn poll(&self, timeout: Duration) -> Result<Option<Change>> {
        use ErrorCode::*;
        match self.member.poll(timeout) {
            None => Ok(None),
            Some(MemberEvent::Assigned(partitions)) => Ok(Some(Change::Assigned(partitions))),
            Some(MemberEvent::Revoked(partitions)) => Ok(Some(Change::Revoked(partitions))),
            Some(MemberEvent::Failed(error)) => match error.code {
                GroupAuthorizationFailed | TopicAuthorizationFailed => Err(error.explain(about(&self.group))),
                Fatal | InconsistentGroupProtocol | InvalidSessionTimeout | GroupMaxSizeReached | UnsupportedVersion
                | UnsupportedFeature | GroupIdNotFound => Err(Code::InvalidRequest.because(format!(
                    "Kafka does not let this member into group `{}` ({error}). Choose the `protocol` that the group \
                     and the brokers speak.",
                    self.group
                ))),
                _ => {
                    tracing::debug!(group = self.group, %error, "a member met a passing error");
                    Ok(None)
                }
            },
        }
    }

    /// Interrupts `poll`, from another thread.
    pub fn wake(&self) {
        self.member.wake();
    }

    pub fn commit(&self, commits: &PerPartition<Commit>) -> Result<(), CommitFailure> {
        use ErrorCode::*;
        self.member.commit(commits, self.timeout).map_err(|error| CommitFailure {
            passing: error.is_passing()
                || matches!(
                    error.code,
                    RebalanceInProgress
                        | IllegalGeneration
                        | UnknownMemberId
                        | StaleMemberEpoch
                        | FencedMemberEpoch
                        | AssignmentLost
                ),
            error: error.explain(about(&self.group)),
        })
    }

    pub fn leave(&self, timeout: Duration) {
        if let Err(error) = self.member.leave(timeout) {
            tracing::warn!(group = self.group, %error, "the group will miss this member only after its session");
        }
    }
}

fn about(group: &str) -> About<'_> {
    About::Group { group, topic: None, needs: "Read" }
}
