//! One broker process.

use std::fs::{self, File};
use std::io::{self, Write};
use std::net::{SocketAddr, TcpStream};
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::{jars, wire};
use crate::process::Child;
use crate::wait;

const PATIENCE: Duration = Duration::from_secs(180);

pub struct Node {
    config: PathBuf,
    pub(super) listeners: Vec<(String, SocketAddr)>,
    jvm: Vec<String>,
    class_path: Vec<PathBuf>,
    process: Option<Child>,
}

impl Node {
    pub(super) fn new(
        config: PathBuf,
        listeners: Vec<(String, SocketAddr)>,
        jvm: Vec<String>,
        class_path: Vec<PathBuf>,
    ) -> Self {
        Self { config, listeners, jvm, class_path, process: None }
    }

    /// Its plaintext listener.
    pub fn address(&self) -> SocketAddr {
        self.listeners[0].1
    }

    /// Its warnings and errors so far.
    pub fn log(&self) -> String {
        fs::read_to_string(self.log_path()).unwrap_or_default()
    }

    /// Shuts down in order, handing its partitions over first.
    pub fn stop(&mut self) -> Result<()> {
        self.running()?.signal("TERM")?;
        self.running()?.wait(PATIENCE)?;
        self.process = None;
        Ok(())
    }

    pub fn kill(&mut self) {
        self.process = None;
    }

    /// Leaves its connections open and answers nothing.
    pub fn freeze(&mut self) -> Result<()> {
        self.running()?.signal("STOP")
    }

    pub fn thaw(&mut self) -> Result<()> {
        self.running()?.signal("CONT")
    }

    /// Starts again on the same ports and data, killing it first if it still runs.
    pub fn restart(&mut self) -> Result<()> {
        self.kill();
        self.launch()?;
        self.wait_until_it_lists(&[self.address()])
    }

    pub(super) fn launch(&mut self) -> Result<()> {
        let log = File::options().create(true).append(true).open(self.log_path())?;
        let options: Vec<_> = self.jvm.iter().map(String::as_str).collect();
        let mut command = jars::java_on(&self.class_path, &options, "kafka.Kafka")?;
        command.arg(&self.config).stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        self.process = Some(Child::spawn(&mut command)?);
        Ok(())
    }

    pub(super) fn wait_until_it_lists(&mut self, brokers: &[SocketAddr]) -> Result<()> {
        let address = self.address();
        let process = self.running()?;
        let listed = wait::until("Kafka to start", PATIENCE, || {
            if process.exited().is_some() {
                return Some(false);
            }
            let answer = metadata(address).ok()?;
            brokers.iter().all(|&broker| wire::find_port(&answer, broker).is_some()).then_some(true)
        });
        ensure!(listed.unwrap_or(false), "Kafka did not start on {address}. Its log:\n{}", self.log());
        Ok(())
    }

    fn running(&mut self) -> Result<&mut Child> {
        self.process.as_mut().context("this node is not running")
    }

    fn log_path(&self) -> PathBuf {
        self.config.with_extension("log")
    }
}

fn metadata(address: SocketAddr) -> io::Result<Vec<u8>> {
    let mut socket = TcpStream::connect(address)?;
    socket.set_read_timeout(Some(Duration::from_secs(5)))?;
    socket.write_all(wire::LIST_BROKERS)?;
    wire::read_frame(&mut socket)
}
