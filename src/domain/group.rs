//! What Kafka tells about consumer groups.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::partition::TopicPartition;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum GroupState {
    Stable,
    Rebalancing,
    /// No members; the group may still have commits.
    Empty,
    /// Kafka knows no such group.
    Dead,
}

#[derive(Clone, Debug)]
pub struct GroupListing {
    pub name: Arc<str>,
    pub state: GroupState,
}

#[derive(Clone, Debug)]
pub struct Group {
    pub state: GroupState,
    /// On the consumer protocol that came with Kafka 4, rather than the classic one.
    pub new_protocol: bool,
    pub assignor: String,
    pub members: Vec<GroupMember>,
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
        match (self.new_protocol, self.assignor.as_str()) {
            _ if self.members.is_empty() => Some(Protocol::Eager),
            (true, _) => Some(Protocol::Consumer),
            (false, "") => None,
            (false, "cooperative-sticky") => Some(Protocol::Cooperative),
            (false, _) => Some(Protocol::Eager),
        }
    }
}
