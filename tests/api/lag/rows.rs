//! What one group's rows say.

use std::net::TcpListener;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::fixtures::now_ms;
use crate::support::groups::{column, fields};
use crate::support::{self, Api, Protocol, Record, Service, jars, unique};

#[test]
fn commits_ends_and_lag_equal_those_of_kafkas_own_tool() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[20, 7, 0]);
    kafka.trim(&topic, 0, 3);
    let mut transaction = kafka.transaction();
    transaction.send(&topic, Record::numbered(1, 3));
    transaction.commit();
    let mut open = kafka.transaction();
    open.send(&topic, Record::numbered(0, 2));
    let new_group = || kafka.group(&topic, &[(0, 10), (1, 10), (2, 0)]);
    let mut groups = vec![(new_group(), None)];
    for &protocol in Protocol::all() {
        let group = new_group();
        groups.push((group.clone(), Some(kafka.member(&group, &topic, protocol))));
    }

    let arguments = groups.iter().flat_map(|(group, _)| ["--group", group]).chain(["--describe"]);
    let table = kafka.tool(jars::CONSUMER_GROUPS, &arguments.collect::<Vec<_>>());
    for (group, member) in &groups {
        let rows = table.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
        let rows = rows.filter(|cells| cells.first() == Some(&&**group));
        let mut theirs: Vec<_> = rows.map(|cells| [&cells[1..6], &cells[7..]].concat().join(" ")).collect();
        theirs.sort();

        let lag = service.lag(group, "").ok();
        let cell =
            |value: &Value| if value.is_null() { "-".into() } else { value.to_string().replace('"', "") };
        let line = |row: &Value| {
            let numbers = ["topic", "partition", "committed", "end", "lag"].map(|name| cell(&row[name]));
            format!(
                "{} {} {}",
                numbers.join(" "),
                cell(&row["owner"]["host"]),
                cell(&row["owner"]["client_id"])
            )
        };
        assert_eq!(lag["partitions"].as_array().unwrap().iter().map(line).collect::<Vec<_>>(), theirs);
        let expected = if member.is_some() { json!(["stable", 1, 13]) } else { json!(["empty", 0, 13]) };
        assert_eq!(fields(&lag, ["state", "members", "lag"]), expected);
        assert_eq!(fields(&service.listed(group, ""), ["state", "members", "lag"]), expected);
    }
}

#[test]
fn only_a_record_keeps_a_partition_from_being_drained() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[0, 3, 1, 1]);
    let [mut committed, mut aborted, mut open] = [(); 3].map(|()| kafka.transaction());
    committed.send(&topic, Record::numbered(0, 3));
    committed.commit();
    aborted.send(&topic, Record::numbered(2, 2));
    aborted.abort();
    open.send(&topic, [Record::new("held").partition(3).at(now_ms() - 60_000)]);
    let group = kafka.group(&topic, &[(0, 3), (1, 2), (2, 1), (3, 1)]);

    let lag = service.lag(&group, "").ok();
    assert_eq!(column(&lag, "lag"), json!([1, 1, 3, 1]));
    assert_eq!(column(&lag, "drained"), json!([true, false, true, false]));
    let ages = column(&lag, "time_lag_ms");
    assert!(ages[0] == 0 && ages[2] == 0 && ages[3].as_i64() >= Some(60_000), "{ages}");

    open.abort();
    kafka.fill(&topic, &[1]);
    support::eventually("the abort to show", || {
        column(&service.lag(&group, "").ok(), "drained") == json!([false, false, true, true])
    });
}

#[test]
fn a_partition_without_a_commit_has_no_lag_and_makes_the_total_partial() {
    let (kafka, service) = support::start();
    let (topic, other) = (kafka.filled_topic(&[5, 5]), kafka.topic(1));
    let group = kafka.group(&topic, &[(0, 2)]);
    let lag = service.lag(&group, "").ok();
    assert_eq!((column(&lag, "committed"), column(&lag, "lag")), (json!([2, null]), json!([3, null])));
    assert_eq!(fields(&lag, ["lag", "partial"]), json!([3, true]));

    let elsewhere = service.lag(&group, &format!("topic={other}")).ok();
    assert_eq!(column(&elsewhere, "topic"), json!([other]));
    assert_eq!(fields(&elsewhere, ["lag", "partial"]), json!([0, false]));
}

