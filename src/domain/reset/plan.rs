//! Where each commit would go, and the bodies that carry that out or take it back.

use serde::{Serialize, Serializer};
use utoipa::ToSchema;

use super::{Direction, OffsetEntry, ResetRequest};
use crate::domain::error::{Code, Result};
use crate::domain::partition::{Commit, Isolation, PerPartition, TopicPartition};
use crate::domain::place::{Facts, Note, Place};
use crate::domain::position::Position;
use crate::domain::topic::Log;

/// A target, as it bears on one partition.
#[derive(Clone, Debug)]
pub enum Aim<'a> {
    /// A resolved position, and the commit there if it is another group's.
    Place(Place, Option<&'a Commit>),
    Current,
    Shift(i64),
    Entry(&'a OffsetEntry),
}

/// The group that is reset, as far as that bears on one partition.
#[derive(Clone, Copy, Debug, Default)]
pub struct Subject {
    /// It has no commits at all, so it has no place in the log to move from.
    pub is_fresh: bool,
    pub is_share: bool,
    /// A share group's, if Kafka tells it.
    pub lag: Option<i64>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Move {
    #[serde(flatten)]
    pub at: TopicPartition,
    #[serde(serialize_with = "offset_only")]
    #[schema(value_type = Option<i64>)]
    pub before: Option<Commit>,
    /// Null for no commit.
    #[serde(serialize_with = "offset_only")]
    #[schema(value_type = Option<i64>)]
    pub after: Option<Commit>,
    pub note: Option<Note>,
    /// Not written: `direction` forbids the move, or the copied group has no commit here.
    pub left_alone: bool,
    /// Offsets of the log that the group will read again.
    pub replays: i64,
    /// Offsets of the log that the group will never read.
    pub skips: i64,
    /// Only with `committed:TIME`: 0 if the target is exact, or else the time between the samples around it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub known_within_ms: Option<i64>,
}

fn offset_only<S: Serializer>(commit: &Option<Commit>, serializer: S) -> Result<S::Ok, S::Error> {
    offset(commit).serialize(serializer)
}

pub(super) fn offset(commit: &Option<Commit>) -> Option<i64> {
    commit.as_ref().map(|commit| commit.offset)
}

/// Where a consumer with `auto.offset.reset=earliest` goes on: at the start, unless its commit lies in the log.
pub fn resumes_at(commit: Option<i64>, log: Log) -> i64 {
    commit.filter(|offset| (log.start..=log.end).contains(offset)).unwrap_or(log.start)
}

impl Subject {
    /// Replays and skips. From 2 to 7 on a log from 5 to 9 skips two offsets, since the other three are gone either way.
    fn effect(self, before: Option<i64>, after: Option<i64>, log: Log) -> (i64, i64) {
        let (from, to) = (resumes_at(before, log), resumes_at(after, log));
        let (back, forward) = ((from - to).max(0), (to - from).max(0));
        match self {
            Self { is_fresh: true, .. } => (0, 0),
            // Kafka forgets what was acknowledged after the start offset, and does not tell where that lies. So these
            // are upper bounds, and exact at the old start offset, before it, and at the end.
            Self { is_share: true, lag, .. } if let Some(start) = before => {
                let acknowledged = (log.end - start - lag.unwrap_or(0)).clamp(0, log.end - from);
                ((back + acknowledged).min(log.end - to), forward.min(lag.unwrap_or(forward)))
            }
            _ => (back, forward),
        }
    }
}

impl Move {
    pub fn new(
        at: TopicPartition,
        before: Option<Commit>,
        log: Log,
        subject: Subject,
        aim: Aim<'_>,
        direction: Option<Direction>,
    ) -> Result<Self> {
        let facts = Facts { log, commit: None, found: None };
        let at_offset =
            |offset| Place::of(&Position::Offset(offset), at.partition, facts, Isolation::ReadUncommitted);
        let (place, metadata) = match (aim, offset(&before)) {
            (Aim::Place(place @ Place::At(..), copied), _) => {
                (Some(place), copied.map(|commit| &commit.metadata))
            }
            (Aim::Place(place, _), _) => (Some(place), None),
            (Aim::Entry(entry), _) => (entry.offset.map(at_offset), entry.metadata.as_ref()),
            (Aim::Current, Some(current)) => (Some(Place::At(current, None)), None),
            (Aim::Current, None) => (Some(Place::At(log.end, Some(Note::Uncommitted))), None),
            (Aim::Shift(count), Some(current)) => (Some(at_offset(current.saturating_add(count))), None),
            (Aim::Shift(_), None) => {
                return Err(Code::Uncommitted.because(format!(
                    "The group has no commit on {at} to shift from. Leave that partition out, or use `to`."
                )));
            }
        };
        let stay = |note| Self {
            at: at.clone(),
            before: before.clone(),
            after: before.clone(),
            note,
            left_alone: true,
            replays: 0,
            skips: 0,
            known_within_ms: None,
        };
        let (target, note) = match place {
            None => (None, None),
            Some(Place::At(offset, note)) => (Some(offset), note),
            Some(Place::Truncated { at, .. }) => (Some(at.max(log.start)), Some(Note::Truncated)),
            Some(Place::Expired(_)) => (Some(log.start), Some(Note::Clamped)),
            Some(Place::CommitPastEnd(_)) => (Some(log.end), Some(Note::Clamped)),
            Some(Place::Uncommitted | Place::Omitted) => return Ok(stay(Some(Note::Uncommitted))),
        };
        let (replays, skips) = subject.effect(offset(&before), target, log);
        let step = offset(&before).zip(target);
        match direction {
            Some(Direction::Back) if skips > 0 || step.is_some_and(|(from, to)| to > from) => {
                return Ok(stay(None));
            }
            // Any move of a share group may replay some.
            Some(Direction::Forward)
                if (replays > 0 && !subject.is_share) || step.is_some_and(|(from, to)| to < from) =>
            {
                return Ok(stay(None));
            }
            _ => {}
        }
        // Metadata describes its own offset: Kafka Streams keeps there the time that it had reached.
        let kept =
            before.as_ref().filter(|commit| Some(commit.offset) == target).map(|commit| &commit.metadata);
        let metadata = metadata.or(kept).filter(|_| !subject.is_share);
        let after = target.map(|offset| Commit {
            offset,
            metadata: metadata.cloned().unwrap_or_default(),
            leader_epoch: None,
        });
        Ok(Self { after, left_alone: false, replays, skips, ..stay(note) })
    }

    /// The entry that takes a partition from one commit to another, metadata included.
    fn entry(&self, from: &Option<Commit>, to: &Option<Commit>) -> OffsetEntry {
        let mut entry = OffsetEntry::of(&self.at, to.as_ref());
        if offset(from) == offset(to) && from != to {
            entry.metadata.get_or_insert_default();
        }
        entry
    }

    pub(super) fn undoing(&self) -> OffsetEntry {
        self.entry(&self.after, &self.before)
    }
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Plan {
    /// Offsets that the group will read again, in all.
    pub replays: i64,
    /// Offsets that the group will never read, in all.
    pub skips: i64,
    pub partitions: Vec<Move>,
}

impl Plan {
    pub fn new(partitions: Vec<Move>) -> Self {
        let sum = |count: fn(&Move) -> i64| partitions.iter().map(count).fold(0, i64::saturating_add);
        Self { replays: sum(|step| step.replays), skips: sum(|step| step.skips), partitions }
    }

    pub(super) fn steps(&self) -> impl Iterator<Item = &Move> {
        self.partitions.iter().filter(|step| !step.left_alone)
    }

    /// What to write; `None` removes a commit.
    pub fn writes(&self) -> PerPartition<Option<Commit>> {
        // Kafka would refuse to remove what is not there, if the group is gone too.
        let needed = self.steps().filter(|step| step.before.is_some() || step.after.is_some());
        needed.map(|step| (step.at.clone(), step.after.clone())).collect()
    }

    /// The request that executes exactly this plan, or nothing if a commit has moved since.
    pub fn apply(&self) -> ResetRequest {
        let offsets = self.steps().map(|step| step.entry(&step.before, &step.after));
        let expect = self.partitions.iter().map(|step| OffsetEntry::bare(&step.at, offset(&step.before)));
        ready(offsets.collect(), expect.collect())
    }

    /// The request that takes this plan back, once it has been written.
    pub fn undo(&self) -> ResetRequest {
        let expect = self.partitions.iter().map(|step| OffsetEntry::bare(&step.at, offset(&step.after)));
        // A group that has lost its last commit ceases to exist.
        let create = self.steps().any(|step| step.after.is_none());
        ResetRequest { create, ..ready(self.steps().map(Move::undoing).collect(), expect.collect()) }
    }
}

pub(super) fn ready(offsets: Vec<OffsetEntry>, expect: Vec<OffsetEntry>) -> ResetRequest {
    ResetRequest { offsets: Some(offsets), expect: Some(expect), execute: true, ..ResetRequest::default() }
}
