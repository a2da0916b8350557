//! The transport: compression, old clients, slow clients, slots and shutdown.

use std::io::Read;
use std::time::{Duration, Instant};

use crate::support::http::{ndjson, places};
use crate::support::{self, Api, KAFKA_IS_AWAY, Service, Verdict, bulk, eventually, spans};

fn bulky_path() -> String {
    format!("/v1/topics/{}/records", bulk::shared_topic())
}

fn with_flags(flags: &[&str]) -> Service {
    Service::builder().brokers(&support::shared_brokers()).args(flags).start()
}

#[test]
fn answers_are_compressed_on_request() {
    let (kafka, service) = support::start();
    let path = format!("/v1/topics/{}/records", kafka.filled_topic(&[500]));
    let plain = service.get(&path);
    assert_eq!(plain.header("content-encoding"), None);
    for codec in ["gzip", "zstd"] {
        let answer = service.request("GET", &path).header("accept-encoding", codec).send();
        assert_eq!((answer.header("content-encoding"), answer.cut), (Some(codec), false));
        let mut body = Vec::new();
        match codec {
            "gzip" => flate2::read::MultiGzDecoder::new(&answer.body[..]).read_to_end(&mut body),
            _ => zstd::Decoder::new(&answer.body[..]).unwrap().read_to_end(&mut body),
        }
        .unwrap();
        assert!(body == plain.body && answer.body.len() < body.len() / 4);
    }
}

#[test]
fn a_compressed_stream_delivers_its_error_line_and_still_fails_curl() {
    let healthy = with_flags(&[]);
    for codec in ["gzip", "zstd"] {
        let (_proxy, service) = bulk::service_that_loses_kafka();
        let curl =
            service.curl(&bulky_path(), &["--compressed", "--header", &format!("Accept-Encoding: {codec}")]);
        assert!(!curl.status.success());
        let lines = ndjson(&curl.stdout);
        assert!(KAFKA_IS_AWAY.iter().any(|&code| lines.last().unwrap()["error"]["code"] == code), "{codec}");
        bulk::assert_resumes_exactly(&healthy, lines);
    }
}

#[test]
fn http_1_0_must_ask_for_events() {
    let (kafka, service) = support::start();
    let path = format!("/v1/topics/{}/records", kafka.filled_topic(&[2]));
    let refusal: serde_json::Value =
        serde_json::from_slice(&service.curl(&path, &["--http1.0"]).stdout).unwrap();
    assert!(
        refusal["status"] == 400 && refusal["detail"].as_str().unwrap().contains("events=true"),
        "{refusal}"
    );

    let lines = ndjson(&service.curl(&format!("{path}?events=true"), &["--http1.0"]).stdout);
    assert_eq!(
        (places(&lines), &lines.last().unwrap()["summary"]["complete"]),
        (spans(&[(0, 2)]), &true.into())
    );
}

#[test]
fn progress_comes_while_nothing_else_does() {
    let (kafka, proxy) = (support::fixtures(), support::proxy());
    let service = Service::start(&proxy.brokers());
    let topic = kafka.filled_topic(&[7]);
    proxy.judge(|api, _| if api == Api::FETCH { Verdict::Hold } else { Verdict::Pass });
    let mut stream = service.stream(&format!("/v1/topics/{topic}/records?events=true"));
    assert_eq!(stream.answer.header("x-accel-buffering"), Some("no"));
    let progress = &stream.line_with("progress")["progress"];
    assert_eq!(
        ["records", "scanned", "remaining"].map(|field| progress[field].as_i64()),
        [0, 0, 7].map(Some)
    );
    proxy.heal();
    assert_eq!(stream.finish().places(), spans(&[(0, 7)]));
}

