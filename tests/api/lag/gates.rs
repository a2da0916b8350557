//! `max_lag`, `max_time_lag` and `wait`.

use std::thread;

use serde_json::json;

use crate::support::fixtures::now_ms;
use crate::support::groups::column;
use crate::support::{self, Answer, Api, Record, Service, eventually, jars, unique};

#[test]
fn limits_count_records_and_not_markers() {
    let (kafka, service) = support::start();
    let topic = kafka.topic(2);
    kafka.produce(&topic, Record::numbered(0, 5).map(|record| record.at(now_ms() - 600_000)));
    let mut transaction = kafka.transaction();
    transaction.send(&topic, Record::numbered(1, 3));
    transaction.commit();
    let group = kafka.group(&topic, &[(0, 2), (1, 3)]);

    assert_eq!(service.lag(&group, "max_lag=3&max_time_lag=1h").ok()["lag"], 4);
    for limit in ["max_lag=2", "max_time_lag=9m", "max_lag=3&max_time_lag=9m"] {
        assert_eq!(column(&service.lag(&group, limit).problem(409, "lag_exceeded"), "lag"), json!([3, 1]));
    }
    kafka.commit(&group, &topic, &[(0, 5)]);
    service.lag(&group, "max_lag=0&max_time_lag=0s").ok();
    for nonsense in ["max_lag=-1", "max_lag=", "max_time_lag=5"] {
        service.lag(&group, nonsense).problem(400, "invalid_request");
    }
}

#[test]
fn every_doubt_is_a_breach() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[5, 5]);
    kafka.trim(&topic, 1, 5);
    let without_rows = kafka.group(&topic, &[(0, 5)]);
    let removal = json!({"offsets": [{"topic": topic, "partition": 0, "offset": null}], "execute": true});
    service.reset(&without_rows, &removal).ok();
    let mut doubts = vec![
        (kafka.group(&topic, &[(1, 5)]), "no commit on"),
        (kafka.group(&topic, &[(0, 5), (1, 2)]), "retention"),
        (kafka.group(&topic, &[(0, 6), (1, 5)]), "past the end"),
    ];
    // Kafka 3 forgets a group with its last commit.
    if jars::is_before(4, 0) {
        service.lag(&without_rows, "max_lag=1000").problem(404, "group_not_found");
    } else {
        doubts.push((without_rows, "no commits"));
    }

    for (group, cause) in doubts {
        for limit in ["max_lag=1000", "max_time_lag=1000d"] {
            let problem = service.lag(&group, limit).problem(409, "lag_exceeded");
            assert!(problem["detail"].as_str().unwrap().contains(cause), "{problem}");
        }
    }
}

/// Begins a wait, does `meanwhile` once it has seen the logs, and returns its answer.
fn wait_during(group: &str, options: &str, meanwhile: impl FnOnce()) -> Answer {
    let proxy = support::proxy();
    let service = Service::start(&proxy.brokers());
    thread::scope(|scope| {
        let waiting = scope.spawn(|| service.get(&format!("/v1/groups/{group}/wait?{options}")));
        eventually("a third look", || {
            proxy.requests(Api::OFFSET_FETCH) >= 3 && proxy.requests(Api::LIST_OFFSETS) > 3
        });
        meanwhile();
        waiting.join().unwrap()
    })
}

#[test]
fn a_wait_is_for_what_the_topic_held_when_it_began_and_for_a_group_yet_to_come() {
    let kafka = support::fixtures();
    let (topic, group) = (kafka.filled_topic(&[5, 0, 0]), unique("group"));
    let mut transaction = kafka.transaction();
    transaction.send(&topic, Record::numbered(1, 3));
    transaction.commit();
    let answer = wait_during(&group, &format!("topic={topic}&timeout=1m"), || {
        kafka.fill(&topic, &[2, 2, 2]);
        kafka.commit(&group, &topic, &[(0, 5), (1, 3)]);
    });
    assert_eq!(column(&answer.ok(), "lag"), json!([2, 3, null]));
}

#[test]
fn a_wait_that_runs_out_names_the_laggards() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[5, 5, 5, 5, 5]);
    let mut open = kafka.transaction();
    open.send(&topic, Record::numbered(4, 1));
    let group = kafka.group(&topic, &[(0, 5), (1, 4), (3, 6), (4, 5)]);
    let wait =
        |group: &str, options: &str| service.get(&format!("/v1/groups/{group}/wait?timeout=200ms&{options}"));
    assert_eq!(column(&wait(&group, "").problem(409, "not_drained"), "partition"), json!([1, 2, 3, 4]));

    let typo = wait(&format!("{group}x"), &format!("topic={}", kafka.topic(1))).problem(409, "not_drained");
    assert_eq!(typo["near"][0], group);
}

#[test]
fn losing_the_records_does_not_end_a_wait_well() {
    let kafka = support::fixtures();
    let topic = kafka.filled_topic(&[5, 5]);
    let group = kafka.group(&topic, &[(0, 2), (1, 5)]);
    wait_during(&group, "timeout=3s", || kafka.trim(&topic, 0, 5)).problem(409, "not_drained");

    let group = kafka.group(&topic, &[(1, 2)]);
    wait_during(&group, "timeout=1m", || kafka.delete_topic(&topic)).problem(404, "topic_not_found");
}
