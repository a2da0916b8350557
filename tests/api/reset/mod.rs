//! `POST /v1/groups/{group}/reset`

mod files;
mod guards;
mod kafkas_tool;
mod skips;
mod targets;
mod writing;

use crate::support::{Fixtures, Record, docs};

/// 2026-03-01T14:05:00Z
const NOON: i64 = 1_772_373_900_000;

/// A topic whose records are stamped this many seconds after [`NOON`], by partition.
fn stamped_topic(kafka: &Fixtures, seconds: &[&[i64]]) -> String {
    let topic = kafka.topic(seconds.len() as i32);
    kafka.produce(&topic, (0..).zip(seconds).flat_map(|(partition, seconds)| stamped(partition, seconds)));
    topic
}

fn stamped(partition: i32, seconds: &[i64]) -> impl Iterator<Item = Record> {
    seconds.iter().map(move |second| Record::new("x").partition(partition).at(NOON + second * 1000))
}

#[test]
fn the_page_on_resets_is_true() {
    let examples = docs::run("docs/reset.md");
    assert!(examples.output_of("would_skip").contains("would_skip"));
}

#[test]
fn the_page_on_positions_is_true() {
    let examples = docs::run("docs/positions.md");
    assert_eq!(examples.output_of("latest-1").lines().count(), 3);
    assert!(examples.output_of("resolved_time").contains("2026-03-01T13:05:00Z"));
}

#[test]
fn the_runbook_works() {
    let examples = docs::run("docs/runbook.md");
    assert!(examples.output_of("after release 41").contains(r#""replays": 14"#));
    assert!(examples.output_of(".apply plan.json").contains(r#""executed":true"#));
    assert!(examples.output_of("skip a poison record").contains(r#""skips":1"#));
    assert_eq!(
        examples.output_of("unread.ndjson").split_whitespace().take(4).collect::<Vec<_>>().join(" "),
        "30 consumed.ndjson 30 unread.ndjson"
    );
    assert!(examples.output_of("/wait").contains("drained"));
}
