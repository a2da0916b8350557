//! `/resets`

use std::thread;

use serde_json::{Value, json};

use crate::support::groups::fields;
use crate::support::{self, Api, Protocol, Service, Verdict, eventually, unique};

fn resets(service: &Service, group: &str) -> Vec<Value> {
    service.get(&format!("/v1/groups/{group}/resets")).ok()["resets"].as_array().unwrap().clone()
}

#[test]
fn executed_resets_are_listed_newest_first_and_undoable_until_a_commit_moves() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[20]);
    let group = kafka.group(&topic, &[(0, 15)]);
    let reset = |to: &str, execute| {
        service.reset(&group, &json!({"all_topics": true, "to": to, "name": to, "execute": execute}))
    };
    reset("earliest", false).ok();
    let none = service.get(&format!("/v1/groups/{group}/resets")).ok();
    assert!(none["resets"] == json!([]) && none["known_since"].is_string(), "{none}");
    reset("offset:10", true).ok();
    let done = reset("offset:4", true).ok();
    let member = kafka.member(&group, &topic, Protocol::Classic);
    reset("earliest", true).problem(409, "group_active");

    let outline = || {
        Value::from_iter(
            resets(&service, &group).iter().map(|it| fields(it, ["name", "state", "replays", "undoable"])),
        )
    };
    assert_eq!(outline(), json!([["offset:4", "executed", 6, true], ["offset:10", "executed", 5, false]]));
    assert_eq!(fields(&resets(&service, &group)[0], ["caller", "undo"]), json!(["anonymous", done["undo"]]));
    member.commit(&topic, &[(0, 5)]);
    assert_eq!(outline()[0][3], false);
    service.get(&format!("/v1/groups/{group}s/resets")).problem(404, "group_not_found");
}

#[test]
fn the_undo_survives_a_crash_during_the_write() {
    let (kafka, proxy, state) = (support::fixtures(), support::proxy(), unique("state"));
    let topic = kafka.filled_topic(&[20, 20]);
    let group = kafka.group(&topic, &[(0, 15), (1, 12)]);
    let doomed = Service::replica(&proxy.brokers(), &state, &["--broker-timeout", "3s"]);
    proxy.judge(|api, _| if api == Api::OFFSET_COMMIT { Verdict::Hold } else { Verdict::Pass });
    thread::scope(|scope| {
        let request = doomed.request("POST", &format!("/v1/groups/{group}/reset"));
        scope.spawn(|| {
            request
                .json(&json!({"all_topics": true, "to": "earliest", "execute": true}))
                .try_stream()
                .is_err()
        });
        eventually("the write", || kafka.commits(&group, &topic) == [Some(0), Some(0)]);
        doomed.signal("KILL");
    });

    let successor = Service::replica(&kafka.brokers, &state, &[]);
    assert_eq!(fields(&resets(&successor, &group)[0], ["state", "undoable"]), json!(["unknown", true]));
    // As if Kafka had taken only one partition.
    kafka.commit(&group, &topic, &[(1, 12)]);
    successor.reset(&group, &resets(&successor, &group)[0]["undo"]).ok();
    assert_eq!(kafka.commits(&group, &topic), [Some(15), Some(12)]);
    let third = Service::replica(&kafka.brokers, &state, &[]);
    assert_eq!(
        Value::from_iter(resets(&third, &group).iter().map(|it| it["state"].clone())),
        json!(["executed", "unknown"])
    );
}

#[test]
fn a_reset_whose_undo_cannot_be_stored_is_not_written() {
    let (kafka, state) = (support::fixtures(), unique("state"));
    let settings = [("cleanup.policy", "compact"), ("max.message.bytes", "600")];
    kafka.create_topic(&state, 1, rdkafka::admin::TopicReplication::Fixed(1), &settings);
    let topic = kafka.filled_topic(&[5]);
    let (group, service) = (kafka.group(&topic, &[(0, 4)]), Service::replica(&kafka.brokers, &state, &[]));
    let name = String::from_iter((0..1000).map(|_| fastrand::alphanumeric()));
    let answer =
        service.reset(&group, &json!({"all_topics": true, "to": "earliest", "name": name, "execute": true}));
    assert!(answer.json()["detail"].as_str().unwrap().starts_with("Nothing was written"), "{answer:?}");
    assert_eq!((kafka.commits(&group, &topic), resets(&service, &group).len()), (vec![Some(4)], 0));
}
