//! Reads, jobs and members at `committed:TIME`, with no set-up.

use serde_json::json;

use super::commit_in_turn;
use crate::consume::{join, next_records, span};
use crate::support::fixtures::moment;
use crate::support::groups::column;
use crate::support::past::{hiding_the_offsets_topic, millis};
use crate::support::{self, Service, eventually, jars, spans, unique};

#[test]
fn a_window_holds_what_was_consumed_in_it_whenever_that_was_produced() {
    let (kafka, service) = support::start();
    let (topic, group) = (kafka.filled_topic(&[20, 20]), unique("gröup-\u{1F600}"));
    let before = moment();
    let [first, second, _] = commit_in_turn(&kafka, &group, &topic, [&[2], &[7, 4], &[15, 9]]);
    let path = support::query(&format!("/v1/topics/{topic}/records"), &[("reference_group", &group)]);
    let read = |options: &str| service.get(&format!("{path}&{options}"));

    let window = read(&format!("from=committed:{first}&to=committed:{second}"));
    assert_eq!(
        (window.places(), window.header("kafspan-notes")),
        (spans(&[(2, 7), (0, 4)]), Some("uncommitted"))
    );
    assert_eq!(read(&format!("to=committed:{second}")).places(), spans(&[(0, 7), (0, 4)]));
    assert_eq!(read(&format!("to=committed:{before}")).places(), []);
    assert_eq!(read(&format!("from=committed:{second}&to=committed")).places(), spans(&[(7, 15), (4, 9)]));
    // The group only says whose commits are meant, and bounds nothing.
    assert_eq!(read(&format!("from=committed:{second}")).places(), spans(&[(7, 20), (4, 20)]));
    assert_eq!(read("from=committed").places(), spans(&[(15, 20), (9, 20)]));
    assert_eq!(read(&format!("from=committed:{first}&if_uncommitted=latest")).places(), spans(&[(2, 20)]));

    let body = json!({"topic": topic, "reference_group": group, "from": format!("committed:{second}"), "to": "committed:now"});
    let job = service.post("/v1/jobs", &body).ok();
    assert_eq!((column(&job, "known_within_ms"), millis(&job["from_time"])), (json!([0, 0]), second));
    let page = read(&format!("from=committed:{second}&to=committed&limit=3&events=true"));
    let mut places = page.places();
    places.extend(
        service.get(&page.summary()["resume"].as_str().unwrap().replace("limit=3", "limit=99")).places(),
    );
    places.sort_unstable();
    assert_eq!(places, spans(&[(7, 15), (4, 9)]));
    assert_eq!(kafka.commits(&group, &topic), [Some(15), Some(9)]);
}

#[test]
fn a_follower_and_a_member_start_where_the_group_stood() {
    let (kafka, service) = support::start();
    let (topic, group) = (kafka.filled_topic(&[6]), unique("group"));
    let [then, _] = commit_in_turn(&kafka, &group, &topic, [&[2], &[4]]);
    let path =
        format!("/v1/topics/{topic}/records?reference_group={group}&from=committed:{then}&follow=true");
    assert_eq!(next_records(&mut service.stream(&path), 4), span(0, 2..6));
    let mut member = join(&service, &group, json!({"topics": [topic], "from": format!("committed:{then}")}));
    assert_eq!(next_records(&mut member, 4), span(0, 2..6));
}

#[test]
fn a_transactional_commit_counts_from_its_marker_on_and_an_aborted_one_never() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[20]);
    let group = kafka.group(&topic, &[(0, 2)]);
    let stood = |time: i64| {
        service.read(&topic, &format!("reference_group={group}&to=committed:{time}")).places().len()
    };

    let transaction = kafka.transaction();
    transaction.send_offsets(&group, &topic, &[(0, 9)]);
    let pending = moment();
    assert_eq!(stood(pending), 2);
    transaction.commit();
    eventually("the marker", || kafka.commits(&group, &topic) == [Some(9)]);
    let settled = moment();
    let aborted = kafka.transaction();
    aborted.send_offsets(&group, &topic, &[(0, 19)]);
    aborted.abort();
    // An open transaction hides nothing that comes after it.
    let open = kafka.transaction();
    open.send_offsets(&group, &topic, &[(0, 18)]);
    let [last] = commit_in_turn(&kafka, &group, &topic, [&[12]]);
    assert_eq!([pending, settled, last].map(stood), [2, 9, 12]);
    assert_eq!(service.consumed(&group, &topic, pending, last).places(), spans(&[(2, 12)]));
    open.abort();
}

#[test]
fn a_window_with_a_jump_is_refused_and_its_two_parts_hold_it_all() {
    let (kafka, service) = support::start();
    let (topic, group) = (kafka.filled_topic(&[20, 20]), unique("group"));
    let [from, before, after, to] =
        commit_in_turn(&kafka, &group, &topic, [&[5, 1], &[10, 2], &[3, 2], &[12, 4]]);

    let problem = service.consumed(&group, &topic, from, to).problem(409, "history_jumped");
    let time = millis(&problem["time"]);
    assert!(before < time && time <= after, "{problem}");
    support::assert_fields(&problem["jump"], &json!({"partition": 0, "before": 10, "after": 3}));
    assert_eq!(service.consumed(&group, &topic, from, time - 1).places(), spans(&[(5, 10), (1, 2)]));
    assert_eq!(service.consumed(&group, &topic, time, to).places(), spans(&[(3, 12), (2, 4)]));

    let window = format!("reference_group={group}&from=committed:{from}");
    for end in ["committed", &format!("group:{group}")] {
        service.read(&topic, &format!("{window}&to={end}")).problem(409, "history_jumped");
    }
    assert_eq!(
        service.read(&topic, &format!("{window}&to=committed&partitions=1")).places(),
        spans(&[(0, 0), (1, 4)])
    );
    assert_eq!(service.read(&topic, &window).places(), spans(&[(5, 20), (1, 20)]));
}

