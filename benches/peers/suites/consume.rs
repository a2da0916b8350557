//! Streams without an end: a member's throughput, a follower's delay, and the cost of an idle one.

use std::io::{BufRead, BufReader, BufWriter, Write};
use std::process::Command;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::json;

use super::read::Source;
use crate::Bench;
use crate::race::{self, Entry};
use crate::support::{Record, Service, unique};

/// The first argument that makes this program the member's caller.
pub const CALLER: &str = "acknowledging-caller";
const IDLE: Duration = Duration::from_secs(10);

pub fn run(bench: &Bench) {
    let records = bench.options.scaled(5_000_000);
    let work = format!("member, {records} x 100 B");
    if bench.options.wants(&work) {
        let source = Source::orders(&bench.store, records, 100, "none");
        let service = Service::start(&source.brokers);
        let mut caller = Command::new(std::env::current_exe().unwrap());
        caller.args([CALLER, &service.url(""), &source.topic, &records.to_string()]);
        bench.race(&work, [Entry::caller(&service, &caller, records), source.console_consumer()]);
    }

    let kafka = &bench.store.kafka;
    let (service, topic) = (Service::start(&kafka.brokers), kafka.topic(6));
    let mut follower = service.stream(&format!("/v1/topics/{topic}/records?follow=true"));
    let work = "follower, from producing to the line";
    if bench.options.wants(work) {
        let mut producer = kafka.producer(&[("linger.ms", "0")]);
        let mut delay = |number: i32| {
            // A record now and then, so that each one finds the follower waiting.
            thread::sleep(Duration::from_millis(20));
            let produced = Instant::now();
            producer.send(&topic, [Record::new("{}").partition(number % 6)]);
            follower.line_with("offset");
            produced.elapsed()
        };
        let mut delays: Vec<_> = (0..201).map(&mut delay).collect();
        delays.sort();
        race::print_row([work, "kafspan", &race::time(delays[100]), "", "", ""]);
    }
    let work = "idle follower, share of a core";
    if bench.options.wants(work) {
        let before = service.usage().cpu;
        thread::sleep(IDLE);
        let share = (service.usage().cpu - before).div_duration_f64(IDLE);
        race::print_row([work, "kafspan", "", "", &format!("{:.1}%", share * 100.0), ""]);
    }
    kafka.delete_topic(&topic);
}

/// Joins a new group with default options and prints `records` records. A second thread acknowledges the newest
/// checkpoint that has been printed up to. The time until the last one is committed goes to standard error.
pub fn call(service: &str, topic: &str, records: usize) {
    let agent = ureq::Agent::config_builder()
        .proxy(None)
        .timeout_global(Some(Duration::from_secs(600)))
        .build()
        .new_agent();
    let (started, url) = (Instant::now(), format!("{service}/v1/groups/{}/consume", unique("bench")));
    let stream = agent.post(url).send(json!({"topics": [topic]}).to_string()).unwrap();
    let commit = format!("{service}/v1/jobs/{}/commit", stream.headers()["kafspan-job"].to_str().unwrap());
    let (checkpoints, due) = mpsc::channel::<Vec<u8>>();
    let acknowledging = thread::spawn(move || {
        while let Ok(oldest) = due.recv() {
            let newest = due.try_iter().last().unwrap_or(oldest);
            agent.post(&commit).send(&newest[..]).unwrap().body_mut().read_to_vec().unwrap();
        }
    });
    let mut lines = BufReader::with_capacity(256 << 10, stream.into_body().into_reader());
    let (mut out, mut line, mut printed) =
        (BufWriter::with_capacity(256 << 10, std::io::stdout().lock()), Vec::new(), 0);
    loop {
        line.clear();
        assert!(lines.read_until(b'\n', &mut line).unwrap() > 0);
        if line.starts_with(br#"{"topic""#) {
            out.write_all(&line).unwrap();
            printed += 1;
        } else if line.starts_with(br#"{"checkpoint""#) {
            out.flush().unwrap();
            checkpoints.send(line.clone()).unwrap();
            if printed >= records {
                break;
            }
        }
    }
    drop(checkpoints);
    acknowledging.join().unwrap();
    eprint!("{}", started.elapsed().as_secs_f64());
}
