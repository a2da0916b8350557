//! The real binary, started for one test.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Output};
use std::time::Duration;
use std::{fs, thread};

use serde_json::Value;
use xtask::process::{self, Scratch};
use xtask::service::REPLICAS_VARIABLE;
use xtask::service::Server;
use xtask::usage::Usage;

use super::fixtures::PATIENCE;
use super::nginx::Nginx;
use super::{eventually, eventually_some, unique};

pub const BINARY: &str = env!("CARGO_BIN_EXE_kafspan");

/// The binary with no arguments yet, for the other subcommands.
pub fn kafspan() -> Command {
    xtask::service::command(Path::new(BINARY))
}

pub struct Builder {
    command: Command,
    folder: Scratch,
}

impl Builder {
    /// `command` ends in the binary.
    pub fn of(mut command: Command) -> Self {
        command.arg("serve");
        Self { command, folder: Scratch::new().unwrap() }
    }

    pub fn brokers(self, brokers: &str) -> Self {
        self.args(["--brokers", brokers])
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(arguments);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Writes a file into the service's working folder, so that flags and config can name it as `name`.
    pub fn file(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        fs::write(self.folder.path().join(name), contents).unwrap();
        self
    }

    pub fn config(self, toml: &str) -> Self {
        self.file("kafspan.toml", toml).args(["--config", "kafspan.toml"])
    }

    /// Returns once it listens, on a free port unless `--listen` was given.
    pub fn start(mut self) -> Service {
        Service { server: Server::start(self.finished()).unwrap(), folder: self.folder, front: None }
    }

    /// For settings that must be refused: checks that it exits with a failure, and returns its stderr.
    pub fn refusal(mut self) -> String {
        let Output { status, stderr, .. } = process::capture(self.finished(), PATIENCE).unwrap();
        assert!(!status.success(), "it was expected to refuse its settings");
        String::from_utf8_lossy(&stderr).into_owned()
    }

    fn finished(&mut self) -> &mut Command {
        if !self.command.get_args().any(|argument| argument == "--listen") {
            self.command.args(["--listen", "127.0.0.1:0"]);
        }
        self.command.current_dir(self.folder.path())
    }
}

/// A running `kafspan serve`, killed when dropped. Its HTTP methods are in [`super::http`].
pub struct Service {
    server: Server,
    folder: Scratch,
    /// The proxy through which it is called, and the other replica behind that.
    front: Option<(Nginx, Box<Service>)>,
}

impl Service {
    /// Default settings. Under [`REPLICAS_VARIABLE`], two replicas behind nginx stand in for the one service.
    pub fn start(brokers: &str) -> Self {
        if std::env::var_os(REPLICAS_VARIABLE).is_none() {
            return Self::builder().brokers(brokers).start();
        }
        let state_topic = unique("state");
        let [mut one, other] = [(); 2].map(|()| Self::replica(brokers, &state_topic, &[]));
        let nginx = Nginx::in_round_robin(&[one.address(), other.address()]);
        one.front = Some((nginx, Box::new(other)));
        one
    }

    /// One of several services that share a state topic. Returns once it is ready.
    pub fn replica(brokers: &str, state_topic: &str, flags: &[&str]) -> Self {
        let replica =
            Self::builder().brokers(brokers).args(["--state-topic", state_topic]).args(flags).start();
        eventually("a replica to be ready", || replica.get("/readyz").status == 200);
        replica
    }

    pub fn builder() -> Builder {
        Builder::of(kafspan())
    }

    /// `host:port`
    pub fn address(&self) -> &str {
        self.front.as_ref().map_or(&self.server.address, |(nginx, _)| &nginx.address)
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address())
    }

    /// A file in its working folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// All that it has written to stderr.
    pub fn log(&self) -> String {
        self.server.log()
    }

    pub fn log_lines(&self) -> Vec<Value> {
        self.server.log_lines()
    }

    /// Waits for the first log line that `wanted` accepts.
    pub fn logged(&self, wanted: impl Fn(&Value) -> bool) -> Value {
        eventually_some("a line in the log", || self.log_lines().into_iter().find(&wanted))
    }

    /// Sends `TERM`, `KILL`, `STOP` or any other signal.
    pub fn signal(&self, name: &str) {
        self.server.process.signal(name).unwrap();
    }

    pub fn wait_for_exit(&mut self) -> ExitStatus {
        self.server.process.wait(Duration::from_secs(60)).unwrap()
    }

    pub fn usage(&self) -> Usage {
        Usage::of(self.server.process.id()).unwrap()
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        if thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            eprintln!("The end of kafspan's log:\n{}", lines[lines.len().saturating_sub(20)..].join("\n"));
        }
    }
}
