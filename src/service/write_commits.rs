//! The one way in which commits are written from outside a group: under its lock, and then read back.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use tokio::sync::OwnedMutexGuard;

use super::Service;
use super::jobs::Turn;
use crate::domain::error::{Error, Result};
use crate::domain::group::GroupKind;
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
    /// Among replicas. It is given up before the lock, so that this replica's next claim follows its deletion.
    turn: Option<Turn>,
    _lock: OwnedMutexGuard<()>,
}

pub struct Written {
    /// What Kafka said against each partition that it did not confirm. After a timeout it may still have it.
    pub refusals: PerPartition<Error>,
    /// The commits on the written partitions as they were read back.
    pub stored: Result<PerPartition<Commit>>,
}

impl Service {
    pub(super) async fn group_writer(&self, cluster: &Arc<Cluster>, group: &str) -> Result<GroupWriter> {
        let lock = {
            let mut locks = self.group_locks.0.lock().unwrap();
            locks.retain(|_, lock| lock.strong_count() > 0);
            let slot = locks.entry((cluster.name().to_owned(), group.to_owned())).or_default();
            let lock = slot.upgrade().unwrap_or_default();
            *slot = Arc::downgrade(&lock);
            lock
        };
        let lock = lock.lock_owned().await;
        let turn = self.jobs.turn(cluster.name(), group, cluster.timeout()).await.map_err(|error| Error {
            detail: format!(
                "Nothing was written, since replicas take turns through the state topic. {error}"
            ),
            ..error
        })?;
        Ok(GroupWriter { cluster: cluster.clone(), group: group.to_owned(), turn, _lock: lock })
    }
}

impl GroupWriter {
    /// `None` removes a commit. An error means that nothing was sent. Run it through `Shutdown::shielded`, so that a
    /// caller who hangs up cannot cut it short.
    pub async fn write(
        &self,
        kind: Option<GroupKind>,
        wanted: &PerPartition<Option<Commit>>,
    ) -> Result<Written> {
        let Self { cluster, group, turn, .. } = self;
        turn.iter().try_for_each(|turn| turn.lasts(cluster.timeout()))?;
        let (outcomes, stored) = if kind == Some(GroupKind::Share) {
            let outcomes = cluster.alter_share_offsets(group, wanted).await;
            (outcomes, cluster.group_offsets(group, kind).await.map(|offsets| offsets.commits))
        } else {
            let outcomes = self.write_commits(wanted).await;
            (outcomes, cluster.commits(group, Some(&Vec::from_iter(wanted.keys().cloned()))).await)
        };
        let refusals = outcomes.into_iter().filter_map(|(at, outcome)| Some((at, outcome.err()?))).collect();
        Ok(Written { refusals, stored })
    }

    async fn write_commits(&self, wanted: &PerPartition<Option<Commit>>) -> PerPartition<Result<()>> {
        let commits = wanted.iter().filter_map(|(at, commit)| Some((at.clone(), commit.clone()?))).collect();
        let removals: Vec<_> =
            wanted.iter().filter(|(_, commit)| commit.is_none()).map(|(at, _)| at.clone()).collect();
        let mut outcomes = self.cluster.alter_commits(&self.group, &commits).await;
        // Kafka lets commits be removed under some groups with members, so a refused write stops that too.
        match outcomes.values().find_map(|outcome| outcome.clone().err()) {
            Some(refusal) => outcomes.extend(removals.into_iter().map(|at| (at, Err(refusal.clone())))),
            None => outcomes.extend(self.cluster.delete_commits(&self.group, &removals).await),
        }
        outcomes
    }
}
