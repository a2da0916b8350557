//! What earlier look-ups add to a row: how long its commit has stood still, and its two rates.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use lru::LruCache;

use super::{PartitionLag, Rhythm, Wait};
use crate::domain::partition::TopicPartition;

/// Pairs of group and partition, at about 300 bytes each.
const MOST_TRACKS: usize = 250_000;
/// Rates are taken over at least this long,
const SHORTEST_SPAN: Duration = Duration::from_secs(10);
/// over one to two of these for a group that is watched, or of this many of its steps if that is longer,
const USUAL_SPAN: Duration = Duration::from_secs(60);
const STEPS_IN_A_SPAN: u32 = 4;
/// and never from a look-up older than this many.
const LONGEST_SPANS: u32 = 15;

/// What the look-ups so far say about one row.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Past {
    pub trend: Option<Trend>,
    /// The longest that a record can have waited at this commit. `None` if one may have ever since the first look-up.
    pub waited_at_most: Option<Duration>,
    /// The commit has moved on beyond an open transaction, which therefore does not hold the group up.
    pub reads_uncommitted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Trend {
    pub produced_per_second: f64,
    pub consumed_per_second: f64,
    pub span: Duration,
    /// The larger of the lags at its two ends.
    pub most_lag: i64,
}

/// A row's claim to a probe, when they are short.
#[derive(Clone, Copy, Debug, Default)]
pub struct Claim {
    /// When it was first seen behind at this commit, if an earlier look-up saw that. Only a probe can tell a stall.
    pub standing_since: Option<Duration>,
    /// When its first unread record was last known.
    pub measured: Option<Duration>,
}

pub struct History {
    groups: LruCache<Arc<str>, Watched>,
    tracks: usize,
}

#[derive(Default)]
struct Watched {
    rhythm: Rhythm,
    tracks: BTreeMap<TopicPartition, Track>,
}

/// One look-up of one partition.
#[derive(Clone, Copy)]
struct Mark {
    at: Duration,
    end: i64,
    /// The commit, or for a share group the end less the lag.
    consumed: i64,
}

struct Track {
    committed: Option<i64>,
    last: Mark,
    /// Rates start here. Once `next_base` is a span old, it takes over.
    base: Mark,
    next_base: Mark,
    behind: Option<Behind>,
    /// The last look-up that showed another commit, or nothing to wait for.
    cleared: Option<Duration>,
    measured: Option<Duration>,
    reads_uncommitted: bool,
}

/// The first look-up that showed offsets after the present commit. They may be mere markers.
#[derive(Clone, Copy)]
struct Behind {
    since: Duration,
    end: i64,
    /// A probe, perhaps a much later one, has found a record among them.
    is_confirmed: bool,
}

impl Default for History {
    fn default() -> Self {
        Self { groups: LruCache::unbounded(), tracks: 0 }
    }
}

impl History {
    /// Of a row that has yet to be observed.
    pub fn claim(&self, group: &str, row: &PartitionLag) -> Claim {
        let track = self.groups.peek(group).and_then(|watched| watched.tracks.get(&row.at));
        track.map_or_else(Claim::default, |track| Claim {
            standing_since: track.behind.filter(|_| track.committed == row.committed).map(|it| it.since),
            measured: track.measured,
        })
    }

    /// After a reset, which is no sign of life.
    pub fn forget(&mut self, group: &str, partitions: impl IntoIterator<Item = TopicPartition>) {
        if let Some(watched) = self.groups.peek_mut(group) {
            self.tracks -= partitions.into_iter().filter_map(|at| watched.tracks.remove(&at)).count();
        }
    }

    /// Remembers the rows, and fills in their `stalled_for_ms` and `past`. `at` is when their commits were asked, on
    /// a clock that never jumps.
    pub fn observe(&mut self, group: &Arc<str>, rows: &mut [PartitionLag], at: Duration) -> Rhythm {
        if rows.is_empty() {
            return Rhythm::default();
        }
        let Watched { rhythm, tracks } = self.groups.get_or_insert_mut(group.clone(), Watched::default);
        let (known, span) = (tracks.len(), USUAL_SPAN.max(STEPS_IN_A_SPAN * rhythm.step()));
        let mut longest_wait = None;
        for row in rows.iter_mut().filter(|row| row.error.is_none() && !row.ahead) {
            let Some(mark) = Mark::of(row, at) else { continue };
            let track = tracks.entry(row.at.clone()).or_insert_with(|| Track::new(row.committed, mark));
            // A slow sweep can end after a quick look-up that began later.
            if at >= track.last.at {
                longest_wait = longest_wait.max(track.advance(mark, row, span));
            }
            row.stalled_for_ms = track.stood_still(row).map(|time| time.as_millis() as i64);
            row.past = track.past();
        }
        longest_wait.into_iter().for_each(|wait| rhythm.add(wait));
        let rhythm = *rhythm;
        self.tracks += tracks.len() - known;
        // A group counts as one more, so that those without tracks are bounded too.
        while self.tracks + self.groups.len() > MOST_TRACKS
            && let Some((_, forgotten)) = self.groups.pop_lru()
        {
            self.tracks -= forgotten.tracks.len();
        }
        rhythm
    }
}

