//! JSON orders of a chosen size. The same seed gives the same bytes on every machine.

use std::fmt::Write;

use fastrand::Rng;

use crate::support::Record;

pub const ENGLISH: &[&str] = &[
    "kettle", "grinder", "filter", "scale", "carafe", "tamper", "copper", "glass", "matte", "travel",
    "double", "spare",
];

/// The keys are `o-0`, `o-1` and so on. Each value has close to `bytes` bytes.
pub fn records(count: usize, bytes: usize) -> impl Iterator<Item = Record> {
    records_with(count, move |random, number| value(random, number, bytes, ENGLISH).into_bytes())
}

/// The same keys, with values of your own.
pub fn records_with(
    count: usize,
    value: impl Fn(&mut Rng, usize) -> Vec<u8>,
) -> impl Iterator<Item = Record> {
    let mut random = Rng::with_seed(1);
    (0..count).map(move |number| Record::new(value(&mut random, number)).key(format!("o-{number}")))
}

pub fn value(random: &mut Rng, number: usize, bytes: usize, words: &[&str]) -> String {
    let status = ["open", "paid", "shipped", "failed"][random.usize(..4)];
    let (customer, total) = (random.u32(..1_000_000), price(random));
    let mut order =
        format!(r#"{{"id":{number},"customer":"c-{customer}","status":"{status}","total":{total},"items":["#);
    // A full line takes about 70 bytes, and the closing one 20.
    while order.len() + 55 < bytes {
        let [kind, thing] = [(); 2].map(|()| words[random.usize(..words.len())]);
        let (sku, quantity, price) = (random.u32(..), random.u8(1..10), price(random));
        write!(
            order,
            r#"{{"sku":"{sku:08x}","name":"{kind} {thing}","quantity":{quantity},"price":{price}}},"#
        )
        .unwrap();
    }
    write!(order, r#"{{"sku":"{:08x}"}}]}}"#, random.u32(..)).unwrap();
    order
}

fn price(random: &mut Rng) -> String {
    format!("{}.{:02}", random.u16(1..500), random.u8(..100))
}
