//! Which rows get a probe when there are too few for all.

use std::cmp::Reverse;

use super::Claim;

/// The places of `wants`, each a claim and a lag, in the order in which to serve them.
///
/// Three queues take turns, so that none starves another: commits that stand, the oldest first, since only a probe
/// tells a stall from markers; the most lag, which alerts need at every scrape; and the longest unmeasured.
pub fn in_turn(wants: &[(Claim, Option<i64>)]) -> impl Iterator<Item = usize> + use<> {
    let all = || Vec::from_iter(0..wants.len());
    let (mut standing, mut most_lag, mut unmeasured) = (all(), all(), all());
    standing.retain(|&place| wants[place].0.standing_since.is_some());
    standing.sort_by_key(|&place| wants[place].0.standing_since);
    most_lag.sort_by_key(|&place| Reverse(wants[place].1));
    unmeasured.sort_by_key(|&place| (wants[place].0.measured, Reverse(wants[place].1)));

    let (mut queues, mut is_served) =
        ([standing, most_lag, unmeasured].map(Vec::into_iter), vec![false; wants.len()]);
    let turns = (0..queues.len())
        .cycle()
        .filter_map(move |turn| queues[turn].find(|&place| !std::mem::replace(&mut is_served[place], true)));
    turns.take(wants.len())
}
