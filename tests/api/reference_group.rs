//! The main call: what a group has consumed, and not one record more.

use serde_json::json;

use crate::support::{self, Api, Record, Service, query, spans, unique};

#[test]
fn twenty_records_and_a_commit_at_ten_give_the_first_ten() {
    let (kafka, service) = support::start();
    let topic = kafka.topic(1);
    let record =
        |n: i64| Record::new(format!(r#"{{"n":{n}}}"#)).key(format!("o-{n}")).at(1_772_373_900_000 + n);
    kafka.produce(&topic, (0..20).map(|n| record(n).header("trace", "ab12")));
    let group = kafka.group(&topic, &[(0, 10)]);

    let curl = service.curl(&format!("/v1/topics/{topic}/records?reference_group={group}"), &[]);
    assert!(curl.status.success());
    let line = |n: i64| {
        json!({"topic": topic, "partition": 0, "offset": n, "timestamp": 1_772_373_900_000 + n,
            "key": format!("o-{n}"), "value": {"n": n}, "headers": [{"key": "trace", "value": "ab12"}]})
    };
    assert_eq!(support::http::ndjson(&curl.stdout), (0..10).map(line).collect::<Vec<_>>());
}

#[test]
fn each_partition_stops_at_its_own_commit() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[5, 5, 5, 0, 5]);
    let group = kafka.group(&topic, &[(0, 5), (1, 1), (2, 0), (3, 0)]);

    let answer = service.read(&topic, &format!("reference_group={group}"));
    assert_eq!(answer.places(), spans(&[(0, 5), (0, 1)]));
    assert_eq!(answer.header("content-type"), Some("application/x-ndjson"));
    assert_eq!(answer.header("kafspan-notes"), Some("uncommitted"));
    assert_eq!(service.read(&topic, &format!("to=group:{group}")).places(), answer.places());
}

#[test]
fn the_smaller_of_to_and_the_commit_wins() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[9, 9]);
    let group = kafka.group(&topic, &[(0, 2), (1, 8)]);
    let answer = service.read(&topic, &format!("reference_group={group}&to=offset:5"));
    assert_eq!(answer.places(), spans(&[(0, 2), (0, 5)]));
}

#[test]
fn from_a_group_gives_what_it_has_not_consumed() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[4, 4]);
    let group = kafka.group(&topic, &[(0, 3)]);
    let read = |options: &str| service.read(&topic, &format!("from=group:{group}{options}"));

    assert_eq!(read("").places(), spans(&[(3, 4), (0, 4)]));
    assert_eq!(read("&if_uncommitted=earliest").places(), spans(&[(3, 4), (0, 4)]));
    assert_eq!(read("&if_uncommitted=latest").places(), [(0, 3)]);
    read("&if_uncommitted=error").problem(409, "uncommitted");
    assert_eq!(read("&if_uncommitted=error&partitions=0").places(), [(0, 3)]);
}

#[test]
fn a_partition_without_a_commit_ends_where_asked() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[4, 4]);
    let group = kafka.group(&topic, &[(0, 3)]);
    for end in [format!("reference_group={group}"), format!("to=group:{group}")] {
        let read = |rule: &str| service.read(&topic, &format!("{end}&if_end_uncommitted={rule}"));
        assert_eq!(read("earliest").places(), spans(&[(0, 3)]));
        assert_eq!(read("latest").places(), spans(&[(0, 3), (0, 4)]));
        read("error").problem(409, "uncommitted");
    }
}

#[test]
fn a_group_with_no_commit_on_the_topic_is_taken_for_a_typo() {
    let (kafka, service) = support::start();
    let (topic, other) = (kafka.filled_topic(&[3]), kafka.filled_topic(&[3]));
    let group = kafka.group(&topic, &[(0, 2)]);
    let misspelt = group.replacen("group", "gruop", 1);

    let answer = service.read(&topic, &format!("reference_group={misspelt}"));
    answer.problem(404, "group_not_found");
    assert!(answer.text().contains(&group), "no near name in {answer:?}");
    for option in ["reference_group=", "from=group:", "to=group:"] {
        service.read(&other, &format!("{option}{group}")).problem(404, "group_not_found");
    }
    // Only the rule for the same end of the range excuses it.
    let read = |options: String| service.read(&topic, &options);
    read(format!("reference_group={misspelt}&if_uncommitted=earliest")).problem(404, "group_not_found");
    assert_eq!(read(format!("reference_group={misspelt}&if_end_uncommitted=earliest")).places(), []);
    assert_eq!(read(format!("from=group:{misspelt}&if_uncommitted=earliest")).places().len(), 3);
    assert!(!kafka.group_names().contains(&misspelt));
}

#[test]
fn a_groups_name_is_any_text_and_is_decoded_once() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[5]);
    let path = format!("/v1/topics/{topic}/records");
    for (name, commit) in [("a b/c+d&e=f", 1), ("100%25 größe", 2), ("group:x,y", 3), (".*", 4)] {
        let group = unique(name);
        kafka.commit(&group, &topic, &[(0, commit)]);
        assert_eq!(
            service.get(&query(&path, &[("reference_group", &group)])).places(),
            spans(&[(0, commit)])
        );
        let from = format!("group:{group}");
        assert_eq!(service.get(&query(&path, &[("from", &from)])).places(), spans(&[(commit, 5)]));
    }
}

#[test]
fn a_commit_pending_in_a_transaction_does_not_count_yet() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[9]);
    let group = kafka.group(&topic, &[(0, 2)]);
    let transaction = kafka.transaction();
    transaction.send_offsets(&group, &topic, &[(0, 7)]);
    assert_eq!(service.read(&topic, &format!("reference_group={group}")).places(), spans(&[(0, 2)]));
    transaction.abort();
}

#[test]
fn no_client_property_moves_a_read_or_makes_it_touch_a_group() {
    let (kafka, proxy) = (support::fixtures(), support::proxy());
    let topic = kafka.filled_topic(&[10]);
    let group = kafka.group(&topic, &[(0, 6)]);
    let properties = [&format!("group.id={group}"), "auto.offset.reset=latest", "enable.auto.commit=true"];
    let mut service = Service::builder()
        .brokers(&proxy.brokers())
        .args(properties.iter().flat_map(|property| ["-X", property]))
        .start();

    assert_eq!(service.read(&topic, "from=earliest").places(), spans(&[(0, 10)]));
    assert_eq!(
        service.read(&topic, &format!("from=offset:2&reference_group={group}")).places(),
        spans(&[(2, 6)])
    );
    // Closing is when a client would commit.
    service.signal("TERM");
    assert!(service.wait_for_exit().success());
    assert_eq!(kafka.commits(&group, &topic), [Some(6)]);
    assert!(proxy.requests(Api::FETCH) > 0);
    for api in [Api::OFFSET_COMMIT, Api::JOIN_GROUP, Api::CONSUMER_GROUP_HEARTBEAT, Api::PRODUCE] {
        assert_eq!(proxy.requests(api), 0, "{api:?}");
    }
}

/// An account with few ACLs would be denied a made-up group every second, and the broker would log each time.
#[test]
fn a_reader_has_no_group_of_its_own() {
    let proxy = support::proxy();
    let topic = support::fixtures().filled_topic(&[3]);
    assert_eq!(Service::start(&proxy.brokers()).read(&topic, "").places().len(), 3);
    assert_eq!(proxy.requests(Api::FIND_COORDINATOR), 0);
}
