//! Lag, metrics and resets where brokers fail or deny, and beside Prometheus's own checker.

use std::fs;
use std::process::Command;
use std::time::Instant;

use rdkafka::admin::TopicReplication;
use serde_json::json;
use xtask::process::{self, Scratch};

use crate::support::fixtures::PATIENCE;
use crate::support::groups::{column, fields, samples, series};
use crate::support::{self, Api, Fixtures, Kafka, Protocol, Proxy, Service, eventually, jars};

#[test]
fn promtool_finds_nothing_beyond_the_inherited_names() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[9, 9]);
    kafka.commit(&support::unique("odd \"\\\n"), &topic, &[(0, 2), (1, 20)]);
    service.read(&topic, "").records();
    service.get("/v1/nothing");
    let scratch = Scratch::new().unwrap();
    let page = scratch.path().join("metrics");
    fs::write(&page, service.get("/metrics").body).unwrap();

    let mut check = Command::new("sh");
    check
        .args(["-c", r#""$0" check metrics <"$1" 2>&1"#])
        .arg(xtask::fetched::promtool().unwrap().get_program())
        .arg(page);
    let findings = String::from_utf8(process::capture(&mut check, PATIENCE).unwrap().stdout).unwrap();
    let names: Vec<_> = findings.lines().filter_map(|line| line.split_whitespace().next()).collect();
    assert_eq!(
        names,
        ["kafka_consumergroup_current_offset_sum", "kafka_consumergroup_lag_sum"],
        "{findings}"
    );
}

fn sweeps_find_each_coordinator_without_asking(kafka: &Fixtures) {
    let odd = ["billing", "polygenelubricants", "größe", "🚚"].map(str::to_owned);
    for group in odd.into_iter().chain((0..15).map(|number| format!("more-{number}"))) {
        kafka.commit(&group, "orders", &[(0, 5)]);
    }
    let proxy = Proxy::start(&kafka.brokers).unwrap();
    let list = Service::start(&proxy.brokers()).get("/v1/groups").ok();
    let groups = list["groups"].as_array().unwrap();
    assert!(groups.len() == 22 && groups.iter().all(|group| group["lag"].is_i64()), "{list}");
    // One request to each broker, for all its groups.
    assert_eq!([Api::OFFSET_FETCH, Api::FIND_COORDINATOR].map(|api| proxy.requests(api)), [3, 0]);
}

#[test]
fn losing_a_broker_costs_only_its_partitions_and_coordinators_are_followed() {
    let mut cluster = Kafka::builder().nodes(3).start().unwrap();
    let kafka = Fixtures::new(&cluster.brokers());
    kafka.create_topic("orders", 3, TopicReplication::Variable(&[&[1], &[2], &[3]]), &[]);
    kafka.fill("orders", &[9, 9, 9]);
    // The three partitions of the offsets topic have a leader each, and these names hash to one each.
    let groups = ["a", "b", "c"];
    for group in groups {
        kafka.commit(group, "orders", &[(0, 5), (1, 5), (2, 5)]);
    }
    sweeps_find_each_coordinator_without_asking(&kafka);
    let service = Service::start(&cluster.brokers());
    for group in groups {
        assert_eq!(service.lag(group, "").ok()["lag"], 12);
    }

    for (lost, killed) in [(3, false), (2, true)] {
        if killed {
            cluster.node(lost).kill()
        } else {
            cluster.node(lost).stop().unwrap()
        }
        let dead = lost as usize - 1;
        for group in groups {
            let began = Instant::now();
            let lag = service.lag(group, "").ok();
            assert!(began.elapsed().as_secs() < 30, "past the broker timeout");
            assert_eq!(fields(&lag, ["lag", "partial"]), json!([8, true]));
            assert_eq!(
                fields(&lag["partitions"][dead], ["committed", "lag", "drained"]),
                json!([5, null, false])
            );
            assert_eq!(lag["partitions"][dead]["error"]["code"], "kafka_unavailable");
            assert_eq!(fields(&service.listed(group, ""), ["lag", "partial"]), json!([8, true]));
        }
        service.lag("a", "max_lag=100").problem(503, "kafka_unavailable");
        service.get("/v1/groups/a/wait?timeout=1s").problem(503, "kafka_unavailable");
        eventually("a new sweep", || {
            let page = samples(&service.get("/metrics"));
            let lag = |partition| page.get(&series("kafka_consumergroup_lag", "a", "orders", partition));
            let has_sum =
                page.contains_key(r#"kafka_consumergroup_lag_sum{consumergroup="a",topic="orders"}"#);
            (lag(0), lag(lost - 1), has_sum) == (Some(&4.0), None, false)
        });

        for group in groups {
            let reset = |topic: &str| {
                service.reset(group, &json!({"topics": [topic], "to": "earliest", "execute": true}))
            };
            reset("orders").problem(503, "kafka_unavailable");
            assert_eq!(kafka.commits(group, "orders"), [Some(5); 3]);
            let done = reset("orders:0").ok();
            assert_eq!(kafka.commits(group, "orders"), [Some(0), Some(5), Some(5)]);
            service.reset(group, &done["undo"]).ok();
        }
        if !killed {
            cluster.node(lost).restart().unwrap();
            eventually("the partition to be back", || service.lag("a", "").ok()["partial"] == false);
            eventually("all replicas to be in sync", || {
                kafka.tool(jars::TOPICS, &["--describe", "--under-replicated-partitions"]).trim().is_empty()
            });
        }
    }
}

#[test]
fn groups_whose_coordinator_has_left_the_cluster_make_even_the_first_list_partial() {
    let mut cluster = Kafka::builder().nodes(2).start().unwrap();
    let kafka = Fixtures::new(&cluster.brokers());
    kafka.create_topic("__consumer_offsets", 3, TopicReplication::Variable(&[&[1], &[2], &[2]]), &[]);
    cluster.node(2).stop().unwrap();
    let service = Service::start(&cluster.node(1).address().to_string());
    eventually("the broker to be gone", || {
        samples(&service.get("/metrics")).get("kafka_brokers") == Some(&1.0)
    });
    let list = service.get("/v1/groups").ok();
    assert!(
        list["partial"] == true && list["error"]["detail"].to_string().contains("no coordinator"),
        "{list}"
    );
}

#[test]
fn a_topic_that_kafka_denies_costs_only_its_own_rows_and_writes() {
    let properties = "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer\n\
                      allow.everyone.if.no.acl.found=true";
    let cluster = Kafka::builder().properties(properties).start().unwrap();
    let kafka = Fixtures::new(&cluster.brokers());
    let groups = Protocol::all().iter().map(|protocol| (format!("{protocol:?}"), *protocol));
    let groups: Vec<_> = groups.collect();
    for topic in ["locked", "open"] {
        kafka.create_topic(topic, 1, TopicReplication::Fixed(1), &[]);
        kafka.fill(topic, &[9]);
        groups.iter().for_each(|(group, _)| kafka.commit(group, topic, &[(0, 5)]));
    }
    groups.iter().for_each(|(group, protocol)| drop(kafka.member(group, "open", *protocol)));
    kafka.tool(
        jars::ACLS,
        &["--add", "--allow-principal", "User:*", "--operation", "Describe", "--topic", "locked"],
    );
    let service = Service::start(&cluster.brokers());
    eventually("the ACL to hold", || service.read("locked", "").status == 403);

    for (group, _) in &groups {
        let lag = service.lag(group, "").ok();
        assert_eq!(column(&lag, "lag"), json!([4, 4]));
        assert_eq!(lag["partitions"][0]["error"]["code"], "kafka_denied");
        assert!(lag["partitions"][1]["time_lag_ms"].is_i64(), "{lag}");

        let reset = |topics: &[&str]| {
            service.reset(group, &json!({"topics": topics, "to": "earliest", "execute": true}))
        };
        reset(&["locked"]).problem(403, "kafka_denied");
        let problem = reset(&["locked", "open"]).problem(502, "reset_incomplete");
        assert_eq!(column(&problem, "after"), json!([5, 0]));
        assert_eq!(["locked", "open"].map(|topic| kafka.commits(group, topic)), [[Some(5)], [Some(0)]]);
        service.reset(group, &problem["undo"]).ok();
        assert_eq!(kafka.commits(group, "open"), [Some(5)]);
    }
}
