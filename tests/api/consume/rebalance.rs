//! Members that share a topic with each other and with an ordinary consumer.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};

use super::{acknowledge, join, next_checkpoint, next_records};
use crate::support::{self, Service, Stream, eventually, jars, unique};

/// Reads a stream on a thread of its own, and keeps its lines.
struct Watched {
    job: String,
    lines: Arc<Mutex<Vec<Value>>>,
}

impl Watched {
    fn new(mut stream: Stream) -> Self {
        let watched = Self { job: stream.job(), lines: Arc::default() };
        let lines = watched.lines.clone();
        thread::spawn(move || {
            std::iter::from_fn(|| stream.line()).for_each(|line| lines.lock().unwrap().push(line))
        });
        watched
    }

    fn partitions(&self) -> BTreeSet<i32> {
        let mut owned = BTreeSet::new();
        for line in self.lines.lock().unwrap().iter() {
            let named = |change: &str| -> Vec<_> {
                line[change]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .map(|row| row["partition"].as_i64().unwrap() as i32)
                    .collect()
            };
            named("revoked").iter().for_each(|partition| assert!(owned.remove(partition)));
            named("assigned").into_iter().for_each(|partition| assert!(owned.insert(partition)));
        }
        owned
    }

    /// The records since the given number of lines, and the checkpoint that follows them, once it has come.
    fn since(&self, lines: usize) -> Option<(Vec<(i32, i64)>, Value)> {
        let all = self.lines.lock().unwrap();
        let checkpoint = all[lines..].last()?.get("checkpoint")?.clone();
        Some((super::delivered(&all[lines..]), checkpoint))
    }

    fn mark(&self) -> usize {
        self.lines.lock().unwrap().len()
    }
}

fn split_six_partitions(properties: &[(&str, &str)]) {
    let (kafka, service) = support::start();
    let (topic, group) = (kafka.topic(6), unique("shared"));
    let ordinary = kafka.member_with(&group, &topic, properties);
    service
        .post(&format!("/v1/groups/{group}/consume"), &json!({"topics": [topic]}))
        .problem(409, "group_active");
    let [leaver, stayer] =
        [(); 2].map(|()| Watched::new(join(&service, &group, json!({"topics": [topic], "share": true}))));
    let shares = |watched: &[&Watched]| {
        let shares: Vec<_> = watched
            .iter()
            .map(|one| one.partitions())
            .chain([ordinary.partitions().into_iter().collect()])
            .collect();
        let even = shares.iter().all(|share| share.len() == 6 / shares.len());
        even && shares.iter().flatten().collect::<BTreeSet<_>>().len() == 6
    };
    eventually("three even shares", || shares(&[&leaver, &stayer]));

    // The leaver acknowledges three records of each partition, and gets two more that it does not.
    let (left, start) = (leaver.partitions(), leaver.mark());
    let counts =
        |count| (0..6).map(|partition| if left.contains(&partition) { count } else { 0 }).collect::<Vec<_>>();
    kafka.fill(&topic, &counts(3));
    let (_, checkpoint) =
        support::eventually_some("six records", || leaver.since(start).filter(|(got, _)| got.len() == 6));
    acknowledge(&service, &leaver.job, &checkpoint).ok();
    kafka.fill(&topic, &counts(2));
    eventually("four more", || leaver.since(start).is_some_and(|(got, _)| got.len() == 10));
    let start = stayer.mark();
    service.delete(&format!("/v1/jobs/{}", leaver.job)).ok();
    eventually("two even shares", || shares(&[&stayer]));

    let expected_commits: Vec<_> = (0..6).map(|partition| left.contains(&partition).then_some(3)).collect();
    assert_eq!(kafka.commits(&group, &topic), expected_commits);
    drop(ordinary);
    let expected: BTreeSet<_> = left.iter().flat_map(|&partition| [(partition, 3), (partition, 4)]).collect();
    eventually("the rest to be delivered again", || {
        stayer.since(start).is_some_and(|(got, _)| BTreeSet::from_iter(got) == expected)
    });
}

#[test]
fn two_streams_and_an_eager_consumer_split_six_partitions() {
    split_six_partitions(&[("heartbeat.interval.ms", "200")]);
}

#[test]
fn two_streams_and_a_cooperative_consumer_split_six_partitions() {
    split_six_partitions(&[
        ("heartbeat.interval.ms", "200"),
        ("partition.assignment.strategy", "cooperative-sticky"),
    ]);
}

#[test]
fn two_streams_and_a_consumer_on_the_new_protocol_split_six_partitions() {
    if !jars::is_before(4, 0) {
        return split_six_partitions(&[("group.protocol", "consumer")]);
    }
    // Before Kafka 4 the protocol is refused, with the mend.
    let (kafka, service) = support::start();
    let options = json!({"topics": [kafka.topic(1)], "protocol": "consumer"});
    let answer = service.post(&format!("/v1/groups/{}/consume", unique("early")), &options);
    assert!(answer.text().contains("Choose the `protocol`"), "{answer:?}");
}

#[test]
fn a_checkpoint_is_stale_for_the_partitions_lost_since() {
    let (kafka, service) = support::start();
    let (topic, group) = (kafka.filled_topic(&[2, 2]), unique("analytics"));
    let options = json!({"topics": [topic], "protocol": "cooperative"});
    let mut first = join(&service, &group, options.clone());
    next_records(&mut first, 4);
    let checkpoint = next_checkpoint(&mut first);
    let mut second = join(&service, &group, options);
    let lost = first.line_with("revoked")["revoked"].clone();
    let moved = lost[0]["partition"].as_i64().unwrap() as i32;

    assert_eq!(acknowledge(&service, &first.job(), &checkpoint).ok()["stale"], lost);
    assert_eq!(kafka.commits(&group, &topic), [0, 1].map(|partition| (partition != moved).then_some(2)));
    assert_eq!(next_records(&mut second, 2), [(moved, 0), (moved, 1)]);
}

#[test]
fn a_rebalance_does_not_move_a_start_at_the_end_past_unacknowledged_records() {
    let kafka = support::fixtures();
    let service = Service::start(&support::shared_brokers());
    let (topic, other, group) = (kafka.filled_topic(&[2]), kafka.topic(1), unique("analytics"));
    let mut stream = join(&service, &group, json!({"topics": [topic], "if_uncommitted": "latest"}));
    kafka.fill(&topic, &[1]);
    assert_eq!(next_records(&mut stream, 1), [(0, 2)]);
    let _newcomer = join(&service, &group, json!({"topics": [other]}));
    stream.line_with("revoked");
    assert_eq!(next_records(&mut stream, 1), [(0, 2)]);
}
