//! Which broker coordinates which group, worked out for all groups at once. Left to itself, the library asks for
//! each, which doubles the requests of a sweep. A wrong guess costs only that request.

use std::sync::atomic::Ordering;

use super::Cluster;
use crate::domain::error::Code;

/// A group's coordinator is the leader of its partition of this topic.
const OFFSETS_TOPIC: &str = "__consumer_offsets";

/// The leaders of the offsets topic, by partition.
#[derive(Default)]
pub struct Directory(Vec<Option<i32>>);

impl Directory {
    pub fn coordinator(&self, group: &str) -> Option<i32> {
        // Java's `String.hashCode` and Kafka's `Utils.abs`.
        let hash =
            group.encode_utf16().fold(0_i32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
        self.0[(hash.checked_abs().unwrap_or(0) as usize).checked_rem(self.0.len())?]
    }
}

impl Cluster {
    /// Empty where the offsets topic cannot be seen.
    pub async fn directory(&self) -> Directory {
        if self.offsets_topic_denied.load(Ordering::Relaxed) {
            return Directory::default();
        }
        match self.topic(OFFSETS_TOPIC).await {
            Ok(topic) => Directory(topic.partitions.iter().map(|info| info.leader).collect()),
            Err(error) => {
                // The broker logs every denial.
                self.offsets_topic_denied.store(error.code == Code::KafkaDenied, Ordering::Relaxed);
                Directory::default()
            }
        }
    }
}
