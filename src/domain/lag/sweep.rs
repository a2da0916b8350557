//! The lag of many groups, taken in one go.

use std::sync::Arc;
use std::time::Duration;

use super::{Circumstances, GroupSummary, PartitionLag};
use crate::domain::error::{Error, Result};
use crate::domain::topic::{Broker, Log, Topic};

#[derive(Debug)]
pub struct Sweep {
    /// Epoch milliseconds.
    pub taken_ms: i64,
    pub brokers: Vec<Broker>,
    pub topics: Vec<TopicLogs>,
    pub groups: Vec<SweptGroup>,
    /// Lagging partitions whose first unread record was not looked for, to spare Kafka.
    pub probes_skipped: usize,
    /// Why some groups may be missing.
    pub gap: Option<Error>,
}

#[derive(Debug)]
pub struct TopicLogs {
    pub topic: Arc<Topic>,
    /// By partition.
    pub logs: Vec<Result<Log>>,
}

#[derive(Clone, Debug)]
pub struct SweptGroup {
    pub about: Circumstances,
    pub rows: Vec<PartitionLag>,
    /// Why the group's members or commits are not known.
    pub error: Option<Error>,
}

impl SweptGroup {
    pub fn judged_by(mut self, stall_after: Duration) -> Self {
        self.about.stall_after = Some(stall_after);
        self.about.judge(&mut self.rows);
        self
    }

    /// The totals over the topics that are `wanted`.
    pub fn summary(&self, wanted: impl Fn(&str) -> bool) -> GroupSummary {
        let rows: Vec<_> = self.rows_on(wanted).flatten().collect();
        let lacks_rows = rows.len() < self.rows.len() || self.error.is_some();
        GroupSummary::new(&self.about, rows, lacks_rows)
    }

    /// The rows of each topic that is `wanted`.
    pub fn rows_on(&self, wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = &[PartitionLag]> {
        self.rows
            .chunk_by(|one, next| one.at.topic == next.at.topic)
            .filter(move |rows| wanted(&rows[0].at.topic))
    }
}
