//! `cargo xtask test`, `cargo xtask e2e` and `cargo xtask replicas`

use std::env;
use std::ffi::OsString;
use std::process::Command;

use anyhow::Result;
use pico_args::Arguments;
use xtask::install::{self, Tool};
use xtask::kafka::{BROKERS_VARIABLE, Kafka};
use xtask::service::REPLICAS_VARIABLE;
use xtask::{process, workspace};

/// What the `e2e` suite needs beyond the `api` suite.
const E2E_TOOLS: &[Tool] = &[
    install::CHROMIUM,
    install::JSHELL,
    install::KCAT,
    install::NGINX,
    Tool::plain("python3", "python3 --version"),
    Tool::plain("valgrind", "valgrind --version"),
];

pub fn unit_and_api(arguments: Arguments) -> Result<()> {
    run(&["--lib", "--test", "layering", "--test", "fuzz", "--test", "api"], &[], &[], arguments.finish())
}

pub fn e2e(arguments: Arguments) -> Result<()> {
    run(&["--test", "e2e"], E2E_TOOLS, &[], arguments.finish())
}

/// The `api` suite's reads and jobs again, each call going to the next of two replicas.
pub fn replicas(arguments: Arguments) -> Result<()> {
    const MODULES: [&str; 6] =
        ["data_loss::", "jobs::", "paging::", "positions::", "reference_group::", "topics::"];
    const FOR_ONE_SERVICE: [&str; 3] = [
        // `running` and `job_running` hold per replica.
        "one_stream_at_a_time",
        // It counts fetches, and replicas fetch the state topic.
        "a_posted_job_freezes_its_range",
        // nginx refuses such a path itself.
        "a_name_that_kafka_cannot_hold",
    ];
    let mut filters = arguments.finish();
    if filters.is_empty() {
        filters.extend(MODULES.map(OsString::from));
    }
    filters.extend(FOR_ONE_SERVICE.map(|test| format!("--skip={test}").into()));
    run(&["--test", "api"], &[install::NGINX], &[(REPLICAS_VARIABLE, "1")], filters)
}

/// The logins that are Cargo features. They rebuild librdkafka and bring in the AWS SDK, so they stand apart.
pub fn features(arguments: Arguments) -> Result<()> {
    super::no_more(arguments)?;
    let targets = ["--features", "kerberos,msk-iam", "--lib", "--test", "e2e"];
    run(&targets, install::KERBEROS, &[], vec!["optional_logins".into(), "config::".into()])
}

/// `arguments` go to the test binaries: filters, `--nocapture` and so on.
fn run(targets: &[&str], tools: &[Tool], variables: &[(&str, &str)], arguments: Vec<OsString>) -> Result<()> {
    install::ensure_installed(
        [install::BUILD, install::KAFKA, install::CLIENTS, tools].into_iter().flatten(),
    )?;
    process::run(cargo_test(targets).arg("--no-run"))?;

    let mut tests = cargo_test(targets);
    tests.args(["--no-fail-fast", "--"]).args(arguments.iter().filter(|&argument| argument != "--"));
    tests.envs(variables.iter().copied());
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
