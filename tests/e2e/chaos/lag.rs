//! The lag of a group that never moves is right or said to be unknown, on every route.

use std::thread;
use std::time::Duration;

use fastrand::Rng;
use serde_json::Value;

use super::world::{BYSTANDER, BYSTANDERS_COMMITS, LEDGER, PARTITIONS, World};
use crate::support::Answer;

pub const EXACT: &str = "lag: exact";

/// Checks an answer, and returns whether it had every figure.
type Check = fn(&World, &Answer) -> bool;

pub fn ask(world: &World, random: &mut Rng) {
    let routes: [(&str, &str, Check); 3] = [
        ("lag", &format!("/v1/groups/{BYSTANDER}/lag"), check_group),
        ("list", "/v1/groups", check_list),
        ("metrics", "/metrics", check_metrics),
    ];
    let (name, path, check) = routes[random.usize(..routes.len())];
    let mut call = world.call("GET", path, None);
    let Some(answer) = call.stream.take().map(|stream| stream.finish()) else { return };
    if answer.cut {
        return call.assert_restarted(&format!("{answer:?}"));
    }
    let outcome = match answer.status {
        200 if check(world, &answer) => "exact".into(),
        200 => "partial".into(),
        503 | 504 => answer.json()["code"].as_str().unwrap().to_owned(),
        _ => panic!("{path} was refused: {answer:?}"),
    };
    world.count(&format!("{name}: {outcome}"));
    thread::sleep(Duration::from_millis(150));
}

fn lag(world: &World, partition: usize) -> i64 {
    world.ledger_ends[partition] - BYSTANDERS_COMMITS[partition]
}

fn total(world: &World) -> i64 {
    (0..PARTITIONS as usize).map(|partition| lag(world, partition)).sum()
}

fn check_group(world: &World, answer: &Answer) -> bool {
    let group = answer.json();
    let rows = group["partitions"].as_array().unwrap();
    assert_eq!(rows.len(), PARTITIONS as usize, "{group}");
    for (partition, row) in rows.iter().enumerate() {
        assert!(row["topic"] == LEDGER && row["partition"] == partition && row["drained"] != true, "{group}");
        for (field, right) in [
            ("start", 0),
            ("committed", BYSTANDERS_COMMITS[partition]),
            ("end", world.ledger_ends[partition]),
            ("lag", lag(world, partition)),
            ("expired", 0),
        ] {
            let unknown = row[field].is_null() && !row["error"].is_null() && group["partial"] == true;
            assert!(row[field] == right || unknown, "{field} of {partition} is {right}, but: {group}");
        }
    }
    check_total(world, &group)
}

fn check_list(world: &World, answer: &Answer) -> bool {
    let list = answer.json();
    let group = list["groups"].as_array().unwrap().iter().find(|group| group["group"] == BYSTANDER);
    assert!(group.is_some() || list["partial"] == true, "a group is missing in silence: {list}");
    group.is_some_and(|group| check_total(world, group))
}

/// A sum may leave rows out if it says so.
fn check_total(world: &World, group: &Value) -> bool {
    let (lag, right) = (group["lag"].as_i64(), total(world));
    let partial = group["partial"] == true || !group["error"].is_null();
    assert!(lag == Some(right) || partial && lag < Some(right), "the lag is {right}, but: {group}");
    assert_ne!(group["status"], "drained", "{group}");
    !partial
}

fn check_metrics(world: &World, answer: &Answer) -> bool {
    let sample = |name: &str, labels: &[&str]| {
        answer.text().lines().filter_map(|line| line.rsplit_once(' ')).find_map(|(series, value)| {
            let wanted =
                series.split('{').next() == Some(name) && labels.iter().all(|label| series.contains(label));
            wanted.then(|| value.parse::<f64>().unwrap() as i64)
        })
    };
    let failed =
        sample("kafspan_sweep_up", &[]) == Some(0) || sample("kafspan_sweep_failures", &[]) > Some(0);
    let check = |name: &str, labels: &[&str], right: i64| {
        let found = sample(name, labels);
        assert!(found.map_or(failed, |found| found == right), "{name} {labels:?} is {right}, not {found:?}");
    };
    let (group, topic) = (&format!("consumergroup=\"{BYSTANDER}\""), &format!("topic=\"{LEDGER}\""));
    for (partition, commit) in BYSTANDERS_COMMITS.into_iter().enumerate() {
        let number = &format!("partition=\"{partition}\"");
        check("kafka_consumergroup_lag", &[group, topic, number], lag(world, partition));
        check("kafka_consumergroup_current_offset", &[group, topic, number], commit);
        check("kafka_topic_partition_current_offset", &[topic, number], world.ledger_ends[partition]);
    }
    check("kafka_consumergroup_lag_sum", &[group, topic], total(world));
    !failed
}
