//! Offset look-ups, with an answer or an error for each partition.

use std::sync::Arc;

use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use kafka_protocol::messages::offset_for_leader_epoch_request::{
    OffsetForLeaderPartition, OffsetForLeaderTopic,
};
use kafka_protocol::messages::{ListOffsetsRequest, OffsetForLeaderEpochRequest};

use super::Cluster;
use super::error::{KafkaError, KafkaResult, Kind};
use super::messages::{by_partition, by_topic, isolation_level, known, millis};
use super::routing::{Answers, Broker, Policy};
use crate::domain::error::Result;
use crate::domain::partition::{Isolation, PerPartition, TopicPartition};
use crate::domain::topic::{Log, OffsetAndTimestamp};

/// In place of a time.
const LATEST: i64 = -1;
const EARLIEST: i64 = -2;
const MAX_TIMESTAMP: i64 = -3;

#[derive(Clone, Copy, Debug)]
pub enum OffsetQuery {
    /// The first record or marker stamped at or after these epoch milliseconds, open transactions included.
    Time(i64),
    /// The record or marker with the highest stamp. A broker that lacks KIP-734 finds none.
    MaxTimestamp,
}

/// Where a leader epoch ended.
#[derive(Clone, Copy, Debug)]
pub struct EpochEnd {
    /// Offsets from here on were written under a later leader. `None` if the broker cannot tell.
    pub offset: Option<i64>,
    /// The epoch of the leader that said so.
    pub as_of: Option<i32>,
}

/// Partitions, each with the leader epoch that its broker must be in.
type Fenced = [(TopicPartition, Option<i32>)];

impl Cluster {
    /// The extent of each partition. Fails as a whole only when no broker is reachable.
    pub async fn logs(&self, partitions: &[TopicPartition]) -> Result<PerPartition<Result<Log>>> {
        let ask = |broker: Arc<Broker>, partitions| async move {
            // Under one epoch, so that all three are of the same log.
            let fenced = self.fenced(partitions);
            let (starts, last_stables, ends) = tokio::try_join!(
                self.list_once(&broker, &fenced, EARLIEST, Isolation::ReadUncommitted),
                self.list_once(&broker, &fenced, LATEST, Isolation::ReadCommitted),
                self.list_once(&broker, &fenced, LATEST, Isolation::ReadUncommitted),
            )?;
            let mut bounds = [starts, last_stables, ends].map(PerPartition::from_iter);
            let log = |(at, leader_epoch): (TopicPartition, _)| {
                let [start, last_stable, end] = bounds.each_mut().map(|answers| {
                    let found = answers.remove(&at).transpose()?.flatten();
                    found.map(|found| found.offset).ok_or_else(KafkaError::left_out)
                });
                (at, (|| Ok(Log { leader_epoch, ..Log::new(start?, last_stable?, end?) }))())
            };
            Ok(fenced.into_iter().map(log).collect())
        };
        self.router.retry(partitions.to_vec(), Policy::LOOKUP, ask).await
    }

    pub async fn log(&self, at: &TopicPartition) -> Result<Log> {
        self.logs(std::slice::from_ref(at)).await?[at].clone()
    }

    /// The offset of the first entry stamped at or after `time`.
    pub async fn first_stamped(&self, at: &TopicPartition, time: i64) -> Result<Option<i64>> {
        let found =
            self.list_offsets(std::slice::from_ref(at), OffsetQuery::Time(time)).await?[at].clone()?;
        Ok(found.map(|found| found.offset))
    }

    /// Has a row for each partition asked; `None` where no record matches.
    pub async fn list_offsets(
        &self,
        partitions: &[TopicPartition],
        query: OffsetQuery,
    ) -> Result<PerPartition<Result<Option<OffsetAndTimestamp>>>> {
        let ask = |broker: Arc<Broker>, partitions| async move {
            let fenced = self.fenced(partitions);
            let time = match query {
                // Negative times are the protocol's sentinels.
                OffsetQuery::Time(time) => time.max(0),
                OffsetQuery::MaxTimestamp => MAX_TIMESTAMP,
            };
            match self.list_once(&broker, &fenced, time, Isolation::ReadUncommitted).await {
                Err(error) if error.kind == Kind::Unsupported && time == MAX_TIMESTAMP => {
                    Ok(fenced.into_iter().map(|(at, _)| (at, Ok(None))).collect())
                }
                listed => listed,
            }
        };
        self.router.retry(partitions.to_vec(), Policy::LOOKUP, ask).await
    }

