//! Why a request to Kafka failed, whether to ask again, and what that means to a caller.

use std::fmt;

use kafka_protocol::ResponseError;

use super::redact::redacted;
use crate::domain::error::{Code, Error};

pub type KafkaResult<T> = Result<T, KafkaError>;

#[derive(Clone, Debug)]
pub struct KafkaError {
    pub kind: Kind,
    reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The broker answered with this error code.
    Response(ResponseError),
    /// No connection could be made, so the request was not sent.
    Connect(Obstacle),
    /// The connection broke, and the request may or may not have been carried out. Likewise the next two.
    Disconnected,
    TimedOut,
    Malformed,
    /// The broker has no version of the request that kafspan has.
    Unsupported,
    TooLarge,
    /// The request holds something that the protocol cannot carry.
    Unsendable,
}

/// The step at which a connection failed. `kafspan check` has a mend for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    Unreachable,
    UntrustedCertificate,
    ClientCertificate,
    /// The peer hung up, stayed silent or spoke something else.
    NotKafka,
    NoSasl,
    Mechanism,
    Login,
    Token,
    Kerberos,
}

/// The thing that a request was about, and the ACL operation that it needs.
#[derive(Clone, Copy)]
pub enum About<'a> {
    Cluster,
    Topic { topic: &'a str, needs: &'a str },
    Group { group: &'a str, topic: Option<&'a str>, needs: &'a str },
}

impl KafkaError {
    pub fn new(kind: Kind, reason: impl fmt::Display) -> Self {
        Self { kind, reason: redacted(reason.to_string()) }
    }

    pub fn connect(obstacle: Obstacle, reason: impl fmt::Display) -> Self {
        Self::new(Kind::Connect(obstacle), reason)
    }

    /// The error that a field `error_code` stands for, if any.
    pub fn check(code: i16) -> KafkaResult<()> {
        ResponseError::try_from_code(code).map_or(Ok(()), |error| Err(error.into()))
    }

    /// The same, with the broker's own words if it gave some.
    pub fn check_with(code: i16, message: Option<&str>) -> KafkaResult<()> {
        Self::check(code).map_err(|error| match message.filter(|message| !message.is_empty()) {
            Some(message) => Self::new(error.kind, format!("{error}: {message}")),
            None => error,
        })
    }

    pub fn left_out() -> Self {
        Self::new(Kind::Malformed, "the answer leaves out what was asked for")
    }

    pub fn is(&self, error: ResponseError) -> bool {
        self.kind == Kind::Response(error)
    }

    /// Whether asking again soon may work: a leader or coordinator is moving, or a connection broke.
    pub fn is_retriable(&self) -> bool {
        match self.kind {
            Kind::Response(error) => error.is_retriable() || error == ResponseError::BrokerNotAvailable,
            Kind::Connect(_) | Kind::Disconnected | Kind::TimedOut | Kind::Malformed => true,
            Kind::Unsupported | Kind::TooLarge | Kind::Unsendable => false,
        }
    }

    /// The same where a topic was named, and may well not exist.
    pub fn is_retriable_by_name(&self) -> bool {
        self.is_retriable() && !self.is(ResponseError::UnknownTopicOrPartition)
    }

    /// Whether a write is retriable and certainly changed nothing.
    pub fn missed_the_coordinator(&self) -> bool {
        use ResponseError::*;
        matches!(
            self.kind,
            Kind::Connect(_)
                | Kind::Response(NotCoordinator | CoordinatorNotAvailable | CoordinatorLoadInProgress)
        )
    }

    pub fn explain(&self, about: About<'_>) -> Error {
        use ResponseError::*;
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
        let code = match self.kind {
            Kind::Response(code) => code,
            Kind::TimedOut => RequestTimedOut,
            Kind::Unsendable => InvalidRequest,
            Kind::Unsupported => UnsupportedVersion,
            Kind::TooLarge => {
                return Code::TooLarge.because(format!("Kafka's answer is too large ({self})."));
            }
            Kind::Connect(_) | Kind::Disconnected | Kind::Malformed => NetworkException,
        };
        match (code, topic, group) {
            (TopicAuthorizationFailed, Some(topic), _) => denied(needs, format!("topic `{topic}`")),
            (TopicAuthorizationFailed, None, Some(group)) => denied(needs, format!("the topics of group `{group}`")),
            (GroupAuthorizationFailed, _, Some(group)) => denied(needs, format!("group `{group}`")),
            (ClusterAuthorizationFailed, ..) => denied(needs, "the cluster".into()),
            (UnknownTopicOrPartition | InvalidTopicException, Some(topic), _) => topic_not_found(topic),
            (GroupIdNotFound, _, Some(group)) => Code::GroupNotFound
                .because(format!("There is no consumer group `{group}`. Check the name in /v1/groups.")),
            (
                UnknownMemberId | IllegalGeneration | RebalanceInProgress | GroupSubscribedToTopic | NonEmptyGroup,
                _,
                Some(group),
            ) => {
                Code::GroupActive.because(format!(
                    "Group `{group}` has members, so Kafka refused to change its commits. Stop its consumers first."
                ))
            }
            (InvalidRequest | InvalidGroupId | OffsetMetadataTooLarge, ..) => {
                Code::InvalidRequest.because(format!("Kafka cannot take this request ({self})."))
            }
            (InvalidRecord, Some(topic), _) => Code::Internal.because(format!(
                "Topic `{topic}` refused a record ({self}). A history topic needs `cleanup.policy=delete`."
            )),
            (UnsupportedVersion, ..) => Code::KafkaUnavailable
                .because(format!("This broker cannot do that ({self}). All that needs no such request still works.")),
            (RequestTimedOut, ..) => Code::KafkaTimeout
                .because(format!("Kafka did not answer in time ({self}). Try again, or raise --broker-timeout.")),
            _ => Code::KafkaUnavailable.because(format!("Kafka could not answer ({self}). Check the brokers and try again.")),
        }
    }
}

impl From<ResponseError> for KafkaError {
    fn from(error: ResponseError) -> Self {
        Self { kind: Kind::Response(error), reason: error.to_string() }
    }
}

impl fmt::Display for KafkaError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.reason)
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
