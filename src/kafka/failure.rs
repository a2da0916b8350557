//! What Kafka's errors mean to a caller, and which of them pass.

use super::ffi::{ErrorCode, KafkaError};
use crate::domain::error::{Code, Error};

/// The thing that a request was about, and the ACL operation that it needs.
#[derive(Clone, Copy)]
pub enum About<'a> {
    Cluster,
    Topic { topic: &'a str, needs: &'a str },
    Group { group: &'a str, topic: Option<&'a str>, needs: &'a str },
}

impl KafkaError {
    /// Whether asking again soon may work: a leader or coordinator is moving, or a connection broke.
    pub fn is_passing(&self) -> bool {
        use ErrorCode::*;
        self.is_wrong_coordinator()
            || matches!(
                self.code,
                AllBrokersDown
                    | BrokerDestroy
                    | BrokerNotAvailable
                    | BrokerTransportFailure
                    | DestroyBroker
                    | FencedLeaderEpoch
                    | InProgress
                    | KafkaStorageError
                    | LeaderNotAvailable
                    | NetworkException
                    | NoEnt
                    | NotController
                    | NotLeaderForPartition
                    | OffsetNotAvailable
                    | OperationTimedOut
                    | ReplicaNotAvailable
                    | RequestTimedOut
                    | Resolve
                    | TimedOutQueue
                    | UnknownBroker
                    | UnknownLeaderEpoch
                    | UnknownPartition
            )
    }

    /// A refusal that certainly changed nothing, by a broker that is not, or not yet, the coordinator.
    pub fn is_wrong_coordinator(&self) -> bool {
        use ErrorCode::*;
        matches!(
            self.code,
            NotCoordinator | CoordinatorNotAvailable | CoordinatorLoadInProgress | WaitingForCoordinator
        )
    }

    pub fn explain(&self, about: About<'_>) -> Error {
        use ErrorCode::*;
        let denied = |needs: &str, resource: String| {
            Code::KafkaDenied.because(format!(
                "Kafka denied kafspan's own account. Grant it the ACL {needs} on {resource}."
            ))
        };
        let (topic, group, needs) = match about {
            About::Cluster => (None, None, "Describe"),
            About::Topic { topic, needs } => (Some(topic), None, needs),
            About::Group { group, topic, needs } => (topic, Some(group), needs),
        };
        match (self.code, topic, group) {
            (TopicAuthorizationFailed, Some(topic), _) => denied(needs, format!("topic `{topic}`")),
            (TopicAuthorizationFailed, None, Some(group)) => denied(needs, format!("the topics of group `{group}`")),
            (GroupAuthorizationFailed, _, Some(group)) => denied(needs, format!("group `{group}`")),
            (ClusterAuthorizationFailed, ..) => denied(needs, "the cluster".into()),
            (UnknownTopicOrPartition | UnknownTopic | InvalidTopic, Some(topic), _) => topic_not_found(topic),
            (GroupIdNotFound, _, Some(group)) => Code::GroupNotFound
                .because(format!("There is no consumer group `{group}`. Check the name in /v1/groups.")),
            (UnknownMemberId | IllegalGeneration | RebalanceInProgress | GroupSubscribedToTopic, _, Some(group)) => {
                Code::GroupActive.because(format!(
                    "Group `{group}` has members, so Kafka refused to change its commits. Stop its consumers first."
                ))
            }
            (InvalidArgument | InvalidGroupId | OffsetMetadataTooLarge, ..) => {
                Code::InvalidRequest.because(format!("Kafka's client cannot send this: {self}."))
            }
            (OperationTimedOut | RequestTimedOut | TimedOutQueue | MessageTimedOut, ..) => Code::KafkaTimeout
                .because(format!("Kafka did not answer in time ({self}). Try again, or raise --broker-timeout.")),
            _ => Code::KafkaUnavailable.because(format!("Kafka could not answer ({self}). Check the brokers and try again.")),
        }
    }
}

pub fn topic_not_found(topic: &str) -> Error {
    Code::TopicNotFound.because(format!("There is no topic `{topic}`. /v1/topics lists those that exist."))
}

pub fn topic_changed(topic: &str) -> Error {
    Code::TopicChanged.because(format!(
        "Topic `{topic}` was deleted, or deleted and made again, so its offsets no longer name the same records. \
         Start a new read."
    ))
}
