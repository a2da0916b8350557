//! The Python in `tests/python`, with its packages in an environment under `target/`.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::install::{self, Tool};
use crate::{process, workspace};

const PYTHON: Tool = Tool {
    name: "Python 3 with venv",
    probe: "python3 -c 'import ensurepip, venv'",
    packages: ["python3-venv", "python3", "python", "python"],
};

/// The interpreter, in `tests/python`. The packages are installed at first use, and again when their list changes.
pub fn interpreter() -> Result<Command> {
    let folder = workspace::cache("python");
    let (python, installed) = (folder.join("env/bin/python"), folder.join("installed"));
    let requirements = sources().join("requirements.txt");
    fs::create_dir_all(&folder)?;
    let lock = File::create(folder.join("lock"))?;
    lock.lock()?;
    if fs::read(&installed).ok() != Some(fs::read(&requirements)?) {
        install::ensure_installed([&PYTHON])?;
        eprintln!("Installing {} with pip", requirements.display());
        process::output(Command::new("python3").args(["-m", "venv", "--clear"]).arg(folder.join("env")))?;
        process::output(Command::new(&python).args(["-m", "pip", "install", "-r"]).arg(&requirements))?;
        fs::copy(requirements, installed)?;
    }
    let mut command = Command::new(python);
    command.current_dir(sources());
    command.env("RUFF_CACHE_DIR", folder.join("ruff")).env("MYPY_CACHE_DIR", folder.join("mypy"));
    Ok(command)
}

pub fn sources() -> PathBuf {
    workspace::root().join("tests/python")
}
