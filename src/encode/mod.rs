//! Records as lines of JSON.

mod line;
mod schema;
pub mod text;

pub use line::{Content, Field, LineWriter};
pub use schema::RecordLine;
