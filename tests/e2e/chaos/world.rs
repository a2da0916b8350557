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
use super::{lag, link, members, reads, resets, truncation};
use crate::support::http::Request;
use crate::support::{Fixtures, Kafka, Proxy, Record, Service, Stream};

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

pub const CLIENT_ID: &str = "kafspan";
/// Half of it, after which a fetch from a silent broker is given up, is time enough to replace that broker.
pub const BROKER_TIMEOUT: Duration = Duration::from_secs(14);
pub const MEMBERS_SESSION: Duration = Duration::from_secs(10);
/// What kafspan may have beyond the threads it starts with: 8 for each of two members and for two that are still
/// leaving, and 16 for blocking work.
const MORE_THREADS: usize = 48;

pub struct World {
    /// Goes straight to the brokers, as the witness does. kafspan goes through the proxy.
    pub kafka: Fixtures,
    pub witness: Witness,
    pub proxy: Proxy,
    pub resets: resets::Book,
    pub members: members::Book,
    pub truncations: truncation::Book,
    pub ledger_ends: Vec<i64>,
    service: Mutex<Service>,
    restarts: Spells,
    pub outages: Spells,
    first_threads: usize,
    most_threads: AtomicUsize,
    pub records_read: AtomicUsize,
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

        let proxy = Proxy::start(&kafka.brokers).unwrap();
        link::restore(&proxy);
        let service = start_service(&proxy);
        Self {
            witness: Witness::start(&kafka),
            resets: resets::Book::open(&kafka),
            members: members::Book::default(),
            truncations: truncation::Book::open(&kafka),
            ledger_ends: (0..PARTITIONS).map(|partition| kafka.log(LEDGER, partition).end).collect(),
            first_threads: service.usage().threads,
            service: Mutex::new(service),
            kafka,
            proxy,
            restarts: Spells::default(),
            outages: Spells::default(),
            most_threads: AtomicUsize::new(0),
            records_read: AtomicUsize::new(0),
            reads_begun: AtomicUsize::new(0),
            latest_read_ended: AtomicUsize::new(0),
            outcomes: Mutex::default(),
            over: AtomicBool::new(false),
        }
    }

    pub fn restart_service(&self, signal: &str) {
        self.restarts.during(|| {
            let mut service = self.service.lock().unwrap();
            service.signal(signal);
            let status = service.wait_for_exit();
            assert!(signal == "KILL" || status.success(), "kafspan ended with {status}");
            assert!(!service.log().contains("panicked"));
            *service = start_service(&self.proxy);
        });
    }

    /// Calls the service that runs now.
    pub fn call(&self, method: &str, path: &str, body: Option<&Value>) -> Call<'_> {
        let service = self.service.lock().unwrap();
        let (url, restarts) = (service.url(""), self.restarts.now());
        drop(service);
        let mut call = Call { world: self, url, restarts, outages: self.outages.now(), stream: None };
        call.stream = call.again(method, path, body);
        call
    }

    /// Returns once a read that began after now has ended as it should.
    pub fn await_fresh_reads(&self) {
        let begun = self.reads_begun.load(Ordering::SeqCst);
        self.wait_until("a new read to end", || self.latest_read_ended.load(Ordering::SeqCst) > begun);
    }

    /// Returns once the outcome has come again.
    pub fn await_another(&self, outcome: &str) {
        let before = self.counted(outcome);
        self.wait_until(&format!("another \"{outcome}\""), || self.counted(outcome) > before);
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

    pub fn counted(&self, outcome: &str) -> usize {
        self.outcomes.lock().unwrap().get(outcome).copied().unwrap_or(0)
    }

    /// Prints how often each outcome came, and checks that each kind of work succeeded at all.
    pub fn report(&self) {
        let outcomes = self.outcomes.lock().unwrap();
        outcomes.iter().for_each(|(outcome, count)| println!("{count:>7}  {outcome}"));
        let reading = [reads::EXACT, "read: resumed", "pager: exact"];
        let watching = [lag::EXACT, "list: exact", "metrics: exact"];
        for needed in reading.into_iter().chain(watching).chain(["reset: executed", "member: acknowledged"]) {
            assert!(outcomes.contains_key(needed), "there was no \"{needed}\"");
        }
        assert_eq!(self.kafka.group_names(), [BYSTANDER, resets::GROUP, members::GROUP]);
        let (first, most) = (self.first_threads, self.most_threads.load(Ordering::SeqCst));
        println!("{most:>7}  threads at most, from {first}");
        assert!((first..=first + MORE_THREADS).contains(&most), "{first} threads have become {most}");
    }

    /// Also ends the streams that members are waiting on.
    pub fn end(&self) {
        if !self.over.swap(true, Ordering::SeqCst) {
            self.restarts.turn();
            self.service.lock().unwrap_or_else(|poisoned| poisoned.into_inner()).signal("KILL");
        }
    }

    pub fn is_over(&self) -> bool {
        self.over.load(Ordering::SeqCst)
    }
}

/// Counts the starts and the ends of some condition, so it is odd while that holds.
#[derive(Default)]
pub struct Spells(AtomicUsize);

impl Spells {
    pub fn during(&self, spell: impl FnOnce()) {
        self.turn();
        spell();
        self.turn();
    }

    fn turn(&self) {
        self.0.fetch_add(1, Ordering::SeqCst);
    }

    fn now(&self) -> usize {
        self.0.load(Ordering::SeqCst)
    }

    fn held_since(&self, then: usize) -> bool {
        then % 2 == 1 || self.now() != then
    }
}

pub struct Call<'a> {
    world: &'a World,
    url: String,
    restarts: usize,
    outages: usize,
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
        let restarted = self.world.restarts.held_since(self.restarts);
        assert!(restarted, "kafspan was not being restarted, and yet: {symptom}");
    }

    /// For what only an outage excuses. Pauses, as a caller would before it tries again.
    #[track_caller]
    pub fn assert_outage(&self, error: &Value) {
        assert!(self.world.outages.held_since(self.outages), "there was no outage, and yet: {error}");
        thread::sleep(Duration::from_millis(200));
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

pub fn watch_threads(world: &World, _: &mut Rng) {
    let service = world.service.lock().unwrap();
    if !world.is_over() {
        world.most_threads.fetch_max(service.usage().threads, Ordering::SeqCst);
    }
    drop(service);
    thread::sleep(Duration::from_millis(100));
}

/// Each has a key that no other has, and they go to the partitions in turn.
fn records(random: &mut Rng, count: i32) -> Vec<Record> {
    let record = |n| Record::new("x".repeat(1000)).key(random.u64(..).to_string()).partition(n % PARTITIONS);
    (0..count).map(record).collect()
}

fn start_service(proxy: &Proxy) -> Service {
    Service::builder()
        .brokers(&proxy.brokers())
        .args(["--broker-timeout", &format!("{}s", BROKER_TIMEOUT.as_secs())])
        .args(["-X", "max.partition.fetch.bytes=40000"])
        .args(["-X", &format!("session.timeout.ms={}", MEMBERS_SESSION.as_millis())])
        .args(["-X", &format!("client.id={CLIENT_ID}")])
        .start()
}
