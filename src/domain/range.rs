//! The frozen range of one partition, from the places that a read's bounds fall on.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::cursor::Cursor;
use super::error::{Code, Error, Result};
use super::partition::{Isolation, TopicPartition};
use super::place::{Note, Place};
use super::topic::Log;

/// Where a group stands on a partition on which it has no commit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum IfUncommitted {
    #[default]
    Earliest,
    Latest,
    Error,
}

/// What to do about records that were asked for, but that retention or truncation has removed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnDataLoss {
    #[default]
    Fail,
    Skip,
}

/// Offsets that were asked for and are gone; `to` is not included.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Lost {
    /// Only for a group member, which may read several topics.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub topic: Option<Arc<str>>,
    pub partition: i32,
    pub from: i64,
    pub to: i64,
}

impl Lost {
    pub fn new(partition: i32, offsets: std::ops::Range<i64>) -> Self {
        Self { topic: None, partition, from: offsets.start, to: offsets.end }
    }

    /// The part of `from..to` that lies below the log start, if any.
    pub fn below(start: i64, partition: i32, from: i64, to: Option<i64>) -> Option<Self> {
        let to = to.map_or(start, |to| to.min(start));
        (from < to).then_some(Self::new(partition, from..to))
    }

    /// `lost` is not empty.
    pub fn error(topic: &str, lost: &[Self]) -> Error {
        let Self { partition, from, to, .. } = lost[0];
        let others = match lost.len() - 1 {
            0 => String::new(),
            more => format!(", and others on {more} more partitions,"),
        };
        let detail = format!(
            "Offsets {from} to {} of partition {partition} of `{topic}`{others} were removed by retention or \
             truncation. Add on_data_loss=skip to read what is left.",
            to - 1
        );
        Code::DataLost.because(detail).with("lost", lost)
    }
}

/// One partition of a job.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Range {
    /// Only for a group member, which may read several topics.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub topic: Option<Arc<str>>,
    pub partition: i32,
    /// The first offset.
    pub from: i64,
    /// The offset after the last; null when there is no end.
    pub to: Option<i64>,
    /// The offset that the stream has got to.
    pub position: i64,
    /// The leader epoch under which the log held these offsets. By it a later read notices truncation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub leader_epoch: Option<i32>,
    pub note: Option<Note>,
    /// Only with `committed:TIME`: 0 if the offsets are exact, or else the time between the samples around it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub known_within_ms: Option<i64>,
}

impl Range {
    /// What it adds to the notes of its read.
    pub fn notes(&self) -> impl Iterator<Item = Note> {
        self.note.into_iter().chain((self.known_within_ms > Some(0)).then_some(Note::Sampled))
    }

