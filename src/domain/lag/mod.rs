//! Lag as a pure function of commits, logs and first unread records.

mod gate;
mod history;
mod row;
mod sweep;
#[cfg(test)]
mod tests;
mod total;

pub use self::gate::Gates;
pub use self::history::{History, Trend};
pub use self::row::{Owner, PartitionLag, Unread, next_to_read};
pub use self::sweep::{Sweep, SweptGroup, TopicLogs};
pub use self::total::{GroupLag, GroupSummary, Status};
