//! Records that Confluent's own serializers wrote.

use serde_json::{Value, json};

use crate::support::apicurio::Apicurio;
use crate::support::confluent::Confluent;
use crate::support::registry::{Registry, framed, service_with};
use crate::support::{self, Record, Service};

fn order() -> Value {
    let item = json!({"sku": "a\"\n", "name": "Käse 😀", "quantity": -2, "price": 0.1});
    json!({"id": i64::MAX, "customer": "c-1", "status": "", "total": 12.5, "items": [item]})
}

/// Writes `value` with the schema's id before it, and again with the id in a header. The first also goes through a
/// real registry, which has no GUIDs for the second, and refuses so small a JSON Schema.
fn assert_shown(schema: &str, encoding: &str, value: &Value, shown: &Value) {
    let (kafka, stand_in) = (support::fixtures(), Registry::start());
    let real = (schema != "json").then(Apicurio::start);
    let ways = [(&stand_in.url, &[][..]), (&stand_in.url, &["--ids-in-headers"])];
    for (registry, flags) in ways.into_iter().chain(real.iter().map(|real| (&real.url, &[][..]))) {
        let topic = kafka.topic(1);
        Confluent { brokers: &kafka.brokers, registry, schema }.write(&topic, flags, [value]);
        let record = &service_with(registry).start().read(&topic, "").records()[0];
        assert_eq!(
            (&record["value"], record["value_encoding"].as_str()),
            (shown, Some(encoding)),
            "{record}"
        );
        assert_eq!(record["value_schema_id"].is_number(), flags.is_empty(), "{record}");
    }
}

fn types_and_values(service: &Service, topic: &str, options: &str) -> Value {
    service
        .read(topic, options)
        .records()
        .iter()
        .map(|record| json!([record["value_type"], record["value"]]))
        .collect()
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

#[test]
fn events_of_one_shape_are_told_apart_by_their_type_in_a_context_and_in_an_edition() {
    let (kafka, registry) = (support::fixtures(), Registry::start());
    registry.add("logins-value", "AVRO", json!("string"), &[]);
    let [avro, protobuf] = [(); 2].map(|()| kafka.topic(1));
    let writer = |schema| Confluent { brokers: &kafka.brokers, registry: &registry.url, schema };
    let branches = ["shop.Paid", "shop.Refunded"].map(|name| json!({"$branch": [name, {"id": 7}]}));
    writer("events.avsc").write(&avro, &["--subject", &format!(":.team:{avro}-value")], branches);
    let refund = json!({"id": 7, "_id": 0, "reason": {"text": "late"}});
    writer("events.proto").write(&protobuf, &["--message", "shop.Paid"], [json!({"id": 7})]);
    writer("events.proto").write(&protobuf, &["--message", "shop.Refunded"], [&refund]);

    let service = registry.service().start();
    for (topic, refund) in [(avro, json!({"id": 7})), (protobuf, refund)] {
        assert_eq!(
            types_and_values(&service, &topic, ""),
            json!([["shop.Paid", {"id": 7}], ["shop.Refunded", refund]])
        );
        assert_eq!(
            service.read(&topic, "filter=value_type=='shop.Refunded'&value_format=none").places(),
            [(0, 1)]
        );
    }
}

#[test]
fn a_real_registry_tells_an_unknown_id_and_serves_what_connect_registers() {
    let (kafka, registry) = (support::fixtures(), Apicurio::start());
    let connect = r#"syntax = "proto3"; package server.orders;
        message Value { int32 qty = 1 [(confluent.field_meta) = { params: [{ value: "int16", key: "connect.type" }] }]; }"#;
    let decimal = json!({"type": "bytes", "logicalType": "decimal", "precision": 10, "scale": 0}).to_string();
    let ids = [("a", "PROTOBUF", connect), ("b", "AVRO", &decimal)].map(|(subject, kind, schema)| {
        registry.register(subject, &json!({"schemaType": kind, "schema": schema}))
    });
    let topic = kafka.topic(1);
    kafka.produce(
        &topic,
        [framed(ids[0], [0, 8, 7]), framed(ids[1], [2, 5]), framed(999, "")].map(Record::new),
    );
    let records = service_with(&registry.url).start().read(&topic, "").records();
    assert_eq!([&records[0]["value"], &records[1]["value"]], [&json!({"qty": 7}), &json!("517")]);
    assert_eq!(records[2]["value_error"], "The registry has no schema 999.");
    let astray = service_with(&registry.url.replace("ccompat", "compat")).start();
    assert_eq!(astray.read(&topic, "").failure("registry_unavailable")["cause"], "wrong_address");
}

#[test]
fn a_descriptor_set_of_protocs_decodes_bare_payloads() {
    let (kafka, scratch) = (support::fixtures(), xtask::process::Scratch::new().unwrap());
    let (topic, set) = (kafka.topic(1), scratch.path().join("events.desc"));
    let mut protoc = xtask::python::interpreter().unwrap();
    protoc.args(["-m", "grpc_tools.protoc", "--include_imports", "-I.", "events.proto"]);
    protoc
        .arg(format!("--descriptor_set_out={}", set.display()))
        .current_dir(xtask::python::sources().join("schemas"));
    xtask::process::output(&mut protoc).unwrap();
    kafka.produce(&topic, [Record::new([16, 3, 3 << 3 | 3, 3 << 3 | 4])]);
    let config =
        format!("[[schemas]]\ntopics = '{topic}'\nvalue = '{}'\nmessage = 'shop.Refunded'", set.display());
    let service = Service::builder().brokers(&kafka.brokers).config(&config).start();
    assert_eq!(types_and_values(&service, &topic, ""), json!([["shop.Refunded", {"_id": 3, "reason": {}}]]));
}
