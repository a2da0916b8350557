//! `cargo xtask kafka`

use anyhow::Result;
use pico_args::Arguments;
use xtask::kafka::{BROKERS_VARIABLE, Kafka, jars};

pub fn run(mut arguments: Arguments) -> Result<()> {
    let nodes = arguments.opt_value_from_str("--nodes")?.unwrap_or(1);
    super::no_more(arguments)?;
    let kafka = Kafka::builder().nodes(nodes).start()?;
    println!("export {BROKERS_VARIABLE}={}", kafka.brokers());
    super::until_interrupted(&format!(
        "Kafka {} is up until Ctrl-C. That line points tests at it.",
        jars::version()
    ))
}
