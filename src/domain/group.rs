//! What Kafka tells about consumer groups.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::partition::{Commit, PerPartition, TopicPartition};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum GroupState {
    Stable,
    Rebalancing,
    /// No members; the group may still have commits.
    Empty,
    /// Kafka knows no such group.
    Dead,
    /// Kafka has commits of the group, and does not describe it.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum GroupKind {
    Classic,
    /// On the consumer protocol that came with Kafka 4 (KIP-848).
    Consumer,
    /// Kafka Streams with `group.protocol=streams` (KIP-1071). Otherwise it is `classic`.
    Streams,
    /// Its members take records one by one, as from a queue (KIP-932).
    Share,
    /// It only stores offsets, as Flink's do.
    Simple,
}

impl std::fmt::Display for GroupKind {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

/// Where a group stands.
#[derive(Clone, Debug, Default)]
pub struct GroupOffsets {
    /// A share group's are its start offsets: low marks, after which it may have acknowledged any records.
    pub commits: PerPartition<Commit>,
    /// Only for a share group, and where Kafka tells it.
    pub lags: PerPartition<i64>,
}

#[derive(Clone, Debug)]
pub struct GroupListing {
    pub name: Arc<str>,
    pub kind: GroupKind,
    pub state: GroupState,
}

#[derive(Clone, Debug)]
pub struct Group {
    pub kind: GroupKind,
    pub state: GroupState,
    pub assignor: String,
    pub members: Vec<GroupMember>,
    /// The topics that some member subscribes to, if that is known of all.
    pub subscribed: Option<BTreeSet<Arc<str>>>,
    /// Those of the state stores of a `streams` group, if Kafka has its topology.
    pub changelogs: Option<Vec<Arc<str>>>,
}

#[derive(Clone, Debug)]
pub struct GroupMember {
    pub client_id: String,
    pub host: String,
    pub partitions: Vec<TopicPartition>,
}

/// How a member agrees on partitions with the rest of its group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Protocol {
    /// Classic, with the range or round-robin assignor: the default of Java and librdkafka clients.
    #[serde(alias = "classic")]
    Eager,
    /// Classic, with the cooperative-sticky assignor.
    Cooperative,
    /// The protocol that came with Kafka 4.
    Consumer,
}

impl Group {
    /// The protocol for a newcomer to speak. Kafka does not tell a classic group's while it rebalances.
    pub fn protocol(&self) -> Option<Protocol> {
        match (self.kind == GroupKind::Consumer, self.assignor.as_str()) {
            _ if self.members.is_empty() => Some(Protocol::Eager),
            (true, _) => Some(Protocol::Consumer),
            (false, "") => None,
            (false, "cooperative-sticky") => Some(Protocol::Cooperative),
            (false, _) => Some(Protocol::Eager),
        }
    }
}
