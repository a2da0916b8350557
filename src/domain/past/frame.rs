//! The records of the history topic. They are a stored format: every later release must read them, so no type that a
//! `Frame` holds may change unless `VERSION` goes up with a migration.
//!
//! A frame holds one sample of one shard of the groups, as what has changed since the frame before it in its chain.
//! The first of a chain starts from nothing. A frame counts only if it is the next of the chain that began last, so
//! replicas need no leader: of two that write at once, every reader drops the same one.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Row, Sample};
use crate::domain::lag::Memory;
use crate::domain::partition::TopicPartition;

const MAGIC: &[u8] = b"kafspan/history/";
const VERSION: u8 = 1;
/// A reader has to go back this many frames at most.
pub const LONGEST_CHAIN: u32 = 64;
/// Groups are spread over so many, so that one group's past is a fraction of the topic.
pub const SHARDS: u8 = 8;
/// In a series: no commit, or an end that could not be asked.
const NONE: i64 = -1;

pub fn shard_of(group: &str) -> u8 {
    (twox_hash::XxHash32::oneshot(0, group.as_bytes()) % u32::from(SHARDS)) as u8
}

/// Of a series, which has one offset for each partition of a topic.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Name {
    /// Whose commits they are. `None` for the ends of the log.
    pub group: Option<Arc<str>>,
    pub topic: Arc<str>,
    pub topic_id: Arc<str>,
}

