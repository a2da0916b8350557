//! Every kind of request, over and over for 20 minutes. Memory, threads and descriptors must stay flat.

use std::thread;
use std::time::{Duration, Instant};

use serde_json::json;
use xtask::usage::Usage;

use super::read::Source;
use crate::Bench;
use crate::support::{Service, unique};

const SAMPLES: u32 = 20;

pub fn run(bench: &Bench) {
    let (kafka, minute) = (&bench.store.kafka, Duration::from_millis(bench.options.scaled(60_000) as u64));
    let large = Source::orders(&bench.store, 50_000, 1000, "lz4");
    let small = Source::orders(&bench.store, 100, 100, "none");
    let group = kafka.group(&small.topic, &[(0, 5)]);
    let service = Service::start(&kafka.brokers);

    println!("| Time | Rounds | Resident MiB | Threads | Descriptors |\n|--:|--:|--:|--:|--:|");
    let (started, mut rounds) = (Instant::now(), 0);
    let sample = |number: u32| {
        while started.elapsed() < minute * number {
            round(&service, &large, &small, &group);
            rounds += 1;
            thread::sleep(Duration::from_millis(200));
        }
        let usage = service.usage();
        let Usage { resident_mib, threads, descriptors, .. } = usage;
        println!(
            "| {} s | {rounds} | {resident_mib:.0} | {threads} | {descriptors} |",
            started.elapsed().as_secs()
        );
        usage
    };
    let samples: Vec<_> = (1..=SAMPLES).map(sample).collect();

    // Pools and the list of jobs fill during the first half. After that, even the least may not pass its most.
    let (early, late) = (&samples[..samples.len() / 2], &samples[samples.len() * 3 / 4..]);
    let assert_flat = |name: &str, measure: fn(&Usage) -> f64| {
        let most = early.iter().map(measure).fold(0.0, f64::max);
        assert!(late.iter().map(measure).any(|value| value <= most * 1.05), "{name} kept growing");
    };
    assert_flat("memory", |usage| usage.resident_mib);
    assert_flat("threads", |usage| usage.threads as f64);
    assert_flat("descriptors", |usage| usage.descriptors as f64);
}

fn round(service: &Service, large: &Source, small: &Source, group: &str) {
    let (topic, group_path) = (&small.topic, format!("/v1/groups/{group}"));
    // Enough to fill both lists of jobs, the posted and the one-call ones, early in the run.
    for _ in 0..15 {
        service.post("/v1/jobs", &json!({"topic": topic})).ok();
        assert_eq!(service.get(&small.path()).records().len(), small.records);
    }
    assert_eq!(service.read(&large.topic, "count_only=true&contains=o").summary()["scanned"], large.records);
    service.stream(&large.path()).line_with("offset");
    service.stream(&format!("{}?follow=true", small.path())).line_with("offset");
    service.read(&unique("missing"), "").problem(404, "topic_not_found");

    let job = service.post("/v1/jobs", &json!({"topic": topic, "reference_group": group})).ok();
    service.get(&format!("/v1/jobs/{}/records", job["id"].as_str().unwrap())).records();
    service.get(&format!("{group_path}/lag")).ok();
    service
        .post(&format!("{group_path}/reset"), &json!({"topics": [topic], "to": "offset:5", "execute": true}))
        .ok();
    assert_eq!(service.get("/metrics").status, 200);
    let join = service.request("POST", &format!("{group_path}-members/consume"));
    join.json(&json!({"topics": [topic]})).stream().line_with("offset");
}
