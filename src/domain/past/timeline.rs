//! What one source knows about one group in one window. It grows with the partitions and the steps, not the commits.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use serde::Serialize;
use utoipa::ToSchema;

use crate::domain::partition::{Commit, PerPartition, TopicPartition};
use crate::domain::time::serialize_rfc3339;

/// Some consumers commit backwards all the time.
const MOST_JUMPS: usize = 10_000;

/// In epoch milliseconds. A commit made at `from` lies before the window, and one made at `to` within it.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub from: i64,
    pub to: i64,
    /// The length of the steps in which consumption is counted. The last one may be shorter.
    pub step: i64,
}

#[derive(Clone, Copy)]
pub enum Wanted<'a> {
    Partitions(&'a BTreeSet<TopicPartition>),
    /// Every partition on which the group has had a commit, of the topics that this lets through.
    Topics(&'a (dyn Fn(&str) -> bool + Sync)),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PastCommit {
    pub commit: Commit,
    /// The topic that had the name then, if the source tells.
    pub topic_id: Option<Arc<str>>,
}

/// A commit went back or was removed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct Jump {
    #[serde(serialize_with = "serialize_rfc3339")]
    #[schema(value_type = String)]
    pub time: i64,
    /// It happened at most this long before `time`. 0 if that is exact.
    pub known_within_ms: i64,
    #[serde(flatten)]
    pub at: TopicPartition,
    pub before: i64,
    /// Null if the commit was removed.
    pub after: Option<i64>,
}

/// One partition.
#[derive(Clone, Debug, Default)]
pub struct Trail {
    /// From then on the commit is known.
    pub known_since: Option<i64>,
    /// The commit as the window begins and as it ends, each if `known_since` reaches that far.
    pub start: Option<PastCommit>,
    pub end: Option<PastCommit>,
    /// The offsets that the commit moved over.
    pub consumed: Vec<Range<i64>>,
    /// The highest first commit. It has come from an unknown place.
    pub first_commit: Option<i64>,
    pub first_jump: Option<Jump>,
    /// The first time after the window's start that the commit was removed, perhaps after its end.
    pub removed: Option<i64>,
}

#[derive(Debug)]
pub struct Timeline {
    pub window: Window,
    /// From then on, a partition without a trail is known to have had no commit.
    pub others_since: Option<i64>,
    /// How far apart the samples around the window's start are, and those around its end.
    pub within: [i64; 2],
    /// For each step, the offsets that commits moved over. `None` where one came from an unknown place.
    pub consumed: Vec<Option<i64>>,
    pub jumps: Vec<Jump>,
    pub has_more_jumps: bool,
    /// The group has had commits that were not wanted.
    pub leaves_out: bool,
    trails: Vec<(TopicPartition, Trail)>,
    indexes: PerPartition<usize>,
}

impl Window {
    /// As one step.
    pub fn whole(from: i64, to: i64) -> Self {
        Self { from, to, step: (to - from).max(1) }
    }

    pub fn steps(&self) -> usize {
        (self.to - self.from).unsigned_abs().div_ceil(self.step.unsigned_abs()) as usize
    }

    /// The time after this many steps.
    pub fn edge(&self, steps: usize) -> i64 {
        self.from.saturating_add(self.step.saturating_mul(steps as i64)).min(self.to)
    }

    fn step_of(&self, time: i64) -> Option<usize> {
        (time <= self.to).then(|| ((time - self.from - 1).max(0) / self.step) as usize)
    }
}

impl Wanted<'_> {
    pub fn includes(&self, at: &TopicPartition) -> bool {
        match self {
            Self::Partitions(partitions) => partitions.contains(at),
            Self::Topics(is_wanted) => is_wanted(&at.topic),
        }
    }
}

impl Jump {
    /// Whether it came before `time`, or the samples around it cannot rule that out.
    pub fn may_precede(&self, time: i64) -> bool {
        self.time - self.known_within_ms < time
    }
}

impl PastCommit {
    /// Whether a commit can get from here to `next` by consuming.
    fn leads_to(&self, next: &Self) -> bool {
        let ids = self.topic_id.as_ref().zip(next.topic_id.as_ref());
        self.commit.offset <= next.commit.offset && ids.is_none_or(|(one, other)| one == other)
    }
}

impl Timeline {
    pub fn new(window: Window) -> Self {
        Self {
            window,
            others_since: None,
            within: [0; 2],
            consumed: vec![Some(0); window.steps()],
            jumps: Vec::new(),
            has_more_jumps: false,
            leaves_out: false,
            trails: Vec::new(),
            indexes: PerPartition::new(),
        }
    }

