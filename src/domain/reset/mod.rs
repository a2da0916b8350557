//! Resets: what is asked, the plan that follows from it, and what came of writing it.

mod csv;
mod entry;
mod outcome;
mod plan;
mod request;
mod stored;
#[cfg(test)]
mod tests;

pub use self::csv::{read_csv, write_csv};
pub use self::entry::{OffsetEntry, by_partition};
pub use self::outcome::Outcome;
pub use self::plan::{Aim, Move, Plan, Subject, resumes_at};
pub use self::request::{Direction, Order, ResetRequest, Scope, Target};
pub use self::stored::{ResetState, StoredReset};
