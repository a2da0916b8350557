//! The rules of the product, free of I/O, async and clocks.

pub mod commit;
pub mod cursor;
pub mod duration;
pub mod error;
pub mod format;
pub mod group;
pub mod job;
pub mod lag;
pub mod ledger;
pub mod near;
pub mod partition;
pub mod past;
pub mod patterns;
pub mod place;
pub mod position;
pub mod range;
pub mod read_options;
pub mod record;
pub mod reset;
pub mod selection;
pub mod time;
pub mod topic;

/// Property tests run the same cases every time.
#[cfg(test)]
pub(crate) fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}
