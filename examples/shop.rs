//! Opens the demo's shop on an empty Kafka, prints one line, and goes on selling until it is killed.
//!
//! `cargo run --example shop -- localhost:9092`

#[path = "../tests/support/fixtures/mod.rs"]
#[allow(dead_code, unused_imports)]
mod fixtures;

use std::time::Duration;
use std::{env, thread};

use fixtures::{Fixtures, Shop};

fn main() {
    let kafka = Fixtures::new(&env::args().nth(1).expect("the brokers' address as the only argument"));
    let _shop = Shop::open(&kafka);
    println!("The shop is open.");
    let mut producer = kafka.producer(&[]);
    for number in Shop::ORDERS + 1.. {
        thread::sleep(Duration::from_secs(3));
        let (partition, offset) = producer.send("orders", [Shop::order(number)])[0];
        // It would otherwise turn from the finished group into a second stalled one.
        kafka.commit("archive", "orders", &[(partition, offset + 1)]);
    }
}
