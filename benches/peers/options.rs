//! The command line.

use std::error::Error;
use std::num::NonZeroUsize;

use pico_args::Arguments;

use crate::suites::{SUITES, Suite};

pub struct Options {
    pub suites: Vec<&'static Suite>,
    scale: f64,
    /// The fewest timed runs of each program.
    pub runs: usize,
    only: Option<String>,
    /// Peers to leave out, by name.
    pub without: Vec<String>,
    /// More readers: a name, and a shell command with `{brokers}`, `{topic}` and `{records}` in it.
    pub peers: Vec<(String, String)>,
}

impl Options {
    pub fn parse() -> Result<Self, Box<dyn Error>> {
        let mut arguments = Arguments::from_env();
        // Cargo adds this one.
        arguments.contains("--bench");
        let mut options = Self {
            suites: Vec::new(),
            scale: arguments.opt_value_from_str("--scale")?.unwrap_or(1.0),
            runs: arguments.opt_value_from_str("--runs")?.map_or(3, NonZeroUsize::get),
            only: arguments.opt_value_from_str("--only")?,
            without: arguments.values_from_str("--without")?,
            peers: arguments.values_from_fn("--peer", |peer| {
                peer.split_once('=')
                    .map(|(name, command)| (name.into(), command.into()))
                    .ok_or("write NAME=COMMAND")
            })?,
        };
        for name in arguments.finish() {
            options.suites.push(SUITES.iter().find(|suite| name == suite.name).ok_or_else(|| {
                let known: Vec<_> = SUITES.iter().map(|suite| suite.name).collect();
                format!("{name:?} is no option and no suite. The suites are: {}", known.join(", "))
            })?);
        }
        if options.suites.is_empty() {
            options.suites.extend(SUITES.iter().filter(|suite| suite.by_default));
        }
        Ok(options)
    }

    /// A count of records or groups under `--scale`.
    pub fn scaled(&self, count: usize) -> usize {
        (count as f64 * self.scale).ceil().max(1.0) as usize
    }

    /// Whether `--only` lets this work through. Ask before making its data.
    pub fn wants(&self, work: &str) -> bool {
        self.only.as_ref().is_none_or(|text| work.contains(text))
    }
}
