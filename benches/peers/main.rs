//! kafspan beside its peers, on one broker in one run. Run with `cargo xtask bench`.
//!
//! docs/performance.md has the method and the figures.

mod options;
mod orders;
mod race;
mod store;
mod suites;
#[path = "../../tests/support/mod.rs"]
mod support;

use std::process::ExitCode;

use self::options::Options;
use self::store::Store;

/// What a suite works with.
pub struct Bench {
    pub options: Options,
    /// One broker, whose topics are kept between runs.
    pub store: Store,
}

fn main() -> ExitCode {
    if let [role, service, topic, records] = &std::env::args().skip(1).collect::<Vec<_>>()[..]
        && role == suites::consume::CALLER
    {
        suites::consume::call(service, topic, records.parse().unwrap());
        return ExitCode::SUCCESS;
    }
    let options = match Options::parse() {
        Ok(options) => options,
        Err(mistake) => {
            eprintln!("{mistake}");
            return ExitCode::FAILURE;
        }
    };
    let bench = Bench { options, store: Store::open(1) };
    for suite in &bench.options.suites {
        race::start_table(suite.name);
        (suite.run)(&bench);
    }
    ExitCode::SUCCESS
}
