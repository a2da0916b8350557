//! Each option of a read, on one large topic, beside the kcat that gives the same records.

use std::process::Command;

use serde_json::json;

use super::read::Source;
use crate::Bench;
use crate::race::Entry;
use crate::support::secure::Pki;
use crate::support::{Service, query};

const GROUP: &str = "options";

/// These give every record.
const WHOLE: &[(&str, &str)] = &[
    ("value_format", "text"),
    ("value_format", "json"),
    ("value_format", "base64"),
    ("value_format", "none"),
    ("key_format", "int64"),
    ("isolation", "read_uncommitted"),
    ("on_data_loss", "skip"),
    ("reference_group", GROUP),
    ("from", "2001-01-01"),
    ("to", "now"),
    ("contains", "customer"),
    ("filter", "value.total > 0"),
    ("events", "true"),
];

pub fn run(bench: &Bench) {
    let source = Source::orders(&bench.store, bench.options.scaled(1_000_000), 1000, "lz4");
    let (kafka, all) = (&bench.store.kafka, source.records);
    let ends: Vec<_> = (0..6).map(|partition| (partition, kafka.log(&source.topic, partition).end)).collect();
    kafka.commit(GROUP, &source.topic, &ends);
    let service = Service::start(&source.brokers);
    let race = |work: &str, ours: Entry, kcat: &Command, lines| {
        if bench.options.wants(work) {
            bench.race(work, [ours, Entry::peer("kcat", kcat, lines)]);
        }
    };
    let read =
        |options: &str, lines| Entry::kafspan(&service, &format!("{}?{options}", source.path()), &[], lines);
    let whole = source.tuned_kcat();

    for &(option, value) in WHOLE {
        let ours = Entry::kafspan(&service, &query(&source.path(), &[(option, value)]), &[], all);
        race(&format!("{option}={value}"), ours.counted_by(r#"grep -c '^{"topic"'"#), &whole, all);
    }
    race("follow=true", read(&format!("follow=true&limit={all}"), all), &whole, all);
    race("count_only=true", read("count_only=true", all).counted_by("jq .summary.records"), &whole, all);

    let first = ends[0].1 as usize;
    let some = |records| Source { records, ..source.clone() }.tuned_kcat();
    race("partitions=0", read("partitions=0", first), some(first).args(["-p", "0"]), first);
    // Fetching far ahead only slows kcat when it wants so few.
    race("limit=1", read("limit=1", 1), source.kcat().args(["-c", "1"]), 1);
    race("from=latest-10", read("from=latest-10", 60), some(60).args(["-o", "-10"]), 60);

    let job = service.post("/v1/jobs", &json!({"topic": source.topic})).ok();
    let posted = format!("/v1/jobs/{}/records", job["id"].as_str().unwrap());
    race("a posted job", Entry::kafspan(&service, &posted, &[], all), &whole, all);

    let pki = Pki::new();
    pki.issue("server");
    let flags = ["--tls-cert", &pki.path("server.crt"), "--tls-key", &pki.path("server.key")];
    let secure = Service::builder().brokers(&source.brokers).args(flags).start();
    let url = format!("https://{}{}", secure.address(), source.path());
    race("HTTPS", Entry::curl(&secure, &url, &["--cacert", &pki.path("ca.pem")], all), &whole, all);
}
