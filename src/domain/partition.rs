//! Partitions, and the facts that Kafka keeps about them.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Sorts by topic, then partition, as every list of rows does.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
pub struct TopicPartition {
    pub topic: Arc<str>,
    pub partition: i32,
}

impl TopicPartition {
    pub fn new(topic: impl Into<Arc<str>>, partition: i32) -> Self {
        Self { topic: topic.into(), partition }
    }
}

impl std::fmt::Display for TopicPartition {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "partition {} of `{}`", self.partition, self.topic)
    }
}

pub type PerPartition<T> = BTreeMap<TopicPartition, T>;

/// A group's stored position: the next offset that it will read.
#[derive(Clone, Debug, Default, Eq)]
pub struct Commit {
    pub offset: i64,
    /// Empty when the committer gave none.
    pub metadata: String,
    /// The leader epoch under which the offset was reached, if the committer gave it (KIP-320).
    pub leader_epoch: Option<i32>,
}

impl Commit {
    const OWN_METADATA: &str = "kafspan";

    /// For records that kafspan has delivered.
    pub fn own(offset: i64, leader_epoch: Option<i32>) -> Self {
        Self { offset, metadata: Self::OWN_METADATA.into(), leader_epoch }
    }

    /// Only then is its epoch sure to be its offset's. Sarama, for one, commits the epoch that it began with for
    /// ever, so that any later election looks like a truncation.
    pub fn is_own(&self) -> bool {
        self.metadata == Self::OWN_METADATA
    }
}

/// The epoch only vouches for the offset, and some brokers do not store it.
impl PartialEq for Commit {
    fn eq(&self, other: &Self) -> bool {
        (self.offset, &self.metadata) == (other.offset, &other.metadata)
    }
}

/// Whether records of open and aborted transactions are visible.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Isolation {
    #[default]
    ReadCommitted,
    ReadUncommitted,
}
