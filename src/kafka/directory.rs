//! Asking about all groups. Their coordinators are worked out at once: left to itself, the library asks for each,
//! which doubles the requests. A wrong guess costs only that request.

use std::sync::atomic::Ordering;

use futures_util::{StreamExt, stream};

use super::Cluster;
use crate::domain::error::{Code, Error, Result};
use crate::domain::group::GroupListing;

/// A group's coordinator is the leader of its partition of this topic.
const OFFSETS_TOPIC: &str = "__consumer_offsets";

const GROUPS_AT_ONCE: usize = 256;

/// The leaders of the offsets topic, by partition.
#[derive(Default)]
struct Directory(Vec<Option<i32>>);

impl Directory {
    fn coordinator(&self, group: &str) -> Option<i32> {
        // Java's `String.hashCode` and Kafka's `Utils.abs`.
        let hash =
            group.encode_utf16().fold(0_i32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
        self.0[(hash.checked_abs().unwrap_or(0) as usize).checked_rem(self.0.len())?]
    }
}

impl Cluster {
    /// Calls `ask` for each group that is `wanted`, with its likely coordinator. Returns the answers in the order
    /// of the names, and an error if some broker did not list its share of the groups.
    pub async fn ask_each_group<F: Future>(
        &self,
        wanted: impl Fn(&str) -> bool,
        ask: impl Fn(Option<i32>, GroupListing) -> F,
    ) -> Result<(Vec<F::Output>, Option<Error>)> {
        let (listed, directory) = tokio::join!(self.list_groups(), self.directory());
        let (mut listed, gap) = listed?;
        listed.retain(|group| wanted(&group.name));
        let asked = stream::iter(listed).map(|group| ask(directory.coordinator(&group.name), group));
        Ok((asked.buffered(GROUPS_AT_ONCE).collect().await, gap))
    }

    /// Empty where the offsets topic cannot be seen.
    async fn directory(&self) -> Directory {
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
