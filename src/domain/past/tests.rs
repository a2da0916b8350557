use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;

use super::*;
use crate::domain::error::Code;
use crate::domain::lag::History;
use crate::domain::partition::TopicPartition;
use crate::domain::seeded;

const EVERYTHING: Wanted = Wanted::Topics(&|_| true);

fn name(group: Option<&str>) -> Name {
    Name { group: group.map(Arc::from), topic: "orders".into(), topic_id: "id".into() }
}

fn rows(chain: &Chain, group: &str) -> Option<Vec<(i32, i64, Option<i64>)>> {
    Some(
        chain
            .sample(&group.into())?
            .rows
            .iter()
            .map(|row| (row.at.partition, row.committed, row.end))
            .collect(),
    )
}

fn stored(frame: &Frame) -> Frame {
    Frame::decode(Some(&frame.encode())).unwrap()
}

fn snapshots() -> impl Strategy<Value = Snapshot> {
    let offsets = vec(prop::option::of(prop_oneof![0..5_i64, Just(i64::MAX)]), 1..4);
    let owner = prop::sample::select(&[None, Some("a"), Some("b")][..]);
    (btree_map(owner.prop_map(name), offsets, 0..4), any::<bool>()).prop_map(|(series, is_unknown)| {
        Snapshot {
            unknown: BTreeSet::from_iter(is_unknown.then(|| "b".into())),
            series,
            ..Snapshot::default()
        }
    })
}

proptest! {
    #![proptest_config(seeded(128))]

    /// Each sample is written by one of two replicas, which may not have read the other's last frames.
    #[test]
    fn a_frame_that_counts_gives_back_its_sample(writes in vec((snapshots(), 0..2_usize, 0..4_u8), 0..150)) {
        let (mut reader, mut replicas) = (Chain::default(), [Chain::default(), Chain::default()]);
        for (id, (snapshot, writer, staleness)) in (0..).zip(writes) {
            if staleness > 0 {
                replicas[writer] = reader.clone();
            }
            let frame = stored(&replicas[writer].next_frame(0, snapshot.clone(), id));
            let counts = reader.apply(frame);
            prop_assert!(counts || staleness == 0);
            for group in ["a", "b"].into_iter().filter(|_| counts) {
                let offsets = |owner| snapshot.series.get(&name(owner)).cloned().unwrap_or_default();
                let end = |partition: i32| offsets(None).get(partition as usize).copied().flatten();
                let expected = (0..).zip(offsets(Some(group))).filter_map(|(at, commit)| Some((at, commit?, end(at))));
                prop_assert_eq!(rows(&reader, group), (!snapshot.unknown.contains(group)).then(|| expected.collect()));
            }
        }
    }

    /// The commit is the time, and a sample reads it at some moment while it is taken.
    #[test]
    fn samples_give_a_window_that_holds_the_true_one(
        pauses in vec((0..30_i64, 1..4_i64, 0..12_i64), 1..30),
        from in 0..200_i64,
        length in 0..100_i64,
    ) {
        let (window, at) = (Window::whole(from, from + length), TopicPartition::new("orders", 0));
        let (mut sampling, mut now, mut first_end) = (Sampling::new(window, EVERYTHING, 10), 0, None);
        for (pause, took, moment) in pauses.into_iter().chain([(300, 1, 0)]) {
            let taken = now + pause..now + pause + took;
            let committed = taken.start + moment % took;
            (now, first_end) = (taken.end, first_end.or(Some(taken.end)));
            let rows = vec![Row { at: at.clone(), topic_id: None, committed, end: None }];
            if sampling.add(Sample { taken, rows, partly_committed: Vec::new() }).is_break() {
                break;
            }
        }
        let account = Account { exact: Err(Code::KafkaDenied.because("")), sampled: Some(Ok(sampling.timeline)) };
        for (side, time) in [(Side::Start, window.from), (Side::End, window.to)] {
            let stood = account.stood(&at, side);
            prop_assert_eq!(stood.is_some(), first_end <= Some(time));
            if let Some(Stood { commit, known_within_ms, .. }) = stood {
                let beyond = (commit.unwrap().commit.offset - time) * if side == Side::Start { -1 } else { 1 };
                prop_assert!((0..=known_within_ms).contains(&beyond) && known_within_ms > 0);
            }
        }
    }
}

#[test]
fn a_sample_that_changes_nothing_stores_no_offsets() {
    let series = BTreeMap::from([(name(Some("billing")), vec![Some(1 << 40); 1000])]);
    let (mut chain, snapshot) = (Chain::default(), Snapshot { series, ..Snapshot::default() });
    chain.apply(chain.next_frame(0, snapshot.clone(), 1));
    assert!(chain.next_frame(0, snapshot, 2).encode().len() < 32);
}

