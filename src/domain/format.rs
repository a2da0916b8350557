//! How a record's bytes are shown, and how a key picks its partition.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// How a key or a value is shown. Bytes that do not fit the format still arrive, with the reason.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    /// A registry record decoded, a JSON object or array embedded, other UTF-8 as a string, else base64.
    #[default]
    Auto,
    /// Any JSON value, scalars included, embedded.
    Json,
    /// UTF-8 as a string, byte for byte.
    Text,
    Base64,
    /// Avro, Protobuf or JSON Schema, by the schema id that the record carries, or by its topic's schema file.
    Registry,
    /// The field is left out.
    None,
    /// Four bytes, big-endian, as Java's `IntegerSerializer` writes them.
    Int32,
    /// Eight bytes, big-endian, as Java's `LongSerializer` writes them.
    Int64,
    /// The text that Java's `UUIDSerializer` writes, or 16 bytes.
    Uuid,
}

impl Format {
    pub fn is_textual(self) -> bool {
        matches!(self, Self::Auto | Self::Json | Self::Text)
    }
}

/// The window that Kafka Streams has appended to each key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum KeyWindow {
    /// Tumbling, hopping or sliding, as `TimeWindowedSerializer` writes it.
    Time,
    /// The same in a window store's changelog, where a sequence number follows.
    TimeChangelog,
    Session,
}

/// The hash with which a producer chose the partition of a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Partitioner {
    /// The default of the Java client.
    Murmur2,
    /// The default of librdkafka.
    Crc32,
}
