//! Streams behind a reverse proxy.

use std::process::Output;

use crate::support::http::{curl, ndjson, places};
use crate::support::nginx::Nginx;
use crate::support::{self, Api, Service, bulk, spans};

impl Nginx {
    fn read(&self, topic: &str, options: &str, curl_options: &[&str]) -> Output {
        curl(&self.url(&format!("/v1/topics/{topic}/records?{options}")), curl_options)
    }
}

#[test]
fn a_cut_shows_through_either_http_version() {
    let (healthy, topic) = (Service::start(&support::shared_brokers()), bulk::shared_topic());
    let (_proxy, service) = bulk::service_that_loses_kafka();
    let cut = Nginx::start(&[service.address()], "proxy_http_version 1.1;").read(topic, "", &[]);
    assert!(!cut.status.success());
    bulk::assert_resumes_exactly(&healthy, ndjson(&cut.stdout));

    // Over 1.0 nginx cannot tell a cut from the end, and passes both on as whole.
    let (_proxy, service) = bulk::service_that_loses_kafka();
    let old = Nginx::start(&[service.address()], "proxy_http_version 1.0;");
    let refusal: serde_json::Value = serde_json::from_slice(&old.read(topic, "", &[]).stdout).unwrap();
    assert!(refusal["detail"].as_str().unwrap().contains("proxy_http_version"), "{refusal}");
    let lines = ndjson(&old.read(topic, "events=true", &[]).stdout);
    assert!(lines.iter().all(|line| line.get("summary").is_none()));
    bulk::assert_resumes_exactly(&healthy, lines);
}

#[test]
fn progress_lines_keep_a_quiet_compressed_stream_alive() {
    let (kafka, proxy) = (support::fixtures(), support::proxy());
    let service = Service::start(&proxy.brokers());
    let nginx = Nginx::start(&[service.address()], "proxy_http_version 1.1; proxy_read_timeout 2s;");
    let topic = kafka.filled_topic(&[300]);
    service.read(&topic, "").records();
    proxy.delay(Api::FETCH, std::time::Duration::from_secs(5));

    let read = nginx.read(
        &topic,
        "events=true&contains=299",
        &["--compressed", "--header", "Accept-Encoding: gzip"],
    );
    assert!(read.status.success(), "{read:?}");
    let lines = ndjson(&read.stdout);
    assert_eq!(places(&lines), spans(&[(299, 300)]));
    assert!(lines.iter().filter(|line| line.get("progress").is_some()).count() >= 3);
}