/// What one sweep found of one shard.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    pub taken: Range<i64>,
    /// The list of groups was not whole.
    pub lacks_groups: bool,
    /// Groups that could not be asked.
    pub unknown: BTreeSet<Arc<str>>,
    pub series: BTreeMap<Name, Vec<Option<i64>>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Frame {
    pub shard: u8,
    chain: u64,
    number: u32,
    pub taken: Range<i64>,
    lacks_groups: bool,
    unknown: BTreeSet<Arc<str>>,
    /// Series that are new in the chain. They take the next numbers.
    names: Vec<Name>,
    /// By a series' number, what to add to each of its offsets. The series also takes that length.
    changes: Vec<(u32, Vec<i64>)>,
    /// Only in the first of a chain: what older frames have taught about stalls and rhythms.
    pub memories: Vec<(Arc<str>, Memory)>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Unreadable {
    /// No release of kafspan wrote it.
    Foreign,
    /// A later one did.
    Later,
}

impl Frame {
    pub fn encode(&self) -> Vec<u8> {
        postcard::to_extend(self, [MAGIC, &[VERSION]].concat()).expect("a vector takes any frame")
    }

    pub fn decode(value: Option<&[u8]>) -> Result<Self, Unreadable> {
        let rest = value.and_then(|value| value.strip_prefix(MAGIC)).ok_or(Unreadable::Foreign)?;
        postcard::from_bytes(rest.strip_prefix(&[VERSION]).ok_or(Unreadable::Later)?)
            .or(Err(Unreadable::Later))
    }

    pub fn is_first(&self) -> bool {
        self.number == 0
    }
}

/// One shard, as of the last frame that counted.
#[derive(Clone, Debug, Default)]
pub struct Chain {
    /// That frame, less what has gone into the rest.
    last: Option<Frame>,
    numbers: BTreeMap<Name, u32>,
    series: Vec<Vec<i64>>,
}

impl Chain {
    /// Returns whether the frame counts.
    pub fn apply(&mut self, mut frame: Frame) -> bool {
        let place = |frame: &Frame| (frame.chain, frame.number);
        if frame.is_first() {
            *self = Self::default();
        } else if self.last.as_ref().map(place) != Some((frame.chain, frame.number - 1)) {
            return false;
        }
        for name in std::mem::take(&mut frame.names) {
            self.numbers.insert(name, self.series.len() as u32);
            self.series.push(Vec::new());
        }
        for (number, changes) in std::mem::take(&mut frame.changes) {
            let Some(offsets) = self.series.get_mut(number as usize) else { continue };
            offsets.resize(changes.len(), NONE);
            offsets
                .iter_mut()
                .zip(changes)
                .for_each(|(offset, change)| *offset = offset.wrapping_add(change));
        }
        self.last = Some(frame);
        true
    }

    /// The frame that stores `snapshot`. If that has to begin a new chain, the chain gets `new_id`.
    pub fn next_frame(&self, shard: u8, snapshot: Snapshot, new_id: u64) -> Frame {
        let (empty, last) = (Self::default(), self.last.as_ref().filter(|it| it.number + 1 < LONGEST_CHAIN));
        let (base, (chain, number)) =
            last.map_or((&empty, (new_id, 0)), |last| (self, (last.chain, last.number + 1)));
        let Snapshot { taken, lacks_groups, unknown, series } = snapshot;
        let gone = base.numbers.iter().filter(|&(name, &number)| {
            !base.series[number as usize].is_empty()
                && !series.contains_key(name)
                && name.group.as_ref().is_none_or(|group| !unknown.contains(group))
        });
        let (mut names, mut changes): (_, Vec<_>) =
            (Vec::new(), gone.map(|(_, &number)| (number, Vec::new())).collect());
        for (name, offsets) in series {
            let number = base.numbers.get(&name).copied().unwrap_or_else(|| {
                names.push(name);
                (base.series.len() + names.len() - 1) as u32
            });
            let before = base.series.get(number as usize).map_or(&[][..], Vec::as_slice);
            let change = |(index, offset): (usize, Option<i64>)| {
                offset.unwrap_or(NONE).wrapping_sub(*before.get(index).unwrap_or(&NONE))
            };
            let change: Vec<_> = offsets.into_iter().enumerate().map(change).collect();
            if change.len() != before.len() || change.iter().any(|&change| change != 0) {
                changes.push((number, change));
            }
        }
        Frame { shard, chain, number, taken, lacks_groups, unknown, names, changes, memories: Vec::new() }
    }

    /// The groups that have commits, or may have.
    pub fn groups(&self) -> BTreeSet<&Arc<str>> {
        let filled = self.numbers.iter().filter(|&(_, &number)| !self.series[number as usize].is_empty());
        let unknown = self.last.iter().flat_map(|last| &last.unknown);
        filled.filter_map(|(name, _)| name.group.as_ref()).chain(unknown).collect()
    }

    /// `None` if the last sweep did not learn where the group stood.
    pub fn sample(&self, group: &Arc<str>) -> Option<Sample> {
        let last = self.last.as_ref().filter(|last| !last.unknown.contains(group))?;
        let first = Name { group: Some(group.clone()), topic: Arc::default(), topic_id: Arc::default() };
        let (mut rows, mut partly_committed) = (Vec::new(), Vec::new());
        for (name, &number) in self.numbers.range(&first..).take_while(|(name, _)| name.group == first.group)
        {
            let ends = self.numbers.get(&Name { group: None, ..name.clone() });
            let ends = ends.map_or(&[][..], |&number| &self.series[number as usize]);
            let offsets = &self.series[number as usize];
            let lacks_commit = |partition: usize| offsets.get(partition).is_none_or(|&offset| offset < 0);
            if ends.iter().enumerate().any(|(partition, &end)| end > 0 && lacks_commit(partition)) {
                partly_committed.push(name.topic.clone());
            }
            let commits = offsets.iter().enumerate().filter(|(_, offset)| **offset >= 0);
            rows.extend(commits.map(|(partition, &committed)| Row {
                at: TopicPartition::new(name.topic.clone(), partition as i32),
                topic_id: Some(name.topic_id.clone()),
                committed,
                end: ends.get(partition).copied().filter(|&end| end >= 0),
            }));
        }
        (!rows.is_empty() || !last.lacks_groups).then(|| Sample {
            taken: last.taken.clone(),
            rows,
            partly_committed,
        })
    }
}
