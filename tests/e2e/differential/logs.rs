//! Fills a broker with logs of every shape.

use std::fs;
use std::path::Path;

use fastrand::Rng;
use rdkafka::admin::TopicReplication;
use xtask::process::Scratch;

use crate::support::fixtures::now_ms;
use crate::support::{Fixtures, Kafka, Record, eventually};

/// A topic that is about codecs has a partition for each, in this order. The old formats lack the last.
pub const CODECS: [&str; 5] = ["none", "gzip", "snappy", "lz4", "zstd"];

type Settings = &'static [(&'static str, &'static str)];

pub const TOPICS: [(&str, i32, Settings); 7] = [
    ("librdkafka", 5, &[]),
    ("java", 5, &[]),
    ("transactions", 2, &[]),
    (
        "compacted",
        1,
        &[("cleanup.policy", "compact"), ("segment.ms", "60000"), ("min.cleanable.dirty.ratio", "0")],
    ),
    ("appended", 1, &[("message.timestamp.type", "LogAppendTime")]),
    ("format0", 4, &[]),
    ("format1", 4, &[]),
];

/// `data` is the broker's folder. The logs no longer change when this returns.
pub fn write(cluster: &mut Kafka, data: &Path, random: &mut Rng) {
    let kafka = Fixtures::new(&cluster.brokers());
    for (topic, partitions, settings) in TOPICS {
        kafka.create_topic(topic, partitions, TopicReplication::Fixed(1), settings);
    }
    let segments = Scratch::new().unwrap();
    let seed = random.u32(..).to_string();
    super::java("Writer.java", &[&kafka.brokers, &seed, segments.path().to_str().unwrap()]);
    for (codec, partition) in CODECS.into_iter().zip(0..) {
        let mut producer = kafka.producer(&[("compression.type", codec)]);
        for topic in [["librdkafka"; 12].as_slice(), &["appended"]].concat() {
            let partition = if topic == "appended" { 0 } else { partition };
            producer.send(topic, (0..random.usize(1..16)).map(|_| record(random).partition(partition)));
        }
    }

    kafka.produce("compacted", [Record::new("old").key("deleted"), Record::default().key("deleted")]);
    // Its stamp starts a new segment, which leaves all the others to the cleaner.
    let [(_, last)] = kafka.produce("compacted", [Record::new("").key("last").at(now_ms() + 600_000)])[..]
    else {
        panic!("one record has one place")
    };
    eventually("the cleaner", || {
        let cleaned = fs::read_to_string(data.join("cleaner-offset-checkpoint")).unwrap_or_default();
        cleaned.lines().any(|line| line == format!("compacted 0 {last}"))
    });

    cluster.node(1).stop().unwrap();
    for segment in fs::read_dir(segments.path()).unwrap().map(Result::unwrap) {
        let first = data.join(segment.file_name()).join("00000000000000000000.log");
        fs::copy(segment.path(), &first).unwrap();
        // Without its index, the broker works out anew where the log ends.
        fs::remove_file(first.with_extension("index")).unwrap();
    }
    cluster.node(1).restart().unwrap();
}

fn record(random: &mut Rng) -> Record {
    let header = |random: &mut Rng| (["", "trace", "größe"][random.usize(..3)].into(), bytes(random));
    Record {
        key: bytes(random),
        value: bytes(random),
        headers: (0..random.usize(..4)).map(|_| header(random)).collect(),
        timestamp: Some(random.i64(1_400_000_000_000..1_500_000_000_000)),
        partition: None,
    }
}

/// Null, empty, noise or text, and now and then more than one block of a codec.
fn bytes(random: &mut Rng) -> Option<Vec<u8>> {
    let length = random.usize(1..40);
    match random.u16(..400) {
        0..60 => None,
        60..120 => Some(Vec::new()),
        120..240 => Some((0..length).map(|_| random.u8(..)).collect()),
        kind => {
            let word: Vec<_> = (0..length).map(|_| random.alphanumeric() as u8).collect();
            Some(word.repeat(if kind == 399 { 80_000 / length } else { 6 }))
        }
    }
}
