//! What the workers and the faults share.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use fastrand::Rng;
use rdkafka::admin::TopicReplication;
use serde_json::Value;

use super::witness::Witness;
use super::{members, resets};
use crate::support::http::Request;
use crate::support::{Api, Fixtures, Kafka, Proxy, Record, Service, Stream};

pub const PARTITIONS: i32 = 3;
/// Never changes, and has committed and aborted transactions.
pub const LEDGER: &str = "ledger";
/// Grows, and is trimmed.
pub const FEED: &str = "feed";
/// Grows, and is consumed by members.
pub const QUEUE: &str = "queue";
pub const TOPICS: [&str; 3] = [LEDGER, FEED, QUEUE];

/// A group on the ledger that is only ever read by.
pub const BYSTANDER: &str = "billing";
pub const BYSTANDERS_COMMITS: [i64; 3] = [700, 333, 1];

pub struct World {
    /// Goes straight to the brokers, as the witness does. kafspan goes through the proxy.
    pub kafka: Fixtures,
    pub witness: Witness,
    pub proxy: Proxy,
    pub resets: resets::Book,
    pub members: members::Book,
    service: Mutex<Service>,
    /// Counts the starts and the ends of restarts, so it is odd during one.
    restarts: AtomicUsize,
    /// Reads are numbered as they begin.
    pub reads_begun: AtomicUsize,
    pub latest_read_ended: AtomicUsize,
    outcomes: Mutex<BTreeMap<String, usize>>,
    over: AtomicBool,
}

impl World {
    pub fn new(cluster: &Kafka) -> Self {
        let kafka = Fixtures::new(&cluster.brokers());
        for topic in TOPICS {
            kafka.create_topic(topic, PARTITIONS, TopicReplication::Fixed(3), &[]);
        }
        let mut random = Rng::with_seed(0);
        let mut producer = kafka.producer(&[("batch.size", "16384")]);
        for round in 0..6 {
            let mut transaction = kafka.transaction();
            transaction.send(LEDGER, records(&mut random, 30));
            if round % 2 == 0 {
                transaction.abort()
            } else {
                transaction.commit()
            }
            producer.send(LEDGER, records(&mut random, 360));
            producer.send(FEED, records(&mut random, 300));
        }
        drop(producer);
        kafka.commit(BYSTANDER, LEDGER, &(0..).zip(BYSTANDERS_COMMITS).collect::<Vec<_>>());

        // Small, slow fetches stretch a read over seconds at little cost, so that faults land inside it.
        let proxy = Proxy::start(&kafka.brokers).unwrap();
        proxy.delay(Api::FETCH, Duration::from_millis(100));
        Self {
            witness: Witness::start(&kafka),
            resets: resets::Book::open(&kafka),
            members: members::Book::default(),
            service: Mutex::new(start_service(&proxy)),
            kafka,
            proxy,
            restarts: AtomicUsize::new(0),
            reads_begun: AtomicUsize::new(0),
            latest_read_ended: AtomicUsize::new(0),
            outcomes: Mutex::default(),
            over: AtomicBool::new(false),
        }
    }

    pub fn restart_service(&self, signal: &str) {
        self.restarts.fetch_add(1, Ordering::SeqCst);
        let mut service = self.service.lock().unwrap();
        service.signal(signal);
        let status = service.wait_for_exit();
        assert!(signal == "KILL" || status.success(), "kafspan ended with {status}");
        assert!(!service.log().contains("panicked"));
        *service = start_service(&self.proxy);
        self.restarts.fetch_add(1, Ordering::SeqCst);
    }

