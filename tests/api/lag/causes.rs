//! Why records wait, when they will expire, and how many of them more consumers could work off.

use std::time::Duration;

use serde_json::{Value, json};

use super::list::join_without_syncing;
use crate::support::fixtures::now_ms;
use crate::support::groups::{column, fields, samples, series};
use crate::support::{self, Protocol, Record, Service, eventually, eventually_some, jars, unique};

/// The group's lag once it has stalled, under a short threshold.
fn stalled(service: &Service, group: &str) -> Value {
    eventually_some("a stall", || {
        Some(service.lag(group, "stall_after=300ms").ok()).filter(|lag| lag["status"] == "stalled")
    })
}

#[track_caller]
fn assert_named(service: &Service, group: &str, cause: &str, mend: &str) {
    assert_eq!(service.listed(group, "stall_after=300ms")["cause"], cause);
    for (call, code) in [("lag?max_lag=0", "lag_exceeded"), ("wait?timeout=0s", "not_drained")] {
        let problem = service.get(&format!("/v1/groups/{group}/{call}&stall_after=300ms")).problem(409, code);
        assert!(problem["cause"] == cause && problem["detail"].as_str().unwrap().contains(mend), "{problem}");
    }
}

#[test]
fn a_stall_is_put_down_to_no_members_a_rebalance_or_the_member() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[9, 9]);
    let [deserted, rebalancing] = [(); 2].map(|()| kafka.group(&topic, &[(0, 2), (1, 9)]));
    assert_eq!(
        fields(&service.lag(&deserted, "").ok(), ["kind", "cause", "backlog"]),
        json!(["simple", null, 7])
    );
    assert_eq!(column(&stalled(&service, &deserted), "cause"), json!(["no_members", null]));
    assert_named(&service, &deserted, "no_members", "Start its consumers");
    assert_eq!(
        fields(&service.lag(&deserted, "").ok(), ["status", "stall_after_ms"]),
        json!(["unknown", 30_000])
    );

    // A reset is no sign of life.
    service.reset(&deserted, &json!({"topics": [format!("{topic}:0")], "shift": 1, "execute": true})).ok();
    assert_eq!(fields(&stalled(&service, &deserted), ["cause", "lag"]), json!(["no_members", 6]));

    eventually("a member to join", || join_without_syncing(&rebalancing, "consumer"));
    assert_eq!(stalled(&service, &rebalancing)["state"], "rebalancing");
    assert_named(&service, &rebalancing, "rebalancing", "max.poll.interval.ms");

    for (&protocol, kind) in Protocol::all().iter().zip(["classic", "consumer"]) {
        let group = kafka.group(&topic, &[(0, 2), (1, 9)]);
        let _member = kafka.member(&group, &topic, protocol);
        eventually("the group to settle", || service.lag(&group, "").ok()["state"] == "stable");
        assert_eq!(
            fields(&stalled(&service, &group), ["kind", "cause", "backlog"]),
            json!([kind, "stuck", 7])
        );
        assert_eq!(service.listed(&group, "")["kind"], kind);
        assert_named(&service, &group, "stuck", "first unread record");
    }
}

#[test]
fn a_member_that_never_committed_stalls_only_on_later_records_and_a_commit_past_the_end_says_so() {
    let (kafka, service) = support::start();
    let (topic, group) = (kafka.filled_topic(&[1000]), unique("group"));
    let _member = kafka.member(&group, &topic, Protocol::Classic);
    for _ in 0..3 {
        let lag = service.lag(&group, "stall_after=1ms").ok();
        assert_eq!(
            fields(&lag, ["status", "cause", "lag", "backlog"]),
            json!(["unknown", "never_committed", null, 1000])
        );
    }
    assert_named(&service, &group, "never_committed", "auto.offset.reset");
    kafka.fill(&topic, &[1]);
    assert_eq!(stalled(&service, &group)["cause"], "never_committed");

    let ahead = kafka.group(&topic, &[(0, 5000)]);
    assert_eq!(
        fields(&service.lag(&ahead, "").ok(), ["status", "cause", "backlog", "partial"]),
        json!(["unknown", "ahead", null, true])
    );
    assert_named(&service, &ahead, "ahead", "Reset it");
}

