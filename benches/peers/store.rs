//! A Kafka whose topics are kept under `target/xtask/` from one run to the next.

use std::fs;
use std::path::PathBuf;

use rdkafka::admin::TopicReplication;

use crate::support::secure::{PASSWORD, Pki, with_secure_listeners};
use crate::support::{Fixtures, Kafka, Record, jars};

/// For a producer: full batches of 64 KiB.
pub const BATCHES: [(&str, &str); 2] = [("batch.size", "65536"), ("linger.ms", "200")];

pub struct Store {
    pub kafka: Fixtures,
    cluster: Kafka,
    pki: Pki,
    nodes: usize,
    /// Holds a file for each thing that was made to its end.
    receipts: PathBuf,
}

impl Store {
    pub fn open(nodes: usize) -> Self {
        Self::named(&nodes.to_string(), nodes, "")
    }

    /// One broker that holds nothing of other suites.
    pub fn apart(name: &str) -> Self {
        Self::apart_with(name, "")
    }

    /// The same, with these lines of properties.
    pub fn apart_with(name: &str, properties: &str) -> Self {
        Self::named(name, 1, properties)
    }

    fn named(name: &str, nodes: usize, more: &str) -> Self {
        let folder = xtask::workspace::cache(&format!("bench-{}-{name}", jars::version()));
        let receipts = folder.join("receipts");
        fs::create_dir_all(&receipts).unwrap();
        let properties = "message.max.bytes=16777216\noffsets.retention.minutes=5256000";
        let (builder, pki) = (Kafka::builder().nodes(nodes).for_speed().data(&folder), Pki::new());
        let cluster =
            with_secure_listeners(builder, &pki).properties(properties).properties(more).start().unwrap();
        Self { kafka: Fixtures::new(&cluster.brokers()), cluster, pki, nodes, receipts }
    }

    /// The listener's address, and the `-X` flags that log in to it. Debian's kcat has no SCRAM for Kafka 4.
    pub fn sasl_ssl(&self) -> (String, Vec<String>) {
        let (ca, password) =
            (format!("ssl.ca.location={}", self.pki.path("ca.pem")), format!("sasl.password={PASSWORD}"));
        let properties =
            ["security.protocol=SASL_SSL", "sasl.mechanism=PLAIN", "sasl.username=app", &password, &ca];
        let flags = properties.into_iter().flat_map(|property| ["-X", property]);
        (self.cluster.listener("SASL_SSL"), flags.map(str::to_owned).collect())
    }

    /// On the first node's disk.
    pub fn bytes_of(&self, topic: &str) -> u64 {
        let entries = |folder: PathBuf| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
        let partitions = (0..self.kafka.leaders(topic).len())
            .map(|it| self.receipts.with_file_name("data-1").join(format!("{topic}-{it}")));
        let segments =
            partitions.flat_map(entries).filter(|file| file.extension().is_some_and(|it| it == "log"));
        segments.map(|segment| segment.metadata().unwrap().len()).sum()
    }

    /// Runs `make`, unless an earlier run has finished it. `name` must change when its outcome would.
    pub fn once(&self, name: &str, make: impl FnOnce()) {
        let receipt = self.receipts.join(name);
        if !receipt.exists() {
            eprintln!("Making {name}");
            make();
            fs::write(receipt, "").unwrap();
        }
    }

    /// Makes a topic and has `fill` write to it, once.
    pub fn topic(
        &self,
        name: &str,
        partitions: i32,
        settings: &[(&str, &str)],
        fill: impl FnOnce(&Fixtures),
    ) {
        self.once(name, || {
            if !self.kafka.leaders(name).is_empty() {
                self.kafka.delete_topic(name);
            }
            self.kafka.create_topic(name, partitions, TopicReplication::Fixed(1), settings);
            fill(&self.kafka);
        });
    }

    /// The usual case: `records` in full batches, from a producer with these further properties.
    pub fn filled(
        &self,
        name: &str,
        partitions: i32,
        properties: &[(&str, &str)],
        records: impl Iterator<Item = Record>,
    ) {
        self.topic(name, partitions, &[], |kafka| {
            kafka.producer(&[&BATCHES, properties].concat()).send(name, records);
        });
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        // After a kill, the next start would check every log. The last node cannot stop in order, as it has
        // lost its quorum by then.
        for id in 1..=self.nodes.saturating_sub(1).max(1) {
            let _ = self.cluster.node(id as i32).stop();
        }
    }
}
