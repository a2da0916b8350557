//! The formats that need no registry.

use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{column, topic_of};
use crate::support::{self, Record};

/// The bytes behind a value that is shown as a string.
pub fn stored(record: &Value) -> Vec<u8> {
    let shown = record["value"].as_str().unwrap();
    if record["value_encoding"] == "base64" { BASE64_STANDARD.decode(shown).unwrap() } else { shown.into() }
}

const AWKWARD: [&[u8]; 9] = [
    b"{\"half\":\"\\ud800\"}",
    b"{\"latin\":\"\xE9\"}",
    b"{\"raw\":\"\t\"}",
    b"{\"a\":NaN}",
    b"{\"a\":1}\n{\"a\":2}",
    b"{\"cut\":",
    b"12",
    b"\0\0\0\0\0\0\0\x07",
    b"\xFF\xFE\0",
];

#[test]
fn what_is_not_safe_to_embed_keeps_its_bytes() {
    let (kafka, service) = support::start();
    let topic = topic_of(&kafka, AWKWARD.map(Record::new));
    for format in ["auto", "text", "base64"] {
        let records = service.read(&topic, &format!("value_format={format}")).records();
        assert_eq!(records.iter().map(stored).collect::<Vec<_>>(), AWKWARD, "{format}");
        let errors = records.iter().filter(|record| record["value_error"].is_string()).count();
        assert_eq!(errors, if format == "text" { 2 } else { 0 }, "{format}");
    }
}

#[test]
fn binary_keys_values_and_headers_give_their_bytes_back() {
    let (kafka, service) = support::start();
    let topic = topic_of(&kafka, [Record::default().header("a", "1").null_header("b").header("a", "")]);
    super::raw::produce_everywhere(&kafka, &topic, [0xFF, 0xFE, 0]);
    let records = service.read(&topic, "").records();
    let repeated =
        json!([{"key": "a", "value": "1"}, {"key": "b", "value": null}, {"key": "a", "value": ""}]);
    let binary = json!([{"key": "//4A", "key_encoding": "base64", "value": "//4A", "encoding": "base64"}]);
    assert_eq!(column(&records, "headers"), json!([repeated, binary]));
    let fields = ["key", "key_encoding", "value", "value_encoding"].map(|field| &records[1][field]);
    assert_eq!(fields, ["//4A", "base64", "//4A", "base64"]);
}

#[test]
fn null_empty_and_the_text_null_differ() {
    let (kafka, service) = support::start();
    let topic =
        topic_of(&kafka, [Record::default(), Record::new("").key(""), Record::new("null").key("null")]);
    let records = service.read(&topic, "").records();
    for field in ["key", "value"] {
        assert_eq!(column(&records, field), json!([null, "", "null"]));
    }
    assert!(records[0].get("value").is_some() && records[0]["headers"] == json!([]));
}

#[test]
fn ten_json_values_are_ten_lines_whatever_their_state() {
    let (kafka, service) = support::start();
    let odd = [r#"{"n":"#, "{\n  \"n\": 9\n}"].map(Record::new);
    let topic = topic_of(&kafka, Record::numbered(0, 8).chain(odd));
    for format in ["auto", "json"] {
        let answer = service.read(&topic, &format!("value_format={format}"));
        let records = answer.records();
        assert_eq!(answer.text().lines().count(), 10);
        assert_eq!(column(&records[7..], "value"), json!([{"n": 7}, r#"{"n":"#, {"n": 9}]));
        assert_eq!(records[8]["value_error"].is_string(), format == "json");
    }
}

#[test]
fn jq_takes_every_line() {
    let (kafka, service) = support::start();
    let nested = |depth| Record::new(format!("{}1{}", "{\"a\":".repeat(depth), "}".repeat(depth)));
    let topic = topic_of(&kafka, AWKWARD.map(Record::new).into_iter().chain([120, 121, 50_000].map(nested)));
    let mut pipe = Command::new("bash");
    pipe.args(["-o", "pipefail", "-c", r#"curl -fsS --noproxy '*' "$0" | jq -r '.value | type'"#]);
    let types =
        xtask::process::output(pipe.arg(service.url(&format!("/v1/topics/{topic}/records")))).unwrap();
    assert_eq!(
        types.lines().collect::<Vec<_>>(),
        [&["string"; 9][..], &["object", "string", "string"]].concat()
    );
}

#[test]
fn json_is_the_same_however_it_was_saved() {
    let (kafka, service) = support::start();
    let saved = [
        r#"{"total":12.50,"id":123456789012345678901}"#,
        "\u{feff}{\"total\":12.50,\"id\":123456789012345678901}\n",
        "\r\n{\r\n\t\"total\": 12.50,\r\n\t\"id\": 123456789012345678901\r\n}\r\n",
    ];
    let answer = service.read(&topic_of(&kafka, saved.map(Record::new)), "");
    assert_eq!(answer.text().matches(&format!(r#""value":{},"#, saved[0])).count(), 3, "{}", answer.text());
}

#[test]
fn json_embeds_scalars_and_none_leaves_the_field_out() {
    let (kafka, service) = support::start();
    let topic = topic_of(&kafka, ["12", "\"a\"", "true", "a"].map(|value| Record::new(value).key("k")));
    let records = service.read(&topic, "value_format=json&key_format=none").records();
    assert_eq!(column(&records, "value"), json!([12, "a", true, "a"]));
    assert!(records[3]["value_error"].as_str().unwrap().starts_with("Not JSON"));
    assert!(records.iter().all(|record| record.get("key").is_none()));
}

#[test]
fn numbers_and_uuids_are_read_as_java_writes_them() {
    let (kafka, service) = support::start();
    let uuid = "123e4567-e89b-12d3-a456-426614174000";
    let topic = topic_of(
        &kafka,
        [
            Record::new([0xFF, 0xFF, 0xFF, 0xFE]).key([0x80, 0, 0, 0, 0, 0, 0, 1]),
            Record::new(uuid).key("short"),
            Record::new(uuid::Uuid::parse_str(uuid).unwrap()),
        ],
    );
    let records = service.read(&topic, "key_format=int64&value_format=int32").records();
    assert_eq!(column(&records, "key"), json!([i64::MIN + 1, "short", null]));
    assert_eq!(column(&records, "key_error"), json!([null, "An int64 has 8 bytes, and this has 5.", null]));
    assert_eq!(records[0]["value"], -2);

    let records = service.read(&topic, "value_format=uuid").records();
    assert_eq!(column(&records, "value"), json!(["/////g==", uuid, uuid]));
    assert!(records[0]["value_error"].is_string());
}

#[test]
fn the_registry_format_needs_a_registry() {
    let (kafka, service) = support::start();
    let problem = service.read(&kafka.topic(1), "value_format=registry").problem(400, "invalid_request");
    assert!(problem["detail"].as_str().unwrap().contains("--registry"));
}
