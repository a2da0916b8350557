//! A broker that throttles kafspan is not a broker that fails.

use std::time::{Duration, Instant};
use std::{iter, thread};

use crate::support::{self, Fixtures, Record, Service, jars, spans, unique};

/// A service whose client id has a quota of its own.
fn throttled(kafka: &Fixtures, bytes_per_second: u32, broker_timeout: &str) -> Service {
    let (client, quota) = (unique("throttled"), format!("consumer_byte_rate={bytes_per_second}"));
    let alter = ["--alter", "--entity-type", "clients", "--entity-name", &client, "--add-config", &quota];
    kafka.tool(jars::CONFIGS, &alter);
    let flags = ["-X", &format!("client.id={client}"), "--broker-timeout", broker_timeout];
    Service::builder().brokers(&kafka.brokers).args(flags).start()
}

#[test]
fn reads_wait_for_a_quota_and_their_progress_says_so() {
    let kafka = support::fixtures();
    let topic = kafka.topic(1);
    let records = iter::repeat_n(Record::new("x".repeat(1000)), 400);
    kafka.producer(&[("batch.size", "50000")]).send(&topic, records);
    // Kafka averages over ten seconds. So five reads pass at once, and the others wait for about as long.
    let service = throttled(&kafka, 200_000, "4s");
    let answers = thread::scope(|scope| {
        let readers = [(); 8].map(|()| scope.spawn(|| service.read(&topic, "events=true&value_format=none")));
        readers.map(|reader| reader.join().unwrap())
    });
    for answer in &answers {
        assert_eq!(answer.places(), spans(&[(0, 400)]));
    }
    let mut lines = answers.iter().flat_map(|answer| answer.lines());
    assert!(lines.any(|line| line["progress"]["quota_wait_ms"].as_u64() > Some(0)));
}

#[test]
fn a_batch_that_the_quota_never_lets_through_is_a_late_timeout_that_names_it() {
    let kafka = support::fixtures();
    let topic = kafka.topic(1);
    kafka.produce(&topic, [Record::new("x".repeat(300_000))]);
    let service = throttled(&kafka, 20_000, "2s");
    let started = Instant::now();
    let error = service.read(&topic, "").failure("kafka_timeout");
    assert!(error["detail"].as_str().unwrap().contains("quota"), "{error}");
    assert!(started.elapsed() >= 10 * Duration::from_secs(2), "{:?}", started.elapsed());
}
