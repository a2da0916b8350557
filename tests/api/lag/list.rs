//! The list of groups, and the status that comes from watching them.

use std::io::Write;
use std::net::TcpStream;

use serde_json::json;
use xtask::kafka::wire::read_frame;

use crate::support::groups::{column, fields};
use crate::support::{self, Api, Service, Verdict, eventually, eventually_some, unique};

#[test]
fn the_list_is_fresh_unless_an_age_is_allowed() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[9, 1]);
    let group = kafka.group(&topic, &[(0, 2)]);
    let totals = |options| fields(&service.listed(&group, options), ["lag", "partial", "status"]);
    assert_eq!(totals(""), json!([7, true, "unknown"]));
    kafka.commit(&group, &topic, &[(0, 9), (1, 1)]);
    assert_eq!(totals("max_age=10m"), json!([7, true, "unknown"]));
    assert_eq!(totals(""), json!([0, false, "drained"]));
}

#[test]
fn a_group_that_no_broker_lists_while_its_coordinator_moves_stays_in_the_list_until_it_is_gone() {
    let (kafka, proxy) = (support::fixtures(), support::proxy());
    let service = Service::start(&proxy.brokers());
    let group = kafka.group(&kafka.filled_topic(&[9]), &[(0, 2)]);
    service.listed(&group, "");
    proxy.judge(|api, answer| {
        if api == Api::LIST_GROUPS {
            // After the length and the id: no tags, no throttle, no error, no groups and no tags.
            answer.splice(8.., [0, 0, 0, 0, 0, 0, 0, 1, 0]);
            answer[..4].copy_from_slice(&13_u32.to_be_bytes());
        }
        Verdict::Pass
    });
    assert_eq!(service.listed(&group, "")["lag"], 7);
    kafka.delete_group(&group);
    assert!(!service.get("/v1/groups").text().contains(&group));
}

#[test]
fn a_group_stuck_on_one_partition_is_stalled_while_others_catch_up_or_idle() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[5000, 5]);
    let [stuck, moving, idle] =
        [[(0, 0), (1, 2)], [(0, 0), (1, 5)], [(0, 5000), (1, 5)]].map(|it| kafka.group(&topic, &it));
    let mut offset = 0;
    let lag = eventually_some("a stall", || {
        offset += 1;
        for group in [&stuck, &moving] {
            kafka.commit(group, &topic, &[(0, offset)]);
        }
        service.lag(&moving, "").ok();
        assert_eq!(service.lag(&idle, "").ok()["status"], "drained");
        Some(service.lag(&stuck, "").ok()).filter(|lag| lag["status"] != "unknown")
    });
    assert_eq!(lag["status"], "stalled");
    let stood_still = column(&lag, "stalled_for_ms");
    assert!(stood_still[0] == 0 && stood_still[1].as_i64() >= Some(30_000), "{lag}");
    assert_eq!(service.listed(&stuck, "")["status"], "stalled");
    let lag = service.lag(&moving, "").ok();
    assert!(lag["status"] == "catching_up" && lag["catch_up_ms"].as_i64() > Some(0), "{lag}");
}

/// Sends one request as a client that the Rust library cannot play, and returns the answer less its length and id.
pub fn exchange(api: i16, version: i16, body: &[&[u8]]) -> Vec<u8> {
    let no_ids = [0; 6];
    let request = [&api.to_be_bytes()[..], &version.to_be_bytes(), &no_ids, &body.concat()].concat();
    let mut socket = TcpStream::connect(support::shared_brokers()).unwrap();
    socket.set_read_timeout(Some(support::fixtures::PATIENCE)).unwrap();
    socket.write_all(&[&(request.len() as u32).to_be_bytes()[..], &request].concat()).unwrap();
    read_frame(&mut socket).unwrap().split_off(8)
}

/// Leaves the group rebalancing for a minute.
pub fn join_without_syncing(group: &str, protocol_type: &str) -> bool {
    let text = |text: &str| [&(text.len() as u16).to_be_bytes(), text.as_bytes()].concat();
    let (minute, one) = (60_000_i32.to_be_bytes(), 1_i32.to_be_bytes());
    let join = [
        &text(group)[..],
        &minute,
        &minute,
        &text(""),
        &text(protocol_type),
        &one,
        &text("sessioned"),
        &one,
        b"?",
    ];
    exchange(11, 2, &join)[4..6] == [0, 0]
}

#[test]
fn a_group_that_reads_no_topics_is_not_listed_and_not_taken_for_empty() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[3]);
    let (group, connect) = (kafka.group(&topic, &[(0, 1)]), unique("connect"));
    eventually("a Connect worker to join", || join_without_syncing(&connect, "connect"));
    assert_eq!(service.listed(&group, "")["lag"], 2);
    assert!(!service.get("/v1/groups").text().contains(&connect));
    assert_eq!(fields(&service.lag(&connect, "").ok(), ["members", "status"]), json!([1, "unknown"]));
    service
        .reset(&connect, &json!({"topics": [topic], "to": "earliest", "execute": true}))
        .problem(409, "group_active");
    assert_eq!(service.get("/metrics").status, 200);
}
