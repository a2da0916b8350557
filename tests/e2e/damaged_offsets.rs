//! A batch's checksum leaves out its base offset, so a broker serves one that was damaged on disk.

use std::fs;

use rdkafka::admin::TopicReplication;
use xtask::process::Scratch;

use crate::support::{Fixtures, Kafka, Record, Service};

const BATCH: i64 = 100;
const DAMAGED: i64 = 600;

/// Adds `shift` to the base offset of the batch that begins at [`DAMAGED`].
fn damage(mut segment: Vec<u8>, shift: i64) -> Vec<u8> {
    let mut at = 0;
    while segment[at..at + 8] != DAMAGED.to_be_bytes() {
        at += 12 + u32::from_be_bytes(segment[at + 8..at + 12].try_into().unwrap()) as usize;
    }
    segment[at..at + 8].copy_from_slice(&(DAMAGED + shift).to_be_bytes());
    segment
}

#[test]
fn a_raised_or_lowered_base_offset_is_corrupt_and_no_record_gets_a_wrong_offset() {
    let shifts = [("raised", 65_536), ("lowered", -512), ("overlapping", -BATCH / 2)];
    let data = Scratch::new().unwrap();
    let mut cluster = Kafka::builder().data(data.path()).start().unwrap();
    let kafka = Fixtures::new(&cluster.brokers());
    for (topic, _) in shifts {
        kafka.create_topic(topic, 1, TopicReplication::Fixed(1), &[]);
        let mut producer = kafka.producer(&[("linger.ms", "50")]);
        for first in (0..10).map(|batch| batch * BATCH) {
            producer.send(topic, (first..first + BATCH).map(|offset| Record::new(format!("at {offset}"))));
        }
    }
    cluster.node(1).stop().unwrap();
    for (topic, shift) in shifts {
        let segment = data.path().join(format!("data-1/{topic}-0/00000000000000000000.log"));
        fs::write(&segment, damage(fs::read(&segment).unwrap(), shift)).unwrap();
    }
    cluster.node(1).restart().unwrap();

    let service = Service::start(&kafka.brokers);
    for (topic, _) in shifts {
        assert_eq!(kafka.log(topic, 0), 0..10 * BATCH);
        let answer = service.read(topic, "");
        for record in answer.lines().iter().filter(|line| line.get("offset").is_some()) {
            assert_eq!(record["value"], format!("at {}", record["offset"]), "{topic}");
        }
        answer.failure("corrupt_record");
    }
}
