//! Bytes to what the caller sees. Every format ends in JSON text, which the filter and the line share.

mod avro;
mod by_schema;
mod decoder;
mod frame;
mod headers;
pub mod json;
mod logical;
mod payload;
mod plain;
mod protobuf;
mod schema;
mod window;
mod wire;

pub use by_schema::{Lookup, SchemaKey, Schemas, Sources};
pub use decoder::Decoder;
pub use headers::HeaderDecoder;
pub use plain::Charset;
pub use schema::{Schema, SchemaFile, SchemaKind, SchemaSource};
pub use window::Windowing;
