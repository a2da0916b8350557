//! `cargo xtask lint`

use anyhow::Result;
use pico_args::Arguments;
use xtask::workspace::cargo;
use xtask::{install, process};

pub fn run(arguments: Arguments) -> Result<()> {
    super::no_more(arguments)?;
    install::ensure_installed(install::BUILD)?;
    process::run(cargo().args(["fmt", "--all", "--check"]))?;
    process::run(cargo().args(["clippy", "--workspace", "--all-targets", "--", "-D", "warnings"]))
}
