//! `cargo xtask`: every development task, on a machine that has only Rust and a C compiler.

mod tasks;

use anyhow::{Result, bail};
use pico_args::Arguments;

struct Task {
    name: &'static str,
    arguments: &'static str,
    purpose: &'static str,
    run: fn(Arguments) -> Result<()>,
}

const TASKS: &[Task] = &[
    Task {
        name: "demo",
        arguments: "[--keep]",
        purpose: "Kafka with a small shop, kafspan in front of it, and calls to try",
        run: tasks::demo::run,
    },
    Task {
        name: "test",
        arguments: "[FILTER]",
        purpose: "unit tests, then the HTTP API against a real Kafka",
        run: tasks::test::unit_and_api,
    },
    Task {
        name: "e2e",
        arguments: "[FILTER]",
        purpose: "tests that need more: failing brokers, nginx, a browser",
        run: tasks::test::e2e,
    },
    Task {
        name: "replicas",
        arguments: "[FILTER]",
        purpose: "the tests of reads and jobs again, through nginx to two replicas",
        run: tasks::test::replicas,
    },
    Task {
        name: "features",
        arguments: "",
        purpose: "build with Kerberos and MSK IAM, and test those logins",
        run: tasks::test::features,
    },
    Task {
        name: "bench",
        arguments: "[SUITE…] [--scale X] [--runs N] [--only TEXT] [--without PEER] [--peer NAME=COMMAND]",
        purpose: "a release build beside its peers; docs/performance.md has the method",
        run: tasks::bench::run,
    },
    Task {
        name: "image",
        arguments: "[--pull]",
        purpose: "build the Dockerfile and read through it; on stand-in base images unless --pull",
        run: tasks::image::run,
    },
    Task {
        name: "chaos",
        arguments: "[--faults N] [--seed N]",
        purpose: "reads, resets and members on three brokers, under one fault after another",
        run: tasks::chaos::run,
    },
    Task { name: "lint", arguments: "", purpose: "formatting and linters", run: tasks::lint::run },
    Task {
        name: "kafka",
        arguments: "[--nodes N]",
        purpose: "keep a broker up for many test runs",
        run: tasks::kafka::run,
    },
];

fn main() -> Result<()> {
    let mut arguments = Arguments::from_env();
    let wants_help = arguments.contains(["-h", "--help"]);
    let Some(name) = arguments.subcommand()?.filter(|_| !wants_help) else {
        println!("{}", usage());
        return Ok(());
    };
    match TASKS.iter().find(|task| task.name == name) {
        Some(task) => (task.run)(arguments),
        None => bail!("there is no task `{name}`.\n\n{}", usage()),
    }
}

fn usage() -> String {
    let lines =
        TASKS.iter().map(|task| format!("  {} {}\n      {}\n", task.name, task.arguments, task.purpose));
    format!("cargo xtask TASK\n\n{}", lines.collect::<String>())
}
