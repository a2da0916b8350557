//! Browsers, slow requests, and the flags that narrow a service.

use std::io::Read;

use serde_json::json;

use super::{call, caller, topic_and_group};
use crate::support::{self, Service};

fn with_flags(flags: &[&str]) -> Service {
    Service::builder().brokers(&support::shared_brokers()).args(flags).start()
}

fn status(service: &Service, headers: &[(&str, &str)]) -> u16 {
    let request = service.request("GET", "/v1/me");
    headers.iter().fold(request, |request, (name, value)| request.header(name, value)).send().status
}

#[test]
fn a_page_of_another_origin_is_refused() {
    let (kafka, service) = support::start();
    let own = service.url("");
    for (headers, expected) in [
        (&[("origin", own.as_str())][..], 200),
        (&[("origin", "https://behind-a-proxy.test"), ("sec-fetch-site", "same-origin")], 200),
        (&[("sec-fetch-site", "cross-site"), ("sec-fetch-dest", "document")], 200),
        (&[("origin", "https://elsewhere.test")], 403),
        (&[("origin", "http://127.0.0.1:1")], 403),
        (&[("origin", "null")], 403),
        (&[("sec-fetch-site", "cross-site"), ("sec-fetch-dest", "image")], 403),
    ] {
        assert_eq!(status(&service, headers), expected, "{headers:?}");
    }
    let (topic, group) = topic_and_group(&kafka, "form");
    let form = service
        .request("POST", &format!("/v1/groups/{group}/reset"))
        .header("origin", "https://elsewhere.test");
    form.body(json!({"topics": [topic], "to": "earliest", "execute": true}).to_string())
        .send()
        .problem(403, "forbidden");
    assert_eq!(kafka.commits(&group, &topic), [Some(3)]);
}

#[test]
fn a_loopback_listener_answers_only_to_its_own_names() {
    let service = with_flags(&["--allow-host", "Kafspan.test"]);
    for (host, expected) in [
        ("localhost:1234", 200),
        ("[::1]:80", 200),
        ("kafspan.test:443", 200),
        ("rebound.test", 403),
        ("localhost.rebound.test", 403),
        ("127.0.0.1.rebound.test", 403),
    ] {
        assert_eq!(status(&service, &[("host", host)]), expected, "{host}");
    }
}

#[test]
fn an_allowed_origin_may_call_with_a_token() {
    let builder = Service::builder().brokers(&support::shared_brokers()).config(&caller("ci", "may = 'lag'"));
    let service = builder.args(["--allow-origin", "https://Board.test:443/kafka/"]).start();
    let from = |origin, method| service.request(method, "/v1/me").header("origin", origin);
    let preflight = |origin| {
        from(origin, "OPTIONS")
            .header("access-control-request-method", "GET")
            .header("access-control-request-headers", "authorization")
            .send()
    };
    let allowed = preflight("https://board.test");
    assert_eq!(
        (allowed.status, allowed.header("access-control-allow-headers")),
        (200, Some("authorization"))
    );
    for (token, status) in [("ci", 200), ("wrong", 401)] {
        let answer = from("https://board.test", "GET").bearer(token).send();
        assert_eq!(
            (answer.status, answer.header("access-control-allow-origin")),
            (status, Some("https://board.test"))
        );
    }
    for answer in
        [preflight("https://board.test.example"), from("http://board.test", "GET").bearer("ci").send()]
    {
        assert_eq!((answer.status, answer.header("access-control-allow-origin")), (403, None));
    }
}

#[test]
fn listening_beyond_loopback_is_refused_without_callers() {
    assert!(Service::builder().args(["--listen", "0.0.0.0:0"]).refusal().contains("--no-auth"));
}

#[test]
fn a_request_that_never_ends_is_ended() {
    let service = with_flags(&["--client-timeout", "1s"]);
    let head = "POST /v1/jobs HTTP/1.1\r\nhost: localhost\r\n";
    let sockets = ["", head, &format!("{head}content-length: 100\r\n\r\n{{")].map(|sent| service.raw(sent));
    let [_, _, of_body] = sockets.map(|mut socket| {
        socket.set_read_timeout(Some(std::time::Duration::from_secs(20))).unwrap();
        let mut answer = String::new();
        socket.read_to_string(&mut answer).expect("the service closes the connection");
        answer
    });
    assert!(of_body.starts_with("HTTP/1.1 408") && of_body.contains("request_timeout"), "{of_body}");
}

#[test]
fn read_only_plans_but_never_writes() {
    let (kafka, service) = (support::fixtures(), with_flags(&["--read-only"]));
    let (topic, group) = topic_and_group(&kafka, "kept");
    let job = service.read(&topic, "").job();
    let reset = |execute| {
        format!(
            "POST /v1/groups/{group}/reset {}",
            json!({"topics": [topic], "to": "earliest", "execute": execute})
        )
    };
    call(&service, "", &reset(false)).ok();
    for write in [
        reset(true),
        format!("POST /v1/jobs/{job}/commit {}", json!({"group": group})),
        format!("POST /v1/groups/{group}/consume {}", json!({"topics": [topic]})),
    ] {
        call(&service, "", &write).problem(403, "forbidden");
    }
    assert_eq!(kafka.commits(&group, &topic), [Some(3)]);
    assert_eq!(service.get("/v1/me").ok()["read_only"], true);
}

#[test]
fn log_lines_are_json_with_the_request_and_its_caller() {
    let kafka = support::fixtures();
    let config = caller("ci", "may = 'read'") + "[kafka]\n'group.id' = 'billing'";
    let service = Service::builder().brokers(&kafka.brokers).config(&config).start();
    let topic = kafka.filled_topic(&[1]);
    let answer = call(&service, "ci", &format!("GET /v1/topics/{topic}/records"));
    let line = service.logged(|line| line["topic"] == topic);
    assert_eq!(
        (line["caller"].as_str(), line["request_id"].as_str()),
        (Some("ci"), answer.header("x-request-id"))
    );
    assert_eq!(service.logged(|line| line["message"] == "request")["caller"], "ci");
    service.logged(|line| line["level"] == "WARN" && line["message"].as_str().unwrap().contains("group.id"));
    assert!(service.log().lines().all(|line| serde_json::from_str::<serde_json::Value>(line).is_ok()));
}
