//! Searching 1 KB orders, and decoding them from Avro and Protobuf.

use std::process::Command;

use super::read::Source;
use crate::race::Entry;
use crate::support::confluent::Confluent;
use crate::support::registry::Registry;
use crate::support::{Service, query};
use crate::{Bench, orders};

const BYTES: usize = 1000;

pub fn search(bench: &Bench) {
    let records = bench.options.scaled(1_000_000);
    // Each search finds the one order in the middle.
    let id = records / 2;
    let searches = [
        ("key", format!("o-{id}"), "grep", format!(r#"grep -F '"key":"o-{id}"'"#)),
        ("contains", format!(r#""id":{id},"#), "grep", format!(r#"grep -F '\"id\":{id},'"#)),
        (
            "filter",
            format!("value.id == {id}"),
            "jq",
            format!("jq -c 'select(.payload | fromjson | .id == {id})'"),
        ),
    ];
    for (option, wanted, peer, sieve) in searches {
        let work = format!("{option}, {records} x {BYTES} B");
        if bench.options.wants(&work) {
            let source = Source::orders(&bench.store, records, BYTES, "none");
            let (service, kcat) = (Service::start(&source.brokers), source.tuned_kcat());
            let mut pipe = Command::new("bash");
            pipe.args(["-o", "pipefail", "-c", &format!(r#""$0" "$@" | {sieve}"#)]);
            pipe.arg(kcat.get_program()).args(kcat.get_args());
            let kafspan = Entry::kafspan(&service, &query(&source.path(), &[(option, &wanted)]), &[], 1);
            bench.race(&work, [kafspan, Entry::peer(&format!("kcat, {peer}"), &pipe, 1)]);
        }
    }
}

pub fn decode(bench: &Bench) {
    let records = bench.options.scaled(200_000);
    for (format, schema) in [("avro", "order.avsc"), ("protobuf", "order.proto")] {
        let work = format!("{format}, {records} orders");
        if !bench.options.wants(&work) {
            continue;
        }
        let plain = Source::orders(&bench.store, records, BYTES, "none");
        let framed =
            Source { topic: format!("orders-{records}-{format}"), brokers: plain.brokers.clone(), records };
        let registry = Registry::start();
        let python = Confluent { brokers: &plain.brokers, registry: &registry.url, schema };
        let orders = |count| {
            orders::records(count, BYTES).map(|order| String::from_utf8(order.value.unwrap()).unwrap())
        };
        // The topic outlives the registry. The first schema always gets the same id, so one record brings it back.
        bench.store.topic("registrations", 1, &[], |_| {});
        bench.store.topic(&framed.topic, 6, &[], |_| python.write(&framed.topic, &[], orders(records)));
        python.write("registrations", &[], orders(1));

        let service = Service::builder().brokers(&plain.brokers).args(["--registry", &registry.url]).start();
        let decoded = format!(r#"grep -c '"value_encoding":"{format}"'"#);
        let peer = Entry::peer("python", &python.reader(&framed.topic, records), records);
        bench.race(
            &work,
            [
                framed.kafspan(&service).counted_by(&decoded),
                peer,
                plain.kafspan(&service).named("kafspan, JSON"),
            ],
        );
    }
}