#[test]
fn a_deleted_group_keeps_its_past() {
    let (kafka, service) = support::start();
    let (topic, group) = (kafka.filled_topic(&[20]), unique("group"));
    let [from, to] = commit_in_turn(&kafka, &group, &topic, [&[5], &[9]]);
    kafka.delete_group(&group);
    let deleted = moment();

    let window = service.consumed(&group, &topic, from, to);
    let note = jars::is_before(4, 1).then_some("maybe_recreated");
    assert_eq!((window.places(), window.header("kafspan-notes")), (spans(&[(5, 9)]), note));
    let problem = service.consumed(&group, &topic, from, deleted).problem(409, "history_jumped");
    support::assert_fields(&problem["jump"], &json!({"before": 9, "after": null}));
}

#[test]
fn a_commit_on_a_topic_that_was_made_again_is_not_taken_for_one_on_the_new_topic() {
    let (kafka, service) = support::start();
    let (topic, group) = (kafka.filled_topic(&[20]), unique("group"));
    let [from, to] = commit_in_turn(&kafka, &group, &topic, [&[5], &[9]]);
    kafka.delete_topic(&topic);
    eventually("the commits to go", || {
        service.history(&group, &format!("from={from}")).ok()["jumps"][0]["before"] == 9
    });
    kafka.create_topic(&topic, 1, rdkafka::admin::TopicReplication::Fixed(1), &[]);
    let empty = moment();
    service.consumed(&group, &topic, from, to).problem(409, "topic_changed");
    kafka.fill(&topic, &[30]);
    let [later] = commit_in_turn(&kafka, &group, &topic, [&[25]]);

    service.consumed(&group, &topic, from, to).problem(409, "topic_changed");
    let reset = json!({"all_topics": true, "to": format!("committed:{from}"), "execute": true});
    service.reset(&group, &reset).problem(409, "topic_changed");
    assert_eq!(service.consumed(&group, &topic, empty, later).places(), spans(&[(0, 25)]));
}

#[test]
fn consumed_records_that_retention_has_removed_are_data_loss() {
    let (kafka, service) = support::start();
    let (topic, group) = (kafka.filled_topic(&[20]), unique("group"));
    let [from, to] = commit_in_turn(&kafka, &group, &topic, [&[5], &[9]]);
    kafka.trim(&topic, 0, 7);
    let problem = service.consumed(&group, &topic, from, to).problem(409, "data_lost");
    assert_eq!(problem["lost"], json!([{"partition": 0, "from": 5, "to": 7}]));
}

#[test]
fn what_cannot_be_meant_is_refused_with_its_cause() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[5]);
    let group = kafka.group(&topic, &[(0, 2)]);
    for (options, status, code, cause) in [
        ("from=committed:-1m", 400, "invalid_position", "reference_group"),
        ("reference_group=GROUP&from=committed:%2B1h", 400, "invalid_time", "has not come yet"),
        ("reference_group=GROUP&from=committed:yesterday", 400, "invalid_time", "yesterday"),
        ("reference_group=GROUP&from=committed:-1m&to=committed:-2m", 400, "invalid_time", "Swap"),
        ("reference_group=&from=committed:-1m", 400, "invalid_request", "empty"),
        ("reference_group=GROUPs&from=committed:-1m", 404, "group_not_found", "Did you mean"),
    ] {
        let problem = service.read(&topic, &options.replace("GROUP", &group)).problem(status, code);
        assert!(problem["detail"].as_str().unwrap().contains(cause), "{problem}");
    }
    let job = service.read(&topic, &format!("reference_group={group}&to=committed:now")).job();
    service.post(&format!("/v1/jobs/{job}/commit"), &json!({"group": group})).problem(400, "invalid_request");
}

#[test]
fn where_the_offsets_topic_is_hidden_it_says_so_and_never_guesses() {
    let kafka = support::fixtures();
    let proxy = hiding_the_offsets_topic(&kafka.brokers);
    let (service, topic) = (Service::start(&proxy.brokers()), kafka.filled_topic(&[5]));
    let group = kafka.group(&topic, &[(0, 2)]);
    for answer in [
        service.read(&topic, &format!("reference_group={group}&from=committed:now")),
        service.reset(&group, &json!({"all_topics": true, "to": "committed:-1m", "execute": true})),
        service.history(&group, ""),
    ] {
        let problem = answer.problem(409, "history_unavailable");
        assert!(
            problem["known_since"].is_null() && problem["detail"].as_str().unwrap().contains("--history 7d")
        );
    }
    assert_eq!(
        service.read(&topic, &format!("reference_group={group}&from=committed")).places(),
        spans(&[(2, 5)])
    );
    let plan = service.reset(&group, &json!({"all_topics": true, "to": "now", "direction": "back"})).ok();
    assert_eq!((&plan["not_replayed"], kafka.commits(&group, &topic)), (&json!(null), vec![Some(2)]));
}
