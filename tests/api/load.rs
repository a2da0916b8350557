//! Threads and connections grow neither with the callers nor with the broker's slowness.

use std::thread;
use std::time::Duration;

use crate::support::{self, Answer, KAFKA_IS_AWAY, Proxy, Service, Verdict, bulk, eventually};

const CALLERS: usize = 24;
const SPARE_THREADS: usize = 4;

/// A service that has answered one call for lag, and a group with a lag of 3 for each caller.
fn warmed_up(broker_timeout: &str) -> (Proxy, Service, Vec<String>) {
    let (kafka, proxy) = (support::fixtures(), support::proxy());
    let topic = kafka.filled_topic(&[5]);
    let groups: Vec<_> = (0..CALLERS).map(|_| kafka.group(&topic, &[(0, 2)])).collect();
    let service =
        Service::builder().brokers(&proxy.brokers()).args(["--broker-timeout", broker_timeout]).start();
    service.lag(&groups[0], "").ok();
    (proxy, service, groups)
}

/// Asks for all groups' lag at once, and calls `watch` until the last has its answer.
fn ask_at_once(service: &Service, groups: &[String], mut watch: impl FnMut()) -> Vec<Answer> {
    thread::scope(|scope| {
        let callers: Vec<_> = groups.iter().map(|group| scope.spawn(|| service.lag(group, ""))).collect();
        eventually("every caller's answer", || {
            watch();
            callers.iter().all(|caller| caller.is_finished())
        });
        callers.into_iter().map(|caller| caller.join().unwrap()).collect()
    })
}

#[test]
fn a_frozen_broker_costs_no_threads_and_few_descriptors() {
    let (proxy, service, groups) = warmed_up("6s");
    let before = service.usage();
    proxy.freeze();
    let answers = ask_at_once(&service, &groups, || {
        let now = service.usage();
        assert!(
            now.threads <= before.threads + SPARE_THREADS
                && now.descriptors <= before.descriptors + CALLERS + 20,
            "from {before:?} to {now:?}"
        );
    });
    for answer in answers {
        assert!(KAFKA_IS_AWAY.iter().any(|&code| answer.json()["code"] == code), "{answer:?}");
    }
    proxy.heal();
    eventually("lag to be known again", || service.lag(&groups[0], "").status == 200);
}

#[test]
fn a_slow_broker_answers_every_caller_over_few_connections() {
    let (proxy, service, groups) = warmed_up("30s");
    let before = proxy.connections();
    proxy.judge(|_, _| Verdict::Delay(Duration::from_millis(1200)));
    for answer in ask_at_once(&service, &groups, || ()) {
        assert_eq!(answer.ok()["lag"], 3);
    }
    let opened = proxy.connections() - before;
    assert!(opened <= 16, "{opened} new connections");
}

#[test]
fn open_reads_and_followers_cost_no_threads() {
    let (small, bulky) = (support::fixtures().filled_topic(&[1]), bulk::shared_topic());
    let service = Service::builder().brokers(&support::shared_brokers()).start();
    assert_eq!(service.read(&small, "").places(), [(0, 0)]);
    let before = service.usage().threads;

    let open = |topic: &str, options: &str| {
        let mut stream = service.stream(&format!("/v1/topics/{topic}/records?{options}"));
        stream.line_with("offset");
        stream
    };
    let _reads = [(); 16].map(|()| open(bulky, ""));
    let _followers = [(); 32].map(|()| open(&small, "follow=true"));
    let jobs = service.get("/v1/jobs").ok();
    assert_eq!(jobs["jobs"].as_array().unwrap().iter().filter(|job| job["state"] == "running").count(), 48);
    let now = service.usage().threads;
    assert!(now <= before + SPARE_THREADS, "from {before} threads to {now}");
}
