//! A group's usual time between commits, as far as look-ups at odd moments can tell it.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Trend;

/// Six of a plain consumer's commit intervals.
const LEAST_STALL: Duration = Duration::from_secs(30);
const MISSED_COMMITS: u32 = 3;
/// Look-ups that are far apart say nothing about the time between them.
const MOST_UNSEEN: Duration = Duration::from_secs(60);
/// A longer one is more likely an outage, until it has been seen twice.
const LONGEST_FIRST_WAIT: Duration = Duration::from_secs(90);
/// Whatever outages have taught.
const MOST_STALL: Duration = Duration::from_secs(3600);
const REMEMBERED: usize = 8;

/// How long one commit stood while offsets waited. The history topic stores it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Wait {
    /// From the first look-up that showed this to the last.
    pub stood: Duration,
    /// From there to the look-up that showed the next commit.
    pub unseen: Duration,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Rhythm {
    latest: [Wait; REMEMBERED],
    count: usize,
    usual: Wait,
}

impl Rhythm {
    pub fn add(&mut self, wait: Wait) {
        self.latest[self.count % REMEMBERED] = Wait { unseen: wait.unseen.min(MOST_UNSEEN), ..wait };
        self.count += 1;
        let mut sorted = self.latest;
        sorted.sort_by_key(|wait| std::cmp::Reverse(wait.likely()));
        // The second longest: look-ups miss most of some waits, and one outage is no rhythm.
        self.usual = sorted[usize::from(self.count > 1 || wait.stood > LONGEST_FIRST_WAIT)];
    }

    /// The latest, oldest first. None if every look-up has found a new commit, as the next two will too.
    pub fn telling_waits(&self) -> Vec<Wait> {
        let is_telling = self.latest.iter().any(|wait| !wait.stood.is_zero());
        let remembered = self.count.saturating_sub(REMEMBERED)..if is_telling { self.count } else { 0 };
        remembered.map(|number| self.latest[number % REMEMBERED]).collect()
    }

    /// How long a commit may stand while a record waits.
    pub fn stall_after(&self) -> Duration {
        (MISSED_COMMITS * self.usual.likely()).clamp(LEAST_STALL, MOST_STALL)
    }

    /// The longest that the usual time between commits can be. Zero if each look-up finds a new commit.
    pub fn step(&self) -> Duration {
        if self.usual.stood.is_zero() {
            Duration::ZERO
        } else {
            MOST_STALL.min(self.usual.stood + 2 * self.usual.unseen)
        }
    }

    /// By how much a second a row's two rates can differ although the group keeps up: its lag swings by what comes
    /// between two commits. That may be all of a small lag, even if each look-up finds a new commit.
    pub fn noise(&self, trend: &Trend) -> f64 {
        let produced_in = |time: Duration| trend.produced_per_second * time.as_secs_f64();
        let small_lag = Some(trend.most_lag as f64)
            .filter(|&lag| lag <= produced_in(MOST_UNSEEN.min(2 * self.usual.unseen)));
        produced_in(self.step()).max(small_lag.unwrap_or(0.0)) / trend.span.as_secs_f64()
    }
}

impl FromIterator<Wait> for Rhythm {
    fn from_iter<I: IntoIterator<Item = Wait>>(waits: I) -> Self {
        let mut rhythm = Self::default();
        waits.into_iter().for_each(|wait| rhythm.add(wait));
        rhythm
    }
}

impl Wait {
    fn likely(&self) -> Duration {
        self.stood + self.unseen / 2
    }
}
