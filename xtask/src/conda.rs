//! Programs from conda-forge, for those that a system's packages lack or would start as a server.

use std::fs::{self, File};
use std::process::Command;

use anyhow::{Context, Result};

use crate::{process, workspace};

pub fn promtool() -> Result<Command> {
    program("prometheus=2.34.0", "promtool")
}

pub fn helm() -> Result<Command> {
    program("kubernetes-helm=4.2.0", "helm")
}

pub fn kubectl() -> Result<Command> {
    program("kubernetes-client=1.34.3", "kubectl")
}

pub fn kube_apiserver() -> Result<Command> {
    program("kubernetes-server=1.34.3", "kube-apiserver")
}

pub fn etcd() -> Result<Command> {
    program("etcd=3.4.16", "etcd")
}

/// Installs the package under `target/` at its first use.
fn program(package: &str, name: &str) -> Result<Command> {
    let folder = workspace::cache(&package.replace('=', "-"));
    let (prefix, installed) = (folder.join("env"), folder.join("installed"));
    fs::create_dir_all(&folder)?;
    let lock = File::create(folder.join("lock"))?;
    lock.lock()?;
    if !installed.exists() {
        process::output(Command::new("micromamba").arg("--version")).with_context(|| {
            format!(
                "{name} comes from conda-forge, which needs micromamba on the PATH. Install it with your \
                 package manager, such as `brew install micromamba`, or as mamba.readthedocs.io describes"
            )
        })?;
        eprintln!("Fetching {package} from conda-forge");
        // What an interrupted attempt left.
        let _ = fs::remove_dir_all(&prefix);
        let mut create = Command::new("micromamba");
        create.args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge"]);
        process::output(create.arg("--prefix").arg(&prefix).arg(package))?;
        File::create(installed)?;
    }
    Ok(Command::new(prefix.join("bin").join(name)))
}
