//! Kafka 3.6 and 3.7 give a read from tiered storage only as long as its fetch is willing to wait. They then
//! interrupt it, which can close an index that all consumers share (KAFKA-15776, KAFKA-15931).

use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{env, iter};

use rdkafka::admin::TopicReplication;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::{Message, Offset, TopicPartitionList};
use xtask::process::{self, Scratch};
use xtask::workspace;

use crate::support::groups::{column, samples, series};
use crate::support::{Fixtures, Kafka, Record, Service, eventually, jars, spans};

const RELEASE: &str = "3.7.2";
const TOPIC: &str = "archive";
const EACH: i64 = 300;

fn cluster(folder: &Path) -> Kafka {
    let storage = jars::tests_of("kafka-storage", RELEASE).unwrap();
    let libraries = env::join_paths([&jars::of(RELEASE).unwrap(), &storage]).unwrap();
    let source = workspace::root().join("tests/e2e/tiered_storage/SlowStorage.java");
    process::output(
        Command::new("javac")
            .args(["-Xlint:all,-path,-classfile", "-Werror", "-proc:none", "-cp"])
            .arg(libraries)
            .arg("-d")
            .arg(folder)
            .arg(source),
    )
    .unwrap();
    let properties = format!(
        "remote.log.storage.system.enable=true
remote.log.storage.manager.class.name=SlowStorage
remote.log.storage.manager.impl.prefix=rsm.config.
remote.log.metadata.manager.impl.prefix=rlmm.config.
remote.log.metadata.manager.listener.name=PLAINTEXT
rsm.config.dir={}/remote
rlmm.config.remote.log.metadata.topic.replication.factor=1
rlmm.config.remote.log.metadata.topic.num.partitions=1
remote.log.manager.task.interval.ms=500
log.retention.check.interval.ms=500",
        folder.display()
    );
    let builder = Kafka::builder().release(RELEASE).class_path(&storage).class_path(folder);
    builder.properties(&properties).data(folder).start().unwrap()
}

/// Reads one partition to its end as an application would, at `read_committed`.
fn assert_another_consumer_reads(kafka: &Fixtures, partition: i32) {
    let consumer: BaseConsumer = kafka.client(&[("group.id", "another")]).create().unwrap();
    let mut start = TopicPartitionList::new();
    start.add_partition_offset(TOPIC, partition, Offset::Offset(0)).unwrap();
    consumer.assign(&start).unwrap();
    for offset in 0..EACH {
        let polled = consumer.poll(Duration::from_secs(20)).map(|record| record.map(|it| it.offset()));
        assert_eq!(polled, Some(Ok(offset)), "partition {partition}");
    }
}

#[test]
fn remote_records_are_probed_and_read_without_harm_to_other_consumers() {
    let folder = Scratch::new().unwrap();
    let cluster = cluster(folder.path());
    let kafka = Fixtures::new(&cluster.brokers());
    let tiered =
        [("remote.storage.enable", "true"), ("segment.bytes", "100000"), ("local.retention.ms", "1000")];
    kafka.create_topic(TOPIC, 3, TopicReplication::Fixed(1), &tiered);
    let records =
        |partition| iter::repeat_n(Record::new("x".repeat(1000)).partition(partition), EACH as usize);
    kafka.producer(&[("batch.size", "30000")]).send(TOPIC, (0..3).flat_map(records));
    let group = kafka.group(TOPIC, &[(0, 1), (1, 1), (2, 1)]);
    for partition in 0..3 {
        let first = folder.path().join(format!("data-1/{TOPIC}-{partition}/00000000000000000000.log"));
        assert!(first.parent().unwrap().exists());
        eventually("the first segment to leave the broker's disk", || !first.exists());
    }

    let service = Service::start(&kafka.brokers);
    let (page, lag) = (service.get("/metrics"), service.lag(&group, ""));
    (0..3).for_each(|partition| assert_another_consumer_reads(&kafka, partition));
    let (page, time_lags) = (samples(&page), column(&lag.ok(), "time_lag_ms"));
    for partition in 0..3 {
        assert!(time_lags[partition as usize].as_i64() > Some(0), "{lag:?}");
        assert!(page.contains_key(&series("kafspan_time_lag_seconds", &group, TOPIC, partition)), "{page:?}");
    }
    assert_eq!(service.read(TOPIC, "").places(), spans(&[(0, EACH); 3]));
}
