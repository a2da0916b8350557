//! What real consumers that lag have processed between two times, against what kafspan says that they did.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::producer::{BaseProducer, Producer};
use rdkafka::{Message, Offset, TopicPartitionList};
use serde_json::json;

use crate::support::fixtures::{PATIENCE, moment};
use crate::support::past::{Recording, hiding_the_offsets_topic, millis};
use crate::support::{Fixtures, Kafka, Service, eventually, eventually_some, jars, unique, wire};

const RECORDS: [usize; 3] = [150, 90, 30];

type Place = (String, i32, i64);

/// A consumer's own log: each moment that it noted, with all that it had committed by then.
type Diary = Vec<(i64, BTreeSet<Place>)>;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Manner {
    Classic,
    NewProtocol,
    Transactional,
}

/// Works through the topics, commits after a random number of records, and notes random moments.
fn consume(
    kafka: &Fixtures,
    group: &str,
    topics: &[String],
    manner: Manner,
    random: &mut fastrand::Rng,
) -> Diary {
    let protocol = if manner == Manner::NewProtocol { "consumer" } else { "classic" };
    let properties = [
        ("group.id", group),
        ("group.protocol", protocol),
        ("enable.auto.commit", "false"),
        ("auto.offset.reset", "earliest"),
    ];
    let consumer: BaseConsumer = kafka.client(&properties).create().unwrap();
    consumer.subscribe(&Vec::from_iter(topics.iter().map(String::as_str))).unwrap();
    let producer: BaseProducer = kafka.client(&[("transactional.id", group)]).create().unwrap();
    producer.init_transactions(PATIENCE).unwrap();
    let commit = |next: &BTreeMap<(String, i32), i64>, is_aborted: bool| {
        let offsets = next.iter().map(|(at, &offset)| (at.clone(), Offset::Offset(offset))).collect();
        let offsets = TopicPartitionList::from_topic_map(&offsets).unwrap();
        if manner != Manner::Transactional {
            return consumer.commit(&offsets, CommitMode::Sync).unwrap();
        }
        producer.begin_transaction().unwrap();
        producer
            .send_offsets_to_transaction(&offsets, &consumer.group_metadata().unwrap(), PATIENCE)
            .unwrap();
        if is_aborted { producer.abort_transaction(PATIENCE) } else { producer.commit_transaction(PATIENCE) }
            .unwrap();
        // This waits for the marker.
        consumer.committed_offsets(offsets, PATIENCE).unwrap();
    };

    let (mut diary, mut processed, mut committed, mut next) =
        (Diary::new(), BTreeSet::new(), BTreeSet::new(), BTreeMap::new());
    while processed.len() < topics.len() * RECORDS.iter().sum::<usize>() {
        let record = eventually_some("a record", || consumer.poll(PATIENCE)).unwrap();
        processed.insert((record.topic().to_owned(), record.partition(), record.offset()));
        next.insert((record.topic().to_owned(), record.partition()), record.offset() + 1);
        // The work, which is what makes it lag.
        std::thread::sleep(Duration::from_millis(5));
        if random.u8(..12) == 0 {
            let is_aborted = manner == Manner::Transactional && random.u8(..4) == 0;
            commit(&next, is_aborted);
            if !is_aborted {
                committed.clone_from(&processed);
            }
        }
        if random.u8(..10) == 0 {
            diary.push((moment(), committed.clone()));
        }
    }
    diary
}

fn read(service: &Service, group: &str, topics: &[String], from: i64, to: i64) -> BTreeSet<Place> {
    let places = |topic: &String| {
        let options = format!(
            "reference_group={group}&from=committed:{from}&to=committed:{to}&if_uncommitted=earliest&if_end_uncommitted=earliest"
        );
        let places = service.read(topic, &options).places().into_iter();
        Vec::from_iter(places.map(|(partition, offset)| (topic.clone(), partition, offset)))
    };
    topics.iter().flat_map(places).collect()
}

