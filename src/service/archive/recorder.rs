//! Samples all groups' commits and their logs' ends into the history topic.
//!
//! Every replica runs this. The one that stored the last sample takes the next when it is due. The others wait half
//! as long again, so they step in only if it does not.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use prometheus_client::metrics::gauge::Gauge;

use super::follower::Follower;
use super::history_topic::{HistoryTopic, partition_of};
use crate::domain::error::{Code, Result};
use crate::domain::group::GroupKind;
use crate::domain::lag::TopicLogs;
use crate::domain::partition::{Commit, PerPartition};
use crate::domain::past::{Chain, Name, SHARDS, Snapshot, shard_of};
use crate::service::lag::{Logs, Monitor};
use crate::service::now_ms;

pub struct Recorder {
    history: Arc<HistoryTopic>,
    monitor: Arc<Monitor>,
    is_up: Gauge,
    follower: Option<Follower>,
    has_checked_retention: bool,
}

impl Recorder {
    pub fn new(history: Arc<HistoryTopic>, monitor: Arc<Monitor>, is_up: Gauge) -> Self {
        Self { history, monitor, is_up, follower: None, has_checked_retention: false }
    }

    pub async fn run(mut self) {
        loop {
            let outcome = self.round().await;
            self.monitor.recalled.cancel();
            self.is_up.set(outcome.is_ok().into());
            let failure = outcome.as_ref().err();
            let last = std::mem::replace(&mut *self.history.failure.lock().unwrap(), failure.cloned());
            if let Some(error) = failure.filter(|error| last.is_none_or(|last| last.code != error.code)) {
                let cluster = self.monitor.cluster.name();
                tracing::warn!(cluster, %error, "the recorder has failed, so the history has a gap until it works again");
            }
            tokio::time::sleep(outcome.unwrap_or(self.history.every)).await;
        }
    }

    /// Takes a sample unless another replica has. Returns the time until the next round.
    async fn round(&mut self) -> Result<Duration> {
        let (history, monitor) = (&self.history, &self.monitor);
        let topic = history.journal.topic().await?;
        if self.follower.take_if(|follower| !follower.follows(&topic)).is_some() {
            self.has_checked_retention = false;
        }
        let follower = self.follower.get_or_insert_with(|| Follower::new(topic));
        let news = follower.catch_up(history, monitor).await?;
        monitor.recalled.cancel();
        // Only now is it known not to be somebody else's.
        if !std::mem::replace(&mut self.has_checked_retention, true)
            && let Err(error) = history.extend_retention().await
        {
            tracing::warn!(topic = history.name, %error, "the history topic may keep less than --history asks for");
        }
        if let Some(taken) = news {
            return Ok(pause(history.every, taken, false));
        }

        let snapshots = sweep(monitor, &follower.chains).await?;
        let taken = snapshots[0].taken.clone();
        let write = |(shard, (snapshot, chain)): (u8, (Snapshot, &Chain))| {
            let groups: BTreeSet<_> = snapshot.series.keys().filter_map(|name| name.group.clone()).collect();
            let mut frame = chain.next_frame(shard, snapshot, uuid::Uuid::new_v4().as_u64_pair().1);
            if frame.is_first() {
                let memory =
                    |group: Arc<str>| monitor.memory(&group, taken.start).map(|memory| (group, memory));
                frame.memories = groups.into_iter().filter_map(memory).collect();
            }
            // Without a key, a compacted topic refuses it, where it would otherwise lose it later.
            history.journal.append(partition_of(shard, &follower.topic), None, Some(&frame.encode()))
        };
        try_join_all((0..).zip(snapshots.into_iter().zip(&follower.chains)).map(write)).await?;
        let latest = follower.catch_up(history, monitor).await?.unwrap_or(taken.clone());
        Ok(pause(history.every, latest.clone(), latest == taken))
    }
}

/// Until the sample after one that was `taken` then is this replica's to take.
fn pause(every: Duration, taken: Range<i64>, was_own: bool) -> Duration {
    let millis = |range: Range<i64>| Duration::from_millis((range.end - range.start).max(0).unsigned_abs());
    let due = if was_own { every } else { every + every / 2 + 2 * millis(taken.clone()) };
    due.saturating_sub(millis(taken.start..now_ms()))
}

/// One snapshot for each shard.
async fn sweep(monitor: &Monitor, chains: &[Chain]) -> Result<Vec<Snapshot>> {
    let began = now_ms();
    let (listed, gap) = monitor.cluster.list_groups().await?;
    // A share group's start offset does not part what it has consumed from the rest.
    let listed = listed.into_iter().filter(|group| group.kind != GroupKind::Share).map(|group| group.name);
    // A list can miss a group, so commits count as removed only once their coordinator says so.
    let names: BTreeSet<_> = listed.chain(chains.iter().flat_map(Chain::groups).cloned()).collect();
    let groups = monitor.cluster.commits_of_groups(names.into_iter().collect(), None).await?;
    let empty = Snapshot { taken: began..now_ms() + 1, lacks_groups: gap.is_some(), ..Snapshot::default() };

    let topics: BTreeSet<_> =
        groups.values().flatten().flat_map(|commits| commits.keys()).map(|at| &at.topic).collect();
    let logs = monitor.logs(topics.into_iter().cloned().collect::<Vec<_>>()).await?;
    let mut snapshots = vec![empty; SHARDS.into()];
    for (group, commits) in groups {
        let snapshot = &mut snapshots[usize::from(shard_of(&group))];
        if commits.ok().and_then(|commits| add(snapshot, &group, &commits, &logs)).is_none() {
            snapshot.unknown.insert(group);
        }
    }
    Ok(snapshots)
}

/// `None` if one of the group's topics could not be described.
fn add(snapshot: &mut Snapshot, group: &Arc<str>, commits: &PerPartition<Commit>, logs: &Logs) -> Option<()> {
    for commits in Vec::from_iter(commits).chunk_by(|(one, _), (next, _)| one.topic == next.topic) {
        let TopicLogs { topic, logs } = match &logs[&commits[0].0.topic] {
            // A deleted topic's commits are about to go too.
            Err(error) if error.code == Code::TopicNotFound => continue,
            described => described.as_ref().ok()?,
        };
        let mut offsets = vec![None; logs.len()];
        for (at, commit) in commits {
            // The broker that described the topic may not have heard that it has grown.
            offsets.resize(offsets.len().max(usize::try_from(at.partition).ok()? + 1), None);
            offsets[at.partition as usize] = Some(commit.offset);
        }
        let name = Name { group: None, topic: topic.name.clone(), topic_id: topic.id.clone() };
        snapshot.series.insert(Name { group: Some(group.clone()), ..name.clone() }, offsets);
        snapshot
            .series
            .entry(name)
            .or_insert_with(|| logs.iter().map(|log| Some(log.as_ref().ok()?.end)).collect());
    }
    Some(())
}
