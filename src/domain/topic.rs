//! What Kafka tells about brokers, topics and their logs.

use std::sync::Arc;

use serde::Serialize;
use utoipa::ToSchema;

use super::error::{Code, Result};
use super::partition::{Isolation, TopicPartition};

const LONGEST_NAME: usize = 249;

/// Whether Kafka would take this as a topic's name.
pub fn is_topic_name(name: &str) -> bool {
    (1..=LONGEST_NAME).contains(&name.len())
        && !matches!(name, "." | "..")
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Broker {
    pub id: i32,
    /// `host:port`, as the broker advertises it.
    pub address: String,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct TopicSummary {
    pub topic: Arc<str>,
    /// How many partitions the topic has.
    pub partitions: i32,
}

#[derive(Clone, Debug)]
pub struct Topic {
    pub name: Arc<str>,
    /// Differs between a deleted topic and a new one of the same name.
    pub id: Arc<str>,
    /// In order, from partition 0.
    pub partitions: Vec<PartitionInfo>,
}

impl Topic {
    pub fn partition(&self, partition: i32) -> TopicPartition {
        TopicPartition::new(self.name.clone(), partition)
    }

    pub fn all_partitions(&self) -> Vec<TopicPartition> {
        self.partitions.iter().map(|info| self.partition(info.partition)).collect()
    }

    pub fn require_partition(&self, partition: i32) -> Result<&PartitionInfo> {
        usize::try_from(partition).ok().and_then(|index| self.partitions.get(index)).ok_or_else(|| {
            Code::PartitionNotFound.because(format!(
                "Topic `{}` has no partition {partition}. Name some from 0 to {}.",
                self.name,
                self.partition_count() - 1
            ))
        })
    }

    pub fn partition_count(&self) -> i32 {
        self.partitions.len() as i32
    }
}

#[derive(Clone, Debug)]
pub struct PartitionInfo {
    pub partition: i32,
    pub leader: Option<i32>,
    /// Rises with each election.
    pub leader_epoch: Option<i32>,
    pub replicas: Vec<i32>,
    pub in_sync: Vec<i32>,
}

/// A place in a log, with the time stamped on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OffsetAndTimestamp {
    pub offset: i64,
    pub timestamp: Option<i64>,
}

/// The extent of one partition: `start <= last_stable <= end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Log {
    pub start: i64,
    /// The last stable offset: the first of the oldest open transaction, or else the end.
    pub last_stable: i64,
    /// The high watermark.
    pub end: i64,
    /// The epoch of the leader that told these.
    pub leader_epoch: Option<i32>,
}

impl Log {
    /// The three are asked one after the other while the log moves, and each only ever grows.
    pub fn new(start: i64, last_stable: i64, end: i64) -> Self {
        let last_stable = last_stable.max(start);
        Self { start, last_stable, end: end.max(last_stable), leader_epoch: None }
    }

    /// The end as a reader sees it.
    pub fn visible_end(&self, isolation: Isolation) -> i64 {
        match isolation {
            Isolation::ReadCommitted => self.last_stable,
            Isolation::ReadUncommitted => self.end,
        }
    }
}