#[test]
fn expired_offsets_and_commits_past_the_end_are_not_lag() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[9, 4]);
    let group = kafka.group(&topic, &[(0, 2), (1, 100)]);
    kafka.trim(&topic, 0, 5);
    let lag = service.lag(&group, "").ok();
    let row = |partition: usize| {
        fields(&lag["partitions"][partition], ["start", "lag", "expired", "ahead", "drained"])
    };
    assert_eq!([row(0), row(1)], [json!([5, 4, 3, false, false]), json!([0, 0, 0, true, false])]);
}

#[test]
fn time_lag_is_the_first_unread_records_own_age_and_is_fetched_once() {
    let (kafka, proxy) = (support::fixtures(), support::proxy());
    let service = Service::start(&proxy.brokers());
    let topic = kafka.topic(1);
    let assert_age = |group: &str, hours: i64| {
        let age = service.lag(group, "").ok()["time_lag_ms"].as_i64().unwrap();
        assert_eq!(age / 3_600_000, hours, "{age} ms");
    };
    let aged = |hours: i64| Record::new("x").at(now_ms() - hours * 3_600_000);
    kafka.produce(&topic, [900, 5, 300, 1].map(aged));
    let group = kafka.group(&topic, &[(0, 1)]);
    assert_age(&group, 5);

    proxy.judge(|api, _| if api == Api::FETCH { support::Verdict::Hold } else { support::Verdict::Pass });
    assert_age(&group, 5);
    proxy.heal();

    kafka.delete_topic(&topic);
    kafka.create_topic(&topic, 1, rdkafka::admin::TopicReplication::Fixed(1), &[]);
    kafka.produce(&topic, [7, 7, 7, 7].map(aged));
    assert_age(&kafka.group(&topic, &[(0, 1)]), 7);
}

#[test]
fn a_commit_never_seems_past_the_end_of_a_growing_log() {
    let (kafka, proxy) = (support::fixtures(), support::proxy());
    let service = Service::start(&proxy.brokers());
    let (topic, group) = (kafka.topic(1), unique("group"));
    let member = kafka.member(&group, &topic, Protocol::Classic);
    // Widens the gap in which the two could be asked in the wrong order.
    proxy.delay(Api::FIND_COORDINATOR, Duration::from_millis(10));
    thread::scope(|scope| {
        let worker = scope.spawn(|| {
            let mut producer = kafka.producer(&[("linger.ms", "0")]);
            for end in 1..=200 {
                producer.send(&topic, [Record::new("x")]);
                member.commit(&topic, &[(0, end)]);
            }
        });
        while !worker.is_finished() {
            let row = service.lag(&group, "").ok()["partitions"][0].clone();
            assert!(row["ahead"] == false && row["committed"].as_i64() <= row["end"].as_i64(), "{row}");
        }
    });
}

#[test]
fn offsets_pending_in_a_transaction_leave_the_settled_commit() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[9]);
    let group = kafka.group(&topic, &[(0, 2)]);
    let transaction = kafka.transaction();
    transaction.send_offsets(&group, &topic, &[(0, 8)]);
    assert_eq!(column(&service.lag(&group, "").ok(), "committed"), json!([2]));
}

#[test]
fn names_are_taken_literally_and_typos_get_hints() {
    let (kafka, service) = support::start();
    let (topic, stem) = (kafka.filled_topic(&[3]), unique("group"));
    let group = format!("{stem} a/b%2F.*+é");
    kafka.commit(&group, &topic, &[(0, 1)]);
    let encoded = format!("{stem}%20a%2Fb%252F.*+%C3%A9");
    assert_eq!(fields(&service.lag(&encoded, "").ok(), ["group", "lag"]), json!([group, 2]));

    let typo = format!("{topic}x");
    for route in ["lag", "offsets", "wait"] {
        let answer = service.get(&format!("/v1/groups/{encoded}/{route}?topic={typo}"));
        assert_eq!(answer.problem(404, "topic_not_found")["near"][0], topic);
    }
    assert_eq!(service.lag(&format!("{encoded}x"), "").problem(404, "group_not_found")["near"][0], group);
    assert!(!kafka.topic_names().contains(&typo));
    service.lag(&encoded, "maxlag=1").problem(400, "invalid_request");
}

#[test]
fn a_silent_broker_gives_timely_errors_on_one_worker() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let brokers = silent.local_addr().unwrap().to_string();
    let service = Service::builder().brokers(&brokers).env("TOKIO_WORKER_THREADS", "1").start();
    let began = Instant::now();
    thread::scope(|scope| {
        for _ in 0..10 {
            scope.spawn(|| service.lag("billing", "").problem(503, "kafka_unavailable"));
        }
        assert_eq!(service.get("/healthz").status, 200);
    });
    assert!(began.elapsed() < Duration::from_secs(15), "the calls took turns");
}
