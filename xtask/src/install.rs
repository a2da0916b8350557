//! Installs what a task needs and the machine lacks, through the system's package manager.

use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

pub struct Tool {
    pub name: &'static str,
    /// A shell command that succeeds once the tool is usable.
    pub probe: &'static str,
    /// Its package for apt, dnf, pacman and Homebrew.
    pub packages: [&'static str; 4],
}

impl Tool {
    /// A program whose package has the same name everywhere.
    pub const fn plain(name: &'static str, probe: &'static str) -> Self {
        Self { name, probe, packages: [name; 4] }
    }
}

/// What librdkafka's build needs beside a C compiler.
pub const BUILD: &[Tool] = &[
    Tool::plain("make", "make --version"),
    Tool { name: "a C++ compiler", probe: "c++ --version", packages: ["g++", "gcc-c++", "gcc", "gcc"] },
    Tool {
        name: "pkg-config",
        probe: "pkg-config --version",
        packages: ["pkg-config", "pkgconf-pkg-config", "pkgconf", "pkgconf"],
    },
    Tool {
        name: "OpenSSL's headers",
        probe: "pkg-config --exists openssl",
        packages: ["libssl-dev", "openssl-devel", "openssl", "openssl"],
    },
];

pub const KAFKA: &[Tool] = &[
    Tool {
        name: "Java 17 or later",
        probe: "java --list-modules | grep -Eq '^java.base@(1[7-9]|[2-9][0-9])'",
        packages: [
            "default-jre-headless (>= 2:1.17) | openjdk-17-jre-headless",
            "java-latest-openjdk-headless",
            "jre-openjdk-headless",
            "openjdk",
        ],
    },
    Tool::plain("maven", "command -v mvn"),
];

/// What the demo and the examples in the docs call.
pub const CLIENTS: &[Tool] = &[Tool::plain("curl", "curl --version"), Tool::plain("jq", "jq --version")];

/// To build the feature `kerberos`, and to run a realm for it.
pub const KERBEROS: &[Tool] = &[
    Tool {
        name: "GSSAPI's headers",
        probe: "pkg-config --exists krb5-gssapi",
        packages: ["libkrb5-dev", "krb5-devel", "krb5", "krb5"],
    },
    Tool {
        name: "libclang",
        probe: "find /usr/lib* /opt/homebrew -name 'libclang.*' | grep -q .",
        packages: ["libclang-dev", "clang-devel", "clang", "llvm"],
    },
    Tool {
        name: "Cyrus SASL's headers",
        probe: "pkg-config --exists libsasl2",
        packages: ["libsasl2-dev", "cyrus-sasl-devel", "libsasl", "cyrus-sasl"],
    },
    Tool {
        name: "its GSSAPI module",
        probe: "find /usr/lib* /opt/homebrew -path '*/sasl2/libgssapiv2*' | grep -q .",
        packages: ["libsasl2-modules-gssapi-mit", "cyrus-sasl-gssapi", "cyrus-sasl-gssapi", "cyrus-sasl"],
    },
    Tool {
        name: "MIT Kerberos",
        probe: "PATH=$PATH:/usr/sbin; command -v kadmin.local && command -v krb5kdc",
        packages: ["krb5-admin-server", "krb5-server", "krb5", "krb5"],
    },
    Tool {
        name: "kinit",
        probe: "command -v kinit",
        packages: ["krb5-user", "krb5-workstation", "krb5", "krb5"],
    },
];

pub const KCAT: Tool = Tool::plain("kcat", "kcat -V");
pub const JSHELL: Tool = Tool {
    name: "jshell",
    probe: "command -v jshell",
    packages: [
        "default-jdk-headless (>= 2:1.17) | openjdk-17-jdk-headless",
        "java-latest-openjdk-devel",
        "jdk-openjdk",
        "openjdk",
    ],
};
pub const NGINX: Tool = Tool::plain("nginx", "PATH=$PATH:/usr/sbin nginx -v");
pub const CHROMIUM: Tool = Tool {
    name: "Chromium with its driver",
    probe: "chromedriver --version",
    packages: ["chromium, chromium-driver", "chromedriver", "chromium", "chromedriver"],
};

/// Each manager's program and the command that installs with it, in the order of [`Tool::packages`].
const MANAGERS: [(&str, &str); 4] = [
    (
        "apt-get",
        "apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get satisfy -qq -y --no-install-recommends",
    ),
    ("dnf", "dnf install -y"),
    ("pacman", "pacman -S --needed --noconfirm"),
    ("brew", "brew install"),
];

pub fn ensure_installed<'a>(tools: impl IntoIterator<Item = &'a Tool>) -> Result<()> {
    let missing: Vec<&Tool> = tools.into_iter().filter(|tool| !succeeds(tool.probe)).collect();
    if missing.is_empty() {
        return Ok(());
    }
    let names = missing.iter().map(|tool| tool.name).collect::<Vec<_>>().join(", ");
    let by_hand = || format!("could not install {names}. Install what is missing, then run this again");
    let index = MANAGERS.iter().position(|(program, _)| succeeds(&format!("command -v {program}")));
    let index = index.with_context(by_hand)?;
    let (program, install) = MANAGERS[index];

    let script =
        missing.iter().fold(install.to_owned(), |line, tool| format!("{line} '{}'", tool.packages[index]));
    let needs_sudo = program != "brew" && !succeeds(r#"test "$(id -u)" = 0"#);
    eprintln!("Installing {names}{}:\n    {script}", if needs_sudo { ", with sudo" } else { "" });
    let words = &["sudo", "sh", "-c", &script][usize::from(!needs_sudo)..];
    // In the foreground, since sudo may ask for a password.
    let status = Command::new(words[0]).args(&words[1..]).status().with_context(by_hand)?;
    ensure!(status.success() && missing.iter().all(|tool| succeeds(tool.probe)), by_hand());
    Ok(())
}

fn succeeds(script: &str) -> bool {
    let status = Command::new("sh").args(["-c", script]).stdout(Stdio::null()).stderr(Stdio::null()).status();
    status.is_ok_and(|status| status.success())
}
