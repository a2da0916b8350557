//! A group's rows, added up.

use std::sync::Arc;

use serde::Serialize;
use utoipa::ToSchema;

use super::PartitionLag;
use crate::domain::group::GroupState;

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

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct GroupSummary {
    pub group: Arc<str>,
    pub state: GroupState,
    pub status: Status,
    /// Null if the group could not be described.
    pub members: Option<usize>,
    /// The sum of the partitions' lag. Null if none of them has one.
    pub lag: Option<i64>,
    /// Offsets that retention removed before the group read them.
    pub expired: i64,
    /// The age of the oldest unread record. Null if a lagging partition's is not known.
    pub time_lag_ms: Option<i64>,
    /// The longest that a partition's commit has stood still while records waited.
    pub stalled_for_ms: Option<i64>,
    /// While `catching_up`: when the lag will be gone, at the present rates.
    pub catch_up_ms: Option<i64>,
    /// The totals leave out a partition that could not be asked, or one with records and no commit.
    pub partial: bool,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(examples(json!({
    "group": "billing", "state": "stable", "status": "catching_up", "members": 1, "lag": 10, "expired": 0,
    "time_lag_ms": 61000, "stalled_for_ms": 0, "catch_up_ms": 4000, "partial": false,
    "partitions": [{
        "topic": "orders", "partition": 0, "start": 0, "committed": 10, "end": 20, "lag": 10, "expired": 0,
        "drained": false, "ahead": false, "time_lag_ms": 61000, "stalled_for_ms": 0, "stalled": false,
        "owner": {"client_id": "billing-1", "host": "/10.0.0.7"}, "error": null
    }]
})))]
pub struct GroupLag {
    #[serde(flatten)]
    pub summary: GroupSummary,
    pub partitions: Vec<PartitionLag>,
}

impl GroupSummary {
    pub fn new<'a>(
        group: Arc<str>,
        state: GroupState,
        members: Option<usize>,
        rows: impl IntoIterator<Item = &'a PartitionLag>,
    ) -> Self {
        let rows: Vec<_> = rows.into_iter().collect();
        let drained = !rows.is_empty() && rows.iter().all(|row| row.drained);
        let lag = rows.iter().filter_map(|row| row.lag).reduce(i64::saturating_add).or(drained.then_some(0));
        let stalled_for_ms = rows.iter().filter_map(|row| row.stalled_for_ms).max();
        let (status, catch_up_ms) = if drained {
            (Status::Drained, None)
        } else if rows.iter().any(|row| row.stalled) {
            (Status::Stalled, None)
        } else {
            heading(&rows).unwrap_or((Status::Unknown, None))
        };
        Self {
            group,
            state,
            status,
            members,
            lag,
            expired: rows.iter().filter_map(|row| row.expired).fold(0, i64::saturating_add),
            time_lag_ms: lag.and(oldest_unread(&rows)),
            stalled_for_ms,
            catch_up_ms,
            partial: rows.iter().any(|row| row.is_partial()),
        }
    }
}

/// A maximum over only some of the lagging partitions would understate, without `partial` to say so.
fn oldest_unread(rows: &[&PartitionLag]) -> Option<i64> {
    let has_gap = rows.iter().any(|row| !row.is_partial() && row.time_lag_ms.is_none());
    rows.iter().filter_map(|row| row.time_lag_ms).max().filter(|_| !has_gap)
}

/// `None` unless every partition with a commit has been watched for long enough.
fn heading(rows: &[&PartitionLag]) -> Option<(Status, Option<i64>)> {
    let (mut produced, mut consumed, mut lag) = (0.0, 0.0, None);
    for row in rows.iter().filter(|row| row.committed.is_some() || row.error.is_some()) {
        let trend = row.trend?;
        produced += trend.produced_per_second;
        consumed += trend.consumed_per_second;
        *lag.get_or_insert(0.0) += row.lag? as f64;
    }
    let (lag, gain) = (lag?, consumed - produced);
    Some(if gain.abs() <= STEADY_WITHIN * produced.max(consumed) {
        (Status::Steady, None)
    } else if gain > 0.0 {
        (Status::CatchingUp, Some((lag / gain * 1000.0).ceil() as i64))
    } else {
        (Status::FallingBehind, None)
    })
}
