//! What the recorder costs, with every commit and every log's end moving between two samples.

use std::thread;
use std::time::Instant;

use super::groups::{PARTITIONS, TOPICS};
use crate::Bench;
use crate::race::{Entry, print_row, time};
use crate::store::{BATCHES, Store};
use crate::support::past::Recording;
use crate::support::{Fixtures, Record, Service, eventually, wire};

/// A whole chain, so that its first frame counts as much as it does in a day.
const SAMPLES: i64 = 64;
const SAMPLES_A_DAY: f64 = 8640.0;
const TIMED_SAMPLES: i64 = 6;
/// Between two samples, each partition gets this many records, and each group consumes up to twice as many.
const RECORDS_A_STEP: usize = 200;
const CONNECTIONS: usize = 32;

pub fn run(bench: &Bench) {
    let count = bench.options.scaled(1000);
    let store = Store::apart(&format!("recorder-{count}"));
    let (kafka, work) = (&store.kafka, format!("{count} groups × {PARTITIONS}"));
    let mut world = World::new(kafka, count);
    let idle = Service::start(&kafka.brokers);
    eventually("readiness", || idle.get("/readyz").status == 200);

    // Stopped while the world moves, so that each sample has all to store.
    let recording = Recording::every("100ms");
    let samples =
        || if kafka.leaders(&recording.topic).is_empty() { 0 } else { kafka.log(&recording.topic, 0).end };
    let quick = recording.replica(&kafka.brokers);
    eventually("the first sample", || samples() > 0);
    while samples() < SAMPLES {
        quick.signal("STOP");
        let before = samples();
        world.step();
        quick.signal("CONT");
        eventually("a sample", || samples() > before);
    }
    drop(quick);
    let megabytes = store.bytes_of(&recording.topic) as f64 / samples() as f64 * SAMPLES_A_DAY / 1e6;

    let service = Recording { topic: recording.topic.clone(), every: "10s" }.replica(&kafka.brokers);
    let before = samples();
    eventually("a sample", || samples() > before);
    let (began, start_up) = (Instant::now(), service.usage().cpu);
    for _ in 0..TIMED_SAMPLES {
        let before = samples();
        world.step();
        eventually("a sample", || samples() > before);
    }
    let (usage, idle) = (service.usage(), idle.usage());
    let share = (usage.cpu - start_up).div_duration_f64(began.elapsed()) * 100.0;
    print_row(["no recorder", "kafspan", "", "", "", &format!("{:.0}", idle.peak_mib)]);
    print_row([&format!("{work}: start"), "kafspan", "", "", &time(start_up), ""]);
    let stored = format!("{megabytes:.0} MB/day");
    print_row([
        &format!("{work}: recording"),
        "kafspan",
        &stored,
        "",
        &format!("{share:.2}%"),
        &format!("{:.0}", usage.peak_mib),
    ]);

    let history = Entry::kafspan(
        &service,
        &format!("/v1/groups/{}/history?from=-1h&step=10s", world.groups[0].0),
        &[],
        360,
    );
    bench.race(&format!("{work}: history"), [history.counted_by("jq '.points | length'")]);
    kafka.delete_topic(&recording.topic);
    world.topics.iter().for_each(|topic| kafka.delete_topic(topic));
}

struct World<'a> {
    kafka: &'a Fixtures,
    topics: Vec<String>,
    end: i64,
    /// Each with its commits.
    groups: Vec<(String, Vec<(i32, i64)>)>,
}

impl<'a> World<'a> {
    fn new(kafka: &'a Fixtures, count: usize) -> Self {
        let topics = (0..TOPICS).map(|_| kafka.topic(PARTITIONS as i32)).collect();
        let group = |number| {
            (format!("recorded-{number}"), (0..PARTITIONS as i32).map(|partition| (partition, 0)).collect())
        };
        let mut world = Self { kafka, topics, end: 0, groups: (0..count).map(group).collect() };
        world.step();
        world
    }

    fn step(&mut self) {
        let mut producer = self.kafka.producer(&[BATCHES[0], ("linger.ms", "2")]);
        for topic in &self.topics {
            producer.send(
                topic,
                (0..PARTITIONS as i32).flat_map(|partition| Record::numbered(partition, RECORDS_A_STEP)),
            );
        }
        self.end += RECORDS_A_STEP as i64;
        let (kafka, topics, end, share) =
            (self.kafka, &self.topics, self.end, self.groups.len().div_ceil(CONNECTIONS));
        thread::scope(|scope| {
            for (groups, first) in self.groups.chunks_mut(share).zip((0..).step_by(share)) {
                scope.spawn(move || {
                    let mut socket = wire::connect(&kafka.brokers);
                    for ((group, commits), number) in groups.iter_mut().zip(first..) {
                        for (_, offset) in commits.iter_mut() {
                            *offset = end.min(*offset + fastrand::i64(1..2 * RECORDS_A_STEP as i64));
                        }
                        wire::commit(&mut socket, group, &topics[number % TOPICS], commits, -1);
                    }
                });
            }
        });
    }
}
