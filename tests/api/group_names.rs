//! A group's name that Kafka's protocol cannot carry.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::support;

#[test]
fn a_name_that_is_too_long_is_refused_at_once_on_every_route() {
    let (kafka, service) = support::start();
    let (topic, group) = (kafka.filled_topic(&[1]), "g".repeat(40_000));
    let job = service.read(&topic, "").job();
    let started = Instant::now();
    let refused = |answer: support::Answer| drop(answer.problem(400, "invalid_request"));

    for route in ["lag", "offsets", "wait"] {
        refused(service.get(&format!("/v1/groups/{group}/{route}")));
    }
    refused(service.reset(&group, &json!({"topics": [topic], "to": "earliest"})));
    refused(service.post(&format!("/v1/groups/{group}/consume"), &json!({"topics": [topic]})));
    for option in ["reference_group=", "from=group:", "to=group:"] {
        refused(service.read(&topic, &format!("{option}{group}")));
    }
    refused(service.post("/v1/jobs", &json!({"topic": topic, "reference_group": group})));
    refused(service.post(&format!("/v1/jobs/{job}/commit"), &json!({"group": group})));
    assert!(started.elapsed() < Duration::from_secs(5), "{:?}", started.elapsed());
}
