//! Reads of logs with markers, gaps, open transactions, every codec and large batches.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Instant;

use crate::support::fixtures::{PATIENCE, now_ms};
use crate::support::{self, Record, Service, bulk, eventually, jars, spans};

#[test]
fn a_marker_at_the_end_is_not_waited_for() {
    let (kafka, service) = support::start();
    let topic = kafka.topic(1);
    let mut transaction = kafka.transaction();
    transaction.send(&topic, Record::numbered(0, 3));
    transaction.commit();
    let group = kafka.group(&topic, &[(0, 4)]);
    let options = format!("reference_group={group}");
    assert_eq!(service.read(&topic, &options).places(), spans(&[(0, 3)]));

    let mut transaction = kafka.transaction();
    transaction.send(&topic, Record::numbered(0, 2));
    transaction.abort();
    kafka.commit(&group, &topic, &[(0, 7)]);
    assert_eq!(service.read(&topic, &options).places(), spans(&[(0, 3)]));
    assert_eq!(service.read(&topic, "from=offset:3").places(), []);
    // A bound inside the aborted batch, with nothing after it.
    assert_eq!(service.read(&topic, "to=offset:5").places(), spans(&[(0, 3)]));
    let uncommitted = service.read(&topic, "isolation=read_uncommitted").places();
    assert_eq!(uncommitted, [0, 1, 2, 4, 5].map(|offset| (0, offset)));
}

#[test]
fn an_open_transaction_bounds_latest_and_holds_up_a_later_end() {
    let kafka = support::fixtures();
    let service = Service::builder().brokers(&kafka.brokers).args(["--broker-timeout", "3s"]).start();
    let topic = kafka.filled_topic(&[2]);
    let mut transaction = kafka.transaction();
    transaction.send(&topic, Record::numbered(0, 1));
    kafka.fill(&topic, &[5]);
    let options = format!("reference_group={}", kafka.group(&topic, &[(0, 8)]));

    assert_eq!(service.read(&topic, "to=latest").places(), spans(&[(0, 2)]));
    assert_eq!(service.read(&topic, "isolation=read_uncommitted").places(), spans(&[(0, 8)]));
    let held = service.read(&topic, &options);
    let resume = held.failure("open_transaction")["resume"].as_str().unwrap().to_owned();
    assert_eq!(support::http::places(&held.lines()), spans(&[(0, 2)]));

    let waiting = service.stream(&resume);
    transaction.commit();
    assert_eq!(waiting.finish().places(), spans(&[(2, 8)]));
}

#[test]
fn a_compacted_log_is_read_as_kafkas_own_consumer_reads_it() {
    let (kafka, service) = support::start();
    let settings =
        [("cleanup.policy", "compact"), ("min.cleanable.dirty.ratio", "0"), ("segment.ms", "60000")];
    let topic = kafka.topic_with(1, &settings);
    let old = |key| Record::new("x").key(key).at(now_ms() - 3_600_000);
    kafka.produce(&topic, ["a", "b", "c", "b", "b", "b", "c", "b"].map(old));
    kafka.produce(&topic, [Record::new("closes the segment").key("z")]);
    eventually("the cleaner", || service.read(&topic, "").places().len() == 4);

    let options = ["--topic", &topic, "--partition", "0", "--offset", "earliest", "--max-messages", "4"];
    let kafkas =
        kafka.tool(jars::CONSOLE_CONSUMER, &[&options[..], &["--property", "print.offset=true"]].concat());
    let offsets =
        kafkas.lines().filter_map(|line| line.strip_prefix("Offset:")?.split('\t').next()?.parse().ok());
    assert_eq!(service.read(&topic, "").places(), offsets.map(|offset| (0, offset)).collect::<Vec<_>>());
    // Both bounds lie in gaps, which is no loss.
    assert_eq!(service.read(&topic, "to=offset:4").places(), [(0, 0)]);
    assert_eq!(service.read(&topic, "from=offset:2&to=offset:5").places(), []);
}

#[test]
fn a_fast_producer_does_not_move_the_end() {
    let (kafka, service) = support::start();
    let topic = bulk::topic(&kafka);
    let stream = service.stream(&format!("/v1/topics/{topic}/records"));
    let done = AtomicBool::new(false);
    let answer = thread::scope(|scope| {
        scope.spawn(|| {
            let (mut producer, started) = (kafka.producer(&[]), Instant::now());
            while !done.load(Ordering::Relaxed) && started.elapsed() < PATIENCE {
                producer.send(&topic, Record::numbered(0, 100).chain(Record::numbered(1, 100)));
            }
        });
        eventually("new records", || kafka.log(&topic, 1).end > bulk::EACH);
        let answer = stream.finish();
        done.store(true, Ordering::Relaxed);
        answer
    });
    assert!(answer.places() == bulk::all_places());
}

#[test]
fn every_codec_is_read() {
    let (kafka, service) = support::start();
    let topic = kafka.topic(1);
    let codecs = ["none", "gzip", "snappy", "lz4", "zstd"];
    for codec in codecs {
        kafka.producer(&[("compression.type", codec)]).send(&topic, vec![Record::new(codec.repeat(100)); 20]);
    }
    let values: Vec<_> =
        service.read(&topic, "").records().iter().map(|record| record["value"].clone()).collect();
    assert_eq!(values, codecs.iter().flat_map(|codec| vec![codec.repeat(100); 20]).collect::<Vec<_>>());
}

#[test]
fn a_record_of_ten_megabytes_is_delivered() {
    let (kafka, service) = support::start();
    let topic = kafka.topic_with(1, &[("max.message.bytes", "20000000")]);
    let values = ["before".to_owned(), "x".repeat(10_000_000), "after".to_owned()];
    kafka.produce(&topic, values.iter().map(Record::new));
    let records = service.read(&topic, "").records();
    assert!(records.iter().map(|record| record["value"].as_str().unwrap()).eq(&values));
}

#[test]
fn zstd_batches_that_expand_a_thousandfold_are_delivered() {
    let (kafka, service) = support::start();
    let topic = kafka.topic(1);
    let one_batch = [("compression.type", "zstd"), ("batch.size", "150000000"), ("linger.ms", "60000")];
    for megabytes in [40, 70, 99] {
        let count = megabytes.to_string();
        let mut producer = kafka.producer(&[&one_batch[..], &[("batch.num.messages", &count)]].concat());
        producer.send(&topic, vec![Record::new("x".repeat(1_000_000)); megabytes]);
    }
    assert_eq!(service.read(&topic, "value_format=none").places(), spans(&[(0, 209)]));
}
