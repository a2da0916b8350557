//! What a `FetchState` asks for, and what it is told.

use std::sync::Arc;
use std::time::Duration;

use kafka_protocol::messages::fetch_response::PartitionData;
use uuid::Uuid;

use super::Ticket;
use super::sizing::Timing;
use crate::domain::partition::TopicPartition;
use crate::domain::topic::{Log, Topic};
use crate::kafka::offsets::EpochEnd;

pub enum Request {
    Leaders(Vec<(Ticket, Arc<Topic>)>),
    EpochEnds(Vec<(Ticket, TopicPartition, i32)>),
    Logs(Vec<(Ticket, TopicPartition)>),
    Fetch(Fetch),
}

/// The answer to a look-up, for one partition.
pub enum Finding {
    Topic(Arc<Topic>),
    EpochEnd(EpochEnd),
    Log(Log),
}

pub struct Fetch {
    pub broker: i32,
    pub max_bytes: usize,
    /// All its partitions are at the end of their logs, so it waits for records, and holds no memory.
    pub waits: bool,
    pub partitions: Vec<Wanted>,
}

pub struct Wanted {
    pub ticket: Ticket,
    pub at: TopicPartition,
    pub topic_id: Uuid,
    pub offset: i64,
    pub leader_epoch: Option<i32>,
    pub max_bytes: usize,
}

pub struct Fetched {
    /// In the order of the request. A throttled answer has none.
    pub partitions: Vec<Option<PartitionData>>,
    pub throttle: Duration,
    pub timing: Timing,
}

impl Fetched {
    pub fn bytes(&self) -> usize {
        self.partitions
            .iter()
            .flatten()
            .filter_map(|data| data.records.as_ref())
            .map(|records| records.len())
            .sum()
    }
}