#[test]
fn slots_held_by_stalled_clients_are_freed_at_the_deadline() {
    let service = with_flags(&["--max-reads", "2", "--client-timeout", "3s"]);
    let path = bulky_path();
    let stalled = [service.stream(&path), service.stream(&path)];
    let small = format!("{path}?limit=1");
    let refused = service.get(&small);
    refused.problem(429, "too_many_reads");
    assert!(refused.header("retry-after").unwrap().parse::<u32>().is_ok());

    for stream in &stalled {
        eventually("a stalled read to be given up", || {
            service.get(&format!("/v1/jobs/{}", stream.job())).ok()["state"] == "failed"
        });
    }
    eventually("a free slot", || service.get(&small).status == 200);
    assert!(stalled.into_iter().all(|stream| stream.finish().cut));
}

#[test]
fn a_slot_is_free_by_the_time_its_read_has_ended() {
    let service = with_flags(&["--max-reads", "1"]);
    let topic = support::fixtures().filled_topic(&[3]);
    for _ in 0..50 {
        assert_eq!(service.read(&topic, "").places().len(), 3);
    }
}

#[test]
fn a_reused_connection_brings_nothing_over_from_an_abandoned_read() {
    let service = with_flags(&["--max-reads", "1"]);
    let topic = bulk::shared_topic();
    for from in [2000, 5, 1000, 6] {
        let answer = service.read(topic, &format!("partitions=0&from=offset:{from}&limit=3"));
        assert_eq!(answer.places(), spans(&[(from, from + 3)]));
    }
}

#[test]
fn small_fetches_leave_no_long_gaps() {
    let service = with_flags(&["-X", "max.partition.fetch.bytes=500000"]);
    let path = format!("{}?value_format=none", bulky_path());
    let started = Instant::now();
    assert!(service.get(&path).places() == bulk::all_places());
    // It takes about a hundred fetches.
    assert!(started.elapsed() < Duration::from_secs(20), "{:?}", started.elapsed());
}

#[test]
fn sigterm_lets_a_stream_finish_and_ends_a_late_one_with_its_resume() {
    let proxy = support::proxy();
    let mut held = Service::start(&proxy.brokers());
    let mut free = with_flags(&[]);
    bulk::hold_after_first_fetch(&proxy);
    let [late, timely] = [&held, &free].map(|service| {
        let mut stream = service.stream(&bulky_path());
        stream.line_with("offset");
        service.signal("TERM");
        stream
    });
    eventually("the service to go unready", || !held.curl("/readyz", &["--fail"]).status.success());

    assert!(timely.finish().places() == bulk::all_places());
    assert!(free.wait_for_exit().success());
    let answer = late.finish();
    answer.failure("shutting_down");
    assert!(held.wait_for_exit().success());
    bulk::assert_resumes_exactly(&with_flags(&[]), answer.lines());
}

#[test]
fn a_killed_service_leaves_a_cut_stream() {
    let service = with_flags(&[]);
    let mut stream = service.stream(&bulky_path());
    stream.line_with("offset");
    service.signal("KILL");
    assert!(stream.finish().cut);
}

#[test]
fn a_read_is_logged_under_its_request_id() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[1]);
    let id = service.read(&topic, "").header("x-request-id").unwrap().to_owned();
    service.logged(|line| line.to_string().contains(&id) && line.to_string().contains(&topic));
}

#[test]
fn the_spec_is_the_committed_one_and_its_explorer_needs_no_internet() {
    let service = with_flags(&[]);
    let committed = std::fs::read(xtask::workspace::root().join("openapi/openapi.json")).unwrap();
    assert!(
        service.get("/openapi.json").ok() == serde_json::from_slice::<serde_json::Value>(&committed).unwrap()
    );

    let page = String::from_utf8(service.curl("/docs", &["--fail", "--location"]).stdout).unwrap();
    let links = regex::Regex::new(r#"(?:src|href)="([^"]+)""#).unwrap();
    let links: Vec<_> =
        links.captures_iter(&page).map(|found| found[1].trim_start_matches("./").to_owned()).collect();
    assert!(links.iter().any(|link| link.ends_with(".js")), "{page}");
    for link in links {
        assert_eq!(service.get(&format!("/docs/{link}")).status, 200, "{link}");
    }
}
