//! Programs that are fetched into `target/` at their first use, since a system's package manager lacks them or
//! would start them as a server.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::{process, workspace};

/// The one on the PATH, or else the one in Debian's package, unpacked and not installed.
pub fn promtool() -> Result<Command> {
    // With lists of its own, apt needs no root. Debian 12 has no package for promtool alone.
    const UNPACK: &str = r#"mkdir -p lists/partial
        apt() { apt-get -qq -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD" "$@"; }
        apt update; { apt download promtool || apt download prometheus; } && dpkg-deb --extract *.deb ."#;
    if process::output(Command::new("promtool").arg("--version")).is_ok() {
        return Ok(Command::new("promtool"));
    }
    let folder = once("promtool", |folder| {
        fs::create_dir(folder)?;
        let unpacked = process::output(Command::new("sh").args(["-c", UNPACK]).current_dir(folder));
        unpacked.context("promtool could not be fetched. Put it on the PATH: it comes with Prometheus")
    })?;
    Ok(Command::new(folder.join("usr/bin/promtool")))
}

/// The jar that runs a schema registry in memory. Later releases have no such download on Maven Central.
pub fn apicurio() -> Result<PathBuf> {
    const VERSION: &str = "2.3.1.Final";
    let folder = once(&format!("apicurio-{VERSION}"), |folder| {
        let mut maven = Command::new("mvn");
        maven.current_dir(workspace::target_dir()).args(["--quiet", "--batch-mode", "dependency:unpack"]);
        maven.arg(format!("-Dartifact=io.apicurio:apicurio-registry-app:{VERSION}:tar.gz:all"));
        // Otherwise Maven keeps its mark of having unpacked elsewhere.
        maven.arg(format!("-DmarkersDirectory={}", folder.display()));
        process::output(maven.arg(format!("-DoutputDirectory={}", folder.display())))
    })?;
    Ok(folder.join(format!("apicurio-registry-app-{VERSION}-runner.jar")))
}

pub fn helm() -> Result<Command> {
    from_conda_forge("kubernetes-helm=4.2.0", "helm")
}

pub fn kubectl() -> Result<Command> {
    from_conda_forge("kubernetes-client=1.34.3", "kubectl")
}

pub fn kube_apiserver() -> Result<Command> {
    from_conda_forge("kubernetes-server=1.34.3", "kube-apiserver")
}

pub fn etcd() -> Result<Command> {
    from_conda_forge("etcd=3.4.16", "etcd")
}

fn from_conda_forge(package: &str, name: &str) -> Result<Command> {
    let prefix = once(&package.replace('=', "-"), |prefix| {
        process::output(Command::new("micromamba").arg("--version")).with_context(|| {
            format!(
                "{name} comes from conda-forge, which needs micromamba on the PATH. Install it with your \
                 package manager, such as `brew install micromamba`, or as mamba.readthedocs.io describes"
            )
        })?;
        let mut create = Command::new("micromamba");
        create.args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge"]);
        process::output(create.arg("--prefix").arg(prefix).arg(package))
    })?;
    Ok(Command::new(prefix.join("bin").join(name)))
}

/// The folder that `fetch` makes, unless an earlier call has finished it.
fn once(name: &str, fetch: impl FnOnce(&Path) -> Result<String>) -> Result<PathBuf> {
    let home = workspace::cache(name);
    let (folder, receipt) = (home.join("files"), home.join("fetched"));
    fs::create_dir_all(&home)?;
    let lock = File::create(home.join("lock"))?;
    lock.lock()?;
    if !receipt.exists() {
        eprintln!("Fetching {name}");
        // What an interrupted attempt left.
        let _ = fs::remove_dir_all(&folder);
        fetch(&folder)?;
        File::create(receipt)?;
    }
    Ok(folder)
}
