//! Lag as a pure function of commits, logs, first unread records and earlier look-ups.

mod allot;
mod cause;
mod gate;
mod history;
mod rhythm;
mod row;
mod sweep;
#[cfg(test)]
mod tests;
mod total;
mod track;

pub use self::allot::in_turn;
pub use self::cause::{Cause, Circumstances, Transaction, worst};
pub use self::gate::Gates;
pub use self::history::{Claim, History, Memory, Past, Trend};
pub use self::rhythm::{Rhythm, Wait};
pub use self::row::{Owner, PartitionLag, Retention, Unread, next_to_read};
pub use self::sweep::{Sweep, SweptGroup, TopicLogs};
pub use self::total::{GroupLag, GroupSummary, Status};
