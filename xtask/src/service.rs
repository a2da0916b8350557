//! `kafspan serve` as a child process.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{env, fs, thread};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::process::Child;
use crate::wait;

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

/// What a process holds at one moment. Linux only.
#[derive(Clone, Copy, Debug)]
pub struct Usage {
    pub resident_mib: f64,
    /// The most since it started, or since [`Server::reset_peak`].
    pub peak_mib: f64,
    pub threads: usize,
    pub descriptors: usize,
    pub cpu: Duration,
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

    pub fn usage(&self) -> Result<Usage> {
        let folder = format!("/proc/{}", self.process.id());
        let status = fs::read_to_string(format!("{folder}/status"))?;
        let field = |name: &str| {
            let value = status.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next());
            value
                .and_then(|value| value.parse::<usize>().ok())
                .with_context(|| format!("{folder} has no {name}"))
        };
        // User and system time are the 12th and 13th fields after the name, in hundredths of a second.
        let stat = fs::read_to_string(format!("{folder}/stat"))?;
        let times = stat.rsplit(')').next().unwrap_or_default().split_whitespace().skip(11).take(2);
        Ok(Usage {
            resident_mib: field("VmRSS:")? as f64 / 1024.0,
            peak_mib: field("VmHWM:")? as f64 / 1024.0,
            threads: field("Threads:")?,
            descriptors: fs::read_dir(format!("{folder}/fd"))?.count(),
            cpu: Duration::from_millis(10 * times.map(str::parse::<u64>).sum::<Result<u64, _>>()?),
        })
    }

    pub fn reset_peak(&self) -> Result<()> {
        Ok(fs::write(format!("/proc/{}/clear_refs", self.process.id()), "5")?)
    }
}

fn json_lines(log: &str) -> Vec<Value> {
    log.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}
