//! `skips` against what a real consumer then misses.

use std::collections::BTreeSet;

use fastrand::Rng;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::{Message, TopicPartitionList};
use serde_json::json;

use super::{NOON, stamped_topic};
use crate::support::fixtures::PATIENCE;
use crate::support::groups::{column, fields};
use crate::support::{self, Fixtures, unique};

/// What a consumer of the group with `auto.offset.reset=earliest` would read now. It commits nothing.
fn would_read(kafka: &Fixtures, group: &str, topic: &str, partitions: i32) -> BTreeSet<(i32, i64)> {
    let properties = [
        ("group.id", group),
        ("auto.offset.reset", "earliest"),
        ("enable.auto.commit", "false"),
        ("enable.partition.eof", "true"),
        ("fetch.wait.max.ms", "10"),
    ];
    let (consumer, mut all): (BaseConsumer, _) =
        (kafka.client(&properties).create().unwrap(), TopicPartitionList::new());
    all.add_partition_range(topic, 0, partitions - 1);
    consumer.assign(&all).unwrap();
    let (mut read, mut ended) = (BTreeSet::new(), BTreeSet::new());
    while ended.len() < partitions as usize {
        match consumer.poll(PATIENCE).expect("a record or an end") {
            Ok(record) => drop(read.insert((record.partition(), record.offset()))),
            Err(KafkaError::PartitionEOF(partition)) => drop(ended.insert(partition)),
            Err(error) => panic!("{error}"),
        }
    }
    read
}

#[test]
fn a_consumer_misses_exactly_the_skips_and_repeats_exactly_the_replays() {
    const PARTITIONS: i32 = 12;
    let ((kafka, service), random) = (support::start(), &mut Rng::with_seed(1));
    let topic = stamped_topic(&kafka, &[&Vec::from_iter(0..10)[..]; PARTITIONS as usize]);
    (0..PARTITIONS).step_by(2).for_each(|partition| kafka.trim(&topic, partition, random.i64(1..6)));
    let targets = [
        (NOON + 6000).to_string(),
        "offset:4".into(),
        "latest-2".into(),
        "earliest".into(),
        "current".into(),
    ];
    for (target, direction) in
        targets.iter().flat_map(|it| ["any", "back", "forward"].map(|direction| (it, direction)))
    {
        // No commit, one that has expired, one in the log, or one past its end.
        let commits = (0..PARTITIONS).map(|partition| (partition, random.i64(-4..14)));
        let group = kafka.group(&topic, &Vec::from_iter(commits.filter(|(_, offset)| *offset >= 0)));
        let before = would_read(&kafka, &group, &topic, PARTITIONS);
        let request = json!({"topics": [topic], "to": target, "direction": direction, "execute": true});
        let done = service.reset(&group, &request).ok();
        let after = would_read(&kafka, &group, &topic, PARTITIONS);
        let (missed, repeated) = (before.difference(&after).count(), after.difference(&before).count());
        assert_eq!(fields(&done, ["skips", "replays"]), json!([missed, repeated]), "{request}: {done}");
        assert!(direction != "back" || missed == 0);
    }
}

#[test]
fn a_time_does_not_pass_over_a_partition_without_a_commit_unless_the_group_has_none_at_all() {
    let (kafka, service) = support::start();
    let topic = stamped_topic(&kafka, &[&[0, 1, 2, 3], &[0, 1, 2, 3]]);
    let group = kafka.group(&topic, &[(0, 4)]);
    let mut request = json!({"topics": [topic], "to": NOON + 2000, "execute": true});
    let refusal = service.reset(&group, &request).problem(409, "would_skip");
    assert_eq!(column(&refusal, "skips"), json!([0, 2]));
    assert!(refusal["detail"].as_str().unwrap().contains("no commit"));

    request["direction"] = "back".into();
    assert_eq!(column(&service.reset(&group, &request).ok(), "left_alone"), json!([false, true]));
    assert_eq!(kafka.commits(&group, &topic), [Some(2), None]);

    let (new, request) =
        (unique("group"), json!({"topics": [topic], "to": NOON + 2000, "create": true, "execute": true}));
    assert_eq!(service.reset(&new, &request).ok()["skips"], 0);
    assert_eq!(kafka.commits(&new, &topic), [Some(2); 2]);
}
