//! The search of `__consumer_offsets` against a model of that log, its coordinator and its cleaner.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use futures_util::FutureExt;
use proptest::collection::vec;
use proptest::prelude::*;

use super::exact::{Source, trace};
use crate::domain::error::Result;
use crate::domain::partition::{Commit, TopicPartition};
use crate::domain::past::{Account, Consumed, PastCommit, Side, Wanted, Window};
use crate::kafka::LogEntry;

const KEYS: usize = 3;

/// Each is stamped with its own offset.
#[derive(Clone, Copy, Debug)]
enum Slot {
    Commit { key: usize, value: Option<i64>, producer: Option<i64> },
    Marker { producer: i64, is_abort: bool },
    OtherGroup,
}

fn slots() -> impl Strategy<Value = Vec<Slot>> {
    let commit = |(key, value, producer)| Slot::Commit { key, value, producer };
    let slot = prop_oneof![
        5 => (0..KEYS, (0..20_i64).prop_map(Some), prop::option::weighted(0.4, 0..2_i64)).prop_map(commit),
        1 => (0..KEYS, Just(None), Just(None)).prop_map(commit),
        2 => (0..2_i64, prop::bool::weighted(0.3)).prop_map(|(producer, is_abort)| Slot::Marker { producer, is_abort }),
        2 => Just(Slot::OtherGroup),
    ];
    vec(slot, 0..40)
}

/// The offset from which the commit at `offset` counts, if it ever does.
fn settled_at(log: &[Slot], offset: usize) -> Option<usize> {
    let Slot::Commit { producer: Some(own), .. } = log[offset] else { return Some(offset) };
    let ends = |slot: &Slot| matches!(*slot, Slot::Marker { producer, .. } if producer == own);
    let marker = offset + log[offset..].iter().position(ends)?;
    matches!(log[marker], Slot::Marker { is_abort: false, .. }).then_some(marker)
}

/// The record that the coordinator would have answered from at `time`, and its value.
fn in_force(log: &[Slot], wanted: usize, time: i64) -> Option<(usize, Option<i64>)> {
    (0..log.len()).rev().find_map(|offset| match log[offset] {
        Slot::Commit { key, value, .. } if key == wanted => {
            settled_at(log, offset).filter(|&settled| settled as i64 <= time).map(|_| (offset, value))
        }
        _ => None,
    })
}

fn truth(log: &[Slot], key: usize, time: i64) -> Option<i64> {
    in_force(log, key, time)?.1
}

/// What a cleaner removes that has looked at all below `point`, oldest first. It stops at an open transaction.
fn removable(log: &[Slot], point: usize, drops_tombstones: bool) -> Vec<usize> {
    let is_open = |&offset: &usize| {
        let Slot::Commit { producer: Some(own), .. } = log[offset] else { return false };
        !log[offset..].iter().any(|slot| matches!(*slot, Slot::Marker { producer, .. } if producer == own))
    };
    let point = (0..point).find(is_open).unwrap_or(point);
    let counts = |offset: &usize| settled_at(log, *offset).is_some();
    let key_at = |offset: usize| if let Slot::Commit { key, .. } = log[offset] { Some(key) } else { None };
    let latest: HashMap<_, _> = (0..point).filter(counts).map(|offset| (key_at(offset), offset)).collect();
    let goes = |&offset: &usize| match log[offset] {
        Slot::Marker { .. } => false,
        Slot::Commit { value: None, .. } if drops_tombstones => true,
        _ => latest.get(&key_at(offset)) != Some(&offset),
    };
    (0..point).filter(goes).collect()
}

struct Model {
    log: Vec<Slot>,
    removable: Vec<usize>,
    /// How many of those are gone, and how many more go each time that a reader passes an entry.
    progress: RefCell<(usize, Vec<usize>)>,
}

impl Model {
    fn has(&self, offset: i64) -> bool {
        !self.removable.iter().take(self.progress.borrow().0).any(|&gone| gone as i64 == offset)
    }
}

fn at(key: usize) -> TopicPartition {
    TopicPartition::new("orders", key as i32)
}

impl Source for &Model {
    fn end(&self) -> i64 {
        self.log.len() as i64
    }

    async fn offset_after(&self, time: i64) -> Result<i64> {
        Ok(((time + 1).max(0)..self.end()).find(|&offset| self.has(offset)).unwrap_or(self.end()))
    }

