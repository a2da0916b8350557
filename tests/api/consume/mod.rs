//! Committing a read, following a topic, and consuming as a member.

mod commit;
mod follow;
mod member;
mod rebalance;

use serde_json::{Value, json};

use crate::support::{Answer, Service, Stream};

pub fn join(service: &Service, group: &str, options: Value) -> Stream {
    let stream = service.request("POST", &format!("/v1/groups/{group}/consume")).json(&options).stream();
    assert!(stream.answer.status == 200, "{:?}", stream.finish());
    stream
}

pub fn acknowledge(service: &Service, job: &str, checkpoint: &Value) -> Answer {
    service.post(&format!("/v1/jobs/{job}/commit"), &json!({"checkpoint": checkpoint}))
}

/// The next `count` records as partition and offset, sorted.
pub fn next_records(stream: &mut Stream, count: usize) -> Vec<(i32, i64)> {
    let records: Vec<_> = (0..count).map(|_| stream.line_with("offset")).collect();
    delivered(&records)
}

/// The records among these lines, sorted. A member may deliver one again, or read several topics.
pub fn delivered(lines: &[Value]) -> Vec<(i32, i64)> {
    let place = |line: &Value| Some((line["partition"].as_i64()? as i32, line["offset"].as_i64()?));
    let mut places: Vec<_> = lines.iter().filter_map(place).collect();
    places.sort();
    places
}

pub fn next_checkpoint(stream: &mut Stream) -> Value {
    stream.line_with("checkpoint")["checkpoint"].clone()
}

pub fn span(partition: i32, offsets: std::ops::Range<i64>) -> Vec<(i32, i64)> {
    offsets.map(|offset| (partition, offset)).collect()
}
