//! Records that Confluent's own serializers wrote.

use serde_json::{Value, json};

use crate::support;
use crate::support::confluent::Confluent;
use crate::support::registry::Registry;

fn order() -> Value {
    let item = json!({"sku": "a\"\n", "name": "Käse 😀", "quantity": -2, "price": 0.1});
    json!({"id": i64::MAX, "customer": "c-1", "status": "", "total": 12.5, "items": [item]})
}

/// Writes `value` with the schema's id before it, and again with the id in a header.
fn assert_shown(schema: &str, encoding: &str, value: &Value, shown: &Value) {
    let (kafka, registry) = (support::fixtures(), Registry::start());
    let (topic, writer) =
        (kafka.topic(1), Confluent { brokers: &kafka.brokers, registry: &registry, schema });
    writer.write(&topic, &[], [value]);
    writer.write(&topic, &["--ids-in-headers"], [value]);

    let records = registry.service().start().read(&topic, "").records();
    let [by_prefix, by_header] = &records[..] else { panic!("{records:?}") };
    for record in [by_prefix, by_header] {
        assert_eq!(
            (&record["value"], record["value_encoding"].as_str()),
            (shown, Some(encoding)),
            "{record}"
        );
    }
    assert!(by_prefix["value_schema_id"].is_number() && by_header["value_schema_id"].is_string());
}

#[test]
fn avro_with_a_reference_and_logical_types() {
    let (id, total) =
        ("123e4567-e89b-12d3-a456-426614174000", "-1234567890123456789012345678901234567890123.50");
    let written = json!({
        "order": order(), "state": "PAID", "id": {"$uuid": id},
        "issued": {"$datetime": "2026-03-01T15:05:00.000250+01:00"}, "local": {"$datetime": "2026-03-01T15:05:00"},
        "due": {"$date": "1969-07-20"}, "cutoff": {"$time": "17:30:00.500"},
        "total": {"$decimal": total}, "tax": {"$decimal": "-0.019"}, "seal": {"$bytes": "fffe00"},
        "rates": {"a": 0.1, "b": {"$float": "nan"}, "c": {"$float": "-inf"}}, "sent": true,
    });
    let shown = json!({
        "order": order(), "state": "PAID", "id": id,
        "issued": "2026-03-01T14:05:00.000250Z", "local": "2026-03-01T15:05:00.000",
        "due": "1969-07-20", "cutoff": "17:30:00.500",
        "total": total, "tax": "-0.0190", "seal": "//4A",
        "rates": {"a": 0.1, "b": "NaN", "c": "-Infinity"}, "sent": true,
    });
    assert_shown("invoice.avsc", "avro", &written, &shown);
}

/// Google's parser reads the very JSON that kafspan writes.
#[test]
fn a_nested_protobuf_message_with_imports_and_well_known_types() {
    let invoice = json!({
        "order": order(), "state": "PAID", "issued_at": "2026-03-01T14:05:00.000250Z", "terms": "-1.500s",
        "extra": {"list": [1.5, null, "a", true], "empty": {}}, "note": "",
        "attachment": {"@type": "type.googleapis.com/shop.Item", "sku": "b", "quantity": 1, "price": 0.0},
        "returns": {"-7": {"sku": "", "quantity": 0, "price": 2.0}}, "deltas": [-1, i64::MIN],
        "rates": [0.1, "NaN", "Infinity"], "serial": u64::MAX, "balance": -5, "seal": "//4A", "on_paper": false,
    });
    assert_shown("invoice.proto", "protobuf", &invoice, &invoice);
}

#[test]
fn json_schema() {
    assert_shown("json", "json", &order(), &order());
}
