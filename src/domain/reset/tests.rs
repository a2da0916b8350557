use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::json;

use super::*;
use crate::domain::error::{Code, Error, Result};
use crate::domain::partition::{Commit, PerPartition, TopicPartition};
use crate::domain::place::Note;
use crate::domain::seeded;
use crate::domain::topic::Log;

const LOG: Log = Log { start: 3, last_stable: 8, end: 8, leader_epoch: None };
type Commits = PerPartition<Commit>;

fn at(partition: i32) -> TopicPartition {
    TopicPartition::new("orders", partition)
}

fn commits(offsets: &[i64]) -> Commits {
    (0..)
        .zip(offsets)
        .map(|(partition, &offset)| (at(partition), Commit { offset, ..Commit::default() }))
        .collect()
}

/// Plans a request with `offsets`, after a trip through JSON, and checks its `expect`.
fn plan(request: &ResetRequest, commits: &Commits) -> Plan {
    let order =
        serde_json::from_value::<ResetRequest>(json!(request)).unwrap().checked("billing", 0).unwrap();
    for (at, entry) in &order.expect {
        assert_eq!(entry.offset, commits.get(at).map(|commit| commit.offset));
    }
    let Target::Offsets(entries) = &order.target else { panic!("not a list") };
    let step = |(at, entry): (&TopicPartition, _)| {
        Move::new(
            at.clone(),
            commits.get(at).cloned(),
            LOG,
            Subject::default(),
            Aim::Entry(entry),
            order.direction,
        )
        .unwrap()
    };
    Plan::new(entries.iter().map(step).collect())
}

fn written(plan: &Plan, commits: &Commits) -> Commits {
    let mut commits = commits.clone();
    for (at, commit) in plan.writes() {
        match commit {
            Some(commit) => commits.insert(at, commit),
            None => commits.remove(&at),
        };
    }
    commits
}

fn metadata() -> impl Strategy<Value = String> {
    select(&["", "a", "b"][..]).prop_map(String::from)
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn apply_does_what_was_planned_and_undo_takes_it_back(
        rows in vec((option::of((3..=8_i64, metadata())), option::of(0..12_i64), option::of(metadata())), 1..5),
        direction in option::of(select(&[Direction::Back, Direction::Forward, Direction::Any][..])),
    ) {
        let (mut before, mut offsets) = (Commits::new(), Vec::new());
        for (partition, (commit, offset, metadata)) in (0..).zip(rows) {
            before.extend(commit.map(|(offset, metadata)| (at(partition), Commit { offset, metadata, leader_epoch: None })));
            offsets.push(OffsetEntry { metadata, ..OffsetEntry::bare(&at(partition), offset) });
        }
        let planned = plan(&ResetRequest { offsets: Some(offsets), direction, ..Default::default() }, &before);
        let after = written(&planned, &before);

        prop_assert!(after.values().all(|commit| (LOG.start..=LOG.end).contains(&commit.offset)));
        prop_assert!(direction != Some(Direction::Back) || planned.skips == 0);
        prop_assert!(direction != Some(Direction::Forward) || planned.replays == 0);
        prop_assert_eq!(&written(&plan(&planned.apply(), &before), &before), &after);
        prop_assert_eq!(written(&plan(&planned.undo(), &after), &after), before);
    }

    #[test]
    fn a_consumer_misses_exactly_the_skips_and_repeats_exactly_the_replays(
        before in option::of(0..12_i64),
        target in option::of(option::of(0..12_i64)),
        direction in option::of(select(&[Direction::Back, Direction::Forward, Direction::Any][..])),
    ) {
        // With `auto.offset.reset=earliest`.
        let reads = |commit: &Option<Commit>| match commit {
            Some(Commit { offset: offset @ 3..=8, .. }) => Vec::from_iter(*offset..8),
            _ => Vec::from_iter(3..8),
        };
        let entry = target.map(|offset| OffsetEntry::bare(&at(0), offset));
        let (before, aim) = (before.map(|offset| Commit { offset, ..Commit::default() }), entry.as_ref().map_or(Aim::Current, Aim::Entry));
        let step = Move::new(at(0), before, LOG, Subject::default(), aim, direction).unwrap();
        let only_in = |one, other| reads(one).iter().filter(|offset| !reads(other).contains(offset)).count() as i64;
        prop_assert_eq!((step.skips, step.replays), (only_in(&step.before, &step.after), only_in(&step.after, &step.before)));
    }

    #[test]
    fn any_shift_ends_inside_the_log(from in 0..12_i64, count in prop_oneof![-9..9_i64, any::<i64>()]) {
        let before = commits(&[from]).remove(&at(0));
        let step = Move::new(at(0), before, LOG, Subject::default(), Aim::Shift(count), None).unwrap();
        let asked = i128::from(from) + i128::from(count);
        prop_assert_eq!(i128::from(step.after.unwrap().offset), asked.clamp(3, 8));
        prop_assert_eq!(step.note, (!(3..=8).contains(&asked)).then_some(Note::Clamped));
    }
}

