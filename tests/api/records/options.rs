//! Typed headers, windowed keys and character sets, in the line and in every search.

use serde_json::{Value, json};

use super::{column, found, topic_of};
use crate::consume::join;
use crate::support::groups::fields;
use crate::support::registry::{Registry, framed};
use crate::support::{self, Record, unique};

const START: i64 = 1_772_373_900_000;

#[test]
fn a_header_is_found_by_its_bytes_or_by_its_format_whether_or_not_it_is_utf_8() {
    let (kafka, service) = support::start();
    let with = |origin: &[u8]| {
        Record::new("").header("a:origin", origin).header("meta", r#"{"v":2}"#).header("secret", "x")
    };
    let topic = topic_of(
        &kafka,
        [with(&5_i64.to_be_bytes()), with(&200_i64.to_be_bytes()), with(b"odd").null_header("retries")],
    );
    let bytes = |last: u8| format!(r"b'\x00\x00\x00\x00\x00\x00\x00\x{last:02x}'");
    for filter in [
        format!("headers['a:origin'] in [{}, {}]", bytes(5), bytes(200)),
        format!("headers['a:origin'] < {}", bytes(201)),
    ] {
        assert_eq!(found(&service, &topic, &[("filter", &filter)]), [0, 1], "{filter}");
    }

    let formats = "a:origin:int64, meta:JSON,secret:none,retries:int32";
    let filter = "headers['a:origin'] > 100 && headers.meta.v == 2 && headers.secret == 'x'";
    assert_eq!(found(&service, &topic, &[("header_formats", formats), ("filter", filter)]), [1]);
    let path = support::query(
        &format!("/v1/topics/{topic}/records"),
        &[("header_formats", formats), ("limit", "1"), ("events", "true")],
    );
    let first = service.get(&path);
    let shown =
        json!([{"key": "a:origin", "value": 5}, {"key": "meta", "value": {"v": 2}}, {"key": "secret"}]);
    assert_eq!(first.lines().iter().find(|line| line["offset"] == 0).unwrap()["headers"], shown);
    let rest = service.get(
        &first.summary()["resume"]
            .as_str()
            .unwrap()
            .replace("limit=1", "limit=9")
            .replace("events=true", "events=false"),
    );
    let [second, third] = &rest.records()[..] else { panic!("{rest:?}") };
    assert_eq!(second["headers"][0]["value"], 200);
    assert_eq!(
        third["headers"][0],
        json!({"key": "a:origin", "value": "odd", "error": "An int64 has 8 bytes, and this has 3."})
    );
    assert_eq!(third["headers"][3], json!({"key": "retries", "value": null}));

    let mut member = join(&service, &unique("group"), json!({"topics": [topic], "header_formats": formats}));
    assert_eq!(member.line_with("offset")["headers"], shown);
}

#[test]
fn a_window_comes_off_the_key() {
    let (kafka, registry) = (support::fixtures(), Registry::start());
    let key = framed(registry.add("counts-key", "AVRO", json!("string"), &[]), b"\x02a");
    let service = registry.service().start();
    let (start, end) = (START.to_be_bytes(), (START + 5).to_be_bytes());
    for (options, suffix, end) in [
        ("key_window=time", start.to_vec(), json!(null)),
        ("key_window=time&window_size=1m", start.to_vec(), json!(START + 60_000)),
        ("key_window=time_changelog", [&start[..], &[0; 4]].concat(), json!(null)),
        ("key_window=session", [end, start].concat(), json!(START + 5)),
    ] {
        let keys = [[&key, &suffix[..]].concat(), [b"b", &suffix[..]].concat(), b"no window at all".to_vec()];
        let topic = topic_of(
            &kafka,
            keys.map(|key| Record::new("1").key(key).partition(0)).into_iter().chain([Record::new("1")]),
        );
        let records = service.read(&topic, options).records();
        let shown = Value::from_iter(
            records.iter().map(|record| fields(record, ["key", "window_start", "window_end"])),
        );
        assert_eq!(
            shown,
            json!([
                ["a", START, end],
                ["b", START, end],
                ["no window at all", null, null],
                [null, null, null]
            ])
        );
        assert!(records[2]["key_error"].as_str().unwrap().contains("key_window"));
        for search in ["key=a", &format!("filter=key=='a'%26%26window_start=={START}")] {
            assert_eq!(
                service.read(&topic, &format!("{options}&{search}")).places(),
                [(0, 0)],
                "{options}&{search}"
            );
        }
        // Confluent's reader stops where the schema does, too.
        let unasked = &service.read(&topic, "").records()[0];
        assert!(
            unasked["key"] == "a"
                && unasked["key_trailing"].is_string()
                && unasked.get("window_start").is_none()
        );
    }
}

#[test]
fn text_in_a_stated_character_set_is_shown_and_found() {
    let (kafka, registry) = (support::fixtures(), Registry::start());
    let service = registry.service().start();
    let topic = kafka.topic(7);
    let order = Record::new(b"{\"name\":\"M\xFCller\"}").key(b"K\xF6ln").header("by", b"J\xF6rg");
    kafka.produce(&topic, [order, Record::new(b"Gr\xFC\xDFe").key("other")]);
    assert_eq!(service.read(&topic, "key=other").records()[0]["value_encoding"], "base64");
    for search in [
        &[("key", "Köln"), ("partitioner", "murmur2")][..],
        &[("contains", "Müller")],
        &[("filter", "value.name == 'Müller' && key == 'Köln' && headers.by == 'Jörg'")],
    ] {
        let path = support::query(
            &format!("/v1/topics/{topic}/records"),
            &[search, &[("charset", "Latin-1")]].concat(),
        );
        let shown = Value::from_iter(
            service.get(&path).records().iter().map(|it| fields(it, ["key", "value", "headers"])),
        );
        assert_eq!(
            shown,
            json!([["Köln", {"name": "Müller"}, [{"key": "by", "value": "Jörg"}]]]),
            "{search:?}"
        );
    }

    // As Java writes it, with a mark and without; as Windows does; and cut short.
    let wide: [&[u8]; 4] =
        [b"\xFE\xFF\0\xE9\0t\0\xE9", b"\0\xE9\0t\0\xE9", b"\xFF\xFE\xE9\0t\0\xE9\0", b"\0\xE9\0"];
    let topic = topic_of(&kafka, wide.map(|text| Record::new(text).header("trace", "ab")));
    let records = service.read(&topic, "charset=UTF-16").records();
    assert_eq!(column(&records, "value"), json!(["été", "été", "été", "AOkA"]));
    assert_eq!(
        (&records[3]["value_error"], &records[0]["headers"][0]["value"]),
        (&json!("Not text in UTF-16BE."), &json!("ab"))
    );
    assert_eq!(registry.requests(), [""; 0]);
}

#[test]
fn what_cannot_be_meant_is_refused_by_name() {
    let (kafka, service) = support::start();
    let topic = kafka.topic(1);
    for (options, cause) in [
        ("header_formats=retries", "gives no format"),
        ("header_formats=a:int16", "no format `int16`"),
        ("header_formats=a:registry", "no format `registry`"),
        ("header_formats=a:int32,a:int64", "twice"),
        (
            &format!("header_formats={}", String::from_iter((0..101).map(|name| format!("{name}:text,")))),
            "over 100",
        ),
        ("charset=auto", "no character set"),
        ("window_size=1m", "key_window=time"),
        ("charset=latin1&key=%E6%9D%B1&partitioner=murmur2", "stored bytes"),
    ] {
        let problem = service.read(&topic, options).problem(400, "invalid_request");
        assert!(problem["detail"].as_str().unwrap().contains(cause), "{problem}");
    }
}

#[test]
fn a_filter_that_the_options_would_make_false_is_refused() {
    let (kafka, service) = support::start();
    let path = format!("/v1/topics/{}/records", kafka.filled_topic(&[1]));
    for (filter, option, mend) in [
        ("headers.origin == b'a'", ("charset", "latin1"), "leave the option out"),
        ("headers.origin == b'a'", ("header_formats", "origin:base64"), "leave the option out"),
        ("key in [b'a']", ("key_format", "base64"), "leave the option out"),
        ("window_start > 0", ("key_format", "auto"), "`key_window`"),
        ("window_end > 0", ("key_window", "time"), "`window_size`"),
    ] {
        let problem =
            service.get(&support::query(&path, &[("filter", filter), option])).problem(400, "invalid_filter");
        assert!(problem["detail"].to_string().contains(mend), "{problem}");
    }
}

#[test]
fn text_in_utf_16_stands_beside_a_key_of_the_registrys() {
    let registry = support::registry::Registry::start();
    let key = support::registry::framed(registry.add("keys", "AVRO", json!("string"), &[]), b"\x04k1");
    let topic = topic_of(&support::fixtures(), [Record::new(b"\0a\0b\0c").key(key)]);
    let records = registry.service().start().read(&topic, "charset=utf-16").records();
    support::assert_fields(&records[0], &json!({"key": "k1", "value": "abc"}));
}
