//! Large clusters. The page stays responsive because its size does not grow with them, so that is what is
//! checked: a clock would only measure the machine.

use std::thread;

use serde_json::json;

use super::browser::Browser;
use super::view;
use crate::support::{Fixtures, Kafka, Service};

#[track_caller]
fn assert_small(browser: &Browser) {
    let elements = browser.eval("document.querySelectorAll('*').length").as_u64().unwrap();
    browser.devtools("HeapProfiler.collectGarbage", json!({}));
    let heap = browser.devtools("Runtime.getHeapUsage", json!({}))["usedSize"].as_u64().unwrap();
    assert!(elements < 2000 && heap < 30 << 20, "{elements} elements and {heap} bytes");
}

#[test]
fn two_thousand_groups_a_thousand_partitions_and_a_million_records() {
    let broker = Kafka::start().unwrap();
    let (kafka, service) = (Fixtures::new(&broker.brokers()), Service::start(&broker.brokers()));
    let large = kafka.filled_topic(&[250_000; 4]);
    let wide = kafka.topic(1000);
    kafka.fill(&wide, &(0..1000).map(|partition| if partition == 777 { 9 } else { 1 }).collect::<Vec<_>>());
    kafka.commit("wide", &wide, &(0..1000).map(|partition| (partition, 1)).collect::<Vec<_>>());
    let make_group = |number: usize| {
        let offsets = json!([{"topic": large, "partition": 0, "offset": 250_000 - number}]);
        let reset = json!({"offsets": offsets, "create": true, "execute": true});
        service.post(&format!("/v1/groups/group-{number}/reset"), &reset).ok();
    };
    thread::scope(|scope| {
        (1..=8).for_each(|first| _ = scope.spawn(move || (first..2000).step_by(8).for_each(make_group)))
    });

    let browser = Browser::open(&service.url("/"));
    browser.see(".pager", "1–50 of 2,000");
    browser.click("Go to the last page");
    browser.see(".pager", "1,951–2,000 of 2,000");
    assert_small(&browser);
    browser.fill("Search groups", "group-1234");
    browser.see("td.lag", "1,234");

    browser.go(&view(&service, &["groups", "wide"], &[]));
    browser.see("tbody tr:first-child .partition", "777");
    browser.see(".pager", "of 1,000");
    assert_small(&browser);
    browser.click("Reset");
    browser.click("The start");
    browser.click("Preview");
    browser.see(".notice", "would replay 1,000 offsets");
    assert_small(&browser);

    browser.go(&view(&service, &["records"], &[("topic", &large), ("last", "250000"), ("limit", "none")]));
    browser.click("Go to the next page");
    browser.see(".pager", "51–100 of");
    browser.see(".badge", "Complete");
    browser.click("Go to the last page");
    browser.see(".pager", "999,951–1,000,000 of 1,000,000");
    browser.see("tbody tr:last-child", r#"{"n":249999}"#);
    assert_small(&browser);
    browser.assert_quiet();
}
