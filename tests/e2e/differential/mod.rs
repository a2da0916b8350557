//! Seeded logs of every shape, with Kafka's Java consumer as the oracle. `TEST_DIFFERENTIAL_SEED` gives others.

mod logs;
mod oracle;

use std::env;
use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};
use fastrand::Rng;
use serde_json::Value;
use xtask::process::{self, Scratch};
use xtask::workspace;

use self::oracle::{Log, Row};
use crate::support::{Kafka, Service, jars};

/// The small ones are below the size of many a batch, and cut others short.
const FETCH_SIZES: [&[&str]; 3] =
    [&[], &["-X", "max.partition.fetch.bytes=700"], &["-X", "fetch.max.bytes=4000"]];
/// For each topic, isolation level and fetch size.
const RANGES: usize = 15;

#[test]
fn every_log_and_range_reads_as_in_kafkas_java_consumer() {
    let seed = env::var("TEST_DIFFERENTIAL_SEED").map_or(1, |seed| seed.parse().expect("a whole number"));
    let mut random = Rng::with_seed(seed);
    let folder = Scratch::new().unwrap();
    let mut cluster = Kafka::builder().data(folder.path()).start().unwrap();
    let data = folder.path().join("data-1");
    logs::write(&mut cluster, &data, &mut random);
    let logs = oracle::ask(&cluster.brokers(), &data);
    oracle::assert_all_shapes(&logs);

    for flags in FETCH_SIZES {
        println!("Seed {seed}, flags {flags:?}");
        let service = Service::builder().brokers(&cluster.brokers()).args(flags).start();
        for topic in logs.chunk_by(|one, next| one.topic == next.topic) {
            for isolation in ["read_committed", "read_uncommitted"] {
                compare(&service, topic, isolation, None);
                for round in 0..RANGES {
                    let ranges = topic.iter().map(|log| range(log, isolation, round, &mut random));
                    compare(&service, topic, isolation, Some(ranges.collect()));
                }
            }
        }
    }
}

/// Starts at each kind of awkward offset in turn, and ends at any kind. An ordinary offset is a kind too.
fn range(log: &Log, isolation: &str, round: usize, random: &mut Rng) -> Range<i64> {
    let (end, kinds) = (log.view(isolation).end, log.awkward_offsets());
    let pick = |random: &mut Rng, kind: usize, among: Range<i64>| {
        let offsets = kinds.get(kind % (kinds.len() + 1)).into_iter().flatten().copied();
        let offsets: Vec<_> = offsets.filter(|offset| among.contains(offset)).collect();
        random.choice(offsets).unwrap_or_else(|| random.i64(among))
    };
    let (from, kind) = (pick(random, round, 0..end), random.usize(..));
    from..pick(random, kind, from + 1..end + 1)
}

/// Without ranges, the read names no bounds.
fn compare(service: &Service, topic: &[Log], isolation: &str, ranges: Option<Vec<Range<i64>>>) {
    let mut options = format!("key_format=base64&value_format=base64&isolation={isolation}");
    if let Some(ranges) = &ranges {
        let offsets = |of: fn(&Range<i64>) -> i64| {
            let pairs =
                ranges.iter().enumerate().map(|(partition, range)| format!("{partition}={}", of(range)));
            pairs.collect::<Vec<_>>().join(",")
        };
        options += &format!("&from=offsets:{}&to=offsets:{}", offsets(|it| it.start), offsets(|it| it.end));
    }
    let records = service.read(&topic[0].topic, &options).records();
    for (partition, log) in topic.iter().enumerate() {
        let ours: Vec<_> =
            records.iter().filter(|record| record["partition"] == partition).map(row).collect();
        let range = ranges.as_ref().map_or(0..i64::MAX, |ranges| ranges[partition].clone());
        let javas = log.view(isolation).within(&range);
        for index in 0..ours.len().max(javas.len()) {
            let javas = javas.get(index).copied();
            assert_eq!(ours.get(index), javas, "partition {partition} of {}?{options}", log.topic);
        }
    }
}

fn row(record: &Value) -> Row {
    let header = |header: &Value| match header["value"].as_str() {
        Some(text) if header["encoding"] != "base64" => {
            (header["key"].clone(), BASE64_STANDARD.encode(text).into())
        }
        _ => (header["key"].clone(), header["value"].clone()),
    };
    let [timestamp, key, value] = ["timestamp", "key", "value"].map(|name| record.get(name).unwrap().clone());
    let headers = record["headers"].as_array().unwrap().iter().map(header).collect();
    (record["offset"].as_i64().unwrap(), timestamp, key, value, headers)
}

/// Runs a source file of this folder with Kafka's jars, and returns what it prints.
fn java(file: &str, arguments: &[&str]) -> String {
    let source = workspace::root().join("tests/e2e/differential").join(file);
    let options = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dfile.encoding=UTF-8"];
    let mut command = jars::java(&options, source.to_str().unwrap()).unwrap();
    process::output(command.args(arguments)).unwrap()
}
