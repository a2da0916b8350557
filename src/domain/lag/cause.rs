//! Why a row's records wait, and what to do about it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use utoipa::ToSchema;

use super::{PartitionLag, Rhythm};
use crate::domain::group::{GroupKind, GroupState};

/// Why unread records wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    // From the least bad to the worst.
    /// The group has members, and none of them subscribes to the topic.
    Unsubscribed,
    /// A member has the partition, which holds records and no commit.
    NeverCommitted,
    /// Nothing can be read before the last stable offset, and records follow it.
    OpenTransaction,
    /// The row is stalled while the group rebalances.
    Rebalancing,
    /// The row is stalled, and the group has no members.
    NoMembers,
    /// The row is stalled although the group has members.
    Stuck,
    /// The commit is past the end of the log.
    Ahead,
}

impl std::fmt::Display for Cause {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

/// The oldest open transaction of a partition.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, ToSchema)]
pub struct Transaction {
    pub first_offset: i64,
    pub producer_id: Option<i64>,
    /// Null unless its coordinator knows it, and kafspan's account may describe it.
    pub transactional_id: Option<String>,
    pub age_ms: Option<i64>,
}

/// What is known about a group as a whole, by which its rows are judged.
#[derive(Clone, Debug)]
pub struct Circumstances {
    pub name: Arc<str>,
    pub kind: Option<GroupKind>,
    pub state: GroupState,
    pub members: Option<usize>,
    /// The topics that some member subscribes to, if that is known of all.
    pub subscribed: Option<BTreeSet<Arc<str>>>,
    pub rhythm: Rhythm,
    /// In place of what the rhythm gives.
    pub stall_after: Option<Duration>,
}

impl Circumstances {
    pub fn stall_after(&self) -> Duration {
        self.stall_after.unwrap_or_else(|| self.rhythm.stall_after())
    }

    /// Sets `stalled`, `cause` and `transaction`.
    pub fn judge(&self, rows: &mut [PartitionLag]) {
        let limit = self.stall_after().as_millis().max(1);
        for row in rows {
            row.stalled = row.stalled_for_ms.is_some_and(|time| time as u128 >= limit);
            row.cause = self.cause(row);
            let first_offset = row.last_stable.filter(|_| row.cause == Some(Cause::OpenTransaction));
            row.transaction =
                first_offset.map(|first_offset| Box::new(Transaction { first_offset, ..Default::default() }));
        }
    }

    fn cause(&self, row: &PartitionLag) -> Option<Cause> {
        let has_members = self.members.map(|count| count > 0);
        let is_dropped = self.subscribed.as_ref().is_some_and(|topics| !topics.contains(&row.at.topic));
        Some(match has_members {
            _ if row.ahead => Cause::Ahead,
            _ if row.drained || row.end.is_none() => return None,
            _ if row.is_behind_transaction() => Cause::OpenTransaction,
            Some(false) if row.stalled => Cause::NoMembers,
            Some(true) if is_dropped => Cause::Unsubscribed,
            _ if row.stalled && self.state == GroupState::Rebalancing => Cause::Rebalancing,
            _ if row.is_assigned && row.committed.is_none() => Cause::NeverCommitted,
            Some(true) if row.stalled => Cause::Stuck,
            _ => return None,
        })
    }
}

/// The row whose cause is the group's.
pub fn worst<'a>(rows: impl IntoIterator<Item = &'a PartitionLag>) -> Option<&'a PartitionLag> {
    // A dropped topic stays stalled for good, so its age must not make it hide anything new.
    let is_grave = |row: &PartitionLag| row.ahead || (row.stalled && row.cause != Some(Cause::Unsubscribed));
    let with_cause = rows.into_iter().filter(|row| row.cause.is_some());
    with_cause.min_by_key(|row| std::cmp::Reverse((is_grave(row), row.cause, row.stalled_for_ms)))
}

impl PartitionLag {
    /// The cause and its mend, in sentences.
    pub fn explanation(&self) -> Option<String> {
        let at = &self.at;
        Some(match self.cause? {
            Cause::Ahead => format!("The commit is past the end of {at}. Reset it to a place in the log."),
            Cause::OpenTransaction => {
                let Transaction { first_offset, producer_id, transactional_id, .. } =
                    self.transaction.as_deref()?;
                let owner = match (transactional_id, producer_id) {
                    (Some(id), _) => format!("`{id}`"),
                    (None, Some(id)) => format!("producer {id}"),
                    (None, None) => "a producer".into(),
                };
                format!(
                    "An open transaction of {owner} holds back {at} from offset {first_offset}. Have that producer \
                     commit or abort; if it is gone, `kafka-transactions find-hanging` shows what to abort."
                )
            }
            Cause::NoMembers => {
                format!("The group has no members, and records wait on {at}. Start its consumers.")
            }
            Cause::Unsubscribed => format!(
                "No member subscribes to `{}`. Subscribe to it again, or remove its commits by a reset to \
                 `\"offset\":null`.",
                at.topic
            ),
            Cause::Rebalancing => format!(
                "The group is rebalancing while records wait on {at}. Look for members that restart, or that exceed \
                 `max.poll.interval.ms`."
            ),
            Cause::NeverCommitted => format!(
                "A member has {at}, which holds records and no commit. Check that it commits, and its \
                 `auto.offset.reset`. A share group has none until it acknowledges a record, and goes by \
                 `share.auto.offset.reset`."
            ),
            Cause::Stuck => format!(
                "The commit on {at} stands still although the group has members. Look at the first unread record, and \
                 at the log of the row's `owner`."
            ),
        })
    }
}