    async fn read(&mut self, offsets: Range<i64>, mut visit: impl FnMut(LogEntry<'_>)) -> Result<()> {
        let mut next = offsets.start;
        for offset in offsets.clone().filter(|&offset| self.has(offset)) {
            if std::mem::replace(&mut next, offset + 1) < offset {
                visit(LogEntry::Gap { end: offset, time: Some(offset) });
            }
            match self.log[offset as usize] {
                Slot::Commit { key, value, producer } => {
                    let commit = value.map(|offset| PastCommit {
                        commit: Commit { offset, ..Commit::default() },
                        topic_id: Some("id".into()),
                    });
                    visit(LogEntry::Commit { offset, time: offset, producer, key, at: &at(key), commit });
                }
                Slot::Marker { producer, is_abort } => {
                    visit(LogEntry::Marker { time: offset, producer, is_abort })
                }
                Slot::OtherGroup => {}
            }
            let (gone, steps) = &mut *self.progress.borrow_mut();
            *gone += steps.pop().unwrap_or(0);
        }
        if next < offsets.end {
            visit(LogEntry::Gap { end: offsets.end, time: None });
        }
        Ok(())
    }

    async fn still_has(&self, offsets: &[i64]) -> Result<bool> {
        Ok(offsets.iter().all(|&offset| self.has(offset)))
    }
}

fn account(model: &Model, window: Window) -> Account {
    let (all, now) = (BTreeSet::from_iter((0..KEYS).map(at)), model.log.len() as i64);
    let present = (0..KEYS).filter(|&key| truth(&model.log, key, now).is_some()).map(at).collect();
    let exact =
        trace(|| async { Ok(model) }, window, Wanted::Partitions(&all), &present).now_or_never().unwrap();
    Account { exact, sampled: None }
}

fn offset_known(account: &Account, key: usize, side: Side) -> Option<Option<i64>> {
    Some(account.stood(&at(key), side)?.commit.map(|it| it.commit.offset))
}

proptest! {
    #![proptest_config(crate::domain::seeded(2048))]

    #[test]
    fn a_whole_log_gives_every_commit_and_every_jump(log in slots(), from in -1..40_i64, length in 0..40_i64) {
        let model = Model { log, removable: Vec::new(), progress: RefCell::default() };
        let account = account(&model, Window::whole(from, from + length));
        for key in 0..KEYS {
            let commits: Vec<_> = (from..=from + length).map(|time| truth(&model.log, key, time)).collect();
            prop_assert_eq!(offset_known(&account, key, Side::Start), commits.first().copied());
            prop_assert_eq!(offset_known(&account, key, Side::End), commits.last().copied());
            let jump = commits.windows(2).position(|pair| pair[1] < pair[0]).map(|step| from + 1 + step as i64);
            prop_assert_eq!(account.first_jump([&at(key)]).map(|jump| jump.time), jump);
            let moves = || commits.windows(2).filter_map(|pair| Some(pair[0]?..pair[1]?));
            let consumed = (3..15).filter(|offset| moves().any(|moved| moved.contains(offset))).count();
            let may_be_more = commits.windows(2).any(|pair| pair[0].is_none() && pair[1] > Some(3));
            let expected = Consumed { offsets: consumed as i64, may_be_more, known_within_ms: 0 };
            prop_assert_eq!(account.consumed_among(&at(key), 3..15), Some(expected));
        }
    }

    #[test]
    fn a_log_that_is_being_compacted_gives_the_truth_or_nothing(
        log in slots(),
        point in any::<prop::sample::Index>(),
        drops_tombstones in any::<bool>(),
        progress in (0..30_usize, vec(prop_oneof![4 => Just(0), 1 => 0..20_usize], 0..40)),
        from in -1..40_i64,
        length in 0..20_i64,
    ) {
        let point = point.index(log.len() + 1);
        let model = Model { removable: removable(&log, point, drops_tombstones), log, progress: progress.into() };
        let account = account(&model, Window::whole(from, from + length));
        for key in 0..KEYS {
            for (side, time) in [(Side::Start, from), (Side::End, from + length)] {
                match offset_known(&account, key, side) {
                    Some(offset) => prop_assert_eq!(offset, truth(&model.log, key, time), "{} {:?}", key, side),
                    // Only what the cleaner has got to, or the lack of a commit, may be unknown.
                    None => {
                        let survivor = in_force(&model.log, key, from).filter(|it| !model.removable.contains(&it.0));
                        prop_assert_eq!(survivor.and_then(|(_, value)| value), None);
                    }
                }
            }
            let went_back = (from..from + length).any(|time| truth(&model.log, key, time + 1) < truth(&model.log, key, time));
            if offset_known(&account, key, Side::Start).is_some() {
                prop_assert_eq!(account.first_jump([&at(key)]).is_some(), went_back);
            }
        }
    }
}
