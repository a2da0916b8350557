//! The routes that no other suite times, on the cluster of the `lag` suite.

use std::process::Command;

use serde_json::json;

use super::groups::{self, PARTITIONS, TOPICS};
use crate::Bench;
use crate::race::Entry;
use crate::support::Service;

const JOBS: usize = 1000;

pub fn run(bench: &Bench) {
    let count = bench.options.scaled(1000);
    let store = groups::lagging_groups(count);
    let kafka = &store.kafka;
    groups::warm_up(kafka, |service| drop((service.get("/v1/groups").ok(), service.get("/v1/topics").ok())));
    let service = Service::start(&kafka.brokers);
    // `jq` reduces the answer to the number `rows`.
    let race = |path: &str, options: &[&str], jq: &str, rows: usize, peer: Option<Entry>| {
        let method = if options.is_empty() { "GET" } else { "POST" };
        let work = format!("{method} {path:.34}");
        if bench.options.wants(&work) {
            let ours = Entry::kafspan(&service, path, options, rows).counted_by(&format!("jq '{jq}'"));
            bench.race(&work, [ours].into_iter().chain(peer));
        }
    };

    let ours = r#"[.topics[] | select(.topic | startswith("lag-"))] | length"#;
    let kcat = Entry::peer("kcat", Command::new("kcat").args(["-L", "-J", "-b", &kafka.brokers]), TOPICS);
    race("/v1/topics", &[], ours, TOPICS, Some(kcat.counted_by(&format!("jq '{ours}'"))));
    // Kafka has no way to a topic's groups but to ask each.
    let describe_all = groups::tool(kafka, &["--describe", "--all-groups"], count * PARTITIONS);
    race("/v1/topics/lag-topic-0", &[], ".groups | length", count.div_ceil(TOPICS), Some(describe_all));
    race("/v1/groups?max_age=1h", &[], ".groups | length", count, None);

    let describe = groups::tool(kafka, &["--describe", "--group", "lag-0"], PARTITIONS);
    race("/v1/groups/lag-0/offsets", &[], ".offsets | length", PARTITIONS, Some(describe));
    let plan = ["--reset-offsets", "--dry-run", "--group", "lag-0", "--all-topics", "--to-earliest"];
    let (body, plan) = (r#"{"all_topics":true,"to":"earliest"}"#, groups::tool(kafka, &plan, PARTITIONS));
    race("/v1/groups/lag-0/reset", &["-d", body], ".partitions | length", PARTITIONS, Some(plan));

    let read = json!({"topic": "lag-topic-0"});
    let job = service.read("lag-topic-0", "").job();
    let (commit, committed) = (format!("/v1/jobs/{job}/commit"), json!({"group": "drained"}));
    service.post(&commit, &committed).ok();
    race(&commit, &["-d", &committed.to_string()], ".offsets | length", PARTITIONS, None);
    race("/v1/groups/drained/wait", &[], ".partitions | length", PARTITIONS, None);
    kafka.delete_group("drained");

    race(&format!("/v1/jobs/{job}"), &[], ".partitions | length", PARTITIONS, None);
    (1..JOBS).for_each(|_| drop(service.post("/v1/jobs", &read).ok()));
    race("/v1/jobs", &[], ".jobs | length", JOBS, None);
    race("/v1/jobs", &["-d", &read.to_string()], ".partitions | length", PARTITIONS, None);

    race("/v1/me", &[], ".may | length", 5, None);
    race("/v1/clusters", &[], ".clusters | length", 1, None);
    race("/readyz", &[], "length", 1, None);
    race("/openapi.json", &[], "[.paths.\"/v1/me\" | objects] | length", 1, None);
}
