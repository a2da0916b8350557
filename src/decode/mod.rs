//! Bytes to what the caller sees. Every format ends in JSON text, which the filter and the line share.

mod avro;
mod decoder;
mod frame;
mod framed;
pub mod json;
mod logical;
mod protobuf;
mod schema;
mod wire;

pub use decoder::Decoder;
pub use framed::{Lookup, Schemas};
pub use schema::{Schema, SchemaKind, SchemaSource};