#[test]
fn random_windows_equal_the_consumers_log_and_the_recorders_hold_it() {
    let broker = Kafka::start().unwrap();
    let kafka = Fixtures::new(&broker.brokers());
    let topics = [(); 3].map(|()| kafka.filled_topic(&RECORDS));
    let proxy = hiding_the_offsets_topic(&kafka.brokers);
    let (exact, sampled) =
        (Service::start(&kafka.brokers), Recording::every("100ms").replica(&proxy.brokers()));
    sampled.sampled(&kafka.group(&topics[0], &[(0, 0)]), RECORDS[0] as i64);
    let mut random = fastrand::Rng::with_seed(17);
    for manner in [Manner::Classic, Manner::NewProtocol, Manner::Transactional] {
        let group = unique("group");
        let diary = consume(&kafka, &group, &topics, manner, &mut random);
        let (mut records, mut surplus) = (0, 0);
        for _ in 0..25 {
            let mut moments = [(); 2].map(|()| &diary[random.usize(..diary.len())]);
            moments.sort_by_key(|(time, _)| *time);
            let [(from, before), (to, after)] = moments;
            let (expected, held) = (after - before, read(&sampled, &group, &topics, *from, *to));
            assert_eq!(read(&exact, &group, &topics, *from, *to), expected, "{manner:?} from {from} to {to}");
            assert!(held.is_superset(&expected), "{manner:?} from {from} to {to}");
            (records, surplus) = (records + expected.len(), surplus + held.len() - expected.len());
        }
        assert!(surplus < records, "{manner:?}: the recorder added {surplus} to {records}");
    }
}

#[test]
fn while_the_offsets_topic_is_compacted_each_answer_is_right_or_refused() {
    let properties =
        "offsets.topic.num.partitions=1\nlog.cleaner.backoff.ms=20\nlog.cleaner.min.cleanable.ratio=0.01";
    let broker = Kafka::builder().properties(properties).start().unwrap();
    let kafka = Fixtures::new(&broker.brokers());
    let topic = kafka.filled_topic(&[5000, 5000, 0]);
    let [busy, stopped] = [(); 2].map(|()| kafka.group(&topic, &[(0, 0), (1, 7)]));
    let settings = "segment.ms=400,delete.retention.ms=100";
    kafka.tool(jars::CONFIGS, &["--alter", "--topic", "__consumer_offsets", "--add-config", settings]);
    let (plain, recording) =
        (Service::start(&kafka.brokers), Recording::every("100ms").replica(&kafka.brokers));
    let began = recording.sampled(&busy, 9993);
    let stood = |service: &Service, group: &str, time: i64| {
        service.post(
            "/v1/jobs",
            &json!({"topic": topic, "reference_group": group, "to": format!("committed:{time}")}),
        )
    };

    let (mut socket, mut random) = (wire::connect(&kafka.brokers), fastrand::Rng::with_seed(17));
    let (mut moments, mut exact, mut refused) = (Vec::new(), 0, 0);
    // How many commits ago. It follows the cleaner, however fast the machine is.
    let mut back = 10;
    let mut ask = || {
        for _ in 0..10 {
            let offset = moments.len() as i64;
            wire::commit(&mut socket, &busy, &topic, &[(0, offset), (1, 7 + offset / 3)], -1);
            moments.push(moment());
        }
        let step = moments.len().saturating_sub(random.usize(back..=2 * back));
        let ends = |job: &serde_json::Value| {
            [0, 1].map(|partition| job["partitions"][partition]["to"].as_i64().unwrap())
        };
        let truth = [step as i64, 7 + step as i64 / 3];
        match stood(&plain, &busy, moments[step]) {
            answer if answer.status == 409 => {
                let problem = answer.problem(409, "history_unavailable");
                assert!(millis(&problem["known_since"]) > moments[step], "{problem}");
                (refused, back) = (refused + 1, (back / 2).max(1));
            }
            answer => {
                assert_eq!(ends(&answer.ok()), truth);
                (exact, back) = (exact + 1, (2 * back).min(moments.len()));
            }
        }
        let held = ends(&stood(&recording, &busy, moments[step]).ok());
        assert!(held[0] >= truth[0] && held[1] >= truth[1]);
        exact.min(refused)
    };
    (1..=40).for_each(|goal| eventually("another answer of each kind", || ask() >= goal));

    // The last commit of a partition is never compacted away, and an empty one needs none.
    assert_eq!(stood(&plain, &stopped, began).ok()["partitions"][1]["to"], 7);
    let history = plain.history(&busy, &format!("from={began}&step=100ms")).json();
    assert!(
        history["points"][0]["consumed"].is_null()
            && history["detail"].as_str().unwrap().contains("compacted")
    );
    let history = recording.history(&busy, &format!("from={began}&step=1h")).ok();
    assert!(history["points"][0]["consumed"].as_i64() > Some(moments.len() as i64), "{history}");
}
