//! The grammar of `from` and `to`, and where each position lands in a real log.

use serde_json::{Value, json};

use crate::support::fixtures::now_ms;
use crate::support::{self, Answer, Fixtures, Record, Service, jars, query, spans};

/// 2026-03-01T14:05:00Z
const T: i64 = 1_772_373_900_000;
const HOUR: i64 = 3_600_000;

fn stamped(kafka: &Fixtures, partitions: &[&[i64]]) -> String {
    let topic = kafka.topic(partitions.len() as i32);
    let records = partitions.iter().zip(0..).flat_map(|(stamps, partition)| {
        stamps.iter().map(move |&stamp| Record::new("x").partition(partition).at(stamp))
    });
    kafka.produce(&topic, records);
    topic
}

fn read(service: &Service, topic: &str, options: &[(&str, &str)]) -> Answer {
    service.get(&query(&format!("/v1/topics/{topic}/records"), options))
}

fn notes(service: &Service, topic: &str, options: &str) -> Vec<Value> {
    let plan = &service.read(topic, &format!("{options}&events=true")).lines()[0]["plan"];
    plan["partitions"].as_array().unwrap().iter().map(|partition| partition["note"].clone()).collect()
}

#[test]
fn offsets_give_half_open_ranges() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[10, 4, 6]);
    kafka.trim(&topic, 2, 3);
    for (options, expected) in [
        ("", [(0, 10), (0, 4), (3, 6)]),
        ("from=earliest&to=latest", [(0, 10), (0, 4), (3, 6)]),
        ("from=offset:3&to=offset:4", [(3, 4), (3, 4), (3, 4)]),
        ("from=offsets:0=8,2=4", [(8, 10), (0, 0), (4, 6)]),
        ("to=offsets:1=2", [(0, 0), (0, 2), (0, 0)]),
        ("from=latest-5", [(5, 10), (0, 4), (3, 6)]),
        ("to=latest-3", [(0, 7), (0, 1), (0, 0)]),
        ("from=latest", [(0, 0); 3]),
        ("to=earliest", [(0, 0); 3]),
        ("from=offset:4&to=offset:4", [(0, 0); 3]),
        ("from=offset:4&to=offset:3", [(0, 0); 3]),
    ] {
        assert_eq!(service.read(&topic, options).places(), spans(&expected), "{options}");
    }
}

#[test]
fn partitions_picks_by_list_and_range() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[1; 9]);
    assert_eq!(
        service.read(&topic, "partitions=0,3,5-7").places(),
        [0, 3, 5, 6, 7].map(|partition| (partition, 0))
    );
    for options in ["partitions=9", "partitions=7-12", "partitions=0-2000000000", "from=offsets:0=0,9=0"] {
        service.read(&topic, options).problem(404, "partition_not_found");
    }
    for list in ["x", "-1", "5-3", "1,,2", "99999999999"] {
        service.read(&topic, &format!("partitions={list}")).problem(400, "invalid_request");
    }
}

#[test]
fn every_spelling_of_an_instant_finds_the_same_record() {
    let kafka = support::fixtures();
    // The server's own zone must not matter.
    let service = Service::builder().brokers(&kafka.brokers).env("TZ", "Asia/Tokyo").start();
    let topic = stamped(&kafka, &[&[T - HOUR, T - 1, T, T + 1, T + HOUR]]);
    let spellings: &[&[(&str, &str)]] = &[
        &[("from", "time:2026-03-01T14:05:00Z")],
        &[("from", "2026-03-01T14:05:00.000Z")],
        &[("from", "2026-03-01 14:05:00")],
        &[("from", "2026-03-01T14:05")],
        &[("from", "2026-03-01T22:05:00+08")],
        &[("from", "2026-03-01T19:35:00+0530")],
        &[("from", "2026-03-01T09:05:00-05:00")],
        &[("from", "2026-03-01T15:05:00 01:00")],
        &[("from", "2026-03-01T14:04:59.9991Z")],
        &[("from", "1772373900")],
        &[("from", "time:1772373900000")],
        &[("from", "1772373900"), ("time_format", "epoch_s")],
        &[("from", "1772373900000"), ("time_format", "epoch_ms")],
        &[("from", "26/03/01 14:05:00"), ("time_format", "yy/MM/dd HH:mm:ss")],
        &[("from", "20260301140500"), ("time_format", "yyyyMMddHHmmss")],
        &[("from", "01.03.2026 14:05"), ("time_format", "%d.%m.%Y %H:%M")],
        &[("from", "2026-03-01 15:05"), ("time_zone", "Europe/Berlin")],
        &[("from", "2026-03-01T14:05Z"), ("time_zone", "Europe/Berlin")],
    ];
    for options in spellings {
        assert_eq!(read(&service, &topic, options).places(), spans(&[(2, 5)]), "{options:?}");
    }
    assert_eq!(service.read(&topic, "from=2026-03-01T15:05:00+01:00").places(), spans(&[(2, 5)]));
    assert_eq!(service.read(&topic, "from=2026-03-01&to=2026-03-02").places(), spans(&[(0, 5)]));
    for epoch in [T, T / 1000] {
        let answer = service.post(&format!("/v1/topics/{topic}/records"), &json!({"to": epoch}));
        assert_eq!(answer.places(), spans(&[(0, 2)]));
    }
    let plan = &service.read(&topic, "from=1772373900&events=true").lines()[0];
    assert!(plan.to_string().contains("2026-03-01T14:05:00Z"), "the instant is not echoed in {plan}");
}

