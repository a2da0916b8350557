//! Keeps up with the history topic, whoever writes it, and tells the lag monitor of every sample.

use std::collections::BTreeMap;
use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use super::history_topic::{HistoryTopic, two_chains, used_partitions};
use crate::domain::error::Result;
use crate::domain::past::{Chain, Frame, SHARDS};
use crate::domain::topic::Topic;
use crate::service::lag::Monitor;
use crate::service::now_ms;
use crate::service::resolve::whole;

pub struct Follower {
    pub topic: Arc<Topic>,
    /// By shard.
    pub chains: [Chain; SHARDS as usize],
    /// By partition.
    positions: Vec<i64>,
}

impl Follower {
    pub fn new(topic: Arc<Topic>) -> Self {
        Self { positions: vec![0; used_partitions(&topic) as usize], chains: Default::default(), topic }
    }

    pub fn follows(&self, topic: &Topic) -> bool {
        self.topic.id == topic.id && used_partitions(&self.topic) == used_partitions(topic)
    }

    /// Returns when the latest sample that is new to it was taken. The first shard stands for all.
    pub async fn catch_up(
        &mut self,
        history: &HistoryTopic,
        monitor: &Monitor,
    ) -> Result<Option<Range<i64>>> {
        let partitions = &self.topic.all_partitions()[..self.positions.len()];
        let mut ranges = Vec::new();
        for ((at, log), &position) in
            whole(monitor.cluster.logs(partitions).await?)?.iter().zip(&self.positions)
        {
            // Older frames are summed up in the memories of these. An unclean election may have cut the log.
            let recent = (log.end - two_chains(&self.topic)).max(log.start);
            ranges.push((
                at.partition,
                if position > log.end { recent } else { position.max(recent) }..log.end,
            ));
        }
        let (mut latest, chains) = (None, &mut self.chains);
        let visit = |frame: Option<Frame>| {
            match frame {
                Some(frame) => latest = take(frame, chains, monitor).or(latest.take()),
                // A later release is recording, and this one is not to break its chains.
                None => latest = Some(now_ms()..now_ms()),
            }
            ControlFlow::Continue(())
        };
        history.read(&self.topic, ranges.clone(), visit).await?;
        self.positions = ranges.into_iter().map(|(_, offsets)| offsets.end).collect();
        Ok(latest)
    }
}

/// Returns when it was taken, if it counts and is of the first shard.
fn take(mut frame: Frame, chains: &mut [Chain], monitor: &Monitor) -> Option<Range<i64>> {
    let (shard, taken) = (frame.shard, frame.taken.clone());
    let memories = BTreeMap::from_iter(std::mem::take(&mut frame.memories));
    let chain = chains.get_mut(usize::from(shard))?;
    chain.apply(frame).then_some(())?;
    for group in chain.groups() {
        chain.sample(group).inspect(|sample| monitor.observe(group, sample, memories.get(group)));
    }
    (shard == 0).then_some(taken)
}
