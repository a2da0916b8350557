//! One partition of one group, as look-ups and the recorder's samples have shown it.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{PartitionLag, Past, Trend, Wait};

/// Rates are taken over at least this long,
const SHORTEST_SPAN: Duration = Duration::from_secs(10);
/// and never from a look-up older than this many usual spans.
const LONGEST_SPANS: u32 = 15;
/// A consumer that has read everything may stand this many transaction markers before the end.
const MOST_TRAILING_MARKERS: i64 = 3;

/// What one look-up, or one sample, shows.
pub struct Sight {
    pub committed: Option<i64>,
    pub mark: Mark,
    drained: bool,
    first_unread: Option<i64>,
    last_stable: Option<i64>,
}

#[derive(Clone, Copy)]
pub struct Mark {
    pub at: Duration,
    end: i64,
    /// The commit, or for a share group the end less the lag.
    consumed: i64,
}

pub struct Track {
    pub committed: Option<i64>,
    pub last: Mark,
    /// Rates start here. Once `next_base` is a span old, it takes over.
    base: Mark,
    next_base: Mark,
    behind: Option<Behind>,
    /// The last look-up that showed another commit, or nothing to wait for.
    cleared: Option<Duration>,
    pub measured: Option<Duration>,
    reads_uncommitted: bool,
}

#[derive(Clone, Copy)]
struct Behind {
    /// The first look-up that showed offsets after the present commit. They may be mere markers.
    first: Mark,
    /// The first that showed more of them.
    grown: Option<Mark>,
    /// A probe, perhaps much later, has found a record among those of `first`.
    is_confirmed: bool,
}

/// A commit that stands while offsets wait, as the history topic stores it. Ages are in milliseconds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Standstill {
    committed: i64,
    cleared_age: Option<u64>,
    /// Each an age and the lag then.
    first: (u64, i64),
    grown: Option<(u64, i64)>,
    last: (u64, i64),
    is_confirmed: bool,
}

impl Sight {
    pub fn of_row(row: &PartitionLag, at: Duration) -> Option<Self> {
        let end = row.end.filter(|_| row.error.is_none() && !row.ahead)?;
        let consumed = if row.committed.is_some() { end - row.lag? - row.expired? } else { 0 };
        let PartitionLag { committed, drained, first_unread, last_stable, .. } = *row;
        Some(Self { committed, mark: Mark { at, end, consumed }, drained, first_unread, last_stable })
    }

    pub fn of_sample(committed: i64, end: Option<i64>, at: Duration) -> Option<Self> {
        let mark = Mark { at, end: end.filter(|&end| end >= committed)?, consumed: committed };
        Some(Self {
            committed: Some(committed),
            mark,
            drained: mark.lag() == 0,
            first_unread: None,
            last_stable: None,
        })
    }
}

impl Mark {
    fn lag(&self) -> i64 {
        self.end - self.consumed
    }
}

impl Track {
    pub fn new(committed: Option<i64>, mark: Mark) -> Self {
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

    /// When it was first seen behind at its commit.
    pub fn standing_since(&self) -> Option<Duration> {
        self.behind.map(|behind| behind.first.at)
    }

    /// Returns how long the last commit stood, if it has just moved and its whole time was watched.
    pub fn advance(&mut self, sight: &Sight, span: Duration) -> Option<Wait> {
        let mark = sight.mark;
        // After a reset, the past says nothing.
        if sight.committed < self.committed {
            *self = Self::new(sight.committed, mark);
        }
        let (before, last) = (std::mem::replace(&mut self.committed, sight.committed), self.last);
        // A share group's start offset can stand while later records are acknowledged.
        let has_moved =
            sight.committed != before || (mark.lag() < last.lag() && mark.consumed > last.consumed);
        let wait = (has_moved && before.is_some() && self.cleared.is_some()).then(|| Wait {
            stood: self.surely_behind_since(mark).map_or(Duration::ZERO, |since| last.at - since),
            unseen: mark.at - last.at,
        });
        if has_moved {
            (self.behind, self.cleared) = (None, Some(last.at));
            self.reads_uncommitted |=
                before.zip(sight.last_stable).is_some_and(|(commit, stable)| commit > stable);
        }
        self.mind_records(sight);
        // Look-ups that overlap can show the end going back too, which must not hide a stall.
        if (sight.committed.is_some() && before.is_none()) || mark.end < self.next_base.end {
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

    /// For a commit that has moved by `now`. Idling before a marker until a record came is no wait.
    fn surely_behind_since(&self, now: Mark) -> Option<Duration> {
        let Behind { first, grown, is_confirmed } = self.behind?;
        let had_records = is_confirmed || first.lag() > MOST_TRAILING_MARKERS || now.end <= first.end;
        Some(if had_records { first } else { grown? }.at)
    }

    fn mind_records(&mut self, sight: &Sight) {
        let mark = sight.mark;
        if sight.drained || sight.first_unread.is_some() {
            self.measured = Some(mark.at);
        }
        // Without a commit the group may have started at `latest`, so only what comes later counts as waiting.
        if sight.drained || (sight.committed.is_none() && self.behind.is_none() && mark.end <= self.last.end)
        {
            (self.behind, self.cleared) = (None, Some(mark.at));
            return;
        }
        let behind = self.behind.get_or_insert(Behind { first: mark, grown: None, is_confirmed: false });
        behind.grown = behind.grown.or((mark.end > behind.first.end).then_some(mark));
        if let Some(unread) = sight.first_unread {
            if unread >= behind.first.end {
                self.cleared = self.cleared.max(Some(behind.first.at));
                behind.first = behind.grown.take().filter(|grown| unread < grown.end).unwrap_or(mark);
            }
            behind.is_confirmed = true;
        }
    }

    /// `None` while it is not known whether a record has waited.
    pub fn stood_still(&self, drained: bool) -> Option<Duration> {
        let Some(behind) = self.behind.filter(|_| !drained) else { return Some(Duration::ZERO) };
        Some(self.last.at - behind.first.at).filter(|time| behind.is_confirmed || time.is_zero())
    }

    pub fn past(&self) -> Past {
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

    /// `None` unless the commit has been seen behind twice.
    pub fn standstill(&self, now: Duration) -> Option<Standstill> {
        let (behind, committed) = self.behind.filter(|it| it.first.at < self.last.at).zip(self.committed)?;
        let age = |at: Duration| now.saturating_sub(at).as_millis() as u64;
        let aged = |mark: Mark| (age(mark.at), mark.end - committed);
        Some(Standstill {
            committed,
            cleared_age: self.cleared.map(age),
            first: aged(behind.first),
            grown: behind.grown.map(aged),
            last: aged(self.last),
            is_confirmed: behind.is_confirmed,
        })
    }

    /// The track that `standstill` was made from, less its rates.
    pub fn recalled(standstill: &Standstill, now: Duration) -> Self {
        let Standstill { committed, cleared_age, first, grown, last, is_confirmed } = *standstill;
        let at = |age| now.saturating_sub(Duration::from_millis(age));
        let mark = |(age, lag): (u64, i64)| Mark {
            at: at(age),
            end: committed.saturating_add(lag),
            consumed: committed,
        };
        Self {
            behind: Some(Behind { first: mark(first), grown: grown.map(mark), is_confirmed }),
            cleared: cleared_age.map(at),
            ..Self::new(Some(committed), mark(last))
        }
    }

    /// Takes over what another replica has seen of the same commit, if that goes further back.
    pub fn learn_from(&mut self, other: Self) {
        if self.committed == other.committed && other.standing_since() < self.standing_since() {
            (self.behind, self.cleared) = (other.behind, other.cleared);
        }
    }
}