#[test]
fn an_undo_body_from_the_first_release_still_opens() {
    let stored = r#"{"offsets":[{"topic":"orders","partition":0,"offset":7,"metadata":"m"},
        {"topic":"orders","partition":1,"offset":null}],"expect":[{"topic":"orders","partition":0,"offset":4},
        {"topic":"orders","partition":1,"offset":4}],"create":true,"name":"undo","cluster":"prod","execute":true}"#;
    let now = commits(&[4, 4]);
    let restored = written(&plan(&serde_json::from_str(stored).unwrap(), &now), &now);
    assert_eq!(
        restored,
        Commits::from([(at(0), Commit { offset: 7, metadata: "m".into(), leader_epoch: None })])
    );
}

/// The outcome of moving two partitions from 7 to 4.
fn outcome(refusals: [Option<Code>; 2], stored: Result<Commits>) -> Outcome {
    let offsets = Some(vec![OffsetEntry::bare(&at(0), Some(4)), OffsetEntry::bare(&at(1), Some(4))]);
    let planned = plan(&ResetRequest { offsets, ..Default::default() }, &commits(&[7, 7]));
    let refusals =
        (0..).zip(refusals).filter_map(|(partition, code)| Some((at(partition), code?.because("No."))));
    Outcome::of(&planned, &refusals.collect(), &stored)
}

fn incomplete(outcome: Outcome) -> (Error, serde_json::Value) {
    let Outcome::Incomplete { error, undo } = outcome else { panic!("{outcome:?}") };
    (error, json!(undo))
}

#[test]
fn only_the_read_back_makes_a_reset_executed() {
    let timeouts = [Some(Code::KafkaTimeout); 2];
    assert!(matches!(outcome(timeouts, Ok(commits(&[4, 4]))), Outcome::Executed));
    assert_eq!(incomplete(outcome(timeouts, Ok(commits(&[7, 7])))).1, json!(null));
    assert!(incomplete(outcome([None; 2], Ok(commits(&[4, 6])))).0.detail.contains("overwritten"));

    let (error, undo) = incomplete(outcome([None; 2], Err(Code::KafkaTimeout.because("Silent."))));
    assert_eq!(error.facts["partitions"][0]["written"], json!(null));
    assert_eq!((undo["offsets"].as_array().unwrap().len(), &undo["expect"]), (2, &json!([])));
}

#[test]
fn a_refusal_stands_alone_only_if_nothing_was_written() {
    let refused = outcome([Some(Code::GroupActive); 2], Ok(commits(&[4, 4])));
    assert!(matches!(refused, Outcome::Refused(Error { code: Code::GroupActive, .. })));

    let (error, undo) = incomplete(outcome([None, Some(Code::KafkaDenied)], Ok(commits(&[4, 7]))));
    assert_eq!(error.facts["partitions"][1]["after"], 7);
    assert_eq!(undo["offsets"], json!([{"topic": "orders", "partition": 0, "offset": 7}]));
}
