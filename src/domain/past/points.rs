//! A group's history in steps, and the jumps in it.

use serde::Serialize;
use utoipa::ToSchema;

use super::{Account, Jump, Reading, Wanted, Window};
use crate::domain::time::serialize_rfc3339;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct Point {
    /// The end of the step.
    #[serde(serialize_with = "serialize_rfc3339")]
    #[schema(value_type = String)]
    pub time: i64,
    /// The offsets that the group's commits moved over in the step.
    pub consumed: Option<i64>,
    /// The offsets from its commits to the ends of the logs. Only the recorder knows this.
    pub lag: Option<i64>,
}

/// `readings` are those of the `Sampling` that made the account's second timeline.
pub fn points(
    account: &Account,
    window: Window,
    wanted: Wanted<'_>,
    readings: &[Option<Reading>],
) -> Vec<Point> {
    let exact = account.exact.as_ref().ok().zip(account.exact_since(wanted));
    let sampled = account.sampled.as_ref().and_then(|sampled| sampled.as_ref().ok());
    let sample_at = |edge: usize| readings.get(edge).and_then(Option::as_ref);
    let point = |step: usize| {
        let exact = exact.filter(|(_, since)| *since <= window.edge(step)).map(|(exact, _)| exact);
        let edges = sample_at(step).zip(sample_at(step + 1));
        let source = exact.or(sampled.filter(|_| edges.is_some_and(|(one, next)| one.taken != next.taken)));
        Point {
            time: window.edge(step + 1),
            consumed: source.and_then(|source| source.consumed[step]),
            lag: sample_at(step + 1).and_then(|reading| reading.lag),
        }
    };
    (0..window.steps()).map(point).collect()
}

impl Account {
    /// Oldest first, and whether there were more than a timeline holds.
    pub fn jumps(&self) -> (Vec<Jump>, bool) {
        let mut jumps = self.exact.as_ref().map(|exact| exact.jumps.clone()).unwrap_or_default();
        let is_news = |jump: &&Jump| {
            let Ok(exact) = &self.exact else { return true };
            let first = exact.trail(&jump.at).and_then(|trail| trail.first_jump.as_ref());
            exact.known_since(&jump.at).is_none_or(|since| jump.may_precede(since))
                && first.is_none_or(|first| first.time > jump.time)
        };
        for sampled in self.sampled.iter().flatten() {
            let in_window = sampled.jumps.iter().filter(|it| it.may_precede(sampled.window.to));
            jumps.extend(in_window.filter(is_news).cloned());
        }
        jumps.sort_by(|a, b| (a.time, &a.at).cmp(&(b.time, &b.at)));
        (jumps, self.timelines().any(|timeline| timeline.has_more_jumps))
    }
}
