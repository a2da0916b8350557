//! A log that an unclean election cuts, and that grows again, is never read as a splice of before and after.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use fastrand::Rng;
use rdkafka::admin::TopicReplication;
use serde_json::Value;

use super::faults::{await_all_in_sync, metadata};
use super::world::World;
use crate::support::{Fixtures, KAFKA_IS_AWAY, Kafka, Record};

/// Has one partition, on brokers 1 and 2.
const TOPIC: &str = "fragile";
/// How many records each election loses.
const DOOMED: usize = 60;

pub const FOLLOWER_AWAY: &str = "follower: Kafka is away";

pub struct Book {
    /// The keys of each log that the topic has been, oldest first. A key is entered before it is written.
    logs: Mutex<Vec<Vec<String>>>,
    /// The oldest of them that a broker may still serve.
    oldest: AtomicUsize,
    /// The last key that the follower has got.
    followed: Mutex<String>,
}

impl Book {
    pub fn open(kafka: &Fixtures) -> Self {
        let settings = [("unclean.leader.election.enable", "true"), ("min.insync.replicas", "1")];
        kafka.create_topic(TOPIC, 1, TopicReplication::Variable(&[&[1, 2]]), &settings);
        let book = Self { logs: Mutex::new(vec![Vec::new()]), oldest: 0.into(), followed: Mutex::default() };
        book.append(kafka, 2 * DOOMED);
        book
    }

    /// Adds to the newest log, and returns the last key.
    fn append(&self, kafka: &Fixtures, count: usize) -> String {
        let mut logs = self.logs.lock().unwrap();
        let (number, log) = (logs.len(), logs.last_mut().unwrap());
        let start = log.len();
        log.extend((start..start + count).map(|offset| format!("{offset} of log {number}")));
        let keys = log[start..].to_vec();
        drop(logs);
        let records = keys.iter().map(|key| Record::new("x").key(key));
        // A producer's id comes from the controller, which may be the frozen broker.
        let properties =
            [("enable.idempotence", "false"), ("max.in.flight", "1"), ("batch.num.messages", "25")];
        let places = kafka.producer(&properties).send(TOPIC, records);
        assert_eq!(places[0], (0, start as i64), "the log is not as long as planned");
        keys[count - 1].clone()
    }

    fn newest(&self) -> Vec<String> {
        self.logs.lock().unwrap().last().unwrap().clone()
    }
}

/// The follower misses some records, and is elected because the leader is gone when it returns.
pub fn elect_uncleanly(world: &World, cluster: &mut Kafka) {
    let book = &world.truncations;
    let kafka = Fixtures::new(&cluster.node(3).address().to_string());
    let await_alone = |broker: i32| {
        world.wait_until(&format!("broker {broker} to lead alone"), || {
            // A new client asks the broker that stays. An older one may wait a minute for a frozen one.
            let metadata = metadata(&Fixtures::new(&kafka.brokers), Some(TOPIC));
            let partition = metadata.as_ref().and_then(|metadata| metadata.topics()[0].partitions().first());
            partition.is_some_and(|partition| partition.leader() == broker && partition.isr() == [broker])
        });
    };
    let await_followed =
        |key: String| world.wait_until("the follower", || *book.followed.lock().unwrap() == key);
    await_all_in_sync(world);
    let leader = kafka.leaders(TOPIC)[0];
    let (heir, kept) = (3 - leader, book.newest());

    cluster.node(heir).freeze().unwrap();
    await_alone(leader);
    await_followed(book.append(&kafka, DOOMED));
    let mut paused = Read::new(world, "paused read", format!("from=offset:{}&limit=10", kept.len()));
    paused.attempt();
    assert_eq!(paused.keys.len(), 10);
    // Reads get over the loss of one broker before they meet the next.
    world.await_fresh_reads();

    book.logs.lock().unwrap().push(kept);
    cluster.node(leader).freeze().unwrap();
    cluster.node(heir).thaw().unwrap();
    await_alone(heir);
    let last = book.append(&kafka, DOOMED + 10);
    cluster.node(leader).thaw().unwrap();
    await_followed(last);
    paused.attempt();
    assert!(paused.lost, "a read was resumed within records that are gone");
    await_all_in_sync(world);
    book.oldest.fetch_add(1, Ordering::SeqCst);
}

