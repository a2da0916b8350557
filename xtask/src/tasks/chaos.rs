//! `cargo xtask chaos`: a longer run of the test in `tests/e2e/chaos`.

use anyhow::Result;
use pico_args::Arguments;
use xtask::{install, process, workspace};

pub fn run(mut arguments: Arguments) -> Result<()> {
    let faults: u64 = arguments.opt_value_from_str("--faults")?.unwrap_or(200);
    let seed = arguments.opt_value_from_str("--seed")?.unwrap_or_else(|| fastrand::u64(..1_000_000));
    super::no_more(arguments)?;
    install::ensure_installed([install::BUILD, install::KAFKA].into_iter().flatten())?;
    let mut test = workspace::cargo();
    test.args(["test", "--test", "e2e", "chaos::", "--", "--nocapture"]);
    process::run(test.env("TEST_CHAOS_FAULTS", faults.to_string()).env("TEST_CHAOS_SEED", seed.to_string()))
}
