//! A broker that is slow, silent, wrong or away never yields an answer that looks whole.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use crate::support::{
    self, Answer, Api, Fixtures, KAFKA_IS_AWAY, Proxy, Record, Service, Verdict, bulk, eventually, spans,
};

fn behind_proxy(broker_timeout: &str) -> (Fixtures, Proxy, Service) {
    let proxy = support::proxy();
    let service =
        Service::builder().brokers(&proxy.brokers()).args(["--broker-timeout", broker_timeout]).start();
    eventually("the service to be ready", || service.get("/readyz").status == 200);
    (support::fixtures(), proxy, service)
}

#[track_caller]
fn assert_kafka_is_away(answer: &Answer) {
    assert!([503, 504].contains(&answer.status), "{answer:?}");
    assert!(KAFKA_IS_AWAY.contains(&answer.json()["code"].as_str().unwrap()), "{answer:?}");
}

#[test]
fn a_slow_fetch_gives_the_record_or_a_timeout() {
    let (kafka, proxy, patient) = behind_proxy("30s");
    let hasty = Service::builder().brokers(&proxy.brokers()).args(["--broker-timeout", "2s"]).start();
    let path = format!("/v1/topics/{}/records", kafka.filled_topic(&[1]));
    proxy.delay(Api::FETCH, Duration::from_secs(5));
    let (patient, hasty) = (patient.stream(&path), hasty.stream(&path));
    hasty.finish().failure("kafka_timeout");
    assert_eq!(patient.finish().places(), [(0, 0)]);
}

#[test]
fn a_broker_lost_mid_read_gives_an_error_line_an_abort_and_an_exact_resume() {
    let (_, proxy, service) = behind_proxy("3s");
    bulk::hold_after_first_fetch(&proxy);
    let mut stream = service.stream(&format!("/v1/topics/{}/records", bulk::shared_topic()));
    stream.line_with("offset");
    proxy.refuse();
    let answer = stream.finish();
    let error = answer.failure_among(KAFKA_IS_AWAY);

    let job = service.get(&format!("/v1/jobs/{}", answer.job())).ok();
    assert_eq!((&job["state"], &job["resume"]), (&"failed".into(), &error["resume"]));
    proxy.heal();
    eventually("the service to reconnect", || service.get("/v1/topics").status == 200);
    bulk::assert_resumes_exactly(&service, answer.lines());
}

#[test]
fn connections_cut_now_and_then_cost_no_record() {
    let (_, proxy, service) = behind_proxy("30s");
    let mut fetches = 0;
    proxy.judge(move |api, _| {
        fetches += usize::from(api == Api::FETCH);
        if api == Api::FETCH && [2, 4, 7].contains(&fetches) { Verdict::Cut } else { Verdict::Pass }
    });
    assert!(service.read(bulk::shared_topic(), "value_format=none").places() == bulk::all_places());
}

/// A leader that has frozen looks like this.
#[test]
fn a_fetch_that_is_never_answered_is_sent_again() {
    let (kafka, proxy, service) = behind_proxy("10s");
    let topic = kafka.filled_topic(&[3]);
    proxy.once(Api::FETCH, Verdict::Delay(Duration::from_secs(60)));
    assert_eq!(service.read(&topic, "").places(), spans(&[(0, 3)]));
}

#[test]
fn a_connection_cut_at_any_step_of_the_first_read_is_made_again() {
    let topic = support::fixtures().filled_topic(&[3]);
    for step in 1..=14 {
        let (proxy, mut answers) = (support::proxy(), 0);
        proxy.judge(move |_, _| {
            answers += 1;
            if answers == step { Verdict::Cut } else { Verdict::Pass }
        });
        assert_eq!(
            Service::start(&proxy.brokers()).read(&topic, "").places(),
            spans(&[(0, 3)]),
            "step {step}"
        );
    }
}

#[test]
fn a_damaged_batch_is_an_error_and_is_never_delivered() {
    let (kafka, proxy, service) = behind_proxy("30s");
    let topic = kafka.filled_topic(&[2]);
    kafka.produce(&topic, [Record::new("pay 100")]);
    proxy.judge(|_, answer| {
        if let Some(at) = memchr::memmem::find(answer, b"pay 100") {
            answer[at + 4] = b'9';
        }
        Verdict::Pass
    });
    let answer = service.read(&topic, "");
    let resume = answer.failure("corrupt_record")["resume"].as_str().unwrap().to_owned();
    assert!(!answer.text().contains("pay 900"));

    proxy.heal();
    let lines = [answer.lines(), service.get(&resume).records()].concat();
    assert_eq!(support::http::places(&lines), spans(&[(0, 3)]));
}

