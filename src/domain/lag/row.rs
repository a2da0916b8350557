//! How far a group is behind on one partition.

use std::sync::Arc;

use serde::Serialize;
use utoipa::ToSchema;

use super::{Cause, Past, Transaction};
use crate::domain::error::Error;
use crate::domain::partition::TopicPartition;
use crate::domain::time::CLOCK_SKEW_MS;
use crate::domain::topic::{Log, OffsetAndTimestamp};

/// How long a topic keeps a record, going by its stamp.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Retention {
    #[default]
    Unknown,
    Forever,
    Millis(i64),
}

/// What lies between a group's position and the end of a log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unread {
    /// The first record there, which may be one of an open transaction.
    Record(OffsetAndTimestamp),
    /// At most markers, aborted records and compacted offsets.
    Nothing,
}

/// The member to which a partition is assigned.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct Owner {
    pub client_id: String,
    pub host: String,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct PartitionLag {
    #[serde(flatten)]
    pub at: TopicPartition,
    /// The oldest offset that the log still has.
    pub start: Option<i64>,
    /// The next offset that the group will read.
    pub committed: Option<i64>,
    /// The high watermark.
    pub end: Option<i64>,
    /// Offsets from the commit to the end that the log still has. Null without a commit.
    pub lag: Option<i64>,
    /// Offsets that retention removed before the group read them.
    pub expired: Option<i64>,
    /// No record is left to read.
    pub drained: bool,
    /// The commit is past the end, so this is not the log that the group read.
    pub ahead: bool,
    /// The age of the first unread record; 0 when drained.
    pub time_lag_ms: Option<i64>,
    /// The time until retention by age may remove the first unread record. Null if it never will, or that is not known.
    pub expires_in_ms: Option<i64>,
    /// For how long the commit has been seen to stand still while records waited.
    pub stalled_for_ms: Option<i64>,
    /// That has lasted long enough to make the group `stalled`.
    pub stalled: bool,
    /// Null while the records are being consumed.
    pub cause: Option<Cause>,
    /// With the cause `open_transaction`.
    pub transaction: Option<Box<Transaction>>,
    /// Null if no member has the partition, or several share it.
    pub owner: Option<Arc<Owner>>,
    /// Why the partition could not be asked.
    pub error: Option<Box<Error>>,
    /// The offset of the first unread record. Where no probe looked, neither this nor `drained` is set.
    #[serde(skip)]
    pub first_unread: Option<i64>,
    #[serde(skip)]
    pub last_stable: Option<i64>,
    #[serde(skip)]
    pub retention: Retention,
    #[serde(skip)]
    pub is_assigned: bool,
    /// Of a share group that has acknowledged, or may have, some records after its start offset.
    #[serde(skip)]
    pub has_holes: bool,
    #[serde(skip)]
    pub time_lag_at_most: Option<i64>,
    #[serde(skip)]
    pub past: Past,
}

/// Where to look for the first unread record, unless the group is at or past the end.
pub fn next_to_read(committed: Option<i64>, log: &Log) -> Option<i64> {
    Some(committed.unwrap_or(log.start).max(log.start)).filter(|&next| next < log.end)
}

impl PartitionLag {
    /// A commit at 2 on a log from 5 to 9 has lag 4, and 3 offsets have expired.
    pub fn new(at: TopicPartition, committed: Option<i64>, log: &Log) -> Self {
        let next = next_to_read(committed, log);
        let ahead = committed.is_some_and(|offset| offset > log.end);
        let drained = next.is_none() && !ahead;
        Self {
            start: Some(log.start),
            end: Some(log.end),
            last_stable: Some(log.last_stable),
            lag: committed.map(|_| next.map_or(0, |next| log.end - next)),
            expired: Some(committed.map_or(0, |offset| (log.start - offset).max(0))),
            drained,
            ahead,
            time_lag_ms: drained.then_some(0),
            ..Self::unknown(at, committed)
        }
    }