    /// Where each of these leader epochs ended. An end below an offset that was seen under that epoch means that
    /// the log was truncated (KIP-320).
    pub async fn epoch_ends(&self, epochs: &PerPartition<i32>) -> Result<PerPartition<Result<EpochEnd>>> {
        let ask = |broker: Arc<Broker>, partitions| async move {
            let fenced = PerPartition::from_iter(self.fenced(partitions));
            let topics = by_topic(
                fenced.iter().map(|(at, current)| (at, (epochs[at], current))),
                |index, (epoch, current)| {
                    let asked =
                        OffsetForLeaderPartition::default().with_partition(index).with_leader_epoch(epoch);
                    asked.with_current_leader_epoch(current.unwrap_or(-1))
                },
                |name, partitions| {
                    OffsetForLeaderTopic::default().with_topic(name).with_partitions(partitions)
                },
            );
            // As a consumer, which needs only Describe on the topic.
            let request =
                OffsetForLeaderEpochRequest::default().with_replica_id((-1).into()).with_topics(topics);
            let ends = match broker.call(3..=4, |_| request).await {
                Err(error) if error.kind == Kind::Unsupported => {
                    fenced.keys().map(|at| (at.clone(), Ok(None))).collect()
                }
                answer => {
                    by_partition(answer?.topics.into_iter().map(|it| (it.topic, it.partitions)), |it| {
                        (it.partition, KafkaError::check(it.error_code).map(|()| known(it.end_offset)))
                    })
                }
            };
            let dated = |(at, offset): (TopicPartition, KafkaResult<_>)| {
                let as_of = fenced.get(&at).copied().flatten();
                (at, offset.map(|offset| EpochEnd { offset, as_of }))
            };
            Ok(ends.into_iter().map(dated).collect())
        };
        self.router.retry(epochs.keys().cloned().collect::<Vec<_>>(), Policy::LOOKUP, ask).await
    }

    fn fenced(&self, partitions: Vec<TopicPartition>) -> Vec<(TopicPartition, Option<i32>)> {
        partitions.into_iter().map(|at| (at.clone(), self.router.leader_epoch(&at))).collect()
    }

    async fn list_once(
        &self,
        broker: &Arc<Broker>,
        partitions: &Fenced,
        time: i64,
        isolation: Isolation,
    ) -> KafkaResult<Answers<TopicPartition, Option<OffsetAndTimestamp>>> {
        let topics = by_topic(
            partitions.iter().map(|(at, epoch)| (at, epoch.unwrap_or(-1))),
            |index, epoch| {
                ListOffsetsPartition::default()
                    .with_partition_index(index)
                    .with_current_leader_epoch(epoch)
                    .with_timestamp(time)
            },
            |name, partitions| ListOffsetsTopic::default().with_name(name).with_partitions(partitions),
        );
        // A broker without version 2 has no transactions, so both levels are the same to it.
        let request = |version| {
            ListOffsetsRequest::default()
                .with_replica_id((-1).into())
                .with_isolation_level(if version >= 2 { isolation_level(isolation) } else { 0 })
                .with_timeout_ms(millis(self.timeout()))
                .with_topics(topics)
        };
        let answer = broker.call(if time == MAX_TIMESTAMP { 7..=11 } else { 1..=11 }, request).await?;
        Ok(by_partition(answer.topics.into_iter().map(|it| (it.name, it.partitions)), |it| {
            let found =
                known(it.offset).map(|offset| OffsetAndTimestamp { offset, timestamp: known(it.timestamp) });
            (it.partition_index, KafkaError::check(it.error_code).map(|()| found))
        }))
    }
}
