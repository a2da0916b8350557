//! All that the sources know about one group in one window. For each partition, the better one that knows decides.

use std::collections::BTreeSet;
use std::ops::Range;

use super::timeline::Trail;
use super::{Jump, PastCommit, Timeline, Wanted};
use crate::domain::error::{Code, Error};
use crate::domain::partition::TopicPartition;
use crate::domain::time::rfc3339;

/// Between two samples a start takes the earlier and an end the later, so that no record is missed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Start,
    End,
}

/// Where a partition's commit stood.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stood {
    pub commit: Option<PastCommit>,
    pub known_within_ms: i64,
    /// When it was removed since, as happens too when its topic is deleted.
    pub removed: Option<i64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Consumed {
    pub offsets: i64,
    /// A first commit does not tell where its consumer began.
    pub may_be_more: bool,
    /// The count may begin so long before the window.
    pub known_within_ms: i64,
}

impl Consumed {
    pub fn plus(self, other: Self) -> Self {
        Self {
            offsets: self.offsets.saturating_add(other.offsets),
            may_be_more: self.may_be_more || other.may_be_more,
            known_within_ms: self.known_within_ms.max(other.known_within_ms),
        }
    }
}

#[derive(Debug)]
pub struct Account {
    /// From `__consumer_offsets`, or why not.
    pub exact: Result<Timeline, Error>,
    /// From the recorder, if there is one and it was asked.
    pub sampled: Option<Result<Timeline, Error>>,
}

impl Timeline {
    fn knows(&self, at: &TopicPartition, side: Side) -> bool {
        let time = if side == Side::Start { self.window.from } else { self.window.to };
        self.known_since(at).is_some_and(|since| since <= time)
    }

    fn commit(&self, at: &TopicPartition, side: Side) -> Option<&PastCommit> {
        let Trail { start, end, .. } = self.trail(at).filter(|_| self.knows(at, side))?;
        if side == Side::Start { start.as_ref() } else { end.as_ref() }
    }

    /// Whether no other source could add to it.
    pub fn is_enough(&self, wanted: Wanted<'_>) -> bool {
        let may_be_of_another_topic = |trail: &Trail| {
            trail.removed.is_some() && trail.start.as_ref().is_some_and(|start| start.topic_id.is_none())
        };
        self.all_known_since(wanted).is_some_and(|since| since <= self.window.from)
            && !self.trails().iter().any(|(_, trail)| may_be_of_another_topic(trail))
    }
}

impl Account {
    pub(super) fn timelines(&self) -> impl Iterator<Item = &Timeline> {
        self.exact.iter().chain(self.sampled.iter().flatten())
    }

    fn best(&self, at: &TopicPartition, side: Side) -> Option<&Timeline> {
        self.timelines().find(|timeline| timeline.knows(at, side))
    }

    /// Those on which the group is seen to have had a commit, at whatever time.
    pub fn partitions(&self) -> BTreeSet<&TopicPartition> {
        self.timelines().flat_map(Timeline::trails).map(|(at, _)| at).collect()
    }

    /// `None` if it is not known.
    pub fn stood(&self, at: &TopicPartition, side: Side) -> Option<Stood> {
        let best = self.best(at, side)?;
        let topic_id = self.timelines().find_map(|timeline| timeline.commit(at, side)?.topic_id.clone());
        Some(Stood {
            commit: best.commit(at, side).map(|it| PastCommit { commit: it.commit.clone(), topic_id }),
            known_within_ms: best.within[side as usize],
            removed: best.trail(at).and_then(|trail| trail.removed),
        })
    }

    /// How many of these offsets the group consumed in the window. `None` if the window's start is not known.
    pub fn consumed_among(&self, at: &TopicPartition, offsets: Range<i64>) -> Option<Consumed> {
        let best = self.best(at, Side::Start)?;
        let Some(trail) = best.trail(at) else { return Some(Consumed::default()) };
        let overlap = |run: &Range<i64>| (run.end.min(offsets.end) - run.start.max(offsets.start)).max(0);
        Some(Consumed {
            offsets: trail.consumed.iter().map(overlap).sum(),
            may_be_more: trail.first_commit.is_some_and(|first| overlap(&(0..first)) > 0),
            known_within_ms: best.within[Side::Start as usize],
        })
    }

