//! Records that name a schema, framed by hand. `tests/e2e/confluent.rs` has those of real serializers.

use serde_json::{Value, json};

use super::formats::stored;
use super::{column, found, topic_of};
use crate::support::registry::{Registry, framed, guid_of};
use crate::support::{self, Record};

fn read(registry: &Registry, records: impl IntoIterator<Item = Record>, options: &str) -> Vec<Value> {
    registry.service().start().read(&topic_of(&support::fixtures(), records), options).records()
}

fn avro_record(name: &str, fields: Value) -> Value {
    let fields = fields.as_array().unwrap().iter().map(|field| json!({"name": field[0], "type": field[1]}));
    json!({"type": "record", "name": name, "fields": Value::from_iter(fields)})
}

#[test]
fn json_schema_is_decoded_by_prefix_and_by_header() {
    let registry = Registry::start();
    let id = registry.add("orders-value", "JSON", json!({"type": "object"}), &[]);
    let by_guid = [&[1], &guid_of(id).as_bytes()[..]].concat();
    let records = [
        Record::new(framed(id, "{\n\"n\": 1}")).key(framed(id, "7")),
        Record::new(r#"{"n":1}"#).header("__value_schema_id", framed(id, "")),
        Record::new(r#"{"n":1}"#).header("__value_schema_id", by_guid).key("7"),
        Record::new(r#"{"n":1}"#),
    ];
    let records = read(&registry, records, "");
    assert_eq!(column(&records, "value"), json!([{"n": 1}, {"n": 1}, {"n": 1}, {"n": 1}]));
    assert_eq!(column(&records, "value_encoding"), json!(["json", "json", "json", null]));
    assert_eq!(column(&records, "value_schema_id"), json!([id, id, guid_of(id).to_string(), null]));
    assert_eq!(column(&records, "key"), json!([7, null, "7", null]));
    assert_eq!(column(&records, "key_schema_id"), json!([id, null, null, null]));
}

#[test]
fn message_indexes_pick_the_protobuf_type() {
    let registry = Registry::start();
    let schema = "syntax = 'proto3';
        message A { int32 a = 1; message A0 { int32 a0 = 1; } message A1 { int32 a1 = 1; } }
        message B { int32 b = 1; message B0 { int32 b0 = 1; } }";
    let id = registry.add("orders-value", "PROTOBUF", schema, &[]);
    // Zigzag: [0] short and long, [0, 1], [1, 0], [-1] and [2].
    let paths: [&[u8]; 6] = [&[0], &[2, 0], &[4, 0, 2], &[4, 2, 0], &[2, 1], &[2, 4]];
    let values = paths.map(|path| framed(id, [path, &[8, 5]].concat()));
    let in_header = Record::new([8, 5]).header("__value_schema_id", framed(id, [2, 2]));
    let records = read(&registry, values.iter().map(Record::new).chain([in_header]), "");

    assert_eq!(column(&records[..4], "value"), json!([{"a": 5}, {"a": 5}, {"a1": 5}, {"b0": 5}]));
    for wrong in 4..6 {
        assert_eq!(stored(&records[wrong]), values[wrong]);
        assert!(records[wrong]["value_error"].as_str().unwrap().contains("message indexes"));
    }
    assert_eq!((&records[6]["value"], &records[6]["value_encoding"]), (&json!({"b": 5}), &json!("protobuf")));
}

#[test]
fn a_diamond_of_references_is_fetched_once() {
    let registry = Registry::start();
    registry.add("d/1 +", "AVRO", avro_record("D", json!([["n", "int"]])), &[]);
    registry.add("b", "AVRO", avro_record("B", json!([["d", "D"]])), &["d/1 +"]);
    registry.add("c", "AVRO", avro_record("C", json!([["d", "D"]])), &["d/1 +"]);
    let id = registry.add("a", "AVRO", avro_record("A", json!([["b", "B"], ["c", "C"]])), &["b", "c"]);
    let topic = topic_of(&support::fixtures(), vec![Record::new(framed(id, [2, 4])); 3]);
    let service = registry.service().start();
    for _ in 0..2 {
        assert_eq!(
            service.read(&topic, "").records()[2]["value"],
            json!({"b": {"d": {"n": 1}}, "c": {"d": {"n": 2}}})
        );
    }
    // The schema, its topic's association, and three references.
    assert_eq!(registry.requests().len(), 5, "{:?}", registry.requests());
}

#[test]
fn avro_bytes_decimals_and_nan_lose_nothing() {
    let registry = Registry::start();
    let decimal = json!(["null", {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}]);
    let fields = json!([["raw", "bytes"], ["total", decimal], ["refund", decimal], ["ratio", "double"]]);
    let id = registry.add("orders-value", "AVRO", avro_record("Order", fields), &[]);
    let payload = [&[4, 0xFF, 0, 2, 4, 0xFB, 0x1E, 0][..], &f64::NAN.to_le_bytes()].concat();
    let record = &read(&registry, [Record::new(framed(id, payload))], "")[0];
    assert_eq!(record["value"], json!({"raw": "/wA=", "total": "-12.50", "refund": null, "ratio": "NaN"}));
    assert_eq!((&record["value_encoding"], &record["value_schema_id"]), (&json!("avro"), &json!(id)));
}

#[test]
fn a_corrupt_payload_or_hostile_schema_costs_only_its_record() {
    let registry = Registry::start();
    let huge = [0xFE, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0x7F];
    let text = registry.add("text", "AVRO", json!("string"), &[]);
    registry.add("hen", "PROTOBUF", "import 'egg';", &["egg"]);
    let sealed = json!({"schema": "\"string\"", "ruleSet": {"encodingRules": [{"type": "ENCRYPT_PAYLOAD"}]}});
    let values = [
        framed(text, huge),
        framed(registry.add("nulls", "AVRO", json!({"type": "array", "items": "null"}), &[]), huge),
        framed(registry.add("loop", "AVRO", avro_record("Loop", json!([["next", "Loop"]])), &[]), ""),
        framed(registry.add("deep", "AVRO", "[".repeat(100_000), &[]), ""),
        framed(registry.add("deeper", "PROTOBUF", "message M {".repeat(20_000), &[]), [0]),
        framed(
            registry.add("egg", "PROTOBUF", "import 'hen'; message M { Hen h = 1; }", &["hen"]),
            [0, 10, 0],
        ),
        framed(registry.add("orphan", "AVRO", json!("Gone"), &["gone"]), ""),
        framed(registry.add("foreign", "THRIFT", "struct M {}", &[]), ""),
        framed(registry.add("json", "JSON", "{}", &[]), "{"),
        framed(registry.add_body("sealed", sealed), b"\x04ok"),
        framed(999, "unknown"),
    ];
    let topic =
        topic_of(&support::fixtures(), values.iter().chain([&framed(text, b"\x04ok")]).map(Record::new));
    let service = registry.service().start();
    let records = service.read(&topic, "").records();
    for (record, value) in records.iter().zip(&values) {
        assert!(record["value_error"].is_string() && stored(record) == *value, "{record}");
    }
    assert_eq!(records[values.len()]["value"], "ok");
    assert!(service.usage().peak_mib < 128.0);
}

#[test]
fn long_keys_cost_few_look_ups_and_hide_no_schema() {
    let (kafka, registry) = (support::fixtures(), Registry::start());
    let id = registry.add("orders-key", "AVRO", json!("string"), &[]);
    // The first half are small, and each of the others seems to name another schema.
    let keys = (0..5000_i64).chain((100..5100).map(|id| id << 24)).map(|key| key.to_be_bytes().to_vec());
    let keys: Vec<_> = keys.chain([framed(id, b"\x08real")]).collect();
    let topic = topic_of(&kafka, keys.iter().map(|key| Record::new(key).key(key)));
    let records = registry.service().start().read(&topic, "").records();

    assert_eq!(records[..10_000].iter().map(stored).collect::<Vec<_>>(), keys[..10_000]);
    assert_eq!(records[10_000]["key"], "real");
    assert!(registry.requests().len() < 140, "{}", registry.requests().len());
}

#[test]
fn an_unknown_id_is_looked_up_once_and_plain_records_fail_only_when_asked() {
    let registry = Registry::start();
    let records = [vec![Record::new(framed(9, "x")); 100], vec![Record::new("plain")]].concat();
    let records = read(&registry, records, "value_format=registry");
    assert_eq!(records[99]["value_error"], "The registry has no schema 9.");
    assert!(records[100]["value"] == "plain" && records[100]["value_error"].is_string());
    // With the topic's subject, and without.
    assert_eq!(registry.requests().iter().filter(|path| *path == "/schemas/ids/9").count(), 2);
}

#[test]
fn searches_see_decoded_records() {
    let (kafka, registry) = (support::fixtures(), Registry::start());
    let key = registry.add("orders-key", "AVRO", json!("string"), &[]);
    let value = registry.add("orders-value", "AVRO", avro_record("Order", json!([["id", "long"]])), &[]);
    // 4711 and 4712.
    let orders = [(b"\x02a", [0xCE, 0x49]), (b"\x02b", [0xD0, 0x49])];
    let topic =
        topic_of(&kafka, orders.map(|(name, id)| Record::new(framed(value, id)).key(framed(key, name))));
    let service = registry.service().start();

    let unseen = [("filter", "offset == 1"), ("key_format", "none"), ("value_format", "none")];
    assert_eq!(found(&service, &topic, &unseen), [1]);
    assert_eq!(registry.requests(), [""; 0]);

    assert_eq!(found(&service, &topic, &[("key", "b")]), [1]);
    assert_eq!(found(&service, &topic, &[("contains", "4711"), ("value_format", "none")]), [0]);
    assert_eq!(found(&service, &topic, &[("filter", "value.id == 4712 && key == 'b'")]), [1]);
    service.read(&topic, "key=b&partitioner=murmur2").problem(400, "invalid_request");
    service.read(&topic, "key=b&partitioner=murmur2&key_format=registry").problem(400, "invalid_request");
}

#[test]
fn what_confluents_reader_reads_is_read_to_the_same_values() {
    let registry = Registry::start();
    let decimal = json!({"type": "bytes", "logicalType": "decimal", "precision": 10, "scale": 0});
    let connect = r#"syntax = "proto3"; package server.inventory.orders;
        message Envelope { int32 qty = 1 [(confluent.field_meta) = { params: [{ value: "int16", key: "connect.type" }] }]; }"#;
    registry.add(
        "leaf.proto",
        "PROTOBUF",
        "syntax = 'proto3'; message Leaf { int32 id = 1; int32 _id = 2; }",
        &[],
    );
    let cases = [
        ("AVRO", decimal.to_string(), &[][..], &b"\x02\x05"[..], json!("517")),
        ("AVRO", "\"string\"".into(), &[], b"\x04okmore", json!("ok")),
        ("PROTOBUF", connect.into(), &[], &[0, 8, 7], json!({"qty": 7})),
        (
            "PROTOBUF",
            "import public 'leaf.proto';".into(),
            &["leaf.proto"],
            &[0, 16, 7],
            json!({"id": 0, "_id": 7}),
        ),
        (
            "PROTOBUF",
            "edition = \"2023\"; message M { int32 a = 1; int32 b = 2; }".into(),
            &[],
            &[0, 8, 0],
            json!({"a": 0}),
        ),
        (
            "JSON",
            "{}".into(),
            &[],
            br#"{"NaN \"NaN":[NaN,-Infinity]}"#,
            json!({"NaN \"NaN": ["NaN", "-Infinity"]}),
        ),
        ("JSON", "true".into(), &[], b"{}\0\0", json!({})),
    ];
    let record = |(kind, schema, references, payload, _): &(&str, String, &[&str], &[u8], Value)| {
        Record::new(framed(registry.add("orders-value", kind, schema, references), payload))
    };
    let records = read(&registry, cases.iter().map(record), "");
    assert_eq!(column(&records, "value"), Value::from_iter(cases.map(|case| case.4)));
    assert_eq!(column(&records, "value_trailing"), json!([null, "bW9yZQ==", null, null, null, null, "AAA="]));
}

#[test]
fn a_long_that_happens_to_name_a_schema_is_not_decoded_in_part() {
    let registry = Registry::start();
    let id = registry.add("orders-value", "AVRO", json!("int"), &[]);
    let record = &read(&registry, [Record::new((i64::from(id) << 24 | 5).to_be_bytes())], "")[0];
    assert!(record["value_error"].as_str().unwrap().contains("left over"), "{record}");
}
