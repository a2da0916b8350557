//! Records as lines of JSON.

mod escape;
mod field;
mod line;
mod schema;
#[cfg(test)]
mod tests;
pub mod text;

pub use field::{Content, Field, Origin, SchemaId, Side};
pub use line::LineWriter;
pub use schema::RecordLine;
