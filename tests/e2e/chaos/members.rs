//! A group's commit never passes a record that no member's caller has acknowledged.

use std::collections::HashMap;
use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use fastrand::Rng;
use serde_json::json;

use super::world::{PARTITIONS, QUEUE, World};

pub const GROUP: &str = "workers";

/// The key of each record, by partition and offset, whose checkpoint a caller has posted.
#[derive(Default)]
pub struct Book(Mutex<HashMap<(i32, i64), String>>);

/// Joins, acknowledges most checkpoints, and at some point hangs up with records unacknowledged.
pub fn consume(world: &World, random: &mut Rng) {
    let mut call =
        world.call("POST", &format!("/v1/groups/{GROUP}/consume"), Some(&json!({"topics": [QUEUE]})));
    let Some(mut stream) = call.stream.take() else { return };
    if stream.answer.status != 200 {
        let answer = stream.finish();
        assert!([503, 504].contains(&answer.status), "a member was refused: {answer:?}");
        world.count(&format!("member: refused, {}", answer.json()["code"]));
        return thread::sleep(Duration::from_millis(200));
    }
    let commit = format!("/v1/jobs/{}/commit", stream.job());
    let mut unacknowledged = Vec::new();
    while let Some(line) = stream.line() {
        if let (Some(partition), Some(offset)) = (line["partition"].as_i64(), line["offset"].as_i64()) {
            unacknowledged.push(((partition as i32, offset), line["key"].as_str().unwrap().to_owned()));
        } else if let Some(error) = line.get("error") {
            world.count(&format!("member: ended, {}", error["code"]));
        } else if line.get("checkpoint").is_some() {
            match random.u8(..100) {
                0 => return world.count("member: hung up"),
                1..30 => continue,
                _ => world.members.0.lock().unwrap().extend(unacknowledged.drain(..)),
            }
            let answer = call.again("POST", &commit, Some(&json!({"checkpoint": line["checkpoint"]})));
            match answer.map(|answer| answer.finish()).filter(|answer| !answer.cut) {
                Some(answer) if answer.status == 200 => world.count("member: acknowledged"),
                Some(answer) => {
                    world.count(&format!("member: acknowledgement failed, {}", answer.json()["code"]))
                }
                None => {}
            }
        }
    }
}

/// Returns the commits.
pub fn check_commits(world: &World) -> Vec<i64> {
    let commits: Vec<_> =
        world.kafka.commits(GROUP, QUEUE).into_iter().map(Option::unwrap_or_default).collect();
    for (&commit, partition) in commits.iter().zip(0..) {
        let passed = world.witness.records(QUEUE, partition, 0..commit);
        let acknowledged = world.members.0.lock().unwrap();
        for (offset, key) in passed {
            assert_eq!(
                acknowledged.get(&(partition, offset)),
                Some(&key),
                "partition {partition} is at {commit}"
            );
        }
    }
    commits
}

/// Once the faults are over, the group gets through all that was written during them.
pub fn await_drained(world: &World) {
    let ends: Vec<_> = (0..PARTITIONS).map(|partition| world.witness.end(QUEUE, partition)).collect();
    world.wait_until("the members to catch up", || {
        check_commits(world).iter().zip(&ends).all(|(commit, end)| commit >= end)
    });
}
