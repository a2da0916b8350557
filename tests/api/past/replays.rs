//! Resets to `committed:TIME`, and what a plan to a plain time leaves out.

use rdkafka::{Offset, TopicPartitionList};
use serde_json::{Value, json};

use super::commit_in_turn;
use crate::support::fixtures::moment;
use crate::support::groups::{column, fields};
use crate::support::past::millis;
use crate::support::{self, Record, jars, unique};

#[test]
fn a_lagging_group_replays_what_it_consumed_and_a_plain_time_says_what_it_would_miss() {
    let (kafka, service) = support::start();
    let (topic, group) = (kafka.filled_topic(&[20, 20]), unique("group"));
    let [released] = commit_in_turn(&kafka, &group, &topic, [&[4, 18]]);
    kafka.produce(&topic, Record::numbered(1, 5));
    commit_in_turn(&kafka, &group, &topic, [&[15, 23]]);

    let plan = service.reset(&group, &json!({"all_topics": true, "to": released, "direction": "back"})).ok();
    assert_eq!(fields(&plan, ["replays", "not_replayed", "blocked_by"]), json!([3, 13, null]));
    let target = plan["detail"].as_str().unwrap().rsplit('"').nth(1).unwrap();
    let early = service.reset(&group, &json!({"all_topics": true, "to": "-1d"})).ok();
    assert_eq!(fields(&early, ["not_replayed", "detail"]), json!([0, null]));

    let done = service.reset(&group, &json!({"all_topics": true, "to": target, "execute": true})).ok();
    assert_eq!((&done["replays"], millis(&done["resolved_time"])), (&json!(16), released));
    assert_eq!((column(&done, "known_within_ms"), &done["not_replayed"]), (json!([0, 0]), &json!(null)));
    assert_eq!(kafka.commits(&group, &topic), [Some(4), Some(18)]);
}

#[test]
fn a_plan_says_what_a_jump_or_a_first_commit_leaves_behind() {
    let (kafka, service) = support::start();
    let (topic, group, before) = (kafka.filled_topic(&[20]), unique("group"), moment());
    let [then] = commit_in_turn(&kafka, &group, &topic, [&[10]]);
    let plan =
        |to: Value| service.reset(&group, &json!({"all_topics": true, "to": to, "direction": "back"})).ok();
    let unknown = plan(before.into());
    assert!(
        unknown["not_replayed"].is_null() && unknown["detail"].to_string().contains("first commit"),
        "{unknown}"
    );

    commit_in_turn(&kafka, &group, &topic, [&[14], &[3], &[16]]);
    assert!(plan(before.into())["detail"].to_string().contains("at least 13 "));
    let first = plan(format!("committed:{then}").into());
    assert_eq!(fields(&first, ["replays", "not_replayed"]), json!([6, 7]));
    service.reset(&group, &first["apply"]).ok();
    let second = plan(first["detail"].as_str().unwrap().rsplit('"').nth(1).unwrap().into());
    assert_eq!(fields(&second, ["replays", "not_replayed", "detail"]), json!([7, 0, null]));
}

#[test]
fn it_undoes_a_reset_of_kafkas_own_tool_metadata_included() {
    let (kafka, service) = support::start();
    let (topic, group) = (kafka.filled_topic(&[20]), unique("group"));
    let mut commits = TopicPartitionList::new();
    let mut commit = commits.add_partition(&topic, 0);
    commit.set_offset(Offset::Offset(12)).unwrap();
    commit.set_metadata("stream time");
    kafka.commit_list(&group, &commits);
    let before = moment();
    kafka.tool(
        jars::CONSUMER_GROUPS,
        &["--reset-offsets", "--group", &group, "--all-topics", "--to-earliest", "--execute"],
    );

    let mut body = json!({"all_topics": true, "to": format!("committed:{before}"), "execute": true});
    assert_eq!(service.reset(&group, &body).problem(409, "would_skip")["skips"], 12);
    body["direction"] = "any".into();
    service.reset(&group, &body).ok();
    let restored = kafka.committed_list(&group, &topic);
    assert_eq!(
        (restored.elements()[0].offset(), restored.elements()[0].metadata()),
        (Offset::Offset(12), "stream time")
    );
}

#[test]
fn all_topics_brings_back_removed_commits_and_a_deleted_group() {
    let (kafka, service) = support::start();
    let [kept, removed, later, deleted] = [(); 4].map(|()| kafka.filled_topic(&[10]));
    let group = kafka.group(&kept, &[(0, 3)]);
    kafka.commit(&group, &deleted, &[(0, 1)]);
    let [then] = commit_in_turn(&kafka, &group, &removed, [&[6]]);
    kafka.commit(&group, &later, &[(0, 8)]);
    kafka.trim(&later, 0, 2);
    kafka.tool(jars::CONSUMER_GROUPS, &["--delete-offsets", "--group", &group, "--topic", &removed]);
    kafka.delete_topic(&deleted);
    let commits = || [&kept, &removed, &later].map(|topic| kafka.commits(&group, topic)[0]);

    let mut body =
        json!({"all_topics": true, "to": format!("committed:{then}"), "direction": "any", "execute": true});
    support::eventually("the deleted topic's commit to go", || {
        !service.get(&format!("/v1/groups/{group}/offsets")).text().contains(&deleted)
    });
    let done = service.reset(&group, &body).ok();
    let row = done["partitions"].as_array().unwrap().iter().find(|row| row["topic"] == later).unwrap();
    assert_eq!((&row["note"], commits()), (&json!("uncommitted"), [Some(3), Some(6), Some(2)]));

    kafka.delete_group(&group);
    service.reset(&group, &body).problem(404, "group_not_found");
    body["create"] = true.into();
    service.reset(&group, &body).ok();
    assert_eq!(commits(), [Some(3), Some(6), None]);
}
