//! To Kafka, a classic member's assignment is any bytes at all.

use std::time::{Duration, Instant};

use serde_json::json;

use super::list::exchange;
use crate::support::groups::{column, fields, samples, series};
use crate::support::{self, Service};

const ONE: [u8; 4] = 1_i32.to_be_bytes();

fn text(text: &str) -> Vec<u8> {
    [&(text.len() as u16).to_be_bytes(), text.as_bytes()].concat()
}

fn bytes(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}

/// An answer less its throttle time and its error code, which must be none.
#[track_caller]
fn accepted(mut answer: Vec<u8>) -> Vec<u8> {
    assert_eq!(answer[4..6], [0, 0]);
    answer.split_off(6)
}

/// Joins as the group's only member and gives itself `assignment`. Returns its id, as requests hold it.
fn join(group: &str, topic: &str, assignment: &[u8]) -> Vec<u8> {
    let (version, no_user_data, minute) = ([0; 2], [0xFF; 4], 60_000_i32.to_be_bytes());
    let subscription = bytes(&[&version[..], &ONE, &text(topic), &no_user_data].concat());
    let (group, protocol) = (text(group), text("range"));
    let request =
        [&group[..], &minute, &minute, &text(""), &text("consumer"), &ONE, &protocol, &subscription];
    let joined = accepted(exchange(11, 2, &request));
    // The leader's id, which is its own, follows the generation and the protocol.
    let (generation, rest) = (&joined[..4], &joined[4 + protocol.len()..]);
    let member = &rest[..2 + usize::from(u16::from_be_bytes([rest[0], rest[1]]))];
    accepted(exchange(14, 1, &[&group, generation, member, &ONE, member, &bytes(assignment)]));
    member.into()
}

#[test]
fn an_assignment_that_does_not_parse_leaves_only_the_owner_unknown() {
    let kafka = support::fixtures();
    let topic = kafka.filled_topic(&[5]);
    let (odd, other) = (kafka.group(&topic, &[(0, 2)]), kafka.group(&topic, &[(0, 4)]));
    let service =
        Service::builder().brokers(&kafka.brokers).args(["--metrics-include-topics", &topic]).start();
    let member = join(&odd, &topic, &[0, 1]);

    let started = Instant::now();
    let lag = service.lag(&odd, "").ok();
    assert_eq!(fields(&lag, ["state", "members", "lag"]), json!(["stable", 1, 3]));
    assert_eq!(column(&lag, "owner"), json!([null]));
    assert_eq!(fields(&service.listed(&odd, ""), ["members", "lag"]), json!([1, 3]));
    let page = samples(&service.get("/metrics"));
    assert_eq!(page[&format!(r#"kafka_consumergroup_members{{consumergroup="{odd}"}}"#)], 1.0);
    let lags = [&odd, &other].map(|group| page[&series("kafka_consumergroup_lag", group, &topic, 0)]);
    assert_eq!(lags, [3.0, 1.0]);
    assert!(started.elapsed() < Duration::from_secs(15), "{:?}", started.elapsed());
    accepted(exchange(13, 1, &[&text(&odd), &member]));
}
