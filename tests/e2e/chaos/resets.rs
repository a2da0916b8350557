//! A reset that says "executed" has happened, a plan changes nothing, and a failure leaves only asked-for commits.

use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use fastrand::Rng;
use serde_json::json;

use super::world::{LEDGER, PARTITIONS, World};
use crate::support::Fixtures;

pub const GROUP: &str = "replayer";

/// The commits that the group may have now: those of the last executed reset, and of any that failed since.
pub struct Book(Mutex<Vec<[i64; PARTITIONS as usize]>>);

impl Book {
    pub fn open(kafka: &Fixtures) -> Self {
        kafka.commit(GROUP, LEDGER, &[(0, 0), (1, 0), (2, 0)]);
        Self(Mutex::new(vec![[0; _]]))
    }
}

pub fn reset(world: &World, random: &mut Rng) {
    let target = [(); _].map(|()| random.i64(0..700));
    let execute = random.u8(..3) > 0;
    let row = |(partition, offset)| json!({"topic": LEDGER, "partition": partition, "offset": offset});
    let body = json!({"offsets": target.iter().enumerate().map(row).collect::<Vec<_>>(), "execute": execute});
    let stream = world.call("POST", &format!("/v1/groups/{GROUP}/reset"), Some(&body)).stream;
    let answer = stream.map(|stream| stream.finish()).filter(|answer| !answer.cut);

    let mut possible = world.resets.0.lock().unwrap();
    let outcome = match answer {
        Some(answer) if answer.status == 200 => {
            assert_eq!(answer.json()["executed"], execute);
            if execute {
                possible.clear();
            }
            if execute { "executed" } else { "planned" }.to_owned()
        }
        Some(answer) => {
            assert!([502, 503, 504].contains(&answer.status), "a reset was refused: {answer:?}");
            answer.json()["code"].as_str().unwrap().to_owned()
        }
        None => "cut".to_owned(),
    };
    possible.extend(execute.then_some(target));
    // A broker that has just thawed may answer once more from its old state. A commit that has moved stays.
    let mut commits = Vec::new();
    let settled = xtask::wait::until("the commits", Duration::from_secs(20), || {
        commits = world.kafka.commits(GROUP, LEDGER);
        let asked_for =
            |(partition, &commit): (usize, _)| possible.iter().any(|it| Some(it[partition]) == commit);
        commits.iter().enumerate().all(asked_for).then_some(())
    });
    assert!(settled.is_ok(), "after \"{outcome}\" the commits are {commits:?}, and not of {possible:?}");
    world.count(&format!("reset: {outcome}"));
    thread::sleep(Duration::from_millis(300));
}
