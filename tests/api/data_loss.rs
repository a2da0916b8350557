//! Records that are gone before a read gets to them, and topics that are.

use serde_json::json;

use crate::support::bulk::{self, EACH};
use crate::support::http::places;
use crate::support::{self, Fixtures, Proxy, Service, Stream, spans};

/// A read of a bulky topic that has sent its first record and gets no more until the proxy is healed.
struct Halfway {
    kafka: Fixtures,
    proxy: Proxy,
    service: Service,
    topic: String,
    stream: Stream,
}

fn halfway(options: &str) -> Halfway {
    let (kafka, proxy) = (support::fixtures(), support::proxy());
    let service = Service::start(&proxy.brokers());
    let topic = bulk::topic(&kafka);
    bulk::hold_after_first_fetch(&proxy);
    let mut stream = service.stream(&format!("/v1/topics/{topic}/records?{options}"));
    stream.line_with("offset");
    Halfway { kafka, proxy, service, topic, stream }
}

#[test]
fn a_start_below_the_log_is_refused_or_listed() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[10]);
    let group = kafka.group(&topic, &[(0, 2)]);
    kafka.trim(&topic, 0, 6);
    for from in ["offset:2", "offsets:0=2", &format!("group:{group}")] {
        service.read(&topic, &format!("from={from}")).problem(409, "data_lost");
        let answer = service.read(&topic, &format!("from={from}&on_data_loss=skip&events=true"));
        assert_eq!(answer.places(), spans(&[(6, 10)]));
        assert_eq!(answer.summary()["lost"], json!([{"partition": 0, "from": 2, "to": 6}]));
    }
    // Nothing of an empty range can be lost, and only what was asked for is.
    assert_eq!(service.read(&topic, "from=offset:2&to=offset:2").places(), []);
    let lost =
        &service.read(&topic, "from=offset:1&to=offset:3&on_data_loss=skip&events=true").summary()["lost"];
    assert_eq!(lost, &json!([{"partition": 0, "from": 1, "to": 3}]));
}

#[test]
fn retention_overtaking_a_read_ends_it_with_the_range() {
    let Halfway { kafka, proxy, service, topic, stream } = halfway("partitions=0");
    kafka.trim(&topic, 0, EACH - 10);
    proxy.heal();

    let answer = stream.finish();
    let error = answer.failure("data_lost");
    let sent = places(&answer.lines());
    assert_eq!(sent, spans(&[(0, sent.len() as i64)]));
    assert_eq!(error["lost"], json!([{"partition": 0, "from": sent.len(), "to": EACH - 10}]), "{error}");
    service.get(error["resume"].as_str().unwrap()).problem(409, "data_lost");
}

#[test]
fn retention_overtaking_a_read_can_be_skipped_and_is_then_listed() {
    let Halfway { kafka, proxy, service: _service, topic, stream } = halfway("on_data_loss=skip&events=true");
    kafka.trim(&topic, 0, EACH - 10);
    kafka.trim(&topic, 1, EACH);
    proxy.heal();

    let answer = stream.finish();
    let mut accounted = answer.places();
    assert!(accounted.contains(&(0, EACH - 10)) && !accounted.contains(&(0, EACH - 11)));
    for range in answer.summary()["lost"].as_array().unwrap() {
        let [partition, from, to] = ["partition", "from", "to"].map(|field| range[field].as_i64().unwrap());
        accounted.extend((from..to).map(|offset| (partition as i32, offset)));
    }
    accounted.sort_unstable();
    assert!(accounted == bulk::all_places(), "sent and lost do not add up: {}", answer.summary());
}

#[test]
fn a_read_that_fails_after_a_skip_still_lists_what_it_skipped() {
    let (kafka, (_proxy, service)) = (support::fixtures(), bulk::service_that_loses_kafka());
    let topic = bulk::topic(&kafka);
    kafka.trim(&topic, 0, 5);
    let answer = service.read(&topic, "from=offset:0&on_data_loss=skip&events=true");
    assert_eq!(answer.failure("kafka_timeout")["lost"], json!([{"partition": 0, "from": 0, "to": 5}]));
}

#[test]
fn a_topic_deleted_mid_read_is_an_error() {
    let Halfway { kafka, proxy, service: _service, topic, stream } = halfway("");
    kafka.delete_topic(&topic);
    proxy.heal();
    stream.finish().failure_among(&["topic_not_found", "topic_changed"]);
    assert!(!kafka.topic_names().contains(&topic));
}

#[test]
fn a_topic_made_again_mid_read_is_never_spliced_in() {
    let Halfway { kafka, proxy, service, topic, stream } = halfway("on_data_loss=skip");
    kafka.delete_topic(&topic);
    kafka.create_topic(&topic, 2, rdkafka::admin::TopicReplication::Fixed(1), &[]);
    bulk::fill(&kafka, &topic, 'b');
    proxy.heal();

    let answer = stream.finish();
    let error = answer.failure("topic_changed");
    // Where topics are fetched by name, the error can only come afterwards.
    assert!(support::jars::is_before(3, 1) || !answer.text().contains("bbbbbbbbbbbbbbbb"));
    if let Some(resume) = error["resume"].as_str() {
        service.get(resume).problem(409, "topic_changed");
    }
    // Nothing of the old topic is remembered.
    let again = service.read(&topic, "to=offset:1").records();
    assert!(
        again.len() == 2 && again.iter().all(|record| record["value"].as_str().unwrap().starts_with('b'))
    );
}

#[test]
fn topic_id_refuses_a_namesake() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[3]);
    let id = service.get(&format!("/v1/topics/{topic}")).ok()["topic_id"].as_str().unwrap().to_owned();
    let pinned = support::query(&format!("/v1/topics/{topic}/records"), &[("topic_id", &id)]);
    let job = service.post("/v1/jobs", &json!({"topic": topic})).ok();
    assert_eq!(service.get(&pinned).places().len(), 3);

    kafka.delete_topic(&topic);
    kafka.create_topic(&topic, 1, rdkafka::admin::TopicReplication::Fixed(1), &[]);
    kafka.fill(&topic, &[5]);
    service.get(&pinned).problem(409, "topic_changed");
    service.get(&format!("/v1/jobs/{}/records", job["id"].as_str().unwrap())).problem(409, "topic_changed");
    assert_eq!(service.read(&topic, "").places(), spans(&[(0, 5)]));
}