#[test]
fn a_coordinator_that_is_not_ready_is_asked_again() {
    let (kafka, proxy, service) = behind_proxy("30s");
    let topic = kafka.filled_topic(&[4]);
    let group = kafka.group(&topic, &[(0, 2)]);
    let answers = Arc::new(AtomicUsize::new(0));
    let counter = answers.clone();
    proxy.judge(move |api, answer| {
        // NOT_COORDINATOR, COORDINATOR_NOT_AVAILABLE and COORDINATOR_LOAD_IN_PROGRESS. The group's error code
        // is last but for two empty lists of tags.
        if api == Api::OFFSET_FETCH
            && let Some(&code) = [16, 15, 14].get(counter.fetch_add(1, Ordering::Relaxed))
        {
            *answer.iter_mut().nth_back(2).unwrap() = code;
        }
        Verdict::Pass
    });
    assert_eq!(service.read(&topic, &format!("reference_group={group}")).places(), spans(&[(0, 2)]));
    assert!(answers.load(Ordering::Relaxed) > 3);
}

#[test]
fn a_failed_offset_lookup_is_not_taken_for_an_empty_log() {
    let (kafka, proxy, service) = behind_proxy("3s");
    let topic = kafka.filled_topic(&[4]);
    proxy.judge(|api, _| if api == Api::LIST_OFFSETS { Verdict::Cut } else { Verdict::Pass });
    assert_kafka_is_away(&service.read(&topic, ""));
    assert!(proxy.requests(Api::LIST_OFFSETS) > 0);

    let service = Service::start(&proxy.brokers());
    proxy.once(Api::LIST_OFFSETS, Verdict::Cut);
    assert_eq!(service.read(&topic, "").places(), spans(&[(0, 4)]));
}

#[test]
fn the_service_starts_without_kafka_says_so_and_finds_it_later() {
    let (kafka, proxy) = (support::fixtures(), support::proxy());
    let topic = kafka.filled_topic(&[1]);
    proxy.refuse();
    let service = Service::start(&proxy.brokers());
    assert_eq!((service.get("/healthz").status, service.get("/readyz").status), (200, 503));
    let started = Instant::now();
    service.read(&topic, "").problem(503, "kafka_unavailable");
    assert!(started.elapsed() < Duration::from_secs(5), "{:?}", started.elapsed());
    service.logged(|line| line["level"] != "INFO" && line.to_string().contains(&proxy.brokers()));

    proxy.heal();
    eventually("the service to be ready", || service.get("/readyz").status == 200);
    assert_eq!(service.read(&topic, "").places(), [(0, 0)]);
    // Every replica would lose Kafka at once, so going unready would only hide the 503 that names the cause.
    proxy.refuse();
    assert_kafka_is_away(&service.get("/v1/topics"));
    assert_eq!(service.get("/readyz").status, 200);
}

#[test]
fn a_silent_listener_blocks_nothing_on_a_single_worker() {
    let proxy = support::proxy();
    proxy.freeze();
    let service = Service::builder().brokers(&proxy.brokers()).env("TOKIO_WORKER_THREADS", "1").start();
    let started = Instant::now();
    thread::scope(|scope| {
        for path in ["/v1/topics/t/records?reference_group=g", "/v1/groups/g/lag"].repeat(5) {
            scope.spawn(|| assert_kafka_is_away(&service.get(path)));
        }
        for _ in 0..20 {
            assert!(service.curl("/healthz", &["--fail", "--max-time", "2"]).status.success());
        }
    });
    // One after another, ten would take several times as long.
    assert!(started.elapsed() < Duration::from_secs(10), "{:?}", started.elapsed());
}

#[test]
fn health_answers_while_readers_are_dropped_on_a_frozen_broker() {
    let proxy = support::proxy();
    let mut service = Service::builder().brokers(&proxy.brokers()).env("TOKIO_WORKER_THREADS", "1").start();
    let path = format!("/v1/topics/{}/records", bulk::shared_topic());
    let open = || [(); 6].map(|()| service.stream(&path));
    drop(open());
    let streams = open();
    proxy.freeze();
    drop(streams);

    let running = || {
        service.get("/v1/jobs").ok()["jobs"].as_array().unwrap().iter().any(|job| job["state"] == "running")
    };
    eventually("the abandoned reads to end", || !running());
    assert!(service.curl("/healthz", &["--fail", "--max-time", "2"]).status.success());
    service.signal("TERM");
    assert!(service.wait_for_exit().success());
}
