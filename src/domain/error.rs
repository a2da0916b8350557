//! The one error type: a stable code, and a sentence that names the cause and the mend.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, for programs. Codes never change their meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    InvalidRequest,
    InvalidPosition,
    InvalidTime,
    InvalidFilter,
    Unauthenticated,
    Forbidden,
    KafkaDenied,
    TopicNotFound,
    PartitionNotFound,
    GroupNotFound,
    JobNotFound,
    ClusterNotFound,
    NotFound,
    MethodNotAllowed,
    RequestTimeout,
    GroupActive,
    WouldSkip,
    StreamsState,
    Uncommitted,
    DataLost,
    CommitOutOfRange,
    TopicChanged,
    OpenTransaction,
    OffsetsChanged,
    HistoryUnavailable,
    HistoryJumped,
    LagExceeded,
    NotDrained,
    JobRunning,
    JobIncomplete,
    StaleCheckpoint,
    AckTimeout,
    Cancelled,
    TooLarge,
    TooManyReads,
    Internal,
    CorruptRecord,
    ResetIncomplete,
    KafkaUnavailable,
    RegistryUnavailable,
    ShuttingDown,
    KafkaTimeout,
}

impl Code {
    pub fn because(self, detail: impl Into<String>) -> Error {
        Error { code: self, detail: detail.into(), facts: Map::new() }
    }
}

impl std::fmt::Display for Code {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

/// A failure. Some codes add fields of their own, such as `near`, `lost` or `undo`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Error {
    pub code: Code,
    /// The cause and the mend, for people.
    pub detail: String,
    #[serde(flatten)]
    #[schema(value_type = HashMap<String, Value>)]
    pub facts: Map<String, Value>,
}

impl Error {
    /// Whether Kafka gave no answer, as opposed to a refusal.
    pub fn is_outage(&self) -> bool {
        matches!(self.code, Code::KafkaUnavailable | Code::KafkaTimeout)
    }

    /// Adds a field for programs beside `code` and `detail`.
    pub fn with(mut self, name: &str, fact: impl Serialize) -> Self {
        self.facts.insert(name.to_owned(), serde_json::json!(fact));
        self
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.detail)
    }
}

impl std::error::Error for Error {}
