//! What happens between the last check and the answer.

use std::net::TcpStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::groups::column;
use crate::support::http::{Request, ndjson};
use crate::support::{self, Api, Protocol, Proxy, Service, Verdict, eventually};

/// Holds back Kafka's answers of one kind, and returns a wait for the first of them.
fn hold(proxy: &Proxy, held: Api) -> impl Fn() + use<> {
    let seen = Arc::new(AtomicBool::new(false));
    let flag = seen.clone();
    proxy.judge(move |api, _| {
        flag.fetch_or(api == held, Ordering::Relaxed);
        if api == held { Verdict::Hold } else { Verdict::Pass }
    });
    move || eventually("an answer to hold back", || seen.load(Ordering::Relaxed))
}

fn send_without_waiting(service: &Service, group: &str, body: &Value) -> TcpStream {
    let (host, body) = (service.address(), body.to_string());
    let length = body.len();
    service.raw(&format!(
        "POST /v1/groups/{group}/reset HTTP/1.1\r\nHost: {host}\r\nContent-Length: {length}\r\n\r\n{body}"
    ))
}

#[test]
fn a_member_that_joins_between_check_and_write_is_a_refusal() {
    let (kafka, proxy) = (support::fixtures(), support::proxy());
    let service = Service::start(&proxy.brokers());
    let topic = kafka.filled_topic(&[9]);
    for &protocol in Protocol::all() {
        let group = kafka.group(&topic, &[(0, 5)]);
        // Look-ups of offsets come after that of the members.
        let until_held = hold(&proxy, Api::LIST_OFFSETS);
        thread::scope(|scope| {
            let reset = scope.spawn(|| {
                service.reset(&group, &json!({"topics": [topic], "to": "earliest", "execute": true}))
            });
            until_held();
            let _member = kafka.member(&group, &topic, protocol);
            proxy.heal();
            assert_eq!(
                column(&reset.join().unwrap().problem(409, "group_active"), "written"),
                json!([false])
            );
        });
        assert_eq!(kafka.commits(&group, &topic), [Some(5)]);
    }
    assert!(!service.log().contains("reset executed"));
}

#[test]
fn hanging_up_does_not_interrupt_a_write_and_the_log_has_its_undo() {
    let (kafka, proxy) = (support::fixtures(), support::proxy());
    let service = Service::start(&proxy.brokers());
    let topic = kafka.filled_topic(&[9, 9]);
    let group = kafka.group(&topic, &[(0, 5), (1, 5)]);
    // The removal is a second request, sent only once the first is answered.
    let offsets = [(0, json!(1)), (1, json!(null))]
        .map(|(at, offset)| json!({"topic": topic, "partition": at, "offset": offset}));
    let until_held = hold(&proxy, Api::OFFSET_COMMIT);
    let socket = send_without_waiting(&service, &group, &json!({"offsets": offsets, "execute": true}));
    until_held();
    drop(socket);
    service.get("/healthz");
    proxy.heal();

    let logged = service.logged(|line| line["message"] == "reset executed");
    assert_eq!(kafka.commits(&group, &topic), [Some(1), None]);
    service.reset(&group, &logged["undo"]).ok();
    assert_eq!(kafka.commits(&group, &topic), [Some(5), Some(5)]);
}

#[test]
fn hanging_up_cancels_a_wait_for_the_members() {
    let (kafka, proxy) = (support::fixtures(), support::proxy());
    let service = Service::start(&proxy.brokers());
    let topic = kafka.filled_topic(&[9]);
    let group = kafka.group(&topic, &[(0, 5)]);
    let member = kafka.member(&group, &topic, Protocol::Classic);
    let body = json!({"topics": [topic], "to": "earliest", "wait_for_empty": "1m", "execute": true});
    let socket = send_without_waiting(&service, &group, &body);
    eventually("the wait to begin", || proxy.requests(Api::OFFSET_FETCH) > 0);
    drop((socket, member));
    // Five times as long as a wait that still ran would take to notice.
    service.get(&format!("/v1/groups/{group}/wait?timeout=1s")).problem(409, "not_drained");
    assert_eq!(kafka.commits(&group, &topic), [Some(5)]);
}

#[test]
fn concurrent_resets_take_turns() {
    let (kafka, proxy) = (support::fixtures(), support::proxy());
    let service = Service::start(&proxy.brokers());
    let topic = kafka.filled_topic(&[20, 20]);
    let group = kafka.group(&topic, &[(0, 0), (1, 0)]);
    proxy.delay(Api::LIST_OFFSETS, Duration::from_millis(5));
    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                service.reset(&group, &json!({"all_topics": true, "shift": 1, "execute": true})).ok()
            });
        }
    });
    assert_eq!(kafka.commits(&group, &topic), [Some(8), Some(8)]);
}

#[test]
fn a_write_whose_answer_is_lost_is_judged_by_reading_back() {
    let (kafka, proxy) = (support::fixtures(), support::proxy());
    let service = Service::start(&proxy.brokers());
    let topic = kafka.filled_topic(&[9]);
    let group = kafka.group(&topic, &[(0, 5)]);
    proxy.judge(|api, _| if api == Api::OFFSET_COMMIT { Verdict::Cut } else { Verdict::Pass });
    let done = service.reset(&group, &json!({"topics": [topic], "to": "earliest", "execute": true})).ok();
    assert_eq!((&done["executed"], kafka.commits(&group, &topic)), (&json!(true), vec![Some(0)]));
}

#[test]
fn a_reset_is_logged_at_any_level() {
    let kafka = support::fixtures();
    let topic = kafka.filled_topic(&[9]);
    let group = kafka.group(&topic, &[(0, 5)]);
    // At this level it does not log its address, which the harness waits for.
    let (address, log) = (xtask::ports::free_address().to_string(), tempfile::NamedTempFile::new().unwrap());
    let mut serve = support::kafspan();
    serve.args(["serve", "--log-level", "error", "--brokers", &kafka.brokers, "--listen", &address]);
    let _service = xtask::process::Child::spawn(serve.stderr(log.reopen().unwrap())).unwrap();
    eventually("the service to listen", || TcpStream::connect(&address).is_ok());

    let request = Request::new("POST", &format!("http://{address}/v1/groups/{group}/reset"));
    let done = request.json(&json!({"all_topics": true, "shift": -1, "execute": true})).send().ok();
    assert_eq!(ndjson(&std::fs::read(log.path()).unwrap())[0]["undo"], done["undo"]);
}

#[test]
fn a_partial_write_is_told_as_such_with_an_undo_for_its_part() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[9, 9]);
    let group = kafka.group(&topic, &[(0, 5), (1, 5)]);
    let entry = |at: i32, metadata: usize| json!({"topic": topic, "partition": at, "offset": 1, "metadata": "m".repeat(metadata)});
    let answer = service.reset(&group, &json!({"offsets": [entry(0, 1), entry(1, 5000)], "execute": true}));
    let problem = answer.problem(502, "reset_incomplete");
    assert_eq!(
        (column(&problem, "after"), column(&problem, "written")),
        (json!([1, 5]), json!([true, false]))
    );
    assert_eq!(service.logged(|line| line["message"] == "reset incomplete")["undo"], problem["undo"]);
    service.reset(&group, &problem["undo"]).ok();
    assert_eq!(kafka.commits(&group, &topic), [Some(5), Some(5)]);
}
