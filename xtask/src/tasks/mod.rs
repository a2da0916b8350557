pub mod kafka;
pub mod lint;
pub mod test;

use anyhow::{Result, ensure};
use pico_args::Arguments;

/// Refuses whatever a task has not taken from its arguments.
fn no_more(arguments: Arguments) -> Result<()> {
    let rest = arguments.finish();
    ensure!(rest.is_empty(), "unexpected {rest:?}. `cargo xtask --help` lists each task's arguments");
    Ok(())
}
