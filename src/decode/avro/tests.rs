use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::decode::json::Checker;
use crate::domain::seeded;

fn long(number: i64) -> Vec<u8> {
    let mut bytes = Vec::new();
    prost::encoding::encode_varint((number << 1 ^ number >> 63).cast_unsigned(), &mut bytes);
    bytes
}

fn parse(schemas: &[Value]) -> Result<Avro, String> {
    Avro::parse(schemas.iter().map(Value::to_string).collect::<Vec<_>>().iter().map(String::as_str))
}

fn decode(schema: Value, payload: &[u8]) -> Result<String, Fault> {
    let mut out = Vec::new();
    let avro = parse(&[schema]).unwrap();
    avro.decode(avro.root, payload, &mut out).map(|_| String::from_utf8(out).unwrap())
}

fn record(name: &str, fields: &[(&str, Value)]) -> Value {
    let fields: Vec<_> = fields.iter().map(|(name, kind)| json!({"name": name, "type": kind})).collect();
    json!({"type": "record", "name": name, "fields": fields})
}

#[test]
fn logical_types_read_as_people_write_them() {
    for (base, logical, count, shown) in [
        ("int", "date", -1, r#""1969-12-31""#),
        ("int", "date", 2_932_896, r#""9999-12-31""#),
        ("int", "time-millis", 50_700_001, r#""14:05:00.001""#),
        ("long", "time-micros", 1, r#""00:00:00.000001""#),
        ("long", "timestamp-millis", 1_772_373_900_000, r#""2026-03-01T14:05:00.000Z""#),
        ("long", "timestamp-micros", -1, r#""1969-12-31T23:59:59.999999Z""#),
        ("long", "timestamp-nanos", 1, r#""1970-01-01T00:00:00.000000001Z""#),
        ("long", "local-timestamp-millis", 0, r#""1970-01-01T00:00:00.000""#),
        ("long", "timestamp-millis", i64::MAX, "9223372036854775807"),
        ("int", "date", i64::MIN, "-9223372036854775808"),
        ("int", "time-millis", 86_400_000, "86400000"),
        ("int", "timestamp-millis", 5, "5"),
        ("long", "unheard-of", 5, "5"),
    ] {
        assert_eq!(decode(json!({"type": base, "logicalType": logical}), &long(count)).unwrap(), shown);
    }
    let fixed = |size, logical| json!({"type": "fixed", "name": "F", "size": size, "logicalType": logical});
    assert_eq!(decode(fixed(16, "uuid"), &[0xAB; 16]).unwrap(), r#""abababab-abab-abab-abab-abababababab""#);
    let duration = decode(fixed(12, "duration"), &[1, 0, 0, 0, 2, 0, 0, 0, 3, 0, 0, 0]);
    assert_eq!(duration.unwrap(), r#"{"months":1,"days":2,"milliseconds":3}"#);
    assert_eq!(
        decode(json!({"type": "bytes", "logicalType": "big-decimal"}), &[2, 125, 2]).unwrap(),
        r#""12.5""#
    );
}

#[test]
fn reads_blocks_with_and_without_their_size() {
    let payload = [long(-2), long(2), long(1), long(2), long(1), long(3), long(0)].concat();
    assert_eq!(decode(json!({"type": "array", "items": "long"}), &payload).unwrap(), "[1,2,3]");
    assert_eq!(decode(json!({"type": "map", "values": "null"}), b"\x02\x02\"\0").unwrap(), r#"{"\"":null}"#);
}

#[test]
fn names_resolve_in_their_namespace_and_across_schemas() {
    let unit = |namespace, symbol| json!({"type": "enum", "name": "Unit", "namespace": namespace, "symbols": [symbol]});
    let root = record("a.Root", &[("own", json!("Unit")), ("other", json!("b.Unit"))]);
    let (mut out, whole) = (Vec::new(), parse(&[unit("a", "KG"), unit("b", "LB"), root.clone()]).unwrap());
    whole.decode(whole.root, &[0, 0], &mut out).unwrap();
    assert_eq!(out, br#"{"own":"KG","other":"LB"}"#);
    assert_eq!(parse(&[root]).unwrap().gap.unwrap(), "the type `Unit` is not defined");
}

#[test]
fn a_name_may_come_before_its_type_and_one_without_a_type_fails_only_where_it_occurs() {
    let later = json!({"type": "fixed", "name": "Later", "size": 1});
    let schema = record("R", &[("a", json!("Later")), ("b", later), ("c", json!(["null", "Gone"]))]);
    assert_eq!(decode(schema.clone(), &[0, 0, 0]).unwrap(), r#"{"a":"AA==","b":"AA==","c":null}"#);
    assert_eq!(decode(schema, &[0, 0, 2]), Err(UNDEFINED_TYPE));
}

#[test]
fn it_is_as_lenient_as_javas_reader() {
    let schema = record("R", &[("flag", json!("boolean")), ("text", json!("string"))]);
    assert_eq!(decode(schema, b"\x02\x04a\xFCmore").unwrap(), "{\"flag\":false,\"text\":\"a\u{FFFD}\"}");
    assert!(Avro::parse(["/* licence */ \"long\" // it's a comment\n"].into_iter()).is_ok());
}

#[test]
fn hostile_payloads_and_schemas_fail_within_bounds() {
    let nulls = json!({"type": "array", "items": "null"});
    assert_eq!(decode(nulls, &long(i64::MAX)), Err("it would grow too large as JSON"));
    assert_eq!(decode(json!("string"), &long(i64::MAX)), Err("it ends too early"));
    assert_eq!(decode(json!("string"), &long(-1)), Err("a length is negative"));
    assert_eq!(decode(json!("long"), &[0xFF; 11]), Err("a number has more than 64 bits"));
    assert_eq!(decode(record("Loop", &[("next", json!("Loop"))]), &[]), Err("it is nested too deeply"));
    let list = record("List", &[("next", json!(["null", "List"]))]);
    assert_eq!(decode(list, &[2; 100_000]), Err("it is nested too deeply"));

    let doubling = (1..30).fold(record("R0", &[]), |half, level| {
        record(&format!("R{level}"), &[("a", half), ("b", json!(format!("R{}", level - 1)))])
    });
    assert_eq!(decode(doubling, &[]), Err("it would grow too large as JSON"));
    assert!(Avro::parse(["[".repeat(100_000).as_str()].into_iter()).is_err());
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn any_payload_gives_valid_json_or_a_fault(payload in prop::collection::vec(prop_oneof![5 => 0..20u8, 1 => any::<u8>()], 0..12)) {
        let pair = record("Pair", &[("left", json!(["null", "Pair", "double"])), ("right", json!("boolean"))]);
        let decimal = json!({"type": "bytes", "logicalType": "decimal", "scale": 2});
        let anything = json!(["null", "string", "float", decimal, pair, {"type": "map", "values": "long"}]);
        let schema = parse(&[json!({"type": "array", "items": anything})]).unwrap();
        for end in 0..=payload.len() {
            let mut out = Vec::new();
            if schema.decode(schema.root, &[&[2], &payload[..end], &[0]].concat(), &mut out).is_ok() {
                prop_assert!(Checker::default().container(&out).is_some(), "{}", out.escape_ascii());
            }
        }
    }
}
