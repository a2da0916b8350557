//! Lag and resets, beside `kafka-consumer-groups`. Each has a broker of its own, since a sweep sees all of one.

use std::cell::{Cell, LazyCell};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::race::Entry;
use crate::store::Store;
use crate::support::{Fixtures, Record, Service, eventually, jars};
use crate::{Bench, orders};

pub const TOPICS: usize = 50;
pub const PARTITIONS: usize = 12;
const RECORDS_PER_PARTITION: usize = 2000;
/// 2026-03-01T14:05:00Z. Each partition's records are stamped a second apart from here on.
const FIRST_STAMP: i64 = 1_772_373_900_000;
const FIFTH_STAMP: &str = "2026-03-01T14:05:04.000Z";
/// A broker that has just started answers several times slower, until the JVM has compiled it.
const WARM_UP: Duration = Duration::from_secs(10);
/// How long scrapes share a sweep.
const SWEEP_LIFE: Duration = Duration::from_secs(10);

pub fn lag(bench: &Bench) {
    for count in [100, 1000].map(|count| bench.options.scaled(count)) {
        let store = LazyCell::new(|| {
            let store = lagging_groups(count);
            warm_up(&store.kafka, |service| {
                drop((service.get("/v1/groups").ok(), service.lag("lag-0", "").ok()))
            });
            store
        });
        let begin = |kind: &str| {
            let work = format!("{count} groups: {kind}");
            bench.options.wants(&work).then(|| (work, Service::start(&store.kafka.brokers)))
        };
        let theirs_one = || tool(&store.kafka, &["--describe", "--group", "lag-0"], PARTITIONS);
        let theirs_all = || tool(&store.kafka, &["--describe", "--all-groups"], count * PARTITIONS);

        if let Some((work, service)) = begin("one, standing") {
            bench.race(&work, [one_group(&service), theirs_one()]);
        }
        if let Some((work, service)) = begin("one, moving") {
            let rounds = Cell::new(0);
            let move_on = || commit(&store.kafka, 0, rounds.replace(rounds.get() + 1) + 1);
            bench.race(&work, [one_group(&service).after(&move_on), theirs_one()]);
        }
        if let Some((work, service)) = begin("list, first sweeps") {
            bench.race(&work, [all_groups(&service, count), theirs_all()]);
        }
        if let Some((work, service)) = begin("list, records known") {
            eventually("every probe", || service.get("/v1/groups").ok()["probes_skipped"] == 0);
            bench.race(&work, [all_groups(&service, count), theirs_all()]);
        }
        if let Some((work, service)) = begin("scrape") {
            let scrape = Entry::kafspan(&service, "/metrics", &[], count * PARTITIONS);
            let scrape = scrape.counted_by("grep -c '^kafka_consumergroup_lag{'");
            bench.race(&work, [scrape.after(&|| thread::sleep(SWEEP_LIFE)), theirs_all()]);
        }
    }
}

fn one_group(service: &Service) -> Entry<'_> {
    Entry::kafspan(service, "/v1/groups/lag-0/lag", &[], PARTITIONS)
        .counted_by("jq '[.partitions[] | select(.time_lag_ms > 0)] | length'")
}

fn all_groups(service: &Service, count: usize) -> Entry<'_> {
    Entry::kafspan(service, "/v1/groups", &[], count)
        .counted_by("jq '[.groups[] | select(.lag > 0 and (.partial | not))] | length'")
}

pub fn reset(bench: &Bench) {
    let store = Store::apart("reset");
    let kafka = &store.kafka;
    for (partitions, each) in [(PARTITIONS, RECORDS_PER_PARTITION), (bench.options.scaled(2000), 10)] {
        let (work, name) =
            (format!("reset of {partitions} partitions"), format!("lag-reset-{partitions}x{each}"));
        if !bench.options.wants(&work) {
            continue;
        }
        fill(&store, &name, partitions, each);
        let ends: Vec<_> = (0..partitions as i32).map(|partition| (partition, each as i64)).collect();
        let catch_up = || kafka.commit(&name, &name, &ends);
        catch_up();
        let body = json!({"topics": [name], "to": FIFTH_STAMP, "execute": true});
        warm_up(kafka, |service| drop(service.reset(&name, &body).ok()));

        let service = Service::start(&kafka.brokers);
        let ours = Entry::kafspan(
            &service,
            &format!("/v1/groups/{name}/reset"),
            &["-d", &body.to_string()],
            partitions,
        );
        let ours = ours.counted_by(
            "jq 'select(.executed) | [.partitions[] | select(.after == 4 and .replays > 0)] | length'",
        );
        let flags = [
            "--reset-offsets",
            "--execute",
            "--group",
            &name,
            "--topic",
            &name,
            "--to-datetime",
            FIFTH_STAMP,
        ];
        bench.race(&work, [ours.after(&catch_up), tool(kafka, &flags, partitions).after(&catch_up)]);
    }
}

pub fn tool<'a>(kafka: &Fixtures, arguments: &[&str], rows: usize) -> Entry<'a> {
    // The options of Kafka's own start script.
    let mut java = jars::java(&["-Xmx256M", "-XX:+UseG1GC"], jars::CONSUMER_GROUPS).unwrap();
    java.args(["--bootstrap-server", &kafka.brokers]).args(arguments);
    Entry::peer("consumer-groups", &java, rows).counted_by("grep -c '^lag-'")
}

/// Through a service of its own, so that the timed one remembers nothing from it.
pub fn warm_up(kafka: &Fixtures, call: impl Fn(&Service)) {
    let (service, began) = (Service::start(&kafka.brokers), Instant::now());
    while began.elapsed() < WARM_UP {
        call(&service);
    }
}

fn fill(store: &Store, topic: &str, partitions: usize, each: usize) {
    let place = move |(record, number): (Record, usize)| {
        record.partition((number / each) as i32).at(FIRST_STAMP + (number % each) as i64 * 1000)
    };
    store.filled(topic, partitions as i32, &[], orders::records(partitions * each, 100).zip(0..).map(place));
}

/// Groups named `lag-N`, each behind on one topic, at offsets that no other has.
pub fn lagging_groups(count: usize) -> Store {
    let store = Store::apart(&format!("lag-{count}"));
    (0..TOPICS)
        .for_each(|number| fill(&store, &format!("lag-topic-{number}"), PARTITIONS, RECORDS_PER_PARTITION));
    let (kafka, numbers) = (&store.kafka, Vec::from_iter(0..count));
    store.once("groups", || {
        // Most of a fixture's commit is waiting for its client to close.
        thread::scope(|scope| {
            for share in numbers.chunks(count.div_ceil(32)) {
                scope.spawn(move || share.iter().for_each(|&number| commit(kafka, number, 0)));
            }
        });
    });
    store
}

fn commit(kafka: &Fixtures, group: usize, round: usize) {
    let offset =
        |partition| (group / TOPICS * 397 + partition * 131 + round * 37) % (RECORDS_PER_PARTITION - 1);
    let offsets: Vec<_> =
        (0..PARTITIONS).map(|partition| (partition as i32, offset(partition) as i64)).collect();
    kafka.commit(&format!("lag-{group}"), &format!("lag-topic-{}", group % TOPICS), &offsets);
}
