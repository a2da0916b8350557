//! A group's rows, added up.

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use utoipa::ToSchema;

use super::{Cause, Circumstances, PartitionLag, Retention, worst};
use crate::domain::group::{GroupKind, GroupState};

/// Commits come in steps, so two rates that differ by less than this share of the larger count as equal.
const STEADY_WITHIN: f64 = 0.1;

/// Where a group is heading, going by this and earlier look-ups.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Drained,
    CatchingUp,
    Steady,
    FallingBehind,
    Stalled,
    Unknown,
}

impl std::fmt::Display for Status {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct GroupSummary {
    pub group: Arc<str>,
    /// Null if the group could not be described.
    pub kind: Option<GroupKind>,
    pub state: GroupState,
    pub status: Status,
    /// That of its worst partition.
    pub cause: Option<Cause>,
    /// Null if the group could not be described.
    pub members: Option<usize>,
    /// The sum of the partitions' lag. Null if none of them has one.
    pub lag: Option<i64>,
    /// The offsets that more consumers could work off. Null if a partition's is not known.
    pub backlog: Option<i64>,
    /// Offsets that retention removed before the group read them. Null if no partition could be asked.
    pub expired: Option<i64>,
    /// The age of the oldest unread record. Null if a lagging partition's is not known.
    pub time_lag_ms: Option<i64>,
    /// The least of the partitions'. Null if a lagging partition's is not known, or no record will expire.
    pub expires_in_ms: Option<i64>,
    /// The longest that a partition's commit has stood still while records waited.
    pub stalled_for_ms: Option<i64>,
    /// After how long that counts as a stall.
    pub stall_after_ms: u64,
    /// While `catching_up`: when the lag will be gone, at the present rates.
    pub catch_up_ms: Option<i64>,
    /// The totals leave out a partition that could not be asked, one whose commit is missing or past the end, or
    /// a topic that the caller may not see.
    pub partial: bool,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(examples(json!({
    "group": "billing", "kind": "classic", "state": "stable", "status": "catching_up", "cause": null, "members": 1,
    "lag": 10, "backlog": 10, "expired": 0, "time_lag_ms": 61000, "expires_in_ms": 604739000, "stalled_for_ms": 0,
    "stall_after_ms": 30000, "catch_up_ms": 4000, "partial": false, "detail": null,
    "partitions": [{
        "topic": "orders", "partition": 0, "start": 0, "committed": 10, "end": 20, "lag": 10, "expired": 0,
        "drained": false, "ahead": false, "time_lag_ms": 61000, "expires_in_ms": 604739000, "stalled_for_ms": 0,
        "stalled": false, "cause": null, "transaction": null,
        "owner": {"client_id": "billing-1", "host": "/10.0.0.7"}, "error": null
    }]
})))]
pub struct GroupLag {
    #[serde(flatten)]
    pub summary: GroupSummary,
    /// The `cause` and its mend, for people.
    pub detail: Option<String>,
    pub partitions: Vec<PartitionLag>,
}

impl GroupLag {
    pub fn new(group: &Circumstances, partitions: Vec<PartitionLag>, lacks_rows: bool) -> Self {
        let summary = GroupSummary::new(group, &partitions, lacks_rows);
        let mut lag = Self { summary, detail: None, partitions };
        lag.explain();
        lag
    }

    /// After a change to the rows.
    pub fn explain(&mut self) {
        let row = worst(&self.partitions);
        (self.summary.cause, self.detail) =
            (row.and_then(|row| row.cause), row.and_then(PartitionLag::explanation));
    }
}

impl GroupSummary {
    /// `lacks_rows` if the group has more, which are hidden or could not be asked.
    pub fn new<'a>(
        group: &Circumstances,
        rows: impl IntoIterator<Item = &'a PartitionLag>,
        lacks_rows: bool,
    ) -> Self {
        let rows: Vec<_> = rows.into_iter().collect();
        let drained = !rows.is_empty() && rows.iter().all(|row| row.drained);
        let lag = rows.iter().filter_map(|row| row.lag).reduce(i64::saturating_add).or(drained.then_some(0));
        let (status, catch_up_ms) = if drained {
            (Status::Drained, None)
        } else if rows.iter().any(|row| row.stalled) {
            (Status::Stalled, None)
        } else {
            heading(group, &rows).unwrap_or((Status::Unknown, None))
        };
        // An extreme over only some of the lagging partitions would flatter, without `partial` to say so.
        let none_lacks = |lacks: fn(&PartitionLag) -> bool| {
            !rows.iter().any(|row| !row.is_partial() && !row.drained && lacks(row))
        };
        let partial = lacks_rows || rows.iter().any(|row| row.is_partial());
        let time_lag_ms =
            rows.iter().filter_map(|row| row.time_lag_ms).max().filter(|&age| age > 0 || !partial);
        let expires_in_ms = rows.iter().filter_map(|row| row.expires_in_ms).min();
        let stalled_for_ms = rows.iter().filter_map(|row| row.stalled_for_ms).max();
        Self {
            group: group.name.clone(),
            kind: group.kind,
            state: group.state,
            status,
            cause: worst(rows.iter().copied()).and_then(|row| row.cause),
            members: group.members,
            lag,
            backlog: rows
                .iter()
                .map(|row| row.backlog())
                .reduce(|a, b| Some(a?.saturating_add(b?)))
                .flatten(),
            expired: rows.iter().filter_map(|row| row.expired).reduce(i64::saturating_add),
            time_lag_ms: lag.and(time_lag_ms).filter(|_| none_lacks(|row| row.time_lag_ms.is_none())),
            expires_in_ms: expires_in_ms.filter(|_| {
                none_lacks(|row| row.expires_in_ms.is_none() && row.retention != Retention::Forever)
            }),
            stalled_for_ms: stalled_for_ms
                .filter(|_| status == Status::Stalled || none_lacks(|row| row.stalled_for_ms.is_none())),
            stall_after_ms: group.stall_after().as_millis().try_into().unwrap_or(u64::MAX),
            catch_up_ms,
            partial,
        }
    }
}

/// `None` unless every partition has been watched for long enough, and has shown that it is not stuck.
fn heading(group: &Circumstances, rows: &[&PartitionLag]) -> Option<(Status, Option<i64>)> {
    let (mut produced, mut consumed, mut lag, mut noise, mut longest_wait) =
        (0.0, 0.0, None, 0.0, Duration::ZERO);
    for row in rows {
        longest_wait = longest_wait.max(row.past.waited_at_most?);
        // Only a member can have started at `latest`.
        if row.is_partial() && !row.is_assigned {
            return None;
        }
        if row.committed.is_some() {
            let trend = row.past.trend?;
            produced += trend.produced_per_second;
            consumed += trend.consumed_per_second;
            noise += group.rhythm.noise(&trend);
            *lag.get_or_insert(0.0) += row.lag? as f64;
        }
    }
    let (lag, gain) = (lag?, consumed - produced);
    let heading = if gain.abs() <= (STEADY_WITHIN * produced.max(consumed)).max(noise) {
        (Status::Steady, None)
    } else if gain > 0.0 {
        (Status::CatchingUp, Some((lag / gain * 1000.0).ceil() as i64))
    } else {
        return Some((Status::FallingBehind, None));
    };
    (longest_wait < group.stall_after()).then_some(heading)
}