    /// The earliest in the window. Samples can miss one, so the exact source counts even where it knows only a part.
    pub fn first_jump<'a>(&self, partitions: impl IntoIterator<Item = &'a TopicPartition>) -> Option<&Jump> {
        let jumps = partitions.into_iter().flat_map(|at| {
            let sources = self.exact.iter().chain(self.best(at, Side::Start));
            sources.filter_map(|timeline| timeline.trail(at)?.first_jump.as_ref())
        });
        jumps.min_by_key(|jump| jump.time)
    }

    /// From when on each of these partitions is known to some source.
    pub fn known_since<'a>(&self, partitions: impl IntoIterator<Item = &'a TopicPartition>) -> Option<i64> {
        let since = |at| self.timelines().filter_map(|timeline| timeline.known_since(at)).min();
        partitions.into_iter().try_fold(i64::MIN, |latest, at| Some(latest.max(since(at)?)))
    }

    /// From when on one of the sources knows every wanted partition.
    pub fn all_known_since(&self, wanted: Wanted<'_>) -> Option<i64> {
        self.timelines().filter_map(|timeline| timeline.all_known_since(wanted)).min()
    }

    /// From when on `__consumer_offsets` does.
    pub fn exact_since(&self, wanted: Wanted<'_>) -> Option<i64> {
        self.exact.as_ref().ok()?.all_known_since(wanted)
    }

    /// Whether the group has had commits that were not wanted.
    pub fn leaves_out(&self) -> bool {
        self.timelines().any(|timeline| timeline.leaves_out)
    }

    /// The refusal when `what` is not known. A source that did not answer might have known, so its error comes first.
    pub fn unavailable(&self, what: &str, known_since: Option<i64>) -> Error {
        let failures = self.exact.as_ref().err().into_iter();
        let mut failures = failures.chain(self.sampled.as_ref().and_then(|sampled| sampled.as_ref().err()));
        if let Some(outage) = failures.find(|error| error.is_outage()) {
            return outage.clone();
        }
        let exact = match &self.exact {
            Ok(_) => "Kafka has compacted that part of `__consumer_offsets`.".into(),
            Err(error) => format!("`__consumer_offsets` cannot tell: {error}"),
        };
        let sampled = match &self.sampled {
            None => "Run kafspan with `--history 7d` to keep the past from now on.".into(),
            Some(Ok(_)) => "The recorder has no sample so early.".into(),
            Some(Err(error)) => format!("The recorder's topic cannot tell: {error}"),
        };
        let known_since = known_since.map(rfc3339);
        let later = known_since.as_ref().map(|since| format!(" Give a time from {since} on."));
        Code::HistoryUnavailable
            .because(format!("{what} is not known. {exact} {sampled}{}", later.unwrap_or_default()))
            .with("known_since", known_since)
    }
}

impl Jump {
    /// The refusal of a read whose window holds it.
    pub fn error(&self, group: &str) -> Error {
        let [before, after] = self.times_around();
        self.refusal(format!(
            "{}, so two offsets cannot describe this window. Read it in two parts: to=committed:{before}, and \
             from=committed:{after}. The group's `/history` lists all jumps.",
            self.told(group)
        ))
    }

    /// For a time that may be on either side of it.
    pub fn doubt(&self, group: &str) -> Error {
        let [before, after] = self.times_around();
        self.refusal(format!(
            "{}, and the samples cannot tell if that was before the given time. For one side or the other, give \
             `committed:{before}` or `committed:{after}`.",
            self.told(group)
        ))
    }

    pub fn told(&self, group: &str) -> String {
        let Self { time, at, before, after, .. } = self;
        let what = after.map_or("was removed".into(), |after| format!("went from {before} back to {after}"));
        format!("The commit of `{group}` on {at} {what} by {}", rfc3339(*time))
    }

    fn times_around(&self) -> [String; 2] {
        [self.time - self.known_within_ms.max(1), self.time].map(rfc3339)
    }

    fn refusal(&self, detail: String) -> Error {
        Code::HistoryJumped.because(detail).with("time", rfc3339(self.time)).with("jump", self)
    }
}
