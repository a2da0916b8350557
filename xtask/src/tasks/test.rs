//! `cargo xtask test` and `cargo xtask e2e`

use std::env;
use std::process::Command;

use anyhow::Result;
use pico_args::Arguments;
use xtask::install::{self, Tool};
use xtask::kafka::{BROKERS_VARIABLE, Kafka};
use xtask::{process, workspace};

/// What the `e2e` suite needs beyond the `api` suite.
const E2E_TOOLS: &[Tool] = &[install::JSHELL, install::KCAT, install::NGINX];

pub fn unit_and_api(arguments: Arguments) -> Result<()> {
    run(&["--lib", "--test", "layering", "--test", "api"], &[], arguments)
}

pub fn e2e(arguments: Arguments) -> Result<()> {
    run(&["--test", "e2e"], E2E_TOOLS, arguments)
}

/// `arguments` go to the test binaries: filters, `--nocapture` and so on.
fn run(targets: &[&str], tools: &[Tool], arguments: Arguments) -> Result<()> {
    install::ensure_installed(
        [install::BUILD, install::KAFKA, install::CLIENTS, tools].into_iter().flatten(),
    )?;
    process::run(cargo_test(targets).arg("--no-run"))?;

    let mut tests = cargo_test(targets);
    tests.args(["--no-fail-fast", "--"]).args(arguments.finish().iter().filter(|&argument| argument != "--"));
    if env::var_os("RUST_TEST_THREADS").is_none() {
        // Most tests wait more than they work.
        tests.env("RUST_TEST_THREADS", "4");
    }
    if env::var_os(BROKERS_VARIABLE).is_some() {
        return process::run(&mut tests);
    }
    let kafka = Kafka::start()?;
    process::run(tests.env(BROKERS_VARIABLE, kafka.brokers()))
}

fn cargo_test(targets: &[&str]) -> Command {
    let mut command = workspace::cargo();
    command.arg("test").args(targets);
    command
}
