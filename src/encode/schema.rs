//! The record line as OpenAPI describes it. `LineWriter` writes it.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

/// One record, on one line.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({
    "topic": "orders", "partition": 0, "offset": 5, "timestamp": 1772373900000_i64,
    "key": "o-17", "value": {"total": 12.5}, "headers": [{"key": "trace", "value": "ab12"}]
})))]
pub struct RecordLine {
    pub topic: String,
    pub partition: i32,
    pub offset: i64,
    /// Epoch milliseconds.
    #[schema(required)]
    pub timestamp: Option<i64>,
    /// As `key_format` shows it; left out under `none`.
    pub key: Option<Value>,
    pub key_encoding: Option<Encoding>,
    /// The registry's id of the schema that decoded the key.
    pub key_schema_id: Option<SchemaName>,
    /// The full name of the Protobuf message, or of the Avro record, that the key is.
    pub key_type: Option<String>,
    /// In base64, bytes that followed what the schema describes.
    pub key_trailing: Option<String>,
    /// Why the key is not shown as asked. `key` then holds its exact bytes.
    pub key_error: Option<String>,
    /// Only with `key_window`. Epoch milliseconds, or null where the key does not tell.
    pub window_start: Option<i64>,
    pub window_end: Option<i64>,
    /// As `value_format` shows it; left out under `none`.
    pub value: Option<Value>,
    pub value_encoding: Option<Encoding>,
    /// The registry's id of the schema that decoded the value.
    pub value_schema_id: Option<SchemaName>,
    /// The full name of the Protobuf message, or of the Avro record, that the value is.
    pub value_type: Option<String>,
    /// In base64, bytes that followed what the schema describes.
    pub value_trailing: Option<String>,
    /// Why the value is not shown as asked. `value` then holds its exact bytes.
    pub value_error: Option<String>,
    /// In their order, with repeats.
    pub headers: Vec<HeaderLine>,
}

/// `base64` marks a string that stands for bytes; the others name the kind of schema that decoded them.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Encoding {
    Base64,
    Avro,
    Protobuf,
    Json,
}

/// A number, or the GUID of a schema that the record names in a header.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
pub enum SchemaName {
    Id(i32),
    Guid(String),
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct HeaderLine {
    pub key: String,
    /// `base64` if the name is not UTF-8.
    pub key_encoding: Option<Encoding>,
    /// A string or null, unless `header_formats` says otherwise.
    pub value: Option<Value>,
    /// `base64` if the value is not UTF-8.
    pub encoding: Option<Encoding>,
    /// Why the value is not shown as asked. `value` then holds its exact bytes.
    pub error: Option<String>,
}