#[test]
fn an_open_transaction_is_blamed_on_its_producer_in_lag_and_noted_in_reads() {
    let (kafka, service) = support::start();
    let (topic, name) = (kafka.filled_topic(&[5, 5]), unique("tx"));
    let mut open = kafka.transaction_named(&name);
    open.send(&topic, Record::numbered(0, 2).chain(Record::numbered(1, 2)));
    kafka.fill(&topic, &[50, 50]);
    let group = kafka.group(&topic, &[(0, 5), (1, 2)]);

    let lag = service.lag(&group, "").ok();
    assert_eq!(column(&lag, "cause"), json!(["open_transaction", null]));
    assert_eq!(fields(&lag, ["cause", "lag", "backlog"]), json!(["open_transaction", 107, 3]));
    let transaction = &lag["partitions"][0]["transaction"];
    assert_eq!(fields(transaction, ["first_offset", "transactional_id"]), json!([5, name]));
    assert!((0..600_000).contains(&transaction["age_ms"].as_i64().unwrap()));
    let theirs = kafka.tool(jars::TRANSACTIONS, &["describe", "--transactional-id", &name]);
    let row: Vec<_> = theirs.lines().last().unwrap().split_whitespace().collect();
    assert_eq!(row[1..3], [name.clone(), transaction["producer_id"].to_string()], "{theirs}");
    kafka.commit(&group, &topic, &[(1, 5)]);
    assert_named(&service, &group, "open_transaction", &name);

    let unread = service.read(&topic, &format!("from=group:{group}&partitions=0&events=true"));
    assert_eq!(unread.header("kafspan-notes"), Some("open_transaction"));
    assert_eq!(fields(&unread.summary(), ["records", "notes"]), json!([0, ["open_transaction"]]));
    assert_eq!(
        column(&service.get(&format!("/v1/jobs/{}", unread.job())).ok(), "note"),
        json!(["open_transaction"])
    );
    for whole in [format!("reference_group={group}"), "isolation=read_uncommitted".into()] {
        assert_eq!(service.read(&topic, &whole).header("kafspan-notes"), None, "{whole}");
    }

    // A consumer that reads on past it is not held up.
    for offset in [20, 30] {
        kafka.commit(&group, &topic, &[(0, offset)]);
        service.lag(&group, "").ok();
    }
    assert_eq!(fields(&service.lag(&group, "").ok(), ["cause", "backlog"]), json!(["open_transaction", 27]));
}

#[test]
fn a_dropped_topic_is_no_backlog_hides_no_stall_and_can_be_removed_from_a_live_group() {
    let (kafka, service) = support::start();
    let (dropped, read) = (kafka.filled_topic(&[9, 9]), kafka.filled_topic(&[9]));
    for &protocol in Protocol::all() {
        let group = kafka.group(&dropped, &[(0, 2), (1, 3)]);
        let member = kafka.member(&group, &read, protocol);
        member.commit(&read, &[(0, 9)]);
        eventually("the group to settle", || service.lag(&group, "").ok()["state"] == "stable");
        assert_eq!(
            fields(&stalled(&service, &group), ["cause", "lag", "backlog"]),
            json!(["unsubscribed", 13, 0])
        );
        assert_named(&service, &group, "unsubscribed", "remove its commits");
        member.commit(&read, &[(0, 8)]);
        eventually("the worse cause", || stalled(&service, &group)["cause"] == "stuck");

        let entry =
            |topic: &str, partition: i32| json!({"topic": topic, "partition": partition, "offset": null});
        let too_many = json!({"offsets": [entry(&dropped, 0), entry(&read, 0)], "execute": true});
        service.reset(&group, &too_many).problem(409, "group_active");
        let plan = service.reset(&group, &json!({"offsets": [entry(&dropped, 0), entry(&dropped, 1)]})).ok();
        assert_eq!(plan["blocked_by"], json!(null));
        service.reset(&group, &plan["apply"]).ok();
        assert_eq!(
            (kafka.commits(&group, &dropped), kafka.commits(&group, &read)),
            (vec![None; 2], vec![Some(8)])
        );
    }
}

