//! A registry that is down, guarded or misaddressed.

use std::net::TcpListener;

use serde_json::json;

use super::topic_of;
use crate::support::registry::{Registry, framed, service_with};
use crate::support::secure::Pki;
use crate::support::{self, Record, Service};

/// A plain record, then one that needs the registry.
fn mixed_topic(registry: &Registry) -> String {
    let id = registry.add("orders-value", "AVRO", json!("string"), &[]);
    topic_of(&support::fixtures(), [Record::new("plain"), Record::new(framed(id, b"\x04ok"))])
}

fn assert_decodes(service: &Service, topic: &str) {
    assert_eq!(service.read(topic, "").records()[1]["value"], "ok");
}

fn assert_unavailable(service: &Service, topic: &str, cause: &str) {
    let error = service.read(topic, "").failure("registry_unavailable");
    assert!(error["detail"].as_str().unwrap().contains(cause), "{error}");
    assert!(!format!("{error}{}", service.log()).contains("canary"));
}

#[test]
fn an_outage_ends_the_stream_and_resume_gives_the_rest() {
    let registry = Registry::start();
    let (topic, service) = (mixed_topic(&registry), registry.service().start());
    registry.fail(503, usize::MAX);
    let cut = service.read(&topic, "");
    assert_eq!(support::http::places(&cut.lines()), [(0, 0)]);
    assert_eq!(service.read(&topic, "value_format=base64").records().len(), 2);

    // Two more failures are within the retries.
    registry.fail(503, 2);
    let rest = service.get(cut.failure("registry_unavailable")["resume"].as_str().unwrap());
    assert_eq!((rest.places(), &rest.records()[0]["value"]), (vec![(0, 1)], &json!("ok")));
}

#[test]
fn a_wrong_path_is_not_taken_for_an_unknown_schema() {
    let registry = Registry::start();
    let service = service_with(&format!("{}/wrong", registry.url)).start();
    assert_unavailable(&service, &mixed_topic(&registry), "Check its URL");
}

#[test]
fn a_silent_node_is_given_up_on_and_the_next_one_is_tried() {
    let (registry, silent) = (Registry::start(), TcpListener::bind("127.0.0.1:0").unwrap());
    let silent = format!("http://user:canary@{}", silent.local_addr().unwrap());
    let topic = mixed_topic(&registry);
    assert_decodes(&service_with(&format!("{silent},{}/", registry.url)).start(), &topic);
    assert_unavailable(&service_with(&silent).start(), &topic, "gives no answer");
}

#[test]
fn credentials_are_sent_and_their_refusal_is_an_error() {
    let registry = Registry::start();
    let topic = mixed_topic(&registry);
    let basic = registry.service().config("registry_username = 'ann'\nregistry_password = 'canary'").start();
    let bearer = registry.service().env("KAFSPAN_REGISTRY_TOKEN", "canary").start();

    registry.require("Basic YW5uOmNhbmFyeQ==");
    assert_decodes(&basic, &topic);
    assert_unavailable(&bearer, &topic, "credentials");
    registry.require("Bearer canary");
    assert_decodes(&bearer, &topic);
}

#[test]
fn a_private_authority_is_trusted_only_when_it_is_given() {
    let pki = Pki::new();
    let registry = Registry::start_with(Some(&pki.issue("registry")));
    let topic = mixed_topic(&registry);
    assert_decodes(&registry.service().args(["--registry-ca", &pki.path("ca.pem")]).start(), &topic);
    assert_unavailable(&registry.service().start(), &topic, "certificate");
}
