//! The one way in which commits are written from outside a group: under its lock, and then read back.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use tokio::sync::OwnedMutexGuard;

use crate::domain::error::{Error, Result};
use crate::domain::partition::{Commit, PerPartition};
use crate::kafka::Cluster;

type GroupLock = tokio::sync::Mutex<()>;

/// Keeps this replica's writes to one group from interleaving.
#[derive(Default)]
pub struct GroupLocks(Mutex<HashMap<(String, String), Weak<GroupLock>>>);

/// The right to write to one group. Read the commits that a write depends on only while holding it.
pub struct GroupWriter {
    cluster: Arc<Cluster>,
    group: String,
    _turn: OwnedMutexGuard<()>,
}

pub struct Written {
    /// What Kafka said against each partition that it did not confirm. After a timeout it may still have it.
    pub refusals: PerPartition<Error>,
    /// The commits on the written partitions as they were read back.
    pub stored: Result<PerPartition<Commit>>,
}

impl GroupLocks {
    pub async fn writer(&self, cluster: &Arc<Cluster>, group: &str) -> GroupWriter {
        let lock = {
            let mut locks = self.0.lock().unwrap();
            locks.retain(|_, lock| lock.strong_count() > 0);
            let slot = locks.entry((cluster.name().to_owned(), group.to_owned())).or_default();
            let lock = slot.upgrade().unwrap_or_default();
            *slot = Arc::downgrade(&lock);
            lock
        };
        GroupWriter { cluster: cluster.clone(), group: group.to_owned(), _turn: lock.lock_owned().await }
    }
}

impl GroupWriter {
    /// `None` removes a commit. Run it through `Shutdown::shielded`, so that a caller who hangs up cannot cut it short.
    pub async fn write(&self, wanted: &PerPartition<Option<Commit>>) -> Written {
        let commits = wanted.iter().filter_map(|(at, commit)| Some((at.clone(), commit.clone()?))).collect();
        let removals: Vec<_> =
            wanted.iter().filter(|(_, commit)| commit.is_none()).map(|(at, _)| at.clone()).collect();
        let mut outcomes = self.cluster.alter_commits(&self.group, &commits).await;
        // Kafka lets commits be removed under some groups with members, so a refused write stops that too.
        match outcomes.values().find_map(|outcome| outcome.clone().err()) {
            Some(refusal) => outcomes.extend(removals.into_iter().map(|at| (at, Err(refusal.clone())))),
            None => outcomes.extend(self.cluster.delete_commits(&self.group, &removals).await),
        }
        let partitions: Vec<_> = wanted.keys().cloned().collect();
        Written {
            refusals: outcomes.into_iter().filter_map(|(at, outcome)| Some((at, outcome.err()?))).collect(),
            stored: self.cluster.commits(&self.group, Some(&partitions)).await,
        }
    }
}
