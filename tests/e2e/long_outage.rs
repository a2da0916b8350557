//! An outage that outlasts every timeout.

use std::thread;
use std::time::{Duration, Instant};

use crate::support::{Fixtures, KAFKA_IS_AWAY, Kafka, Service, eventually};

/// Longer than the service waits, and than librdkafka does for a group's request.
const OUTAGE: Duration = Duration::from_secs(46);

#[test]
fn a_call_for_lag_that_was_given_up_does_no_harm_when_the_broker_returns() {
    let mut cluster = Kafka::start().unwrap();
    let kafka = Fixtures::new(&cluster.brokers());
    let topic = kafka.filled_topic(&[5]);
    let group = kafka.group(&topic, &[(0, 2)]);
    let mut service = Service::builder().brokers(&kafka.brokers).start();
    assert_eq!(service.lag(&group, "").ok()["lag"], 3);

    cluster.node(1).stop().unwrap();
    let stopped = Instant::now();
    let answer = service.lag(&group, "");
    assert!(KAFKA_IS_AWAY.iter().any(|&code| answer.json()["code"] == code), "{answer:?}");
    thread::sleep(OUTAGE.saturating_sub(stopped.elapsed()));
    cluster.node(1).restart().unwrap();

    kafka.commit(&group, &topic, &[(0, 4)]);
    eventually("lag to be known again", || service.lag(&group, "").json()["lag"] == 1);
    service.signal("TERM");
    assert!(service.wait_for_exit().success());
}
