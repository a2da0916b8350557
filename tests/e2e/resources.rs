//! Memory, threads and descriptors stay bounded, whatever the topic and the client.

use std::process::Command;

use rdkafka::admin::TopicReplication;

use crate::support::{self, Fixtures, Kafka, Record, Service, bulk, eventually};

#[test]
fn one_read_stays_under_128_mib_with_a_fast_or_a_slow_client() {
    // Its own broker, whose disk is given back afterwards.
    let cluster = Kafka::start().unwrap();
    let kafka = Fixtures::new(&cluster.brokers());
    let mut peaks = Vec::new();
    // Each would take several hundred MiB if it were all fetched at once.
    for (topic, partitions, records, bytes, codec) in [
        ("large-values", 6, 40_000, 10_000, "none"),
        ("tiny-values", 6, 1_000_000, 1, "lz4"),
        ("compressible", 6, 40_000, 10_000, "zstd"),
        ("wide", 300, 40_000, 10_000, "lz4"),
    ] {
        kafka.create_topic(topic, partitions, TopicReplication::Fixed(1), &[]);
        let record = Record::new("x".repeat(bytes));
        let spread = (0..records).map(|n| record.clone().partition(n % partitions));
        kafka.producer(&[("compression.type", codec), ("linger.ms", "50")]).send(topic, spread);

        let service = Service::start(&kafka.brokers);
        let url = service.url(&format!("/v1/topics/{topic}/records?value_format=text"));
        // The client stands still at first, and then reads as fast as it can.
        let script = r#"set -o pipefail; curl -fsS --noproxy '*' "$0" | { sleep 2; wc -l; }"#;
        let lines = xtask::process::output(Command::new("bash").args(["-c", script, &url])).unwrap();
        assert_eq!(lines.trim(), records.to_string());
        peaks.push((topic, service.usage().peak_mib));
    }
    assert!(peaks.iter().all(|&(_, peak)| peak < 128.0), "{peaks:?}");
}

#[test]
fn abandoned_reads_leave_nothing_behind() {
    let service = Service::start(&support::shared_brokers());
    let path = format!("/v1/topics/{}/records", bulk::shared_topic());
    let abandon = |reads: usize| {
        for _ in 0..reads {
            let job = {
                let mut stream = service.stream(&path);
                stream.line_with("offset");
                format!("/v1/jobs/{}", stream.job())
            };
            eventually("the read to end", || service.get(&job).ok()["state"] != "running");
        }
    };
    abandon(20);
    let plateau = service.usage();
    abandon(100);
    // The slack is a few more spare connections, where a leak would be a hundred of something.
    eventually(&format!("usage to return to {plateau:?} from {:?}", service.usage()), || {
        let now = service.usage();
        now.threads <= plateau.threads
            && now.descriptors <= plateau.descriptors + 15
            && now.resident_mib <= plateau.peak_mib + 48.0
    });
}