#[test]
fn a_group_that_a_partial_list_lacks_is_unknown_and_not_without_commits() {
    let mut chain = Chain::default();
    for (lacks_groups, expected) in [(true, None), (false, Some(vec![]))] {
        chain.apply(chain.next_frame(0, Snapshot { lacks_groups, ..Snapshot::default() }, 1));
        assert_eq!(rows(&chain, "billing"), expected);
    }
}

#[test]
fn points_are_null_where_no_sample_is_near_and_jumps_are_listed() {
    let window = Window { from: 0, to: 95, step: 10 };
    let mut sampling = Sampling::new(window, EVERYTHING, 15);
    for (time, committed) in [(10, 0), (20, 5), (30, 12), (70, 30), (80, 20), (90, 24), (100, 99)] {
        let row = Row { at: TopicPartition::new("orders", 0), topic_id: None, committed, end: Some(100) };
        let _ = sampling.add(Sample { taken: time - 1..time, rows: vec![row], partly_committed: Vec::new() });
    }
    let account = Account { exact: Err(Code::KafkaDenied.because("")), sampled: Some(Ok(sampling.timeline)) };
    let points = points(&account, window, EVERYTHING, &sampling.readings);
    let column =
        |field: fn(&Point) -> Option<i64>| Vec::from_iter(points.iter().map(|it| field(it).unwrap_or(-1)));
    assert_eq!(column(|point| Some(point.time)), [10, 20, 30, 40, 50, 60, 70, 80, 90, 95]);
    assert_eq!(column(|point| point.lag), [100, 95, 88, 88, -1, -1, 70, 80, 76, 76]);
    assert_eq!(column(|point| point.consumed), [-1, 5, 7, -1, -1, -1, -1, -1, 4, -1]);
    let jumps =
        account.jumps().0.into_iter().map(|jump| (jump.time, jump.known_within_ms, jump.before, jump.after));
    assert_eq!(Vec::from_iter(jumps), [(80, 11, 30, Some(20))]);
}

/// Never edit these: they are what users' topics hold. The first of a chain, with a memory, and the next.
const VERSION_1: [&[u8]; 2] = [b"kafspan/history/\x01\x00M\x00\xc0\xeb\xbb\x9b\x95g\xe8\xeb\xbb\x9b\x95g\x00\x01\x05audit\x02\x00\x06orders\x02id\
      \x01\x07billing\x06orders\x02id\x02\x00\x02\x14\x02\x01\x02\x0e\x00\x01\x07billing\x01\n\x00\n\x00\x01\x06orders\x00\
      \x0c\x01\xb0\xea\x01\xa0\x9c\x01\x04\x01\x90N\x06\x90N\x06\x00", b"kafspan/history/\x01\x00M\x01\xe0\x87\xbd\x9b\x95g\x88\x88\xbd\x9b\x95g\x01\x01\x05audit\x00\x01\x01\x02\x04\x00\x00"];

#[test]
fn frames_of_version_1_open_whole() {
    let (group, mut history, mut chain) = (Arc::from("billing"), History::default(), Chain::default());
    let row = |committed, end| Row {
        at: TopicPartition::new("orders", 0),
        topic_id: None,
        committed,
        end: Some(end),
    };
    for (second, committed, end) in [(0, 1, 1), (10, 1, 6), (20, 1, 6), (30, 6, 8), (40, 6, 9)] {
        history.observe_sample(&group, &[row(committed, end)], Duration::from_secs(second));
    }
    let snapshot = |time: i64, committed| Snapshot {
        taken: time..time + 20,
        lacks_groups: committed > 6,
        unknown: ["audit".into()].into(),
        series: [(name(Some("billing")), vec![Some(committed), None]), (name(None), vec![Some(9), Some(0)])]
            .into(),
    };
    let mut first = chain.next_frame(shard_of("billing"), snapshot(1_772_373_900_000, 6), 77);
    first.memories.push((group.clone(), history.memory(&group, Duration::from_secs(50)).unwrap()));
    chain.apply(first.clone());
    let second = chain.next_frame(first.shard, snapshot(1_772_373_910_000, 8), 78);

    // A group's shard is part of the format too.
    assert_eq!(["billing", "shipping", "fraud-check"].map(shard_of), [0, 3, 5]);
    let mut reader = Chain::default();
    for ((bytes, frame), committed) in VERSION_1.into_iter().zip([first, second]).zip([6, 8]) {
        assert_eq!(Frame::decode(Some(bytes)).as_ref(), Ok(&frame));
        assert!(reader.apply(frame));
        assert_eq!(
            (rows(&reader, "billing"), rows(&reader, "audit")),
            (Some(vec![(0, committed, Some(9))]), None)
        );
    }
    assert_eq!(Frame::decode(Some(b"kafspan/history/\x02")), Err(Unreadable::Later));
    assert_eq!(Frame::decode(Some(b"{}")), Err(Unreadable::Foreign));
}