impl Mark {
    fn of(row: &PartitionLag, at: Duration) -> Option<Self> {
        let end = row.end?;
        let consumed = if row.committed.is_some() { end - row.lag? - row.expired? } else { 0 };
        Some(Self { at, end, consumed })
    }

    fn lag(&self) -> i64 {
        self.end - self.consumed
    }
}

impl Track {
    fn new(committed: Option<i64>, mark: Mark) -> Self {
        Self {
            committed,
            last: mark,
            base: mark,
            next_base: mark,
            behind: None,
            cleared: None,
            measured: None,
            reads_uncommitted: false,
        }
    }

    /// Returns how long the last commit stood, if it has just moved and its whole time was watched.
    fn advance(&mut self, mark: Mark, row: &PartitionLag, span: Duration) -> Option<Wait> {
        // After a reset, the past says nothing.
        if row.committed < self.committed {
            *self = Self::new(row.committed, mark);
        }
        let (before, last) = (std::mem::replace(&mut self.committed, row.committed), self.last);
        // A share group's start offset can stand while later records are acknowledged.
        let has_moved = row.committed != before || (mark.lag() < last.lag() && mark.consumed > last.consumed);
        let wait = (has_moved && before.is_some() && self.cleared.is_some()).then(|| Wait {
            stood: self.behind.map_or(Duration::ZERO, |behind| last.at - behind.since),
            unseen: mark.at - last.at,
        });
        if has_moved {
            (self.behind, self.cleared) = (None, Some(last.at));
            self.reads_uncommitted |= before.is_some() && before > row.last_stable;
        }
        self.mind_records(mark, row);
        // Look-ups that overlap can show the end going back too, which must not hide a stall.
        if (row.committed.is_some() && before.is_none()) || mark.end < self.next_base.end {
            (self.base, self.next_base) = (mark, mark);
        }
        if mark.at - self.next_base.at >= span {
            (self.base, self.next_base) = (self.next_base, mark);
        }
        if mark.at - self.base.at > LONGEST_SPANS * span {
            self.base = self.next_base;
        }
        self.last = mark;
        wait
    }

    fn mind_records(&mut self, mark: Mark, row: &PartitionLag) {
        if row.drained || row.first_unread.is_some() {
            self.measured = Some(mark.at);
        }
        // Without a commit the group may have started at `latest`, so only what comes later counts as waiting.
        if row.drained || (row.committed.is_none() && self.behind.is_none() && mark.end <= self.last.end) {
            (self.behind, self.cleared) = (None, Some(mark.at));
            return;
        }
        let now = Behind { since: mark.at, end: mark.end, is_confirmed: false };
        let behind = self.behind.get_or_insert(now);
        if let Some(first) = row.first_unread {
            if first >= behind.end {
                (*behind, self.cleared) = (now, self.cleared.max(Some(behind.since)));
            }
            behind.is_confirmed = true;
        }
    }

    /// `None` while it is not known whether a record has waited.
    fn stood_still(&self, row: &PartitionLag) -> Option<Duration> {
        let Some(behind) = self.behind.filter(|_| !row.drained) else { return Some(Duration::ZERO) };
        Some(self.last.at - behind.since).filter(|time| behind.is_confirmed || time.is_zero())
    }

    fn past(&self) -> Past {
        let span = self.last.at - self.base.at;
        let trend = (span >= SHORTEST_SPAN).then(|| Trend {
            produced_per_second: (self.last.end - self.base.end) as f64 / span.as_secs_f64(),
            consumed_per_second: (self.last.consumed - self.base.consumed) as f64 / span.as_secs_f64(),
            span,
            most_lag: self.base.lag().max(self.last.lag()),
        });
        let waited_at_most = self.cleared.map(|cleared| self.last.at - cleared);
        Past { trend, waited_at_most, reads_uncommitted: self.reads_uncommitted }
    }
}
