//! `cargo xtask bench`. The suites are in `benches/peers`, where they can use a Kafka client.

use anyhow::Result;
use pico_args::Arguments;
use xtask::install::{self, Tool};
use xtask::{process, workspace};

const TOOLS: &[Tool] = &[install::KCAT, Tool::plain("time", "env time --version")];

pub fn run(arguments: Arguments) -> Result<()> {
    install::ensure_installed(
        [install::BUILD, install::KAFKA, install::CLIENTS, TOOLS].into_iter().flatten(),
    )?;
    process::run(workspace::cargo().args(["bench", "--bench", "peers", "--"]).args(arguments.finish()))
}
