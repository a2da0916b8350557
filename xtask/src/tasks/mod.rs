pub mod bench;
pub mod chaos;
pub mod demo;
pub mod image;
pub mod kafka;
pub mod lint;
pub mod test;

use anyhow::{Result, ensure};
use pico_args::Arguments;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

/// Refuses whatever a task has not taken from its arguments.
fn no_more(arguments: Arguments) -> Result<()> {
    let rest = arguments.finish();
    ensure!(rest.is_empty(), "unexpected {rest:?}. `cargo xtask --help` lists each task's arguments");
    Ok(())
}

/// Says `message` and returns at Ctrl-C or SIGTERM, so that the task's children are gone before it is.
fn until_interrupted(message: &str) -> Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    println!("{message}");
    signals.forever().next();
    Ok(())
}
