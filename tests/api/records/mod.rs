//! How records are shown and searched.

mod contexts;
mod files;
mod formats;
mod options;
mod raw;
mod registry_faults;
mod registry_logins;
mod schemas;
mod search;

use serde_json::Value;

use crate::support::{self, Fixtures, Record};

/// A new topic with these records on its one partition.
fn topic_of(kafka: &Fixtures, records: impl IntoIterator<Item = Record>) -> String {
    let topic = kafka.topic(1);
    kafka.produce(&topic, records);
    topic
}

fn column(records: &[Value], field: &str) -> Value {
    records.iter().map(|record| record[field].clone()).collect()
}

/// The offsets that a search finds.
fn found(service: &support::Service, topic: &str, options: &[(&str, &str)]) -> Vec<i64> {
    let answer = service.get(&support::query(&format!("/v1/topics/{topic}/records"), options));
    answer.places().into_iter().map(|(_, offset)| offset).collect()
}

#[test]
fn the_examples_in_the_docs_work() {
    let examples = support::docs::run("docs/records.md");
    let lines = support::http::ndjson(examples.output_of("partitioner=").as_bytes());
    let [order, count, failed @ ..] = &lines[..] else { panic!("{lines:?}") };
    assert!(order["key"] == "o-17" && count["summary"]["records"] == 15, "{lines:?}");
    assert!(!failed.is_empty() && failed.iter().all(|record| record["value"]["status"] == "failed"));
}
