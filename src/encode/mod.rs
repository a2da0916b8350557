//! Records as lines of JSON.

mod escape;
mod field;
mod headers;
mod line;
mod schema;
#[cfg(test)]
mod tests;
pub mod text;

pub use field::{Content, Extras, Field, Origin, Provenance, SchemaId, Side, Window};
pub use headers::HeaderValues;
pub use line::LineWriter;
pub use schema::RecordLine;