    /// The number under which a source tells about a partition, if that is wanted.
    pub fn index(&mut self, at: &TopicPartition, wanted: Wanted<'_>) -> Option<usize> {
        if let Some(&index) = self.indexes.get(at) {
            return Some(index);
        }
        if !wanted.includes(at) {
            self.leaves_out = true;
            return None;
        }
        self.indexes.insert(at.clone(), self.trails.len());
        self.trails.push((at.clone(), Trail { known_since: self.others_since, ..Trail::default() }));
        Some(self.trails.len() - 1)
    }

    /// In the order of their numbers.
    pub fn trails(&self) -> &[(TopicPartition, Trail)] {
        &self.trails
    }

    pub fn trail(&self, at: &TopicPartition) -> Option<&Trail> {
        self.indexes.get(at).map(|&index| &self.trails[index].1)
    }

    pub fn known_since(&self, at: &TopicPartition) -> Option<i64> {
        self.trail(at).map_or(self.others_since, |trail| trail.known_since)
    }

    /// From when on every wanted partition is known.
    pub fn all_known_since(&self, wanted: Wanted<'_>) -> Option<i64> {
        let latest = |since: i64, next: Option<i64>| Some(since.max(next?));
        match wanted {
            Wanted::Partitions(partitions) => {
                partitions.iter().map(|at| self.known_since(at)).try_fold(i64::MIN, latest)
            }
            Wanted::Topics(_) => {
                self.trails.iter().map(|(_, trail)| trail.known_since).try_fold(self.others_since?, latest)
            }
        }
    }

    /// The commit as the window begins.
    pub fn begin(&mut self, index: usize, commit: Option<PastCommit>) {
        let trail = &mut self.trails[index].1;
        (trail.known_since, trail.start, trail.end) = (Some(i64::MIN), commit.clone(), commit);
    }

    /// The next commit in the window, made at `time` or up to `within` before. A sample may repeat the last.
    pub fn advance(&mut self, index: usize, time: i64, within: i64, commit: Option<PastCommit>) {
        let (at, trail) = &mut self.trails[index];
        let before = std::mem::replace(&mut trail.end, commit);
        if trail.known_since.is_none() {
            trail.known_since = Some(time);
            return;
        }
        let moved = match (before, &trail.end) {
            (None, None) => return,
            (None, Some(first)) => {
                trail.first_commit = trail.first_commit.max(Some(first.commit.offset));
                None
            }
            (Some(before), Some(after)) if before.leads_to(after) => {
                cover(&mut trail.consumed, before.commit.offset..after.commit.offset);
                Some(after.commit.offset.saturating_sub(before.commit.offset))
            }
            (Some(before), after) => {
                let (before, after) = (before.commit.offset, after.as_ref().map(|it| it.commit.offset));
                let jump = Jump { time, known_within_ms: within, at: at.clone(), before, after };
                trail.removed = trail.removed.or(after.is_none().then_some(time));
                trail.first_jump.get_or_insert_with(|| jump.clone());
                self.has_more_jumps |= self.jumps.len() == MOST_JUMPS;
                self.jumps.extend((!self.has_more_jumps).then_some(jump));
                // Between two samples, the group may have consumed on either side of the jump.
                (within == 0).then_some(0)
            }
        };
        if let Some(sum) = self.window.step_of(time).and_then(|step| self.consumed.get_mut(step)) {
            *sum = sum.zip(moved).map(|(sum, moved)| sum.saturating_add(moved));
        }
    }

    /// A commit, or its removal, after the window.
    pub fn follow(&mut self, index: usize, time: i64, is_removal: bool) {
        let trail = &mut self.trails[index].1;
        trail.known_since.get_or_insert(time.max(self.window.to + 1));
        trail.removed = trail.removed.or(is_removal.then_some(time));
    }
}

/// Adds `next` to ranges that are in order and apart.
fn cover(ranges: &mut Vec<Range<i64>>, mut next: Range<i64>) {
    if let Some(last) = ranges.last_mut().filter(|last| last.end == next.start) {
        last.end = next.end;
    } else if !next.is_empty() {
        let first = ranges.partition_point(|range| range.end < next.start);
        let after = ranges.partition_point(|range| range.start <= next.end);
        for met in ranges.drain(first..after) {
            next = next.start.min(met.start)..next.end.max(met.end);
        }
        ranges.insert(first, next);
    }
}
