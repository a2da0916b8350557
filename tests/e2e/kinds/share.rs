use serde_json::{Value, json};

use super::{Client, rows, table};
use crate::support::groups::{column, fields, samples, series};
use crate::support::{self, Record, eventually, eventually_some, jars, unique};

#[test]
fn a_share_group_has_kafkas_own_lag_and_is_reset_by_its_start_offset() {
    let (kafka, service) = support::start();
    let (topic, group) = (kafka.topic(1), unique("share"));
    // In one batch, so that a member gets them at once.
    kafka.producer(&[("linger.ms", "200")]).send(&topic, Record::numbered(0, 10));
    let from_the_start = ["--add-config", "share.auto.offset.reset=earliest"];
    kafka.tool(
        jars::CONFIGS,
        &[&["--alter", "--entity-type", "groups", "--entity-name", &group][..], &from_the_start].concat(),
    );
    let join = |accepts_from: &str| {
        let mut member = Client::start("Sharer.java", &[&kafka.brokers, &group, &topic, accepts_from]);
        (member.first_line(), member)
    };
    let leave = |member: Client| {
        member.stop();
        eventually("the member to leave", || service.lag(&group, "").ok()["members"] == 0);
    };
    let lag_of = |offsets: i64| {
        eventually_some("the lag", || Some(service.lag(&group, "").ok()).filter(|lag| lag["lag"] == offsets))
    };
    let assert_as_in_kafkas_tool = |lag: &Value| {
        let theirs = kafka.tool(jars::SHARE_GROUPS, &["--describe", "--group", &group]);
        assert_eq!(
            rows(lag, &["topic", "partition", "committed", "lag"]),
            table(&theirs, &["TOPIC", "PARTITION", "START-OFFSET", "LAG"])
        );
    };

    let (offsets, member) = join("4");
    assert_eq!(offsets, json!(Vec::from_iter(0..10)));
    let lag = lag_of(4);
    assert_as_in_kafkas_tool(&lag);
    assert_eq!(fields(&lag, ["kind", "members", "backlog", "time_lag_ms"]), json!(["share", 1, 4, null]));
    assert_eq!(
        (column(&lag, "committed"), &lag["partitions"][0]["owner"]["client_id"]),
        (json!([0]), &json!("sharer"))
    );
    assert_eq!(fields(&service.listed(&group, ""), ["kind", "members", "lag"]), json!(["share", 1, 4]));
    assert_eq!(samples(&service.get("/metrics"))[&series("kafka_consumergroup_lag", &group, &topic, 0)], 4.0);
    assert_eq!(service.get(&format!("/v1/topics/{topic}")).ok()["groups"], json!([group]));
    service.lag(&group, "max_lag=4&max_time_lag=1d").ok();
    for gate in ["lag?max_lag=3", "lag?max_time_lag=1ms"] {
        service.get(&format!("/v1/groups/{group}/{gate}")).problem(409, "lag_exceeded");
    }
    service.get(&format!("/v1/groups/{group}/wait?timeout=200ms")).problem(409, "not_drained");
    for bound in [format!("reference_group={group}"), format!("from=group:{group}&if_uncommitted=earliest")] {
        assert!(
            service.read(&topic, &bound).problem(400, "invalid_request")["detail"]
                .to_string()
                .contains("low mark")
        );
    }
    let to = |target: &str| json!({"topics": [topic], "to": target, "execute": true});
    service.reset(&group, &to("latest")).problem(409, "group_active");
    leave(member);

    let job = service.read(&topic, "").job();
    service.post(&format!("/v1/jobs/{job}/commit"), &json!({"group": group})).problem(400, "invalid_request");
    let copy = json!({"all_topics": true, "to": format!("group:{group}"), "create": true});
    service.reset(&unique("copy"), &copy).problem(400, "invalid_request");
    let one_on =
        service.reset(&group, &json!({"topics": [topic], "to": "offset:1", "direction": "forward"})).ok();
    assert_eq!(fields(&one_on, ["replays", "skips"]), json!([6, 1]));
    let skipped = service.reset(&group, &to("latest")).ok();
    assert_eq!(fields(&skipped, ["replays", "skips"]), json!([0, 4]));
    assert_eq!(lag_of(0)["status"], "drained");
    service.reset(&group, &skipped["undo"]).ok();
    let lag = lag_of(10);
    assert!(lag["time_lag_ms"].is_i64(), "{lag}");
    assert_as_in_kafkas_tool(&lag);

    // A start offset that a reset has made is taken away again by its undo.
    let other = kafka.filled_topic(&[3, 3]);
    let made = service
        .reset(&group, &json!({"topics": [format!("{other}:1")], "to": "offset:2", "execute": true}))
        .ok();
    assert_eq!(column(&service.lag(&group, &format!("topic={other}")).ok(), "lag"), json!([null, 1]));
    service.reset(&group, &made["undo"]).ok();
    assert_eq!(
        column(&service.lag(&group, &format!("topic={other}")).ok(), "committed"),
        json!([null, null])
    );

    let plan = service.reset(&group, &json!({"all_topics": true, "to": "offset:7"})).ok();
    service.reset(&group, &plan["apply"]).ok();
    let (offsets, _member) = join("0");
    assert_eq!(offsets, json!([7, 8, 9]));
    assert_eq!(service.get(&format!("/v1/groups/{group}/wait")).ok()["status"], "drained");
}
