//! Streams apps and share groups, played by Kafka's Java clients, with Kafka's own tools as the oracle.

mod share;
mod streams;

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::Value;
use xtask::process::Child;
use xtask::workspace;

use crate::support::fixtures::PATIENCE;
use crate::support::jars;

/// A program of this folder, which runs until it is stopped.
struct Client(Child);

impl Client {
    fn start(file: &str, arguments: &[&str]) -> Self {
        let source = workspace::root().join("tests/e2e/kinds").join(file);
        let mut java = jars::java_with_streams(source.to_str().unwrap()).unwrap();
        java.env("JDK_JAVA_OPTIONS", "-Dorg.slf4j.simpleLogger.log.org.apache.kafka=error");
        Self(Child::spawn(java.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped())).unwrap())
    }

    fn first_line(&mut self) -> Value {
        let output = BufReader::new(self.0.inner().stdout.take().unwrap());
        let (sender, line) = std::sync::mpsc::channel();
        std::thread::spawn(move || sender.send(output.lines().next()));
        serde_json::from_str(&line.recv_timeout(PATIENCE).unwrap().unwrap().unwrap()).unwrap()
    }

    /// It leaves its group.
    fn stop(mut self) {
        drop(self.0.inner().stdin.take());
        assert!(self.0.wait(PATIENCE).unwrap().success());
    }
}

/// Some columns of the table that a tool prints, a line for each row.
fn table(printed: &str, columns: &[&str]) -> Vec<String> {
    let mut lines = printed.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    let header = lines
        .find(|cells| cells.first() == Some(&"GROUP"))
        .unwrap_or_else(|| panic!("no table in {printed}"));
    let place = |name: &&str| {
        header.iter().position(|it| it == name).unwrap_or_else(|| panic!("no {name} in {printed}"))
    };
    let rows = lines.filter(|cells| !cells.is_empty());
    let mut rows: Vec<_> =
        rows.map(|cells| Vec::from_iter(columns.iter().map(|it| cells[place(it)])).join(" ")).collect();
    rows.sort();
    rows
}

/// The same of our rows.
fn rows(lag: &Value, fields: &[&str]) -> Vec<String> {
    let cell = |value: &Value| if value.is_null() { "-".into() } else { value.to_string().replace('"', "") };
    let rows = lag["partitions"].as_array().unwrap().iter();
    rows.map(|row| Vec::from_iter(fields.iter().map(|&name| cell(&row[name]))).join(" ")).collect()
}
