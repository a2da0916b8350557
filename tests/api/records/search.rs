//! `key`, `partitioner`, `contains` and `filter`.

use serde_json::json;

use super::{found, topic_of};
use crate::support::{self, Record, eventually, query, unique};

#[test]
fn a_key_matches_exactly_as_it_is_shown() {
    let (kafka, service) = support::start();
    let uuid = "123e4567-e89b-12d3-a456-426614174000";
    let keys: [&[u8]; 8] = [
        b"o-1",
        b"o-17",
        b"",
        b"null",
        b"\xFB\xEF\xBE",
        &4711_i64.to_be_bytes(),
        b"{\n\"id\": 1}",
        uuid.as_bytes(),
    ];
    let topic =
        topic_of(&kafka, keys.map(|key| Record::new("").key(key)).into_iter().chain([Record::default()]));
    for (key, format, offset) in [
        ("o-1", "auto", 0),
        ("o-1", "none", 0),
        ("by0xNw==", "base64", 1),
        ("", "auto", 2),
        ("null", "text", 3),
        ("++++", "auto", 4),
        ("    ", "base64", 4),
        ("4711", "int64", 5),
        (r#"{"id":1}"#, "auto", 6),
        (&uuid.to_uppercase(), "uuid", 7),
    ] {
        assert_eq!(
            found(&service, &topic, &[("key", key), ("key_format", format)]),
            [offset],
            "{key} as {format}"
        );
    }
    for wrong in
        ["key=x&key_format=int32", "key=x&key_format=uuid", "key=x&key_format=base64", "partitioner=crc32"]
    {
        service.read(&topic, wrong).problem(400, "invalid_request");
    }
}

#[test]
fn a_partitioner_scans_only_where_the_producer_put_the_key() {
    let (kafka, service) = support::start();
    let names: Vec<String> = (1..=9).map(|length| "é-abcdefgh".chars().take(length).collect()).collect();
    let texts = names.iter().map(|name| (name.clone(), "auto", name.clone().into_bytes()));
    let keys: Vec<_> = texts.chain([("-5".into(), "int64", (-5_i64).to_be_bytes().into())]).collect();
    for (ours, producers) in [("murmur2", "murmur2_random"), ("crc32", "consistent_random")] {
        for format in ["auto", "int64"] {
            let (topic, keys) = (kafka.topic(7), keys.iter().filter(|key| key.1 == format));
            let records = keys.clone().map(|(_, _, stored)| Record::new("").key(stored));
            let places = kafka.producer(&[("partitioner", producers)]).send(&topic, records);
            for (key, ..) in keys {
                let options =
                    [("key", &**key), ("key_format", format), ("partitioner", ours), ("events", "true")];
                let answer = service.get(&query(&format!("/v1/topics/{topic}/records"), &options));
                let [(partition, _)] = answer.places()[..] else {
                    panic!("{key} by {ours}: {}", answer.text())
                };
                assert_eq!(
                    answer.summary()["scanned"],
                    places.iter().filter(|place| place.0 == partition).count()
                );
            }
        }
    }
}

#[test]
fn contains_finds_text_however_it_is_stored() {
    let (kafka, service) = support::start();
    let values: [&[u8]; 5] = [
        r#"{"name":"Müller"}"#.as_bytes(),
        br#"{"name":"M\u00fcller"}"#,
        b"{\n \"name\": \"Meier\"\n}",
        b"\xFFM\xC3\xBCller",
        b"M\\u00fcller",
    ];
    let topic =
        topic_of(&kafka, values.map(Record::new).into_iter().chain([Record::default().key("Müller")]));
    assert_eq!(found(&service, &topic, &[("contains", "Müller")]), [0, 1, 3]);
    assert_eq!(found(&service, &topic, &[("contains", r#""name":"Meier""#)]), [2]);
    assert_eq!(found(&service, &topic, &[("contains", "null")]), [0; 0]);
}

#[test]
fn every_given_test_must_pass_and_counts_agree() {
    let (kafka, service) = support::start();
    let order = |key, id: i64, note| {
        Record::new(json!({"id": id, "note": note}).to_string()).key(key).header("v", "2")
    };
    let big = (1 << 53) + 1;
    let orders = [order("a", big, "x"), order("b", big, "x"), order("a", big, "y"), order("a", big - 1, "x")];
    let topic = topic_of(&kafka, orders.into_iter().chain([Record::new("x").key("a")]));
    let filter = format!("value.id == {big} && headers.v == '2' && timestamp > 0");
    let mut body = json!({"key": "a", "contains": "x", "filter": filter});
    let path = format!("/v1/topics/{topic}/records");
    assert_eq!(service.post(&path, &body).places(), [(0, 0)]);

    body["count_only"] = true.into();
    let summary = service.post(&path, &body).summary();
    assert_eq!([&summary["records"], &summary["scanned"], &summary["filter_errors"]], [1, 5, 1]);
}

#[test]
fn a_misspelt_field_never_looks_like_an_empty_answer() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[3, 3]);
    let error = service.read(&topic, "filter=value.m==1").failure("invalid_filter");
    assert!(error["detail"].as_str().unwrap().contains("no field `m`"), "{error}");
    assert_eq!(service.read(&topic, "filter=value.n==9").places(), []);
}

#[test]
fn every_route_refuses_a_bad_filter_before_it_streams() {
    let (kafka, service) = support::start();
    let (topic, group) = (kafka.filled_topic(&[1]), unique("group"));
    let (records, consume) = (format!("/v1/topics/{topic}/records"), format!("/v1/groups/{group}/consume"));
    let loops = format!("{}true{}", "[0,1,2,3,4,5,6,7,8,9].all(a, ".repeat(9), ")".repeat(9));
    let deep = format!("{}true{}", "(".repeat(2000), ")".repeat(2000));
    for filter in ["while(true){}", &loops, &deep, &format!("key == '{}'", "a".repeat(5000))] {
        service.get(&query(&records, &[("filter", filter)])).problem(400, "invalid_filter");
        for (path, body) in [
            (&*records, json!({"filter": filter, "follow": true})),
            ("/v1/jobs", json!({"filter": filter, "topic": topic})),
            (&consume, json!({"filter": filter, "topics": [topic]})),
        ] {
            service.post(path, &body).problem(400, "invalid_filter");
        }
    }
    assert!(!kafka.group_names().contains(&group));
    assert_eq!(service.read(&topic, "filter=value.n=1").problem(400, "invalid_filter")["column"], 8);
}

#[test]
fn the_deepest_filter_that_is_taken_fits_a_readers_stack() {
    let (kafka, service) = support::start();
    let path = format!("/v1/topics/{}/records", kafka.filled_topic(&[1]));
    for (open, close) in [("[0].all(a, ", ")"), ("true == (", ")"), ("[", "][0]"), ("bool(", ")")] {
        let filters =
            (1..70).map(|depth| format!("{}value.n + 1 > 0{}", open.repeat(depth), close.repeat(depth)));
        let answers = filters.map(|filter| service.post(&path, &json!({"filter": filter})));
        let taken = answers
            .take_while(|answer| answer.status == 200)
            .inspect(|answer| assert_eq!(answer.places(), [(0, 0)]));
        assert!((10..69).contains(&taken.count()), "{open}");
    }
}

#[test]
fn a_search_that_finds_nothing_stops_when_its_caller_leaves() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[100_000]);
    let slow = format!("{}value.n < 0{}", "[0,1,2,3,4,5,6,7,8,9].exists(a, ".repeat(3), ")".repeat(3));
    let stream = service.stream(&query(&format!("/v1/topics/{topic}/records"), &[("filter", &slow)]));
    let job = format!("/v1/jobs/{}", stream.job());
    drop(stream);
    eventually("the search to stop", || service.get(&job).ok()["state"] != "running");
    assert!(service.get(&job).ok()["scanned"].as_i64().unwrap() < 100_000);
}

#[test]
fn followers_and_members_search_too_and_a_checkpoint_covers_what_was_dropped() {
    let (kafka, service) = support::start();
    let (topic, group) = (kafka.topic(1), unique("group"));
    let mut follower =
        service.stream(&format!("/v1/topics/{topic}/records?follow=true&value_format=int32&filter=value==1"));
    kafka.produce(&topic, (0..3_i32).map(|number| Record::new(number.to_be_bytes())));
    assert_eq!(follower.line_with("offset")["value"], 1);

    let body = json!({"topics": [topic], "value_format": "int32", "filter": "value == 1"});
    let mut member = service.request("POST", &format!("/v1/groups/{group}/consume")).json(&body).stream();
    assert_eq!(member.line_with("offset")["value"], 1);
    while kafka.commits(&group, &topic) != [Some(3)] {
        service.post(&format!("/v1/jobs/{}/commit", member.job()), &member.line_with("checkpoint")).ok();
    }
}
