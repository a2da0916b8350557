//! Logs that were written before Kafka 0.11. Brokers no longer take such records, but still serve them.

use std::fs;
use std::io::Write;

use flate2::write::GzEncoder;
use rdkafka::admin::TopicReplication;
use serde_json::json;
use xtask::process::Scratch;

use crate::support::groups::fields;
use crate::support::{Fixtures, Kafka, Record, Service, jars, spans};

const PLAIN: u8 = 0;
const GZIP: u8 = 1;
const STAMP: i64 = 1_400_000_000_000;

/// Format 1 if it has a stamp, and else format 0.
fn message(offset: i64, stamp: Option<i64>, codec: u8, key: Option<&[u8]>, value: &[u8]) -> Vec<u8> {
    let sized = |bytes: &[u8]| [&(bytes.len() as u32).to_be_bytes(), bytes].concat();
    let mut checked = vec![stamp.is_some().into(), codec];
    checked.extend(stamp.into_iter().flat_map(i64::to_be_bytes));
    checked.extend(key.map_or(vec![0xFF; 4], sized));
    checked.extend(sized(value));
    let mut crc = flate2::Crc::new();
    crc.update(&checked);
    [&offset.to_be_bytes()[..], &sized(&[&crc.sum().to_be_bytes()[..], &checked].concat())].concat()
}

/// Offsets 0 to 4: one of each format, and three that share a compressed wrapper.
fn segment() -> Vec<u8> {
    let mut wrapped = GzEncoder::new(Vec::new(), flate2::Compression::default());
    for (within, value) in (0..).zip(["c", "d", "e"]) {
        wrapped.write_all(&message(within, Some(STAMP + 2 + within), PLAIN, None, value.as_bytes())).unwrap();
    }
    [
        message(0, None, PLAIN, Some(b"k"), b"a"),
        message(1, Some(STAMP + 1), PLAIN, None, b"b"),
        message(4, Some(STAMP + 4), GZIP, None, &wrapped.finish().unwrap()),
    ]
    .concat()
}

#[test]
fn a_log_that_began_in_the_old_formats_is_read_as_kafkas_own_consumer_reads_it() {
    let data = Scratch::new().unwrap();
    let mut cluster = Kafka::builder().data(data.path()).start().unwrap();
    let kafka = Fixtures::new(&cluster.brokers());
    kafka.create_topic("old", 1, TopicReplication::Fixed(1), &[]);
    cluster.node(1).stop().unwrap();
    let first = data.path().join("data-1/old-0/00000000000000000000.log");
    fs::write(&first, segment()).unwrap();
    // Without its index, the broker works out anew where the log ends.
    fs::remove_file(first.with_extension("index")).unwrap();
    cluster.node(1).restart().unwrap();
    kafka.produce("old", [Record::new("f").header("since", "0.11").at(STAMP + 5)]);

    let service = Service::start(&kafka.brokers);
    let records = service.read("old", "").records();
    let all = ["--topic", "old", "--partition", "0", "--offset", "earliest", "--max-messages", "6"];
    let kafkas = kafka.tool(jars::CONSOLE_CONSUMER, &all);
    assert_eq!(
        records.iter().map(|record| &record["value"]).collect::<Vec<_>>(),
        Vec::from_iter(kafkas.lines())
    );
    let seen = |offset: usize| fields(&records[offset], ["offset", "timestamp", "key", "headers"]);
    assert_eq!(seen(0), json!([0, null, "k", []]));
    assert_eq!(seen(3), json!([3, STAMP + 3, null, []]));
    assert_eq!(seen(5), json!([5, STAMP + 5, null, [{"key": "since", "value": "0.11"}]]));
    // Both bounds lie within the wrapper.
    assert_eq!(service.read("old", "from=offset:3&to=offset:4").places(), spans(&[(3, 4)]));
}
