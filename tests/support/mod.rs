//! The harness of the `api` and `e2e` suites. docs/development.md has a tour.
//!
//! Helpers panic where they fail, so that a test reads as a list of steps.

// Each suite uses only a part.
#![allow(dead_code, unused_imports)]

pub mod apicurio;
pub mod bulk;
pub mod confluent;
pub mod docs;
pub mod fixtures;
pub mod groups;
pub mod http;
pub mod nginx;
pub mod past;
pub mod registry;
pub mod secure;
pub mod service;
pub mod stub;
pub mod wire;

pub use xtask::kafka::wire::Api;
pub use xtask::kafka::{Kafka, jars};
pub use xtask::proxy::{Proxy, Verdict};

pub use self::fixtures::{Fixtures, Member, Protocol, Record, Shop, eventually, eventually_some, unique};
pub use self::http::{Answer, Stream, assert_fields, query};
pub use self::service::{Service, kafspan};

/// The codes for a broker that does not answer. Which one comes depends on whether a connection stood.
pub const KAFKA_IS_AWAY: &[&str] = &["kafka_unavailable", "kafka_timeout"];

/// The places of the records in these offset ranges, which are for partitions 0, 1 and so on.
pub fn spans(ranges: &[(i64, i64)]) -> Vec<(i32, i64)> {
    ranges
        .iter()
        .zip(0..)
        .flat_map(|(&(from, to), partition)| (from..to).map(move |offset| (partition, offset)))
        .collect()
}

/// The address of the broker that the whole suite shares.
pub fn shared_brokers() -> String {
    let variable = xtask::kafka::BROKERS_VARIABLE;
    std::env::var(variable).unwrap_or_else(|_| {
        panic!(
            "{variable} is not set, so there is no Kafka to test against. Run `cargo xtask test` or \
             `cargo xtask e2e`, or export the line that `cargo xtask kafka` prints."
        )
    })
}

/// Fixtures on the shared broker, and a service with default settings in front of it.
pub fn start() -> (Fixtures, Service) {
    (fixtures(), Service::start(&shared_brokers()))
}

/// Fixtures on the shared broker.
pub fn fixtures() -> Fixtures {
    Fixtures::new(&shared_brokers())
}

/// A proxy for faults in front of the shared broker.
pub fn proxy() -> Proxy {
    Proxy::start(&shared_brokers()).unwrap()
}
