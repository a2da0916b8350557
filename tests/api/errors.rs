//! Bad requests get a problem answer that names the cause.

use serde_json::json;

use crate::support::{self, Service};

#[test]
fn unknown_parameters_and_fields_are_never_ignored() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[1]);
    let records = format!("/v1/topics/{topic}/records");
    for answer in [
        service.read(&topic, "refrence_group=g"),
        service.post(&records, &json!({"refrence_group": "g"})),
        service.post(&format!("{records}?refrence_group=g"), &json!({})),
        service.post("/v1/jobs", &json!({"topic": topic, "refrence_group": "g"})),
        service.get("/v1/topics?refrence_group=g"),
        service.get(&format!("/v1/topics/{topic}?refrence_group=g")),
        service.get("/v1/jobs?refrence_group=g"),
    ] {
        let problem = answer.problem(400, "invalid_request");
        assert!(problem["detail"].as_str().unwrap().contains("refrence_group"), "{problem}");
    }
}

#[test]
fn a_bad_value_is_refused_by_the_name_of_its_option() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[1]);
    for options in [
        "limit=-1",
        "limit=many",
        "limit=1&limit=2",
        "events=perhaps",
        "isolation=serializable",
        "on_data_loss=ignore",
        "if_uncommitted=never",
        "value_format=xml",
        "brokers=localhost:1",
    ] {
        let problem = service.read(&topic, options).problem(400, "invalid_request");
        assert!(
            problem["detail"].as_str().unwrap().contains(options.split('=').next().unwrap()),
            "{problem}"
        );
    }
}

#[test]
fn an_empty_reference_group_is_not_taken_for_none() {
    let (kafka, service) = support::start();
    service.read(&kafka.filled_topic(&[1]), "reference_group=").problem(400, "invalid_request");
}

#[test]
fn a_body_is_taken_as_curl_sends_it() {
    let (kafka, service) = support::start();
    let path = format!("/v1/topics/{}/records", kafka.filled_topic(&[5]));
    let curl = service.curl(&path, &["--fail", "-d", r#"{"from":"offset:3"}"#]);
    assert_eq!(support::http::places(&support::http::ndjson(&curl.stdout)), [(0, 3), (0, 4)]);
}

#[test]
fn a_broken_body_is_refused() {
    let service = Service::start(&support::shared_brokers());
    let deep = "[".repeat(100_000);
    for body in
        [&b"{"[..], b"{}", b"[]", b"topic=orders", b"\xff\xfe", br#"{"topic":"a"} {}"#, deep.as_bytes()]
    {
        service.request("POST", "/v1/jobs").body(body).send().problem(400, "invalid_request");
    }
}

#[test]
fn a_body_may_have_sixteen_mebibytes() {
    let (kafka, service) = support::start();
    let body = json!({"topic": kafka.topic(1)}).to_string();
    let send = |bytes: usize| {
        std::fs::write(service.path("body"), body.clone() + &" ".repeat(bytes - body.len())).unwrap();
        let curl =
            service.curl("/v1/jobs", &["--data-binary", &format!("@{}", service.path("body").display())]);
        serde_json::from_slice::<serde_json::Value>(&curl.stdout).unwrap()
    };
    assert_eq!(send(16 << 20)["state"], "ready");
    assert_eq!(send((16 << 20) + 1)["code"], "too_large");
}

#[test]
fn an_unknown_route_or_method_gets_a_problem_too() {
    let service = Service::start(&support::shared_brokers());
    let problem = service.get("/v1/topic").problem(404, "not_found");
    assert!(
        problem["status"] == 404 && problem["title"].is_string() && problem["detail"].is_string(),
        "{problem}"
    );
    let answer = service.delete("/v1/topics");
    assert_eq!((answer.status, answer.header("content-type")), (405, Some("application/problem+json")));
}
