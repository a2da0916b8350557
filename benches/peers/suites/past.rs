//! Finding a group's past in `__consumer_offsets`, beside kcat, which can only read all of it.

use std::cell::LazyCell;
use std::process::Command;
use std::thread;

use serde_json::json;

use super::groups::{PARTITIONS, warm_up};
use crate::Bench;
use crate::race::Entry;
use crate::store::Store;
use crate::support::fixtures::moment;
use crate::support::{Record, Service, jars, wire};

const OFFSETS_TOPIC: &str = "__consumer_offsets";
const TOPIC: &str = "past";
/// The busy groups commit on this many partitions at once, which fills the log sooner.
const WIDE: i32 = 120;
const BUSY_GROUPS: usize = 32;
/// Each is about 10 KB for each busy group.
const ROUNDS_IN_A_GB: usize = 3500;

/// A path, and a body to post.
type Call = (String, Option<serde_json::Value>);

pub fn run(bench: &Bench) {
    for (size, rounds) in [("quiet", 4), ("1 GB", bench.options.scaled(ROUNDS_IN_A_GB))] {
        let store = LazyCell::new(|| {
            let store = filled(rounds);
            warm_up(&store.kafka, |service| drop(service.history("watched", "").json()));
            println!("The partition has {} MB.", store.bytes_of(OFFSETS_TOPIC) / 1_000_000);
            store
        });
        let times = LazyCell::new(|| {
            let service = Service::start(&store.kafka.brokers);
            service
                .read("times", "")
                .records()
                .iter()
                .map(|it| it["timestamp"].as_i64().unwrap())
                .collect::<Vec<_>>()
        });
        let race = |what: &str, call: &dyn Fn(&[i64]) -> Call, jq: &str, count: usize| {
            let work = format!("{size}: {what}");
            if !bench.options.wants(&work) {
                return;
            }
            let (service, (path, body)) = (Service::start(&store.kafka.brokers), call(&times));
            let body = body.map(|body| body.to_string());
            let options = Vec::from_iter(body.iter().flat_map(|body| ["-d", body]));
            let mut kcat = Command::new("kcat");
            kcat.args([
                "-C",
                "-q",
                "-e",
                "-o",
                "beginning",
                "-f",
                "\\n",
                "-b",
                &store.kafka.brokers,
                "-t",
                OFFSETS_TOPIC,
            ]);
            kcat.args([
                "-X",
                "fetch.wait.max.ms=1",
                "-X",
                "queued.min.messages=10000000",
                "-X",
                "queued.max.messages.kbytes=2097151",
            ]);
            let kcat = Entry::peer("kcat", &kcat, store.kafka.log(OFFSETS_TOPIC, 0).end as usize);
            bench.race(
                &work,
                [Entry::kafspan(&service, &path, &options, count).counted_by(&format!("jq '{jq}'")), kcat],
            );
        };
        let job = |group: &str, from: String, to: String| {
            (
                "/v1/jobs".into(),
                Some(json!({"topic": TOPIC, "reference_group": group, "from": from, "to": to})),
            )
        };
        let reset =
            |to: String| ("/v1/groups/watched/reset".into(), Some(json!({"all_topics": true, "to": to})));
        let at = |time: i64| format!("committed:{time}");
        let half = rounds / 2;

        race("a time", &|times| job("watched", at(times[1]), "latest".into()), ".partitions[0].from", half);
        race(
            "a time, long after the last commit",
            &|times| job("stopped", at(times[2]), "latest".into()),
            ".partitions[0].from",
            1,
        );
        race(
            "a window over all of it",
            &|times| job("watched", at(times[0]), at(times[2])),
            ".partitions[0].to",
            rounds,
        );
        race("a plan to a time half way", &|times| reset(at(times[1])), ".partitions[0].after", half);
        race(
            "not_replayed, half way",
            &|times| reset(times[1].to_string()),
            ".not_replayed",
            (rounds - half) * PARTITIONS,
        );
        let history =
            |times: &[i64]| (format!("/v1/groups/watched/history?from={}&to={}", times[0], times[2]), None);
        race("history of all of it", &history, "[.points[].consumed] | add", rounds * PARTITIONS);
    }
}

/// One offsets partition that is never compacted. `watched` commits the number of each round, `stopped` commits
/// only at the start, and the topic `times` has a record for the start, the middle and the end.
fn filled(rounds: usize) -> Store {
    let store = Store::apart_with(
        &format!("past-{rounds}"),
        "offsets.topic.num.partitions=1\nlog.cleaner.min.compaction.lag.ms=31536000000",
    );
    let kafka = &store.kafka;
    let numbered = (0..PARTITIONS as i32).flat_map(|partition| Record::numbered(partition, rounds));
    store.filled(TOPIC, PARTITIONS as i32, &[], numbered);
    store.filled("wide", WIDE, &[], std::iter::empty());
    store.topic("times", 1, &[], |_| {
        let all_at =
            |partitions: i32, offset: usize| Vec::from_iter((0..partitions).map(|it| (it, offset as i64)));
        let mut socket = wire::connect(&kafka.brokers);
        wire::commit(&mut socket, "stopped", TOPIC, &all_at(PARTITIONS as i32, 1), -1);
        wire::commit(&mut socket, "watched", TOPIC, &all_at(PARTITIONS as i32, 0), -1);
        let settings = kafka.tool(jars::CONFIGS, &["--describe", "--all", "--topic", OFFSETS_TOPIC]);
        assert!(settings.contains("min.compaction.lag.ms=31536000000"), "{settings}");
        kafka.produce("times", [Record::new("").at(moment())]);
        for part in [1..=rounds / 2, rounds / 2 + 1..=rounds] {
            thread::scope(|scope| {
                for number in 0..=BUSY_GROUPS {
                    let (group, topic, partitions) = match number {
                        0 => ("watched".into(), TOPIC, PARTITIONS as i32),
                        _ => (format!("a-busy-consumer-group-{number}"), "wide", WIDE),
                    };
                    let (part, mut socket) = (part.clone(), wire::connect(&kafka.brokers));
                    scope.spawn(move || {
                        part.for_each(|round| {
                            wire::commit(&mut socket, &group, topic, &all_at(partitions, round), -1)
                        })
                    });
                }
            });
            kafka.produce("times", [Record::new("").at(moment())]);
        }
    });
    store
}
