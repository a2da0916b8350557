//! Catching a read half way.

use std::sync::OnceLock;

use serde_json::Value;

use super::http::places;
use super::{Api, Fixtures, Proxy, Record, Service, Verdict};

/// Records in each of a bulky topic's two partitions.
pub const EACH: i64 = 3000;

/// 48 MB: more than one fetch brings, and more than the buffers between the broker and a client hold.
pub fn topic(kafka: &Fixtures) -> String {
    let topic = kafka.topic(2);
    fill(kafka, &topic, 'a');
    topic
}

/// One bulky topic for all tests that only read it.
pub fn shared_topic() -> &'static str {
    static TOPIC: OnceLock<String> = OnceLock::new();
    TOPIC.get_or_init(|| topic(&super::fixtures()))
}

/// Every value is `letter`, repeated.
pub fn fill(kafka: &Fixtures, topic: &str, letter: char) {
    let record = Record::new(letter.to_string().repeat(8000));
    kafka.produce(topic, (0..2 * EACH).map(|n| record.clone().partition(n as i32 % 2)));
}

pub fn all_places() -> Vec<(i32, i64)> {
    super::spans(&[(0, EACH); 2])
}

/// Lets one fetch of records through, and holds back the later ones until the proxy is healed.
pub fn hold_after_first_fetch(proxy: &Proxy) {
    let mut passed = false;
    proxy.judge(move |api, answer| {
        let has_records = api == Api::FETCH && answer.len() > 8000;
        if has_records && std::mem::replace(&mut passed, true) { Verdict::Hold } else { Verdict::Pass }
    });
}

/// A service whose first read of a bulky topic fails half way, for as long as the proxy lives.
pub fn service_that_loses_kafka() -> (Proxy, Service) {
    let proxy = super::proxy();
    hold_after_first_fetch(&proxy);
    let service = Service::builder().brokers(&proxy.brokers()).args(["--broker-timeout", "2s"]).start();
    (proxy, service)
}

/// Checks that the `lines` of a cut read, and what its last line's `resume` gives, are each record once.
#[track_caller]
pub fn assert_resumes_exactly(service: &Service, mut lines: Vec<Value>) {
    let error = &lines.last().unwrap()["error"];
    let rest =
        service.get(error["resume"].as_str().unwrap_or_else(|| panic!("no resume in {error}"))).records();
    assert!(lines.len() > 1 && !rest.is_empty(), "the read was not cut half way");
    lines.extend(rest);
    assert!(places(&lines) == all_places(), "records are missing");
}
