//! Reads of topics, clusters and answers unlike those of the `read` suite.

use std::time::Duration;

use serde_json::Value;
use xtask::process;

use super::read::Source;
use crate::race::{self, Entry};
use crate::store::{BATCHES, Store};
use crate::support::fixtures::now_ms;
use crate::support::{Proxy, Record, Service, Verdict, eventually};
use crate::{Bench, orders};

const WORLDLY: &[&str] =
    &["Wasserkocher", "größer", "théière", "чайник", "весы", "水壶", "コーヒー", "ميزان", "☕", "🫖"];

/// Makes the topic of this name with about this many records, and says how many a reader will get.
type Make = fn(&Store, &str, usize) -> usize;

const SHAPES: &[(&str, usize, Make)] = &[
    ("1-partition", 2_000_000, |store, topic, count| {
        plain(store, topic, 1, &[], orders::records(count, 100))
    }),
    ("1000-partitions", 2_000_000, |store, topic, count| {
        plain(store, topic, 1000, &[("queue.buffering.max.messages", "1000000")], orders::records(count, 100))
    }),
    ("1-record-batches", 200_000, |store, topic, count| {
        plain(store, topic, 6, &[("batch.num.messages", "1")], orders::records(count, 100))
    }),
    ("1MB-records", 400, |store, topic, count| {
        plain(store, topic, 6, &[], orders::records(count, 1_000_000))
    }),
    ("20-headers", 400_000, |store, topic, count| {
        let tag = |record: Record, n| record.header(&format!("x-tag-{n}"), format!("value-{n}"));
        plain(store, topic, 6, &[], orders::records(count, 100).map(|record| (0..20).fold(record, tag)))
    }),
    ("binary", 400_000, |store, topic, count| {
        let noise = orders::records_with(count, |random, _| (0..1000).map(|_| random.u8(..)).collect());
        plain(store, topic, 6, &[], noise)
    }),
    ("non-ascii", 400_000, |store, topic, count| {
        let worldly = orders::records_with(count, |random, n| orders::value(random, n, 1000, WORLDLY).into());
        plain(store, topic, 6, &[], worldly)
    }),
    ("pretty-printed", 400_000, |store, topic, count| {
        let pretty = orders::records_with(count, |random, n| {
            let order: Value = serde_json::from_str(&orders::value(random, n, 600, orders::ENGLISH)).unwrap();
            serde_json::to_vec_pretty(&order).unwrap()
        });
        plain(store, topic, 6, &[], pretty)
    }),
    ("gzip", 400_000, |store, topic, count| {
        plain(store, topic, 6, &[("compression.type", "gzip")], orders::records(count, 1000))
    }),
    ("snappy", 400_000, |store, topic, count| {
        plain(store, topic, 6, &[("compression.type", "snappy")], orders::records(count, 1000))
    }),
    ("highly-compressible", 400_000, |store, topic, count| {
        let same = orders::records_with(count, |_, _| format!(r#"{{"pad":"{}"}}"#, "x".repeat(990)).into());
        plain(store, topic, 6, &[("compression.type", "zstd"), ("batch.size", "1000000")], same)
    }),
    ("transactions", 2_000_000, transactions),
    ("compacted", 500_000, compacted),
];

pub fn run(bench: &Bench) {
    for &(work, count, make) in SHAPES.iter().filter(|(work, ..)| bench.options.wants(work)) {
        let count = bench.options.scaled(count);
        let topic = format!("{work}-{count}");
        let records = make(&bench.store, &topic, count);
        let source = Source { brokers: bench.store.kafka.brokers.clone(), topic, records };
        read(bench, work, &source);
        if ["1000-partitions", "highly-compressible"].contains(&work) {
            stalled_clients(&format!("{work}, 16 stalled"), &source);
        }
    }

    let usual = |store| Source::orders(store, bench.options.scaled(1_000_000), 1000, "lz4");
    if bench.options.wants("16 stalled") {
        stalled_clients("16 stalled", &usual(&bench.store));
    }
    for millis in [1, 3, 20] {
        let work = format!("{millis} ms away");
        if bench.options.wants(&work) {
            let proxy = Proxy::start(&bench.store.kafka.brokers).unwrap();
            proxy.judge(move |_, _| Verdict::Delay(Duration::from_millis(millis)));
            read(bench, &work, &Source { brokers: proxy.brokers(), ..usual(&bench.store) });
        }
    }
    for codec in ["gzip", "zstd"] {
        let work = format!("answer in {codec}");
        if bench.options.wants(&work) {
            let source = usual(&bench.store);
            let service = Service::start(&source.brokers);
            let options = ["--compressed", "--header", &format!("Accept-Encoding: {codec}")];
            let kafspan = Entry::kafspan(&service, &source.path(), &options, source.records);
            bench.race(&work, [kafspan].into_iter().chain(source.peers(bench)));
        }
    }
    if bench.options.wants("3 brokers") {
        let store = Store::open(3);
        read(bench, "3 brokers", &usual(&store));
    }
}

fn read(bench: &Bench, work: &str, source: &Source) {
    let service = Service::start(&source.brokers);
    bench.race(work, [source.kafspan(&service)].into_iter().chain(source.peers(bench)));
}

/// Memory once every read slot is held by a client that has stopped reading.
fn stalled_clients(work: &str, source: &Source) {
    let service = Service::start(&source.brokers);
    let streams = [(); 16].map(|()| service.stream(&source.path()));
    assert!(streams.iter().all(|stream| stream.answer.status == 200));
    let mut before = 0.0;
    eventually("memory to settle", || {
        std::thread::sleep(Duration::from_secs(2));
        let peak = service.usage().peak_mib;
        peak < std::mem::replace(&mut before, peak) + 1.0
    });
    race::print_row([work, "kafspan", "", "", "", &format!("{before:.0}")]);
}

fn plain(
    store: &Store,
    topic: &str,
    partitions: i32,
    properties: &[(&str, &str)],
    records: impl Iterator<Item = Record>,
) -> usize {
    let count = records.size_hint().0;
    store.filled(topic, partitions, properties, records);
    count
}

/// A hundred transactions, of which every tenth is aborted.
fn transactions(store: &Store, topic: &str, count: usize) -> usize {
    let each = count.div_ceil(100);
    store.topic(topic, 6, &[], |kafka| {
        let mut records = orders::records(100 * each, 100);
        for round in 0..100 {
            let mut transaction = kafka.transaction();
            transaction.send(topic, records.by_ref().take(each));
            if round % 10 == 0 { transaction.abort() } else { transaction.commit() }
        }
    });
    90 * each
}

/// Every key written twice in a row, so that the cleaner leaves a gap beside each record.
fn compacted(store: &Store, topic: &str, count: usize) -> usize {
    let settings =
        [("cleanup.policy", "compact"), ("min.cleanable.dirty.ratio", "0"), ("segment.ms", "60000")];
    store.topic(topic, 6, &settings, |kafka| {
        let mut producer = kafka.producer(&BATCHES);
        let hour_ago = now_ms() - 3_600_000;
        producer.send(
            topic,
            orders::records(count, 100).map(|it| it.at(hour_ago)).flat_map(|it| [it.clone(), it]),
        );
        // A later stamp closes the segment, and only closed ones are cleaned.
        producer.send(topic, (0..6).map(|partition| Record::new("{}").key("last").partition(partition)));
        let source = Source { brokers: kafka.brokers.clone(), topic: topic.into(), records: count + 6 };
        eventually("the cleaner", || {
            process::output(source.kcat().arg("-e")).unwrap().lines().count() == source.records
        });
    });
    count + 6
}
