//! What earlier look-ups and samples add to a row: how long its commit has stood still, and its two rates.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use lru::LruCache;
use serde::{Deserialize, Serialize};

use super::track::{Sight, Standstill, Track};
use super::{PartitionLag, Rhythm, Wait};
use crate::domain::partition::TopicPartition;
use crate::domain::past::Row;

/// Pairs of group and partition, at about 400 bytes each.
const MOST_TRACKS: usize = 250_000;
/// Rates are taken over one to two of these, or of this many of a group's steps if that is longer.
const USUAL_SPAN: Duration = Duration::from_secs(60);
const STEPS_IN_A_SPAN: u32 = 4;
/// Another replica's sample may be older than its time says, and must not pass for a reset.
const CLOCKS_AGREE_WITHIN: Duration = Duration::from_secs(2);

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

/// What a replica knows of one group from times that are too far back for another to go through again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    /// The latest of the rhythm, oldest first.
    waits: Vec<Wait>,
    standstills: Vec<(TopicPartition, Standstill)>,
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
            standing_since: track.standing_since().filter(|_| track.committed == row.committed),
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
        self.update(group, |watched| {
            let (span, mut longest_wait) = (watched.span(), None);
            for row in rows {
                let Some(sight) = Sight::of_row(row, at) else { continue };
                let track = watched.track(&row.at, &sight);
                // A slow sweep can end after a quick look-up that began later.
                if at >= track.last.at {
                    longest_wait = longest_wait.max(track.advance(&sight, span));
                }
                row.stalled_for_ms = track.stood_still(row.drained).map(|time| time.as_millis() as i64);
                row.past = track.past();
            }
            longest_wait
        })
    }

    /// The same for a sample of the recorder's.
    pub fn observe_sample(&mut self, group: &Arc<str>, rows: &[Row], at: Duration) {
        self.update(group, |watched| {
            let (span, mut longest_wait) = (watched.span(), None);
            for row in rows {
                let Some(sight) = Sight::of_sample(row.committed, row.end, at) else { continue };
                let track = watched.track(&row.at, &sight);
                let margin =
                    if sight.committed < track.committed { CLOCKS_AGREE_WITHIN } else { Duration::ZERO };
                if at >= track.last.at + margin {
                    longest_wait = longest_wait.max(track.advance(&sight, span));
                }
            }
            longest_wait
        });
    }

    /// `None` if the latest samples tell as much.
    pub fn memory(&self, group: &str, now: Duration) -> Option<Memory> {
        let Watched { rhythm, tracks } = self.groups.peek(group)?;
        let standing = tracks.iter().filter_map(|(at, track)| Some((at.clone(), track.standstill(now)?)));
        let memory = Memory { waits: rhythm.telling_waits(), standstills: standing.collect() };
        (!memory.waits.is_empty() || !memory.standstills.is_empty()).then_some(memory)
    }

    /// `now` is the moment at which `memory` was made.
    pub fn recall(&mut self, group: &Arc<str>, memory: &Memory, now: Duration) {
        self.update(group, |watched| {
            if !memory.waits.is_empty() {
                watched.rhythm = memory.waits.iter().copied().collect();
            }
            for (at, standstill) in &memory.standstills {
                let recalled = Track::recalled(standstill, now);
                match watched.tracks.get_mut(at).filter(|track| {
                    track.last.at >= recalled.last.at || track.committed == recalled.committed
                }) {
                    Some(track) => track.learn_from(recalled),
                    None => drop(watched.tracks.insert(at.clone(), recalled)),
                }
            }
            None
        });
    }

    /// `change` returns the longest wait that has just ended.
    fn update(&mut self, group: &Arc<str>, change: impl FnOnce(&mut Watched) -> Option<Wait>) -> Rhythm {
        let watched = self.groups.get_or_insert_mut(group.clone(), Watched::default);
        let known = watched.tracks.len();
        change(watched).into_iter().for_each(|wait| watched.rhythm.add(wait));
        let rhythm = watched.rhythm;
        self.tracks += watched.tracks.len() - known;
        // A group counts as one more, so that those without tracks are bounded too.
        while self.tracks + self.groups.len() > MOST_TRACKS
            && let Some((_, forgotten)) = self.groups.pop_lru()
        {
            self.tracks -= forgotten.tracks.len();
        }
        rhythm
    }
}

impl Watched {
    fn span(&self) -> Duration {
        USUAL_SPAN.max(STEPS_IN_A_SPAN * self.rhythm.step())
    }

    fn track(&mut self, at: &TopicPartition, sight: &Sight) -> &mut Track {
        self.tracks.entry(at.clone()).or_insert_with(|| Track::new(sight.committed, sight.mark))
    }
}
