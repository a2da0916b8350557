//! Members on two replicas, while callers are cut, replicas restart and the group rebalances.

use std::io::{BufRead, BufReader};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, RwLock};
use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::{self, Service, eventually, unique};

const PARTITIONS: usize = 5;
const EACH: usize = 20_000;
const ROUNDS: usize = 10;
const SEED: u64 = 8;

struct Run {
    topic: String,
    group: String,
    addresses: RwLock<[String; 2]>,
    turn: AtomicUsize,
    /// How often each record was processed.
    processed: Mutex<Vec<Vec<u32>>>,
    /// By partition, the offset after the last record that any acknowledgement has been sent for.
    acknowledged: Mutex<[i64; PARTITIONS]>,
    over: AtomicBool,
}

impl Run {
    /// Each request goes to the next replica.
    fn post(&self, path: &str, body: &Value) -> Option<ureq::http::Response<ureq::Body>> {
        let address = self.addresses.read().unwrap()[self.turn.fetch_add(1, Relaxed) % 2].clone();
        let agent =
            ureq::Agent::config_builder().proxy(None).timeout_global(Some(Duration::from_secs(120))).build();
        agent.new_agent().post(format!("http://{address}{path}")).send(body.to_string()).ok()
    }

    /// One stream, until the caller hangs up at a random line. Records count as processed only at a checkpoint,
    /// so those that it hangs up on are lost unless they come again.
    fn work(&self, random: &mut Rng) -> Option<()> {
        let options = json!({"topics": [self.topic], "max_unacked": 2000, "events": true});
        let stream = self.post(&format!("/v1/groups/{}/consume", self.group), &options)?;
        let commit = format!("/v1/jobs/{}/commit", stream.headers()["kafspan-job"].to_str().unwrap());
        let mut batch = Vec::new();
        for line in BufReader::new(stream.into_body().into_reader()).lines().take(random.usize(1..12_000)) {
            let line: Value = serde_json::from_str(&line.ok().filter(|_| !self.over.load(Relaxed))?).ok()?;
            if let Some(offset) = line["offset"].as_i64() {
                batch.push((line["partition"].as_u64().unwrap() as usize, offset));
            } else if line.get("checkpoint").is_some() {
                for (partition, offset) in batch.drain(..) {
                    self.processed.lock().unwrap()[partition][offset as usize] += 1;
                    let acknowledged = &mut self.acknowledged.lock().unwrap()[partition];
                    *acknowledged = (*acknowledged).max(offset + 1);
                }
                self.post(&commit, &line)?;
            }
        }
        Some(())
    }

    /// Returns how many records are committed.
    fn check_commits(&self, kafka: &support::Fixtures) -> usize {
        let commits = kafka.commits(&self.group, &self.topic);
        let (processed, acknowledged) = (self.processed.lock().unwrap(), self.acknowledged.lock().unwrap());
        for (partition, commit) in commits.iter().map(|commit| commit.unwrap_or(0)).enumerate() {
            assert!(
                commit <= acknowledged[partition],
                "partition {partition} is committed past its acknowledgements"
            );
            let skipped = processed[partition][..commit as usize].iter().position(|&times| times == 0);
            assert_eq!(skipped, None, "partition {partition} is committed past an unprocessed record");
        }
        commits.into_iter().flatten().sum::<i64>() as usize
    }
}

/// Stops the callers even when an assertion fails.
struct Ending<'a>(&'a AtomicBool);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

#[test]
fn every_record_is_processed_and_no_commit_is_ahead_of_its_acknowledgement() {
    let (kafka, state) = (support::fixtures(), unique("state"));
    let flags = ["--state-topic", &state, "-X", "session.timeout.ms=6000"];
    let replica = || Service::builder().brokers(&kafka.brokers).args(flags).start();
    let mut replicas = [replica(), replica()];
    let run = &Run {
        topic: kafka.topic(PARTITIONS as i32),
        group: unique("workers"),
        addresses: RwLock::new([0, 1].map(|index| replicas[index].address().to_owned())),
        turn: AtomicUsize::new(0),
        processed: Mutex::new(vec![vec![0; EACH]; PARTITIONS]),
        acknowledged: Mutex::default(),
        over: AtomicBool::new(false),
    };
    let mut random = Rng::with_seed(SEED);
    thread::scope(|scope| {
        let _ending = Ending(&run.over);
        for mut random in [(); 3].map(|()| random.fork()) {
            scope.spawn(move || {
                while !run.over.load(Relaxed) {
                    run.work(&mut random);
                }
            });
        }
        for round in 0..ROUNDS {
            kafka.fill(&run.topic, &[EACH / ROUNDS; PARTITIONS]);
            // The fault strikes while this round's records are under way.
            let some = (round * PARTITIONS * EACH + random.usize(1..PARTITIONS * EACH / 2)) / ROUNDS;
            eventually("commits to advance", || run.check_commits(&kafka) >= some);
            if round % 3 != 0 {
                let index = random.usize(..2);
                replicas[index].signal(if round == 4 { "KILL" } else { "TERM" });
                let successor = replica();
                replicas[index].wait_for_exit();
                run.addresses.write().unwrap()[index] = successor.address().to_owned();
                replicas[index] = successor;
            }
        }
        let deadline = Instant::now() + Duration::from_secs(120);
        while run.check_commits(&kafka) < PARTITIONS * EACH {
            assert!(Instant::now() < deadline, "the group never drained");
        }
    });
    let processed = run.processed.lock().unwrap();
    assert!(processed.iter().flatten().all(|&times| times >= 1));
    assert!(processed.iter().flatten().any(|&times| times > 1), "no fault struck, so nothing was shown");
}
