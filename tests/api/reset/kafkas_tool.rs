//! Kafka's own tool as the oracle.

use std::fs;

use serde_json::{Value, json};
use xtask::process::Scratch;

use super::{stamped, stamped_topic};
use crate::support::{self, Fixtures, jars};

/// Two topics with a trimmed start, empty partitions, unordered stamps, and committed, aborted and open transactions.
fn awkward_topics(kafka: &Fixtures) -> [String; 2] {
    let first =
        stamped_topic(kafka, &[&[-9, -8, -7, -1, 0, 1, 2], &[], &[-5, 7, -3, 2, 9], &[-4, -3], &[-2, -1]]);
    kafka.trim(&first, 0, 3);
    kafka.trim(&first, 4, 2);
    let second = stamped_topic(kafka, &[&[-6], &[-6], &[-6, -5]]);
    let [mut committed, mut aborted, mut open] = [(); 3].map(|()| kafka.transaction());
    committed.send(&second, stamped(0, &[-2, -1]));
    committed.commit();
    aborted.send(&second, stamped(1, &[-1, 3]));
    aborted.abort();
    open.send(&second, stamped(2, &[-1, 4]));
    [first, second]
}

fn sorted_rows(csv: &str) -> Vec<&str> {
    let mut rows: Vec<_> = csv.lines().filter(|line| line.starts_with("topic-")).collect();
    rows.sort();
    rows
}

#[test]
fn every_mode_gives_the_offsets_that_kafkas_tool_gives() {
    let (kafka, service) = support::start();
    let [first, second] = awkward_topics(&kafka);
    let some = format!("{first}:0,2");
    let both = (vec!["--topic", &first, "--topic", &second], json!({"topics": [first, second]}));
    let chosen = (vec!["--topic", &some], json!({"topics": [some]}));
    let all = (vec!["--all-topics"], json!({"all_topics": true}));
    let modes: [(&[&str], Value, _); 12] = [
        (&["--to-earliest"], json!({"to": "earliest"}), &both),
        (&["--to-latest"], json!({"to": "latest"}), &both),
        (&["--to-current"], json!({"to": "current"}), &both),
        (&["--to-offset", "2"], json!({"to": "offset:2"}), &both),
        (&["--to-offset", "5"], json!({"to": "offset:5"}), &chosen),
        (&["--shift-by", "-2"], json!({"shift": -2}), &all),
        (&["--shift-by", "3"], json!({"shift": 3}), &all),
        (&["--to-datetime", "2026-03-01T14:05:00.000"], json!({"to": "2026-03-01T14:05:00.000"}), &both),
        (
            &["--to-datetime", "2026-03-01T22:04:57.000+08"],
            json!({"to": "2026-03-01T22:04:57.000+08"}),
            &both,
        ),
        (&["--to-datetime", "2099-01-01T00:00:00.000Z"], json!({"to": "2099-01-01"}), &both),
        (&["--by-duration", "P10000D"], json!({"to": "-P10000D"}), &both),
        (&["--by-duration", "PT0S"], json!({"to": "-PT0S"}), &all),
    ];
    for (flags, mut body, (scope_flags, scope)) in modes {
        let group = kafka.group(&first, &[(0, 1), (1, 0), (2, 3)]);
        kafka.commit(&group, &second, &[(0, 3), (1, 1), (2, 2)]);
        let common = ["--reset-offsets", "--dry-run", "--export", "--group", &group];
        let theirs = kafka.tool(jars::CONSUMER_GROUPS, &[&common[..], flags, scope_flags].concat());

        body.as_object_mut().unwrap().extend(scope.as_object().unwrap().clone());
        (body["direction"], body["execute"]) = (json!("any"), json!(true));
        let answer = service.reset(&group, &body).ok();
        let stored = [&first, &second].map(|topic| kafka.commits(&group, topic));
        let row = |row: &Value| {
            let (topic, partition) = (row["topic"].as_str().unwrap(), row["partition"].as_u64().unwrap());
            assert_eq!(stored[usize::from(topic == second)][partition as usize], row["after"].as_i64());
            format!("{topic},{partition},{}\n", row["after"])
        };
        let ours: String = answer["partitions"].as_array().unwrap().iter().map(row).collect();
        assert_eq!(sorted_rows(&ours), sorted_rows(&theirs), "{flags:?}");
    }
}

#[test]
fn its_csv_goes_both_ways() {
    let (kafka, service) = support::start();
    let topic = kafka.filled_topic(&[9, 9]);
    kafka.trim(&topic, 1, 4);
    let [group, other] = [(); 2].map(|()| kafka.group(&topic, &[(0, 20), (1, 2)]));
    let reset = |flags: &[&str]| {
        kafka.tool(jars::CONSUMER_GROUPS, &[&["--reset-offsets", "--group", &group], flags].concat())
    };

    let (scratch, export) = (Scratch::new().unwrap(), format!("/v1/groups/{other}/offsets"));
    let file = scratch.path().join("offsets.csv");
    fs::write(&file, service.request("GET", &export).header("accept", "text/csv").send().body).unwrap();
    reset(&["--from-file", file.to_str().unwrap(), "--execute"]);
    service.reset_csv(&other, "execute=true", fs::read(&file).unwrap()).ok();
    assert_eq!([&group, &other].map(|group| kafka.commits(group, &topic)), [[Some(9), Some(4)]; 2]);

    let one_group = reset(&["--topic", &topic, "--to-offset", "5", "--dry-run", "--export"]);
    let two_groups =
        reset(&["--group", &other, "--topic", &topic, "--to-offset", "6", "--dry-run", "--export"]);
    for (csv, offset) in [(one_group, 5), (two_groups, 6)] {
        service.reset_csv(&group, "execute=true", csv).ok();
        assert_eq!(kafka.commits(&group, &topic), [Some(offset); 2]);
    }
}
