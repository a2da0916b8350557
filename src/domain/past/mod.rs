//! Where a group's commits stood at earlier times, and how they moved.
//!
//! Each of two sources fills a `Timeline`: `__consumer_offsets` with every commit, and the recorder with its samples.
//! An `Account` puts them together.

mod account;
mod frame;
mod points;
mod sampling;
#[cfg(test)]
mod tests;
mod timeline;

pub use self::account::{Account, Consumed, Side, Stood};
pub use self::frame::{Chain, Frame, LONGEST_CHAIN, Name, SHARDS, Snapshot, Unreadable, shard_of};
pub use self::points::{Point, points};
pub use self::sampling::{Reading, Row, Sample, Sampling};
pub use self::timeline::{Jump, PastCommit, Timeline, Wanted, Window};