    /// Calls the service that runs now.
    pub fn call(&self, method: &str, path: &str, body: Option<&Value>) -> Call<'_> {
        let service = self.service.lock().unwrap();
        let (url, restarts) = (service.url(""), self.restarts.load(Ordering::SeqCst));
        drop(service);
        let mut call = Call { world: self, url, restarts, stream: None };
        call.stream = call.again(method, path, body);
        call
    }

    /// Returns once a read that began after now has ended as it should.
    pub fn await_fresh_reads(&self) {
        let begun = self.reads_begun.load(Ordering::SeqCst);
        self.wait_until("a new read to end", || self.latest_read_ended.load(Ordering::SeqCst) > begun);
    }

    pub fn wait_until(&self, what: &str, mut condition: impl FnMut() -> bool) {
        let probe = || {
            assert!(!self.is_over(), "a worker has failed");
            condition().then_some(())
        };
        xtask::wait::until(what, Duration::from_secs(180), probe).unwrap();
    }

    pub fn check_commits(&self) {
        assert_eq!(self.kafka.commits(BYSTANDER, LEDGER), BYSTANDERS_COMMITS.map(Some));
        members::check_commits(self);
    }

    pub fn count(&self, outcome: &str) {
        *self.outcomes.lock().unwrap().entry(outcome.into()).or_default() += 1;
    }

    /// Prints how often each outcome came, and checks that each kind of work succeeded at all.
    pub fn report(&self) {
        let outcomes = self.outcomes.lock().unwrap();
        outcomes.iter().for_each(|(outcome, count)| println!("{count:>7}  {outcome}"));
        for needed in ["read: exact", "read: resumed", "reset: executed", "member: acknowledged"] {
            assert!(outcomes.contains_key(needed), "there was no \"{needed}\"");
        }
        assert_eq!(self.kafka.group_names(), [BYSTANDER, resets::GROUP, members::GROUP]);
    }

    /// Also ends the streams that members are waiting on.
    pub fn end(&self) {
        if !self.over.swap(true, Ordering::SeqCst) {
            self.restarts.fetch_add(1, Ordering::SeqCst);
            self.service.lock().unwrap_or_else(|poisoned| poisoned.into_inner()).signal("KILL");
        }
    }

    pub fn is_over(&self) -> bool {
        self.over.load(Ordering::SeqCst)
    }
}

pub struct Call<'a> {
    world: &'a World,
    url: String,
    restarts: usize,
    /// `None` if the service went away before it answered.
    pub stream: Option<Stream>,
}

impl Call<'_> {
    /// Another request to the same instance.
    pub fn again(&self, method: &str, path: &str, body: Option<&Value>) -> Option<Stream> {
        let request = Request::new(method, &format!("{}{path}", self.url));
        let stream = body.into_iter().fold(request, Request::json).try_stream();
        stream.inspect_err(|error| self.assert_restarted(&error.to_string())).ok()
    }

    /// For what only a restart of the service excuses.
    #[track_caller]
    pub fn assert_restarted(&self, symptom: &str) {
        let restarted = self.restarts % 2 == 1 || self.world.restarts.load(Ordering::SeqCst) != self.restarts;
        assert!(restarted, "kafspan was not being restarted, and yet: {symptom}");
    }
}

/// Adds to the topics that grow.
pub fn write(world: &World, random: &mut Rng) {
    let mut producer = world.kafka.producer(&[("request.timeout.ms", "5000"), ("socket.timeout.ms", "5000")]);
    while !world.is_over() {
        producer.send(FEED, records(random, 15));
        producer.send(QUEUE, records(random, 3));
        thread::sleep(Duration::from_millis(200));
    }
}

/// Each has a key that no other has, and they go to the partitions in turn.
fn records(random: &mut Rng, count: i32) -> Vec<Record> {
    let record = |n| Record::new("x".repeat(1000)).key(random.u64(..).to_string()).partition(n % PARTITIONS);
    (0..count).map(record).collect()
}

fn start_service(proxy: &Proxy) -> Service {
    let properties = ["-X", "max.partition.fetch.bytes=40000", "-X", "session.timeout.ms=10000"];
    Service::builder().brokers(&proxy.brokers()).args(properties).start()
}