#[test]
fn relative_times_count_back_from_now() {
    let (kafka, service) = support::start();
    let now = now_ms();
    let topic = stamped(&kafka, &[&[now - 3 * HOUR, now - 2 * HOUR, now - HOUR / 6, now + HOUR / 2]]);
    for (options, expected) in
        [("from=-15m", (2, 4)), ("from=-2h30m&to=-1h", (1, 2)), ("from=-PT0.5S", (3, 4)), ("to=now", (0, 3))]
    {
        assert_eq!(service.read(&topic, options).places(), spans(&[expected]), "{options}");
    }
}

#[test]
fn what_is_ambiguous_or_malformed_is_refused() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[1]);
    let times: &[&[(&str, &str)]] = &[
        &[("from", "03/04/2026")],
        &[("from", "time:17723739000")],
        &[("from", "time:-1")],
        &[("to", "1969-12-31T23:59:59Z")],
        &[("from", "2026-02-30")],
        &[("from", "2026-03-29 02:30"), ("time_zone", "Europe/Berlin")],
        &[("from", "2026-10-25 02:30"), ("time_zone", "Europe/Berlin")],
        &[("from", "2026-03-01"), ("time_zone", "Europe/Berlim")],
        &[("from", "23/03/01"), ("time_format", "yyyy/MM/dd")],
    ];
    for options in times {
        read(&service, &topic, options).problem(400, "invalid_time");
    }
    for position in
        ["42", "offset:-1", "offset:x", "offsets:0", "offsets:0=1,0=2", "group:", "latest-x", "earlist"]
    {
        read(&service, &topic, &[("from", position)]).problem(400, "invalid_position");
    }
}

#[test]
fn adjacent_windows_hold_every_record_once_though_stamps_are_out_of_order() {
    let (kafka, service) = support::start();
    let topic = stamped(&kafka, &[&[T, T + 50, T + 10, T + 30, T + 90, T + 20], &[T + 40, T + 40, T + 5]]);
    let window = |from, to| service.read(&topic, &format!("from={}&to={}", T + from, T + to)).places();
    let mut all = [window(0, 20), window(20, 40), window(40, 60), window(60, 100)].concat();
    all.sort_unstable();
    assert_eq!(all, spans(&[(0, 6), (0, 3)]));

    let kafkas = kafka.tool(jars::GET_OFFSETS, &["--topic", &topic, "--time", &(T + 20).to_string()]);
    assert_eq!(kafkas, format!("{topic}:0:1\n{topic}:1:0\n"));
    assert_eq!(window(20, 100), spans(&[(1, 6), (0, 3)]));
}

#[test]
fn a_time_outside_the_log_lands_on_its_edge_with_a_note() {
    let (kafka, service) = support::start();
    let topic = stamped(&kafka, &[&[T, T + 10, T + 20], &[T, T + 10, T + 20], &[T - 20]]);
    kafka.trim(&topic, 1, 2);
    let options = format!("from={}", T - 10);

    let answer = service.read(&topic, &options);
    assert_eq!(answer.places(), spans(&[(0, 3), (2, 3)]));
    let header = answer.header("kafspan-notes").unwrap();
    assert!(header.contains("maybe_expired") && header.contains("no_later_record"), "{header}");
    assert_eq!(
        notes(&service, &topic, &options),
        [json!(null), json!("maybe_expired"), json!("no_later_record")]
    );
}

#[test]
fn an_offset_past_the_end_is_clamped_and_a_commit_past_it_is_refused() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[2, 0, 0]);
    let answer = service.read(&topic, "to=offset:2");
    assert_eq!((answer.places(), answer.header("kafspan-notes")), (spans(&[(0, 2)]), Some("clamped")));
    assert_eq!(notes(&service, &topic, "to=offset:2"), [json!(null), json!("clamped"), json!("clamped")]);
    assert_eq!(service.read(&topic, "from=offset:100").places(), []);

    let group = kafka.group(&topic, &[(0, 100)]);
    for option in ["reference_group=", "to=group:", "from=group:"] {
        service.read(&topic, &format!("{option}{group}")).problem(409, "commit_out_of_range");
    }
    assert_eq!(
        service.read(&topic, &format!("reference_group={group}&on_data_loss=skip")).places(),
        spans(&[(0, 2)])
    );
}

/// Kafka searches only the first segment that ever held a late enough stamp, and says "none" if that record
/// has been trimmed away.
#[test]
fn a_time_is_found_beyond_a_trimmed_first_segment() {
    let (kafka, service) = support::start();
    let topic = kafka.topic_with(1, &[("segment.ms", "60000")]);
    let mut producer = kafka.producer(&[("batch.num.messages", "1")]);
    let stamps = [T - 5, T + 5, T - 4, T - 3, T + HOUR, T + 2 * HOUR];
    producer.send(&topic, stamps.map(|stamp| Record::new("x").at(stamp)));
    kafka.trim(&topic, 0, 2);

    assert_eq!(service.read(&topic, &format!("from={T}")).places(), spans(&[(4, 6)]));
    assert_eq!(service.read(&topic, &format!("to={T}")).places(), spans(&[(2, 4)]));
}