    pub fn cursor(&self) -> Cursor {
        let mut cursor = Cursor::new(self.position, self.to);
        cursor.set_leader_epoch(self.leader_epoch);
        cursor
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Rules {
    pub isolation: Isolation,
    pub if_uncommitted: IfUncommitted,
    pub if_end_uncommitted: IfUncommitted,
    pub on_data_loss: OnDataLoss,
}

/// The ranges of a read, built one partition at a time.
#[derive(Debug, Default)]
pub struct Ranges {
    pub ranges: Vec<Range>,
    pub lost: Vec<Lost>,
    pub notes: BTreeSet<Note>,
}

impl Ranges {
    /// The smallest of `ends` wins; with none, the range has no end.
    pub fn add(
        &mut self,
        at: &TopicPartition,
        log: Log,
        from: Place,
        ends: &[Place],
        rules: Rules,
    ) -> Result<()> {
        let start = from;
        let Some((from, from_note)) =
            offset_of(from, at, log, rules, rules.if_uncommitted, "if_uncommitted")?
        else {
            return Ok(());
        };
        let mut end = None;
        for &place in ends {
            let fallback = rules.if_end_uncommitted;
            let Some((offset, note)) = offset_of(place, at, log, rules, fallback, "if_end_uncommitted")?
            else {
                return Ok(());
            };
            // A group that has consumed nothing has not consumed expired offsets either.
            let nothing = place == Place::Uncommitted && fallback == IfUncommitted::Earliest;
            let offset = if nothing { offset.min(from) } else { offset };
            if end.is_none_or(|(smallest, _)| offset < smallest || (offset == smallest && nothing)) {
                end = Some((offset, note));
            }
        }
        let (to, end_note) = (end.map(|(offset, _)| offset), end.and_then(|(_, note)| note));
        // As a start, the group has consumed records that are gone. As the end, they are what was asked for.
        let truncated = |place: &Place| {
            if let Place::Truncated { at, commit } = *place { Some(at..commit) } else { None }
        };
        let of_end = ends.iter().filter_map(truncated).find(|gone| Some(gone.start) == to);
        let truncated = truncated(&start).or(of_end.map(|gone| gone.start.max(from)..gone.end));
        self.lost.extend(truncated.filter(|gone| !gone.is_empty()).map(|gone| Lost::new(at.partition, gone)));
        let expired = Lost::below(log.start, at.partition, from, to);
        let (from, notes) =
            (expired.as_ref().map_or(from, |lost| lost.to), from_note.into_iter().chain(end_note));
        self.lost.extend(expired);
        self.notes.extend(notes.clone());
        self.ranges.push(Range {
            topic: None,
            partition: at.partition,
            from,
            to,
            position: from,
            leader_epoch: log.leader_epoch,
            note: notes.min(),
            known_within_ms: None,
        });
        Ok(())
    }

    /// Fails if records are gone and the rules do not allow that.
    pub fn checked(self, topic: &str, rules: Rules) -> Result<Self> {
        match rules.on_data_loss {
            OnDataLoss::Fail if !self.lost.is_empty() => Err(Lost::error(topic, &self.lost)),
            _ => Ok(self),
        }
    }
}

fn offset_of(
    place: Place,
    at: &TopicPartition,
    log: Log,
    rules: Rules,
    fallback: IfUncommitted,
    fallback_name: &str,
) -> Result<Option<(i64, Option<Note>)>> {
    let latest = log.visible_end(rules.isolation);
    Ok(Some(match (place, fallback) {
        (Place::Omitted, _) => return Ok(None),
        (Place::At(offset, note), _) => (offset, note),
        (Place::Expired(offset), _) => (offset, None),
        (Place::Truncated { at, commit }, _)
            if commit <= log.end || rules.on_data_loss == OnDataLoss::Skip =>
        {
            (at, Some(Note::Truncated))
        }
        (Place::CommitPastEnd(_), _) if rules.on_data_loss == OnDataLoss::Skip => {
            (latest, Some(Note::Clamped))
        }
        (Place::CommitPastEnd(commit) | Place::Truncated { commit, .. }, _) => {
            return Err(Code::CommitOutOfRange.because(format!(
                "The commit on {at} is {commit}, but the log ends at {}, so it is not the log that the group read. \
                 Reset the group, or add on_data_loss=skip to go on without what is gone.",
                log.end
            )));
        }
        (Place::Uncommitted, IfUncommitted::Earliest) => (log.start, Some(Note::Uncommitted)),
        (Place::Uncommitted, IfUncommitted::Latest) => (latest, Some(Note::Uncommitted)),
        (Place::Uncommitted, IfUncommitted::Error) => {
            return Err(Code::Uncommitted.because(format!(
                "The group has no commit on {at}. Set {fallback_name} to earliest or latest."
            )));
        }
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOG: Log = Log { start: 5, last_stable: 20, end: 20, leader_epoch: None };

    fn plan(from: Place, ends: &[Place]) -> Ranges {
        let mut ranges = Ranges::default();
        ranges.add(&TopicPartition::new("orders", 0), LOG, from, ends, Rules::default()).unwrap();
        ranges
    }

    #[test]
    fn the_smaller_end_wins_with_its_own_note() {
        let planned = plan(Place::At(5, None), &[Place::At(20, Some(Note::Clamped)), Place::At(10, None)]);
        assert_eq!((planned.ranges[0].to, planned.ranges[0].note), (Some(10), None));
    }

    #[test]
    fn a_truncated_commit_stands_for_where_the_logs_part_and_loses_what_lay_between() {
        let truncated = Place::Truncated { at: 8, commit: 15 };
        let outline = |ranges: Ranges| (ranges.ranges[0].from, ranges.ranges[0].to, ranges.lost);
        assert_eq!(
            outline(plan(truncated, &[Place::At(20, None)])),
            (8, Some(20), vec![Lost::new(0, 8..15)])
        );
        assert_eq!(
            outline(plan(Place::At(10, None), &[truncated])),
            (10, Some(8), vec![Lost::new(0, 10..15)])
        );
        assert_eq!(outline(plan(Place::At(5, None), &[Place::At(7, None), truncated])), (5, Some(7), vec![]));
    }

    #[test]
    fn a_truncated_commit_past_the_end_skips_nothing_of_the_new_log() {
        let (at, place) =
            (TopicPartition::new("orders", 0), Place::CommitPastEnd(30).truncated(8..30, false));
        let refusal = Ranges::default().add(&at, LOG, place, &[], Rules::default()).unwrap_err();
        assert_eq!(refusal.code, Code::CommitOutOfRange);
        let (mut ranges, rules) =
            (Ranges::default(), Rules { on_data_loss: OnDataLoss::Skip, ..Rules::default() });
        ranges.add(&at, LOG, place, &[], rules).unwrap();
        assert_eq!((ranges.ranges[0].from, ranges.lost), (8, vec![Lost::new(0, 8..30)]));
    }

    #[test]
    fn only_expired_offsets_inside_the_range_are_lost() {
        assert_eq!(plan(Place::Expired(1), &[Place::At(10, None)]).lost, [Lost::new(0, 1..5)]);
        assert_eq!(plan(Place::Expired(1), &[Place::Expired(3)]).lost, [Lost::new(0, 1..3)]);
        assert_eq!(plan(Place::Expired(3), &[Place::Expired(3)]).lost, []);
        assert_eq!(plan(Place::Expired(1), &[Place::Uncommitted]).lost, []);
    }
}
