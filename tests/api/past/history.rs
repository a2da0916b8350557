//! `/history`, with no set-up.

use serde_json::{Value, json};

use super::commit_in_turn;
use crate::support::groups::fields;
use crate::support::past::millis;
use crate::support::{self, unique};

#[test]
fn each_point_has_what_was_consumed_in_its_step_and_every_jump_is_listed() {
    let (kafka, service) = support::start();
    let (topic, group) = (kafka.filled_topic(&[20, 20]), unique("group"));
    let times = commit_in_turn(&kafka, &group, &topic, [&[1, 1], &[5, 2], &[2, 9], &[6, 9]]);
    kafka.delete_group(&group);

    let history = service.history(&group, &format!("from={}&step=1ms", times[0])).ok();
    let points = history["points"].as_array().unwrap();
    let consumed_by = |time: i64| -> i64 {
        let earlier = points.iter().filter(|point| millis(&point["time"]) <= time);
        earlier.map(|point| point["consumed"].as_i64().unwrap()).sum()
    };
    assert_eq!(times.map(consumed_by), [0, 5, 12, 16]);
    assert_eq!(points.last().unwrap()["time"], history["to"]);
    assert!(points.iter().all(|point| point["lag"].is_null()));
    assert!(history["detail"].as_str().unwrap().contains("--history"));

    let jumps = history["jumps"].as_array().unwrap();
    let outline = jumps.iter().map(|jump| fields(jump, ["partition", "before", "after", "known_within_ms"]));
    assert_eq!(Value::from_iter(outline), json!([[0, 5, 2, 0], [0, 6, null, 0], [1, 9, null, 0]]));
    assert!((times[1] + 1..=times[2]).contains(&millis(&jumps[0]["time"])));
}

#[test]
fn it_has_round_defaults_and_refuses_what_makes_no_sense() {
    let (kafka, service) = support::start();
    let group = kafka.group(&kafka.filled_topic(&[5]), &[(0, 2)]);
    let shape = |options| {
        let history = service.history(&group, options).ok();
        (history["points"].as_array().unwrap().len(), history["step_ms"].clone())
    };
    assert_eq!(
        [shape(""), shape("from=-7d"), shape("from=-1m&step=1d")],
        [(360, json!(60_000)), (672, json!(900_000)), (1, json!(60_000))]
    );
    for (options, code) in [
        ("from=-1h&to=-2h", "invalid_time"),
        ("to=%2B1h", "invalid_time"),
        ("from=%2B1h", "invalid_time"),
        ("from=earliest", "invalid_time"),
        ("step=0s", "invalid_request"),
        ("from=-7d&step=1s", "invalid_request"),
    ] {
        service.history(&group, options).problem(400, code);
    }
    service.history(&format!("{group}s"), "").problem(404, "group_not_found");
}
