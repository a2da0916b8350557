//! A link that is thin or long makes a read slower, and no more than it must.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use crate::support::{self, Api, Proxy, Record, Service, Verdict, bulk, eventually};

const FIVE_MEGABITS: u64 = 625_000;

fn behind_link(bytes_per_second: u64, broker_timeout: &str) -> (Proxy, Service) {
    let proxy = support::proxy();
    proxy.limit(bytes_per_second);
    proxy.judge(|_, _| Verdict::Delay(Duration::from_millis(30)));
    let service =
        Service::builder().brokers(&proxy.brokers()).args(["--broker-timeout", broker_timeout]).start();
    eventually("the service to be ready", || service.get("/readyz").status == 200);
    (proxy, service)
}

#[test]
fn the_first_record_of_a_large_topic_comes_within_seconds() {
    let kafka = support::fixtures();
    let topic = kafka.topic(1);
    kafka.produce(&topic, std::iter::repeat_n(Record::new("x".repeat(1000)), 16_000));
    let (_proxy, service) = behind_link(FIVE_MEGABITS, "30s");
    let started = Instant::now();
    assert_eq!(service.read(&topic, "limit=1").places(), [(0, 0)]);
    assert!(started.elapsed() < Duration::from_secs(10), "{:?}", started.elapsed());
}

#[test]
fn a_record_may_take_longer_than_the_broker_timeout_to_arrive() {
    let kafka = support::fixtures();
    let topic = kafka.topic_with(1, &[("max.message.bytes", "5000000")]);
    kafka.produce(&topic, [Record::new("x".repeat(6 * FIVE_MEGABITS as usize))]);
    let (_proxy, service) = behind_link(FIVE_MEGABITS, "3s");
    assert_eq!(service.read(&topic, "value_format=none").places(), [(0, 0)]);
}

#[test]
fn aborted_records_may_take_longer_than_the_broker_timeout_to_pass() {
    let kafka = support::fixtures();
    let topic = kafka.filled_topic(&[1]);
    let mut aborted = kafka.transaction();
    aborted.send(&topic, std::iter::repeat_n(Record::new("x".repeat(100_000)), 800));
    aborted.abort();
    let last = kafka.fill(&topic, &[1])[0];
    let (_proxy, service) = behind_link(10_000_000, "3s");
    assert_eq!(service.read(&topic, "").places(), [(0, 0), last]);
}

/// On a long link a read's time goes into its round trips, which can be counted on a busy machine too.
#[test]
fn idle_followers_cost_other_reads_no_round_trips() {
    let (kafka, proxy, topic) = (support::fixtures(), support::proxy(), bulk::shared_topic());
    let fetches = Arc::new(AtomicUsize::new(0));
    let counter = fetches.clone();
    proxy.judge(move |api, answer| {
        counter.fetch_add(usize::from(api == Api::FETCH && answer.len() > 8000), Ordering::Relaxed);
        Verdict::Delay(Duration::from_millis(20))
    });
    let service = Service::builder().brokers(&proxy.brokers()).start();
    let round_trips = || {
        fetches.store(0, Ordering::Relaxed);
        assert_eq!(service.read(topic, "count_only=true").summary()["records"], 2 * bulk::EACH);
        fetches.load(Ordering::Relaxed)
    };
    let alone = round_trips();

    let group = kafka.group(topic, &[(0, 1)]);
    let _followers = [(); 2].map(|()| {
        let options = format!("follow=true&events=true&reference_group={group}");
        let mut follower = service.stream(&format!("/v1/topics/{topic}/records?{options}"));
        follower.line_with("offset");
        follower.line_with("progress");
        follower
    });
    let beside = round_trips();
    assert!(beside < 2 * alone, "{alone} fetches alone, and {beside} beside the followers");
}