    /// For a share group, whose commit is its start offset. `lag` is Kafka's figure. It does not tell which of
    /// those offsets have expired, so both parts are upper bounds then.
    pub fn shared(self, lag: Option<i64>) -> Self {
        let (Some(in_log), Some(expired), false) = (self.lag, self.expired, self.ahead) else { return self };
        let Some(lag) = lag else { return Self { lag: self.drained.then_some(0), has_holes: true, ..self } };
        let drained = lag.min(in_log) == 0;
        Self {
            lag: Some(lag.min(in_log)),
            expired: Some(lag.min(expired)),
            drained,
            time_lag_ms: drained.then_some(0),
            has_holes: lag < in_log + expired,
            ..self
        }
    }

    /// Adds what a probe found at [`next_to_read`].
    pub fn learn(&mut self, unread: Unread, now_ms: i64) {
        match unread {
            // A record past the end came after the end was asked, and belongs to the next look-up.
            Unread::Record(record) if Some(record.offset) < self.end => {
                self.first_unread = Some(record.offset);
                // Without a commit there is no telling where the group will start.
                let age = self.committed.and(record.timestamp).map(|stamp| now_ms - stamp);
                self.time_lag_at_most = age.filter(|&age| age >= -CLOCK_SKEW_MS).map(|age| age.max(0));
                self.time_lag_ms = self.time_lag_at_most.filter(|_| !self.has_holes);
                if let Retention::Millis(kept) = self.retention {
                    self.expires_in_ms = age.map(|age| kept.saturating_sub(age).max(0));
                }
            }
            _ => (self.drained, self.time_lag_ms) = (true, Some(0)),
        }
    }

    pub fn unknown(at: TopicPartition, committed: Option<i64>) -> Self {
        Self {
            at,
            start: None,
            committed,
            end: None,
            lag: None,
            expired: None,
            drained: false,
            ahead: false,
            time_lag_ms: None,
            expires_in_ms: None,
            stalled_for_ms: None,
            stalled: false,
            cause: None,
            transaction: None,
            owner: None,
            error: None,
            first_unread: None,
            last_stable: None,
            retention: Retention::Unknown,
            is_assigned: false,
            has_holes: false,
            time_lag_at_most: None,
            past: Past::default(),
        }
    }

    pub fn failed(self, error: Error) -> Self {
        Self { error: Some(Box::new(error)), ..self }
    }

    /// Whether a total over this row leaves something out.
    pub fn is_partial(&self) -> bool {
        self.error.is_some() || self.ahead || (self.lag.is_none() && !self.drained)
    }

    /// Where reading goes on, as far as is known.
    fn next(&self) -> Option<i64> {
        self.first_unread.or(self.committed.max(self.start))
    }

    /// The end as the group's consumers see it.
    fn visible_end(&self) -> Option<i64> {
        if self.past.reads_uncommitted { self.end } else { self.last_stable }
    }

    pub(super) fn is_behind_transaction(&self) -> bool {
        self.visible_end() < self.end && self.next() >= self.visible_end()
    }

    /// The offsets that more consumers could work off. Without a commit, those may be all that the log has.
    pub fn backlog(&self) -> Option<i64> {
        match self.cause {
            _ if self.drained => Some(0),
            Some(Cause::Ahead) => None,
            Some(Cause::Unsubscribed) => Some(0),
            // Either a reset has put it there, or it reads uncommitted records.
            _ if self.committed > self.last_stable => self.lag,
            Some(Cause::OpenTransaction) => Some(0),
            _ => Some((self.visible_end()? - self.next()?).min(self.lag.unwrap_or(i64::MAX)).max(0)),
        }
    }

    /// Whether the group is past all that a log held `earlier`, going by this later look-up.
    /// Records that retention took in between were never read, so they do not count as drained.
    pub fn has_drained(&self, earlier: &Log) -> bool {
        let Some(next) = next_to_read(self.committed, earlier) else {
            return self.error.is_none() && !self.ahead;
        };
        let is_later = self.first_unread >= Some(earlier.end);
        self.start.is_some_and(|start| start <= next) && (self.drained || is_later)
    }
}
