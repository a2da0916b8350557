//! Where things are in the checkout, and how to build them.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

/// Found at run time, since checkouts that share a target folder also share this binary.
pub fn root() -> &'static Path {
    static ROOT: LazyLock<PathBuf> = LazyLock::new(|| {
        let here = env::current_dir().expect("a working folder");
        let root = here.ancestors().find(|folder| folder.join("xtask/Cargo.toml").exists());
        root.expect("a working folder inside the checkout").into()
    });
    &ROOT
}

pub fn target_dir() -> PathBuf {
    root().join(env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}

/// A place for what is slow to fetch or make. `cargo clean` removes it.
pub fn cache(name: &str) -> PathBuf {
    target_dir().join("xtask").join(name)
}

/// Cargo, as if typed in the checkout.
pub fn cargo() -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.current_dir(root());
    // `cargo run` describes xtask in these. Some build scripts watch them, and would rebuild whenever a task
    // and a plain `cargo build` take turns.
    for (name, _) in env::vars_os() {
        if name
            .to_str()
            .is_some_and(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
        {
            command.env_remove(name);
        }
    }
    command
}
