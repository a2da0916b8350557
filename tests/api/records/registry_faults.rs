//! A registry that is down, guarded or misaddressed.

use std::net::TcpListener;
use std::time::{Duration, Instant};

use serde_json::json;

use super::{column, topic_of};
use crate::support::registry::{Registry, framed, service_with};
use crate::support::secure::Pki;
use crate::support::{self, Record, Service};

/// A plain record, then one that needs the registry.
pub fn mixed_topic(registry: &Registry) -> String {
    let id = registry.add("orders-value", "AVRO", json!("string"), &[]);
    topic_of(&support::fixtures(), [Record::new("plain"), Record::new(framed(id, b"\x04ok"))])
}

pub fn assert_decodes(service: &Service, topic: &str) {
    assert_eq!(service.read(topic, "").records()[1]["value"], "ok");
}

pub fn assert_unavailable(service: &Service, topic: &str, cause: &str, words: &str) {
    let error = service.read(topic, "").failure("registry_unavailable");
    assert!(error["cause"] == cause && error["detail"].as_str().unwrap().contains(words), "{error}");
    assert!(!format!("{error}{}", service.log()).contains("canary"));
}

#[test]
fn an_outage_ends_the_stream_and_resume_gives_the_rest() {
    let registry = Registry::start();
    let (topic, service) =
        (mixed_topic(&registry), registry.service().args(["--broker-timeout", "3s"]).start());
    registry.fail(503, usize::MAX);
    let cut = service.read(&topic, "");
    assert_eq!(support::http::places(&cut.lines()), [(0, 0)]);
    assert_eq!(service.read(&topic, "value_format=base64").records().len(), 2);

    registry.fail(503, 4);
    let rest = service.get(cut.failure("registry_unavailable")["resume"].as_str().unwrap());
    assert_eq!((rest.places(), &rest.records()[0]["value"]), (vec![(0, 1)], &json!("ok")));
}

#[test]
fn a_wrong_path_is_not_taken_for_an_unknown_schema() {
    let registry = Registry::start();
    let service = service_with(&format!("{}/wrong", registry.url)).start();
    assert_unavailable(&service, &mixed_topic(&registry), "wrong_address", "Check its URL");
}

#[test]
fn a_silent_node_is_given_up_on_and_the_next_one_is_tried() {
    let (registry, silent) = (Registry::start(), TcpListener::bind("127.0.0.1:0").unwrap());
    let silent = format!("http://user:canary@{}", silent.local_addr().unwrap());
    let (topic, patience) = (mixed_topic(&registry), ["--broker-timeout", "4s"]);
    assert_decodes(&service_with(&format!("{silent},{}/", registry.url)).args(patience).start(), &topic);
    assert_unavailable(&service_with(&silent).args(patience).start(), &topic, "outage", "gives no answer");
}

#[test]
fn credentials_are_sent_and_their_refusal_is_an_error() {
    let registry = Registry::start();
    let topic = mixed_topic(&registry);
    let basic = registry.service().config("registry_username = 'ann'\nregistry_password = 'canary'").start();
    let bearer = registry.service().env("KAFSPAN_REGISTRY_TOKEN", "canary").start();

    registry.require("Basic YW5uOmNhbmFyeQ==");
    assert_decodes(&basic, &topic);
    assert_unavailable(&bearer, &topic, "refusal", "credentials");
    registry.fail(403, 2);
    assert_unavailable(&bearer, &topic, "refusal", "status 403");
    registry.require("Bearer canary");
    assert_decodes(&bearer, &topic);
}

#[test]
fn a_private_authority_is_trusted_only_when_it_is_given() {
    let pki = Pki::new();
    let registry = Registry::start_with(Some(&pki.issue("registry")));
    let topic = mixed_topic(&registry);
    assert_decodes(&registry.service().args(["--registry-ca", &pki.path("ca.pem")]).start(), &topic);
    assert_unavailable(&registry.service().start(), &topic, "refusal", "certificate");
}

