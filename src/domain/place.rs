//! Where a position falls in one partition. Reads, resets and members each decide what to make of it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::partition::Isolation;
use super::position::Position;
use super::topic::{Log, OffsetAndTimestamp};

/// Why an offset is not plainly the one that was asked for. Where several apply, the first is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Note {
    /// The commit is of a log that an election has since cut below it. The offset is where the two logs part.
    Truncated,
    /// An open transaction holds back later records, so `latest` is its first offset.
    OpenTransaction,
    /// The commit's leader epoch says that the log was cut below it, but some clients leave a stale one. The offset is the commit.
    MaybeTruncated,
    /// The commit was removed since, and this broker does not store whether it was of the topic that has the name now.
    MaybeRecreated,
    /// The group has no commit on this partition, or had none then.
    Uncommitted,
    /// The time is older than the oldest record of a log that has been trimmed.
    MaybeExpired,
    /// The offset lay outside the log.
    Clamped,
    /// No record is stamped at or after the time.
    NoLaterRecord,
    /// Of a whole read: the past is known only from samples, so the range may be wider than what was asked for.
    Sampled,
}

impl std::fmt::Display for Note {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// Within the log, its end included.
    At(i64, Option<Note>),
    /// This offset or commit lies below the log start.
    Expired(i64),
    /// This commit lies past the high watermark.
    CommitPastEnd(i64),
    /// The log was cut `at` an offset below this commit, and has other records from there on, or none.
    Truncated {
        at: i64,
        commit: i64,
    },
    Uncommitted,
    /// `offsets:` does not name the partition.
    Omitted,
}

/// What was looked up about one partition for one position.
#[derive(Clone, Copy, Debug)]
pub struct Facts {
    pub log: Log,
    /// For a group: its commit, now or then, asked before the log was.
    pub commit: Option<i64>,
    /// For a time: the first entry stamped at or after it, asked after the log was.
    pub found: Option<OffsetAndTimestamp>,
}

impl Place {
    /// The place of an offset whose leader epoch says that the offsets up to it have been lost to an election.
    pub fn truncated(self, lost: std::ops::Range<i64>, is_epoch_sure: bool) -> Self {
        match self {
            Self::At(offset, _) if !is_epoch_sure => Self::At(offset, Some(Note::MaybeTruncated)),
            Self::At(..) | Self::CommitPastEnd(_) => Self::Truncated { at: lost.start, commit: lost.end },
            other => other,
        }
    }

    /// Notes an end that stands for the end of the log, and falls short of it.
    pub fn as_end(self, position: &Position, log: Log, isolation: Isolation) -> Self {
        let latest = log.visible_end(isolation);
        match (self, position) {
            (Self::At(offset, Some(Note::Clamped | Note::NoLaterRecord)), _)
            | (Self::At(offset, _), Position::Latest | Position::BeforeLatest(_))
                if offset <= latest && latest < log.end =>
            {
                Self::At(offset, Some(Note::OpenTransaction))
            }
            _ => self,
        }
    }

    pub fn of(position: &Position, partition: i32, facts: Facts, isolation: Isolation) -> Self {
        let Facts { log, commit, found } = facts;
        let latest = log.visible_end(isolation);
        let within = |offset: i64, past_end: Self| match offset {
            _ if offset < log.start => Self::Expired(offset),
            _ if offset > log.end => past_end,
            _ => Self::At(offset, None),
        };
        let at_offset = |offset| within(offset, Self::At(latest, Some(Note::Clamped)));
        match position {
            Position::Earliest => Self::At(log.start, None),
            Position::Latest => Self::At(latest, None),
            Position::BeforeLatest(count) => Self::At(latest.saturating_sub(*count).max(log.start), None),
            Position::Offset(offset) => at_offset(*offset),
            Position::Offsets(offsets) => {
                offsets.get(&partition).map_or(Self::Omitted, |&offset| at_offset(offset))
            }
            Position::Group(_) | Position::Committed(..) => {
                commit.map_or(Self::Uncommitted, |commit| within(commit, Self::CommitPastEnd(commit)))
            }
            Position::Time(time) => match found {
                // The high watermark even under `read_committed`: an open transaction's records are older too.
                None => Self::At(log.end, Some(Note::NoLaterRecord)),
                Some(found) => {
                    let trimmed_before =
                        log.start > 0 && found.offset <= log.start && found.timestamp > Some(*time);
                    Self::At(found.offset.max(log.start), trimmed_before.then_some(Note::MaybeExpired))
                }
            },
        }
    }
}
