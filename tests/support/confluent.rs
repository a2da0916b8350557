//! Confluent's Python client, by way of `tests/python/serdes.py`.

use std::fmt::Display;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::process::Command;

use xtask::process::{self, Scratch};

pub struct Confluent<'a> {
    pub brokers: &'a str,
    /// Its URL.
    pub registry: &'a str,
    /// A file in `tests/python/schemas`, or `json`.
    pub schema: &'a str,
}

impl Confluent<'_> {
    /// Serializes JSON values and produces them, with the keys `o-0`, `o-1` and so on.
    pub fn write(&self, topic: &str, flags: &[&str], values: impl IntoIterator<Item = impl Display>) {
        let scratch = Scratch::new().unwrap();
        let path = scratch.path().join("values");
        let mut file = BufWriter::new(File::create(&path).unwrap());
        values.into_iter().for_each(|value| writeln!(file, "{value}").unwrap());
        file.flush().unwrap();
        process::output(self.command("write", topic).args(flags).arg("--values").arg(path)).unwrap();
    }

    /// Prints a JSON line for each of the first `records` records.
    pub fn reader(&self, topic: &str, records: usize) -> Command {
        let mut command = self.command("read", topic);
        command.args(["--records", &records.to_string()]);
        command
    }

    fn command(&self, action: &str, topic: &str) -> Command {
        let mut command = xtask::python::interpreter().unwrap();
        command.arg(xtask::python::sources().join("serdes.py"));
        command.args([action, self.brokers, self.registry, topic, self.schema]);
        command
    }
}
