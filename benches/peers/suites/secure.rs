//! The large reads again, with both programs on a SASL_SSL listener.

use super::read::{Source, TOPICS};
use crate::Bench;
use crate::race::Entry;
use crate::support::Service;

pub fn run(bench: &Bench) {
    let (brokers, login) = bench.store.sasl_ssl();
    for (records, bytes, codec) in TOPICS {
        let records = bench.options.scaled(records);
        let work = format!("{records} x {bytes} B, {codec}, SASL_SSL");
        if bench.options.wants(&work) {
            let source =
                Source { brokers: brokers.clone(), ..Source::orders(&bench.store, records, bytes, codec) };
            let service = Service::builder().brokers(&brokers).args(&login).start();
            let kcat = Entry::peer("kcat", source.tuned_kcat().args(&login), records);
            bench.race(&work, [source.kafspan(&service), kcat]);
        }
    }
}
