//! `kafspan serve` as a child process.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{env, thread};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::process::Child;
use crate::wait;

/// Makes the `api` suite call two replicas through nginx.
pub const REPLICAS_VARIABLE: &str = "TEST_TWO_REPLICAS";

/// The binary, shielded from the `KAFSPAN_…` variables of whoever runs the task.
pub fn command(binary: &Path) -> Command {
    let mut command = Command::new(binary);
    for (name, _) in env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("KAFSPAN_")) {
        command.env_remove(name);
    }
    command
}

pub struct Server {
    pub process: Child,
    /// `host:port`, as the service logged it.
    pub address: String,
    log: Arc<Mutex<String>>,
}

impl Server {
    /// Runs a `kafspan serve …` command, and returns once it listens.
    pub fn start(command: &mut Command) -> Result<Self> {
        let mut process = Child::spawn(command.stdin(Stdio::null()).stderr(Stdio::piped()))?;
        let stderr = process.inner().stderr.take().expect("piped above");
        let log = Arc::new(Mutex::new(String::new()));
        let sink = log.clone();
        let reader = thread::spawn(move || {
            for line in BufReader::new(stderr).lines().map_while(Result::ok) {
                *sink.lock().unwrap() += &(line + "\n");
            }
        });
        let address = wait::until("kafspan to listen", Duration::from_secs(60), || {
            let ended = reader.is_finished();
            let line =
                json_lines(&log.lock().unwrap()).into_iter().find(|line| line["message"] == "listening");
            let address = line.and_then(|line| line["address"].as_str().map(str::to_owned));
            (ended || address.is_some()).then_some(address)
        });
        let address = address.ok().flatten();
        let address = address.with_context(|| format!("kafspan did not start:\n{}", log.lock().unwrap()))?;
        Ok(Self { process, address, log })
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    /// All that it has written to stderr.
    pub fn log(&self) -> String {
        self.log.lock().unwrap().clone()
    }

    pub fn log_lines(&self) -> Vec<Value> {
        json_lines(&self.log())
    }
}

fn json_lines(log: &str) -> Vec<Value> {
    log.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}