pub fn follow(world: &World, _: &mut Rng) {
    let mut read = Read::new(world, "follower", format!("from=latest-{DOOMED}&follow=true"));
    while read.next.is_some() && !world.is_over() {
        read.attempt();
    }
}

/// Dawdles between pages, so that elections fall between them.
pub fn page(world: &World, random: &mut Rng) {
    let mut read = Read::new(world, "pager", format!("from=latest-{}&limit=15", random.usize(1..2 * DOOMED)));
    while read.next.is_some() && !world.is_over() {
        read.attempt();
        thread::sleep(Duration::from_millis(random.u64(..1000)));
    }
}

/// Goes on only by `resume`, since offsets alone do not say which log they are of.
struct Read<'a> {
    world: &'a World,
    name: &'static str,
    next: Option<String>,
    oldest_log: usize,
    /// `from` and `to` of the first plan.
    plan: Option<(usize, Option<usize>)>,
    keys: Vec<String>,
    lost: bool,
}

impl<'a> Read<'a> {
    fn new(world: &'a World, name: &'static str, options: String) -> Self {
        let next = Some(format!("/v1/topics/{TOPIC}/records?events=true&{options}"));
        let oldest_log = world.truncations.oldest.load(Ordering::SeqCst);
        Self { world, name, next, oldest_log, plan: None, keys: Vec::new(), lost: false }
    }

    fn attempt(&mut self) {
        let mut call = self.world.call("GET", self.next.as_ref().unwrap(), None);
        let Some(mut stream) = call.stream.take() else { return };
        let error = if stream.answer.status == 200 {
            let ending = std::iter::from_fn(|| stream.line()).inspect(|line| self.take(line)).last();
            let (ending, answer) = (ending.unwrap_or_default(), stream.finish());
            let last = ending.get("summary").or(ending.get("error")).unwrap_or(&Value::Null);
            self.next = last["resume"].as_str().map(Into::into);
            if ending.get("summary").is_some() {
                return self.check_summary(last);
            }
            assert!(answer.cut, "a read without a summary looks whole: {answer:?}");
            last.clone()
        } else {
            let problem = stream.finish().json();
            assert!(problem["code"] != "data_lost" || problem["status"] == 409, "{problem}");
            problem
        };
        match error["code"].as_str() {
            Some("data_lost") => {
                let logs = self.world.truncations.logs.lock().unwrap().len();
                assert!(logs > self.oldest_log + 1, "nothing was cut during the read, and yet: {error}");
                (self.next, self.lost) = (None, true);
                self.world.count(&format!("{}: exact until data_lost", self.name));
            }
            Some(code) if KAFKA_IS_AWAY.contains(&code) => {
                assert!(self.next.is_some(), "there is no way to go on: {error}");
                call.assert_outage(&error);
                self.world.count(&format!("{}: Kafka is away", self.name));
            }
            Some("shutting_down") | None => call.assert_restarted(&error.to_string()),
            Some(_) => panic!("the {} failed: {error}", self.name),
        }
    }

    fn take(&mut self, line: &Value) {
        let book = &self.world.truncations;
        if let Some(plan) = line.get("plan") {
            let bound = |name: &str| plan["partitions"][0][name].as_u64().map(|offset| offset as usize);
            self.plan.get_or_insert((bound("from").unwrap(), bound("to")));
        } else if let Some(key) = line["key"].as_str() {
            let from = self.plan.unwrap().0;
            assert_eq!(line["offset"], from + self.keys.len(), "the {} has a gap or a repeat", self.name);
            self.keys.push(key.into());
            let has_all = |log: &Vec<String>| log.get(from..).is_some_and(|log| log.starts_with(&self.keys));
            let of_one_log = book.logs.lock().unwrap()[self.oldest_log..].iter().any(has_all);
            assert!(of_one_log, "the {} has got records of no one log: {:?}", self.name, self.keys);
            if self.name == "follower" {
                *book.followed.lock().unwrap() = key.into();
            }
        }
    }

    fn check_summary(&self, summary: &Value) {
        assert_eq!(summary["complete"] == true, self.next.is_none(), "{summary}");
        if self.next.is_none() {
            let (from, to) = self.plan.unwrap();
            assert_eq!(Some(from + self.keys.len()), to, "the {} ended off its plan: {summary}", self.name);
            self.world.count(&format!("{}: exact", self.name));
        }
    }
}
