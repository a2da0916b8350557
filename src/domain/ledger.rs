//! A member's books: which partitions it owns, and which checkpoints wait to be acknowledged.
//!
//! A partition that is lost and regained has a new tenure. Others may have read and committed it in between, so
//! a checkpoint from the old tenure is stale, although the member owns the partition.

use std::collections::{BTreeSet, VecDeque};

use super::partition::{Commit, PerPartition, TopicPartition};

pub type Tenure = u64;

#[derive(Clone, Debug)]
pub struct Reached {
    pub partition: TopicPartition,
    pub tenure: Tenure,
    pub offset: i64,
    pub leader_epoch: Option<i32>,
}

#[derive(Default)]
pub struct Ledger {
    owned: PerPartition<Tenure>,
    tenures: Tenure,
    /// The checkpoints after the last acknowledged one, in order.
    pending: VecDeque<Checkpoint>,
    acknowledged: u64,
    acknowledged_records: u64,
    /// When the caller last had no records to acknowledge, or acknowledged some.
    waiting_since: Option<i64>,
}

struct Checkpoint {
    /// All that the stream had delivered.
    records: u64,
    /// Only the partitions that moved since the checkpoint before.
    moved: Vec<Reached>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Due {
    pub commits: PerPartition<Commit>,
    pub stale: Vec<TopicPartition>,
}

impl Ledger {
    pub fn assign(&mut self, partitions: &[TopicPartition]) -> Tenure {
        self.tenures += 1;
        self.owned.extend(partitions.iter().map(|partition| (partition.clone(), self.tenures)));
        self.tenures
    }

    pub fn revoke(&mut self, partitions: &[TopicPartition]) {
        for partition in partitions {
            self.owned.remove(partition);
        }
    }

    /// Returns the new checkpoint's number, from 1.
    pub fn checkpoint(&mut self, records: u64, moved: Vec<Reached>, now: i64) -> u64 {
        if records > self.acknowledged_records {
            self.waiting_since.get_or_insert(now);
        }
        self.pending.push_back(Checkpoint { records, moved });
        self.acknowledged + self.pending.len() as u64
    }

    /// What acknowledging this checkpoint and all before it commits; `None` if there never was one such.
    pub fn due(&self, number: u64) -> Option<Due> {
        let count = self.unsettled_up_to(number)?;
        let (mut commits, mut stale) = (PerPartition::new(), BTreeSet::new());
        for reached in self.pending.iter().take(count).flat_map(|checkpoint| &checkpoint.moved) {
            if self.owned.get(&reached.partition) == Some(&reached.tenure) {
                commits.insert(reached.partition.clone(), Commit::own(reached.offset, reached.leader_epoch));
            } else {
                stale.insert(reached.partition.clone());
            }
        }
        Some(Due { commits, stale: stale.into_iter().collect() })
    }

    /// Kafka has what was due for this checkpoint.
    pub fn settle(&mut self, number: u64, now: i64) {
        let count = self.unsettled_up_to(number).unwrap_or(0);
        let last = self.pending.drain(..count).next_back();
        if let Some(last) = last {
            (self.acknowledged, self.acknowledged_records) = (number, last.records);
            self.waiting_since =
                self.pending.back().is_some_and(|later| later.records > last.records).then_some(now);
        }
    }

    pub fn acknowledged_records(&self) -> u64 {
        self.acknowledged_records
    }

    pub fn pending_checkpoints(&self) -> usize {
        self.pending.len()
    }

    /// For how long records have waited without the caller acknowledging any.
    pub fn silence_ms(&self, now: i64) -> i64 {
        self.waiting_since.map_or(0, |since| now - since)
    }

    fn unsettled_up_to(&self, number: u64) -> Option<usize> {
        let count = usize::try_from(number.saturating_sub(self.acknowledged)).ok()?;
        (number > 0 && count <= self.pending.len()).then_some(count)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[derive(Clone, Debug)]
    enum Event {
        Deliver(i32),
        Rebalance(i32),
        Acknowledge(u64),
    }

    fn events() -> impl Strategy<Value = Vec<Event>> {
        let event = prop_oneof![
            4 => (0..3).prop_map(Event::Deliver),
            1 => (0..3).prop_map(Event::Rebalance),
            2 => (0..30_u64).prop_map(Event::Acknowledge),
        ];
        prop::collection::vec(event, 0..60)
    }

    proptest! {
        #![proptest_config(crate::domain::seeded(256))]

        /// Each delivery is one record and one checkpoint; a rebalance starts the partition again at its commit.
        #[test]
        fn a_commit_never_passes_an_unacknowledged_record_and_never_goes_back(events in events()) {
            let at = |partition| TopicPartition::new("orders", partition);
            let mut ledger = Ledger::default();
            let mut tenures = [ledger.assign(&[at(0), at(1), at(2)]); 3];
            let (mut positions, mut commits, mut delivered) = ([0_i64; 3], [0_i64; 3], Vec::new());
            for event in events {
                match event {
                    Event::Deliver(partition) => {
                        let index = partition as usize;
                        delivered.push((partition, positions[index]));
                        positions[index] += 1;
                        let moved = vec![Reached { partition: at(partition), tenure: tenures[index], offset: positions[index], leader_epoch: None }];
                        prop_assert_eq!(ledger.checkpoint(delivered.len() as u64, moved, 0), delivered.len() as u64);
                    }
                    Event::Rebalance(partition) => {
                        ledger.revoke(&[at(partition)]);
                        tenures[partition as usize] = ledger.assign(&[at(partition)]);
                        positions[partition as usize] = commits[partition as usize];
                    }
                    Event::Acknowledge(number) => {
                        let due = ledger.due(number);
                        prop_assert_eq!(due.is_some(), (1..=delivered.len() as u64).contains(&number));
                        for (partition, commit) in due.unwrap_or_default().commits {
                            let old = std::mem::replace(&mut commits[partition.partition as usize], commit.offset);
                            prop_assert!(old < commit.offset);
                            let processed = &delivered[..number as usize];
                            prop_assert!((0..commit.offset).all(|offset| processed.contains(&(partition.partition, offset))));
                        }
                        ledger.settle(number, 0);
                    }
                }
            }
        }
    }

    #[test]
    fn silence_counts_from_the_first_waiting_record_or_the_last_acknowledgement() {
        let mut ledger = Ledger::default();
        ledger.checkpoint(0, vec![], 100);
        assert_eq!(ledger.silence_ms(500), 0);
        ledger.checkpoint(5, vec![], 1000);
        ledger.checkpoint(9, vec![], 2000);
        assert_eq!(ledger.silence_ms(3000), 2000);
        ledger.settle(2, 3000);
        assert_eq!(ledger.silence_ms(3500), 500);
        ledger.settle(3, 4000);
        assert_eq!(ledger.silence_ms(9000), 0);
    }
}