#[test]
fn expiry_goes_by_the_first_unread_records_stamp_and_the_topics_retention() {
    const HOUR: i64 = 3_600_000;
    let (kafka, service) = support::start();
    let policies = ["delete", "compact,delete", "compact"];
    let topics = policies
        .map(|policy| kafka.topic_with(1, &[("retention.ms", "36000000"), ("cleanup.policy", policy)]));
    let group = unique("group");
    for (topic, hours) in topics.iter().zip([7, 4, 9]) {
        kafka.produce(
            topic,
            [9, hours, 0].map(|hours| Record::new("x").key(format!("{hours}")).at(now_ms() - hours * HOUR)),
        );
        kafka.commit(&group, topic, &[(0, 1)]);
    }
    let hours_left = |options: &str| {
        Some((service.lag(&group, options).ok()["expires_in_ms"].as_i64()? + HOUR / 2) / HOUR)
    };
    assert_eq!(
        topics.each_ref().map(|topic| hours_left(&format!("topic={topic}"))),
        [Some(3), Some(6), None]
    );
    assert_eq!(hours_left(""), Some(3));
    let watching =
        Service::builder().brokers(&kafka.brokers).args(["--metrics-include-groups", &group]).start();
    let page = samples(&watching.get("/metrics"));
    assert!(
        (10_000.0..10_800.0).contains(&page[&series("kafspan_expires_in_seconds", &group, &topics[0], 0)])
    );

    let longer = [
        "--alter",
        "--entity-type",
        "topics",
        "--entity-name",
        &topics[0],
        "--add-config",
        "retention.ms=-1",
    ];
    kafka.tool(jars::CONFIGS, &longer);
    eventually("the mend to show", || hours_left("") == Some(6));
}

#[test]
fn a_stamp_in_the_future_tells_no_age() {
    let (kafka, service) = support::start();
    let topic = kafka.topic(1);
    kafka.produce(&topic, [50 * 60_000, 3000].map(|ahead| Record::new("x").at(now_ms() + ahead)));
    let group = kafka.group(&topic, &[(0, 0)]);
    assert_eq!(service.lag(&group, "").ok()["time_lag_ms"], json!(null));
    assert!(
        service.lag(&group, "max_time_lag=1s").problem(409, "lag_exceeded")["detail"]
            .to_string()
            .contains("future")
    );
    kafka.commit(&group, &topic, &[(0, 1)]);
    service.lag(&group, "max_time_lag=1m").ok();
}

#[test]
fn busy_partitions_do_not_keep_a_stuck_one_from_its_probe() {
    let kafka = support::fixtures();
    let (busy, quiet) = (kafka.filled_topic(&[200; 600]), kafka.filled_topic(&[60]));
    let stuck = kafka.group(&quiet, &[(0, 2)]);
    let service = Service::builder().brokers(&kafka.brokers).args(["--stall-after", "3s"]).start();
    let (moving, mut offset) = (unique("group"), 0);
    let listed = eventually_some("a stall", || {
        offset += 1;
        kafka.commit(&moving, &busy, &Vec::from_iter((0..600).map(|partition| (partition, offset))));
        std::thread::sleep(Duration::from_millis(500));
        let list = service.get("/v1/groups").ok();
        let entry = |name: &str| {
            list["groups"].as_array().unwrap().iter().find(|it| it["group"] == name).unwrap().clone()
        };
        assert!(list["probes_skipped"].as_i64() >= Some(100) && entry(&moving)["status"] != "stalled");
        Some(entry(&stuck)).filter(|entry| entry["status"] != "unknown")
    });
    assert_eq!(fields(&listed, ["status", "lag", "stall_after_ms"]), json!(["stalled", 58, 3000]));
}
