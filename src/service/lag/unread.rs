//! First unread records. Finding one means fetching it, so each is remembered.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use lru::LruCache;

use crate::domain::error::Result;
use crate::domain::lag::{Claim, Unread, in_turn};
use crate::domain::partition::Isolation;
use crate::domain::topic::{Log, OffsetAndTimestamp, Topic};
use crate::kafka::{Cluster, FirstRecord, Probe};

const MOST_REMEMBERED: NonZeroUsize = NonZeroUsize::new(250_000).unwrap();
/// Compaction can take a record away, so one found this long ago is looked for again, if probes are to spare.
const TRUSTED_FOR: Duration = Duration::from_secs(60);

/// Where a group would read next.
pub struct Spot<'a> {
    pub topic: &'a Arc<Topic>,
    pub partition: i32,
    pub from: i64,
    pub log: Log,
}

/// Topic id, partition and offset.
type Key = (Arc<str>, i32, i64);

#[derive(Clone, Copy)]
struct Finding {
    unread: Unread,
    log: Log,
    /// Of an open transaction, which may yet be aborted.
    is_pending: bool,
    made: Instant,
}

pub struct FirstUnread {
    cluster: Arc<Cluster>,
    findings: Mutex<LruCache<Key, Finding>>,
}

impl Spot<'_> {
    fn key(&self) -> Key {
        (self.topic.id.clone(), self.partition, self.from)
    }

    fn probe(&self, from: i64) -> Probe {
        Probe { topic: self.topic.clone(), partition: self.partition, from, log: self.log, not_before: None }
    }
}

impl Finding {
    fn holds_for(&self, log: &Log) -> bool {
        match self.unread {
            Unread::Nothing => log.end == self.log.end,
            Unread::Record(_) if self.is_pending => log.last_stable == self.log.last_stable,
            Unread::Record(record) => record.offset < log.end,
        }
    }
}

impl FirstUnread {
    pub fn new(cluster: Arc<Cluster>) -> Self {
        Self { cluster, findings: Mutex::new(LruCache::sparse(MOST_REMEMBERED)) }
    }

    pub async fn find(&self, spots: &[Spot<'_>]) -> Vec<Result<Unread>> {
        self.find_some(spots, usize::MAX, |_| Default::default()).await.into_iter().flatten().collect()
    }

    /// One answer for each spot, or `None` where it would have taken more than `most_probes`. `want` gives the claim
    /// and the lag of the spot at a place.
    pub async fn find_some(
        &self,
        spots: &[Spot<'_>],
        most_probes: usize,
        want: impl Fn(usize) -> (Claim, Option<i64>),
    ) -> Vec<Option<Result<Unread>>> {
        let known: Vec<_> = {
            let mut findings = self.findings.lock().unwrap();
            let recall =
                |spot: &Spot| findings.get(&spot.key()).copied().filter(|found| found.holds_for(&spot.log));
            spots.iter().map(recall).collect()
        };
        let now = Instant::now();
        let mut due: Vec<_> = (0..spots.len()).filter(|&index| known[index].is_none()).collect();
        if due.len() > most_probes {
            due = in_turn(&Vec::from_iter(due.iter().map(|&index| want(index))))
                .map(|place| due[place])
                .collect();
        }
        let made = |index: usize| known[index].map(|found| found.made);
        let mut old: Vec<_> = (0..spots.len())
            .filter(|&index| made(index).is_some_and(|made| now - made > TRUSTED_FOR))
            .collect();
        old.sort_by_key(|&index| made(index));
        due.extend(old);

        // Groups that stand at the same offset share a probe.
        let (mut chosen, mut probe_of) = (Vec::new(), HashMap::new());
        for spot in due.into_iter().map(|index| &spots[index]) {
            if chosen.len() == most_probes {
                break;
            }
            probe_of.entry(spot.key()).or_insert_with(|| {
                chosen.push(spot);
                chosen.len() - 1
            });
        }
        let probed = self.probe(&chosen).await;
        let answer = |(spot, known): (&Spot, Option<Finding>)| match known {
            Some(found) if now - found.made <= TRUSTED_FOR => Some(Ok(found.unread)),
            _ => probe_of
                .get(&spot.key())
                .map(|&index| probed[index].clone())
                .or(known.map(|it| Ok(it.unread))),
        };
        spots.iter().zip(known).map(answer).collect()
    }

    async fn probe(&self, spots: &[&Spot<'_>]) -> Vec<Result<Unread>> {
        let probes: Vec<_> = spots.iter().map(|spot| spot.probe(spot.from)).collect();
        let settled = self.cluster.first_records(&probes, Isolation::ReadCommitted).await;
        // What waits behind an open transaction has an age too.
        let behind = |spot: &Spot| spot.from.max(spot.log.last_stable);
        let held = spots
            .iter()
            .zip(&settled)
            .filter(|(_, first)| matches!(first, Ok(FirstRecord::BehindTransaction)));
        let probes: Vec<_> = held.map(|(spot, _)| spot.probe(behind(spot))).collect();
        let mut pending = self.cluster.first_records(&probes, Isolation::ReadUncommitted).await.into_iter();

        let (mut findings, made) = (self.findings.lock().unwrap(), Instant::now());
        let answer = |(spot, first): (&&Spot, Result<FirstRecord>)| {
            let first = first?;
            let unread = match first {
                FirstRecord::At(record) => Unread::Record(record),
                FirstRecord::NoneLeft => Unread::Nothing,
                FirstRecord::BehindTransaction => match pending.next().transpose()? {
                    Some(FirstRecord::At(record)) => Unread::Record(record),
                    _ => Unread::Record(OffsetAndTimestamp { offset: behind(spot), timestamp: None }),
                },
            };
            let is_pending = first == FirstRecord::BehindTransaction;
            findings.put(spot.key(), Finding { unread, log: spot.log, is_pending, made });
            Ok(unread)
        };
        spots.iter().zip(settled).map(answer).collect()
    }
}
