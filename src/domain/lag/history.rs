//! What earlier look-ups add to a row: how long its commit has stood still, and its two rates.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use lru::LruCache;

use super::PartitionLag;
use crate::domain::partition::TopicPartition;

/// Pairs of group and partition, at about 200 bytes each.
const MOST_TRACKS: NonZeroUsize = NonZeroUsize::new(250_000).unwrap();
/// Six of a plain consumer's commit intervals.
const STALLED_AFTER: Duration = Duration::from_secs(30);
/// Rates are taken over at least this long,
const SHORTEST_SPAN: Duration = Duration::from_secs(10);
/// over one to two of these for a group that is watched,
const USUAL_SPAN: Duration = Duration::from_secs(60);
/// and never from a look-up older than this.
const LONGEST_SPAN: Duration = Duration::from_secs(15 * 60);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Trend {
    pub produced_per_second: f64,
    pub consumed_per_second: f64,
}

pub struct History(LruCache<(Arc<str>, TopicPartition), Track>);

/// One look-up of one partition.
#[derive(Clone, Copy)]
struct Mark {
    at: Duration,
    committed: i64,
    end: i64,
}

struct Track {
    last: Mark,
    /// Rates start here. Once `next_base` is `USUAL_SPAN` old, it takes over.
    base: Mark,
    next_base: Mark,
    /// When a record was first seen to wait at `last.committed`.
    waiting_since: Option<Duration>,
}

impl Default for History {
    fn default() -> Self {
        Self(LruCache::sparse(MOST_TRACKS))
    }
}

impl History {
    /// Remembers the rows, and fills in their `stalled_for_ms` and `trend`. `at` is when their commits were
    /// asked, on a clock that never jumps.
    pub fn observe(&mut self, group: &Arc<str>, rows: &mut [PartitionLag], at: Duration) {
        for row in rows.iter_mut().filter(|row| row.error.is_none() && !row.ahead) {
            let (Some(committed), Some(end)) = (row.committed, row.end) else { continue };
            let mark = Mark { at, committed, end };
            let track = self.0.get_or_insert_mut((group.clone(), row.at.clone()), || Track::new(mark));
            // A slow sweep can end after a quick look-up that began later.
            if at >= track.last.at {
                track.advance(mark, row);
            }
            let stood_still = track.waiting_since.filter(|_| !row.drained).map(|since| track.last.at - since);
            row.stalled_for_ms = Some(stood_still.map_or(0, |time| time.as_millis() as i64));
            row.stalled = stood_still >= Some(STALLED_AFTER);
            row.trend = track.trend();
        }
    }
}

impl Track {
    fn new(mark: Mark) -> Self {
        Self { last: mark, base: mark, next_base: mark, waiting_since: None }
    }

    fn advance(&mut self, mark: Mark, row: &PartitionLag) {
        // After a reset or a truncation, the past says nothing about the rates.
        if mark.committed < self.last.committed || mark.end < self.last.end {
            *self = Self::new(mark);
        }
        if mark.committed != self.last.committed || row.drained {
            self.waiting_since = None;
        }
        if row.first_unread.is_some() {
            self.waiting_since.get_or_insert(mark.at);
        }
        if mark.at - self.next_base.at >= USUAL_SPAN {
            (self.base, self.next_base) = (self.next_base, mark);
        }
        if mark.at - self.base.at > LONGEST_SPAN {
            self.base = self.next_base;
        }
        self.last = mark;
    }

    fn trend(&self) -> Option<Trend> {
        let span = self.last.at - self.base.at;
        (span >= SHORTEST_SPAN).then(|| Trend {
            produced_per_second: (self.last.end - self.base.end) as f64 / span.as_secs_f64(),
            consumed_per_second: (self.last.committed - self.base.committed) as f64 / span.as_secs_f64(),
        })
    }
}
