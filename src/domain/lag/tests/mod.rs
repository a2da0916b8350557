mod watching;

use std::time::Duration;

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;

use super::*;
use crate::domain::duration::DurationText;
use crate::domain::error::Code;
use crate::domain::group::GroupState;
use crate::domain::partition::TopicPartition;
use crate::domain::seeded;
use crate::domain::topic::{Log, OffsetAndTimestamp};

const NOW: i64 = 1_000_000;

/// A log whose offsets from `start` on each hold a record's stamp, or a gap.
#[derive(Clone, Debug)]
struct Model {
    start: i64,
    slots: Vec<Option<i64>>,
    committed: Option<i64>,
}

impl Model {
    fn log(&self) -> Log {
        let end = self.start + self.slots.len() as i64;
        Log::new(self.start, end, end)
    }

    fn unread(&self) -> impl Iterator<Item = OffsetAndTimestamp> {
        let records = (self.start..).zip(&self.slots).filter(|(_, stamp)| stamp.is_some());
        let unread = records.filter(|(offset, _)| Some(*offset) >= self.committed);
        unread.map(|(offset, &timestamp)| OffsetAndTimestamp { offset, timestamp })
    }

    fn row(&self) -> PartitionLag {
        let mut row = PartitionLag::new(TopicPartition::new("orders", 0), self.committed, &self.log());
        if next_to_read(self.committed, &self.log()).is_some() {
            row.learn(self.unread().next().map_or(Unread::Nothing, Unread::Record), NOW);
        }
        row
    }
}

fn models() -> impl Strategy<Value = Model> {
    (0..4_i64, vec(option::of(NOW - 9..NOW + 2), 0..6), option::weighted(0.85, 0..10_i64))
        .prop_map(|(start, slots, committed)| Model { start, slots, committed })
}

fn circumstances() -> Circumstances {
    Circumstances {
        name: "billing".into(),
        kind: None,
        state: GroupState::Empty,
        members: Some(0),
        subscribed: None,
        rhythm: Rhythm::default(),
        stall_after: None,
    }
}

fn group(mut partitions: Vec<PartitionLag>) -> GroupLag {
    circumstances().judge(&mut partitions);
    GroupLag::new(&circumstances(), partitions, false)
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn a_row_tells_what_the_log_holds(model in models()) {
        let (row, end) = (model.row(), model.log().end);
        prop_assert_eq!(row.drained, model.unread().count() == 0 && model.committed <= Some(end));
        prop_assert_eq!(row.lag.is_some(), model.committed.is_some());
        prop_assert!(row.time_lag_ms.is_none_or(|age| age >= 0));
        if let (Some(committed), Some(lag), Some(expired)) = (model.committed, row.lag, row.expired) {
            prop_assert!(lag >= model.unread().count() as i64 && lag <= model.slots.len() as i64);
            prop_assert_eq!(lag + expired, (end - committed).max(0));
        }
    }

    #[test]
    fn a_gate_opens_exactly_when_nothing_is_in_doubt(models in vec(models(), 0..3), most in 0..6_i64) {
        let sound = !models.is_empty() && models.iter().all(|model| match model.committed {
            Some(offset) => (model.start..=model.log().end).contains(&offset),
            None => model.unread().count() == 0,
        });
        let behind = || models.iter().filter_map(|model| Some((model, model.unread().next()?)));
        let lag = group(models.iter().map(Model::row).collect());

        let offsets: i64 = behind().map(|(model, _)| model.log().end - model.committed.unwrap_or(0)).sum();
        let gates = Gates { max_lag: Some(most as u64), max_time_lag: None };
        prop_assert_eq!(gates.check(&lag).is_ok(), sound && offsets <= most);

        let young = behind().all(|(_, first)| first.timestamp >= Some(NOW - most));
        let gates = Gates { max_lag: None, max_time_lag: Some(DurationText(Duration::from_millis(most as u64))) };
        prop_assert_eq!(gates.check(&lag).is_ok(), sound && young);
    }

    #[test]
    fn a_wait_is_for_the_records_that_were_there(earlier in models(), added in vec(option::of(Just(NOW)), 0..4)) {
        let later = Model { slots: [earlier.slots.clone(), added].concat(), ..earlier.clone() };
        let done = earlier.unread().count() == 0 && later.committed <= Some(later.log().end);
        prop_assert_eq!(later.row().has_drained(&earlier.log()), done);
    }
}

fn plain(partition: i32, committed: i64, end: i64) -> PartitionLag {
    let mut row =
        PartitionLag::new(TopicPartition::new("orders", partition), Some(committed), &Log::new(0, end, end));
    row.learn(Unread::Record(OffsetAndTimestamp { offset: committed, timestamp: Some(NOW) }), NOW);
    row
}

#[test]
fn records_that_expire_during_a_wait_were_not_drained() {
    let emptied = Model { start: 5, slots: vec![], committed: Some(2) }.row();
    assert!(emptied.drained);
    assert!(!emptied.has_drained(&Log::new(0, 5, 5)));
}

#[test]
fn a_partition_that_cannot_be_asked_closes_the_gate_as_unavailable() {
    let failed = PartitionLag::unknown(TopicPartition::new("orders", 1), Some(3));
    let lag = group(vec![plain(0, 2, 5), failed.failed(Code::KafkaTimeout.because("No answer."))]);
    assert_eq!((lag.summary.lag, lag.summary.partial), (Some(3), true));
    let gates = Gates { max_lag: Some(100), max_time_lag: None };
    assert_eq!(gates.check(&lag).unwrap_err().code, Code::KafkaUnavailable);
}

#[test]
fn a_skipped_probe_makes_the_time_lag_unknown_rather_than_low() {
    let skipped = PartitionLag::new(TopicPartition::new("orders", 1), Some(1), &Log::new(0, 5, 5));
    let summary = group(vec![plain(0, 2, 5), skipped]).summary;
    assert_eq!((summary.lag, summary.time_lag_ms, summary.partial), (Some(7), None, false));
}

#[test]
fn a_hidden_topic_makes_a_time_lag_of_zero_unknown() {
    let drained = Model { start: 0, slots: vec![], committed: Some(0) }.row();
    let summary = GroupSummary::new(&circumstances(), [&drained], true);
    assert_eq!((summary.time_lag_ms, summary.partial), (None, true));
}

#[test]
fn a_gate_names_both_its_own_mend_and_the_cause() {
    let from_the_future = Model { start: 0, slots: vec![Some(2 * NOW)], committed: Some(0) }.row();
    let lag = group(vec![PartitionLag { stalled_for_ms: Some(60_000), ..from_the_future }]);
    let gates = Gates { max_lag: None, max_time_lag: Some(DurationText(Duration::from_secs(1))) };
    let detail = gates.check(&lag).unwrap_err().detail;
    assert!(detail.contains("producer's clock") && detail.contains("Start its consumers"), "{detail}");
}

#[test]
fn a_share_groups_lag_may_lie_in_what_has_expired() {
    let row = Model { start: 5, slots: vec![Some(NOW); 5], committed: Some(0) }.row().shared(Some(5));
    assert_eq!((row.lag, row.expired), (Some(5), Some(5)));
}

#[test]
fn a_commit_beyond_an_open_transaction_still_has_a_backlog() {
    let row =
        |commit| PartitionLag::new(TopicPartition::new("orders", 0), Some(commit), &Log::new(0, 5, 100));
    assert_eq!(
        [2, 5, 50].map(|commit| group(vec![row(commit)]).summary.backlog),
        [Some(3), Some(0), Some(50)]
    );
}
