//! Topics without a registry, whose schemas come from files.

use std::fs;

use serde_json::json;
use xtask::process::Scratch;

use super::{column, found, topic_of};
use crate::support::registry::{Registry, framed};
use crate::support::{self, Record, Service};

const ORDER: &str = "syntax = 'proto3'; package shop; import 'shop/common/money.proto';
    message Order { string id = 1; common.Money total = 2; } message Refund { bool full = 1; }";
const MONEY: &str = "// Saved with old line ends.\rsyntax = 'proto3'; package shop.common; message Money { int64 cents = 1; }";

fn table(topic: &str, rest: &str) -> String {
    format!("[[schemas]]\ntopics = ['{topic}*']\n{rest}\n")
}

#[test]
fn bare_payloads_are_decoded_and_searched() {
    let (kafka, folder) = (support::fixtures(), Scratch::new().unwrap());
    for (path, text) in [("shop/orders/order.proto", ORDER), ("shop/common/money.proto", MONEY)] {
        let path = folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, text)).unwrap();
    }
    let order = || Record::new(b"\x0a\x01a\x12\x02\x08\x07").key([0, 14]);
    let [topic, other] =
        [(); 2].map(|()| topic_of(&kafka, [order(), Record::new("{}").key([0, 14, 0]), Record::new("")]));
    let config = table(
        &topic,
        &format!("value = '{}/shop/orders/order.proto'\nmessage = 'Order'", folder.path().display()),
    ) + &table(&topic, "key = 'KEY.AVSC'\nimports = ['region.avsc']");
    let key = "\u{feff}// The key.\r\n{\"type\":\"record\",\"name\":\"Key\",\"fields\":[{\"name\":\"in\",\"type\":\"Region\"},{\"name\":\"n\",\"type\":\"int\"}]}";
    let region = json!({"type": "enum", "name": "Region", "symbols": ["EU"]}).to_string();
    let service = Service::builder()
        .brokers(&kafka.brokers)
        .file("KEY.AVSC", key)
        .file("region.avsc", region)
        .config(&config)
        .start();

    let records = service.read(&topic, "").records();
    let shown = json!({
        "key": {"in": "EU", "n": 7}, "key_encoding": "avro", "key_type": "Key",
        "value": {"id": "a", "total": {"cents": 7}}, "value_encoding": "protobuf", "value_type": "shop.Order",
    });
    support::assert_fields(&records[0], &shown);
    assert!(records[0].get("value_schema_id").is_none());
    for error in ["key_error", "value_error"] {
        assert!(records[1][error].as_str().unwrap().contains("schema file"), "{}", records[1]);
    }
    assert_eq!(column(&records[1..], "value"), json!(["{}", {"id": ""}]));
    assert_eq!(found(&service, &topic, &[("contains", "cents")]), [0]);
    assert_eq!(found(&service, &topic, &[("filter", "value.total.cents == 7 && key_type == 'Key'")]), [0]);
    assert_eq!(service.read(&topic, "value_format=base64").records()[0]["value_encoding"], "base64");
    assert!(service.read(&other, "").records().iter().all(|record| record.get("value_type").is_none()));
}

#[test]
fn a_topic_that_has_moved_to_a_registry_has_both_kinds_decoded() {
    let registry = Registry::start();
    let id = registry.add("new", "PROTOBUF", "syntax = 'proto3'; message New { int32 n = 1; }", &[]);
    let topic = topic_of(&support::fixtures(), [Record::new([8, 7]), Record::new(framed(id, [0, 8, 7]))]);
    let service =
        registry.service().file("money.proto", MONEY).config(&table(&topic, "value = 'money.proto'")).start();
    assert_eq!(column(&service.read(&topic, "").records(), "value"), json!([{"cents": 7}, {"n": 7}]));
}

#[test]
fn imports_are_found_from_a_relative_path_and_a_union_is_read_on_request() {
    let kafka = support::fixtures();
    let topic = topic_of(&kafka, [Record::new(b"\x12\x02\x08\x07").key([2])]);
    let list = json!(["A", "B"].map(|name| json!({"type": "record", "name": name, "fields": []})));
    let config = table(&topic, "value = 'order.proto'\nmessage = 'Order'")
        + &table(&topic, "key = 'list.avsc'\nmessage = 'union'");
    let service = Service::builder().brokers(&kafka.brokers).file("list.avsc", list.to_string());
    let service = service.file("order.proto", ORDER).file("money.proto", MONEY).config(&config).start();
    let shown = json!({"key_type": "B", "value": {"id": "", "total": {"cents": 7}}});
    support::assert_fields(&service.read(&topic, "").records()[0], &shown);
}

#[test]
fn a_schema_that_cannot_serve_stops_the_start_and_one_that_lacks_an_import_warns() {
    let with = |rest: &str| {
        let service = Service::builder()
            .brokers(&support::shared_brokers())
            .file("order.proto", ORDER)
            .file("order.txt", ORDER);
        let list = json!(["A", "B"].map(|name| json!({"type": "record", "name": name, "fields": []})));
        // Two files, each with one message and no import.
        let set = b"\n\x08\n\x01a\x22\x03\n\x01A\n\x08\n\x01b\x22\x03\n\x01B";
        let service =
            service.file("list.avsc", list.to_string()).file("all.desc", str::from_utf8(set).unwrap());
        service
            .file("order.json", r#"{"type":"object"}"#)
            .file("broken.avsc", "{")
            .config(&table("orders", rest))
    };
    for (rest, cause) in [
        ("value = 'order.proto'", "Set `message` to one of shop.Order, shop.Refund"),
        ("value = 'order.proto'\nmessage = 'shop.Ordre'", "Did you mean `shop.Order`?"),
        ("value = 'order.txt'", "ends in `.proto` or `.avsc`"),
        ("value = 'broken.avsc'", "not JSON"),
        ("value = 'list.avsc'", "one of A, B, or to `union`"),
        ("value = 'all.desc'", "one of A, B"),
        ("value = 'order.json'", "no Avro schema"),
        ("value = 'absent.proto'", "cannot be read"),
        ("value = 'order.proto'\nkey = 'order.proto'", "write two"),
        ("value = 'order.proto'\nmessage = 'Order'\ncluster = 'prod'", "none of the clusters"),
    ] {
        let refusal = with(rest).refusal();
        assert!(refusal.contains(cause), "{refusal}");
    }
    let service = with("value = 'order.proto'\nmessage = 'Order'").start();
    service.logged(|line| {
        line["message"].as_str().is_some_and(|it| it.contains("`common.Money` is not defined"))
    });
}
