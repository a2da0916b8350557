//! `cargo xtask lint`

use std::process::Command;

use anyhow::Result;
use pico_args::Arguments;
use xtask::install::{self, Tool};
use xtask::process;
use xtask::workspace::{cargo, root};

const NPM: Tool =
    Tool { name: "Node.js and npm", probe: "npm --version", packages: ["npm", "npm", "npm", "node"] };

pub fn run(arguments: Arguments) -> Result<()> {
    super::no_more(arguments)?;
    install::ensure_installed(install::BUILD)?;
    process::run(cargo().args(["fmt", "--all", "--check"]))?;
    process::run(cargo().args(["clippy", "--workspace", "--all-targets", "--", "-D", "warnings"]))?;
    python()?;
    java()?;
    dashboard()
}

/// Lint rules, formatting and types of `tests/python` and `docs/examples`.
fn python() -> Result<()> {
    for check in ["ruff check --config", "ruff format --check --config", "mypy --config-file"] {
        let mut python = xtask::python::interpreter()?;
        python.arg("-m").args(check.split(' ')).args(["pyproject.toml", "."]);
        process::run(python.arg(root().join("docs/examples")))?;
    }
    Ok(())
}

/// The compiler's own lint, on the tests' Java clients. The test of tiered storage does the same for its plug-in.
fn java() -> Result<()> {
    install::ensure_installed([&install::JSHELL])?;
    let (classes, mut javac) = (process::Scratch::new()?, Command::new("javac"));
    javac
        .args(["-Xlint:all,-path,-classfile", "-Werror", "-proc:none", "-encoding", "UTF-8", "-d"])
        .arg(classes.path());
    javac.arg("-cp").arg(std::env::join_paths(xtask::kafka::jars::with_streams()?)?);
    let sources =
        ["differential/Oracle.java", "differential/Writer.java", "kinds/Counter.java", "kinds/Sharer.java"];
    process::run(javac.args(sources).current_dir(root().join("tests/e2e")))
}

/// Types, lint rules and formatting of `ui/`.
fn dashboard() -> Result<()> {
    install::ensure_installed([&NPM])?;
    let npm =
        |arguments: &[&str]| process::run(Command::new("npm").args(arguments).current_dir(root().join("ui")));
    npm(&["ci", "--ignore-scripts"])?;
    npm(&["run", "check"])
}