#[test]
fn a_refusal_of_one_schema_costs_only_its_records() {
    let registry = Registry::start();
    let [secret, odd, open] =
        ["secret", "odd", "open"].map(|subject| registry.add(subject, "AVRO", json!("string"), &[]));
    let secrets = registry.add("part", "AVRO", json!({"type": "record", "name": "Part", "fields": []}), &[]);
    let whole = registry.add("whole", "AVRO", json!(["null", "string", "Part"]), &["part"]);
    registry.refuse(&format!("/schemas/ids/{secret}"), 403);
    registry.refuse(&format!("/schemas/ids/{odd}"), 422);
    registry.refuse("/subjects/part/versions/1", 403);
    let values = [
        framed(secret, b"\x02a"),
        framed(odd, b"\x02a"),
        framed(whole, [4]),
        framed(whole, b"\x02\x02a"),
        framed(open, b"\x02a"),
        framed(secrets, ""),
    ];
    let records = registry
        .service()
        .start()
        .read(&topic_of(&support::fixtures(), values.map(Record::new)), "")
        .records();
    for (record, words) in
        records.iter().zip(["status 403", "status 422", "version 1 of `part`, and the registry refuses"])
    {
        assert!(record["value_error"].as_str().unwrap().contains(words), "{record}");
    }
    assert_eq!(column(&records[3..], "value"), json!(["a", "a", {}]));
}

#[test]
fn a_search_never_passes_over_an_undecoded_record_in_silence() {
    let (kafka, registry) = (support::fixtures(), Registry::start());
    let [secret, open] = ["secret", "open"].map(|subject| registry.add(subject, "AVRO", json!("long"), &[]));
    registry.refuse(&format!("/schemas/ids/{secret}"), 403);
    let (service, topic) =
        (registry.service().start(), topic_of(&kafka, [Record::new(framed(secret, [14]))]));
    let problem = service.read(&topic, "contains=7&count_only=true").failure("invalid_filter");
    assert!(problem["detail"].to_string().contains("status 403"), "{problem}");
    kafka.produce(&topic, [Record::new(framed(open, [16]))]);
    for search in ["contains=7", "filter=value==7", "filter=value>8"] {
        let summary =
            service.read(&topic, &format!("{}&count_only=true", search.replace('>', "%3E"))).summary();
        support::assert_fields(&summary, &json!({"records": 0, "filter_errors": 1}));
    }
}

#[test]
fn a_key_and_a_value_whose_look_ups_each_outlast_the_others_failure_come_to_an_end() {
    let registry = Registry::start();
    let topic = topic_of(&support::fixtures(), [Record::new(framed(902, [0])).key(framed(901, [0]))]);
    registry.delay(Duration::from_millis(3500));
    let record = &registry.service().start().read(&topic, "").records()[0];
    assert!(record["key_error"].is_string() && record["value_error"].is_string(), "{record}");
}

#[test]
fn a_route_that_the_registry_may_lack_fails_no_read() {
    let registry = Registry::start();
    let topic = mixed_topic(&registry);
    registry.refuse(&format!("/associations/resources/-/{topic}"), 500);
    assert_decodes(&registry.service().start(), &topic);
    assert!(registry.requests().iter().any(|path| path.starts_with("/associations")));
}

#[test]
fn a_rate_limit_is_waited_out_and_a_longer_one_is_named_at_once() {
    let registry = Registry::start();
    let (topic, service) = (mixed_topic(&registry), registry.service().start());
    registry.limit(Duration::from_secs(2));
    assert_decodes(&service, &topic);
    assert!(registry.requests().len() <= 3, "{:?}", registry.requests());

    let (other, asked) = (mixed_topic(&registry), registry.requests().len());
    registry.limit(Duration::from_secs(200));
    (0..2).for_each(|_| assert_unavailable(&service, &other, "rate_limit", "Go on with `resume` in 3m"));
    assert_eq!(registry.requests().len(), asked + 1);
}

#[test]
fn a_slow_registry_is_waited_for_and_holds_up_neither_earlier_lines_nor_a_shutdown() {
    let registry = Registry::start();
    let topic = support::fixtures().topic(1);
    let id = registry.add(&format!("{topic}-value"), "AVRO", json!("string"), &[]);
    support::fixtures().produce(&topic, [Record::new("plain"), Record::new(framed(id, b"\x04ok"))]);
    registry.delay(Duration::from_millis(3500));
    assert_decodes(&registry.service().start(), &topic);

    registry.delay(Duration::from_secs(600));
    let service = registry.service().args(["--drain-timeout", "0s", "--broker-timeout", "10m"]).start();
    let (began, mut stream) = (Instant::now(), service.stream(&format!("/v1/topics/{topic}/records")));
    assert_eq!(stream.line_with("offset")["value"], "plain");
    service.signal("TERM");
    stream.finish().failure("shutting_down");
    assert!(began.elapsed() < Duration::from_secs(60));
}
