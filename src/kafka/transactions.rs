//! Whose transaction holds a partition back (KIP-664).

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use kafka_protocol::messages::describe_producers_request::TopicRequest;
use kafka_protocol::messages::{
    DescribeProducersRequest, DescribeTransactionsRequest, ListTransactionsRequest,
};

use super::Cluster;
use super::error::KafkaError;
use super::messages::{by_partition, by_topic, known};
use super::routing::{Broker, BrokerId, Policy};
use crate::domain::error::Result;
use crate::domain::partition::{PerPartition, TopicPartition};

/// What a transaction coordinator knows of a producer.
#[derive(Clone)]
pub struct TransactionalProducer {
    pub transactional_id: String,
    /// In epoch milliseconds. `None` if it has none open, as when one hangs.
    pub began: Option<i64>,
}

impl Cluster {
    /// The producers whose open transactions begin at these offsets. One that has ended meanwhile is left out.
    pub async fn producers_at(&self, first_offsets: &PerPartition<i64>) -> Result<PerPartition<i64>> {
        let ask = |broker: Arc<Broker>, partitions: Vec<TopicPartition>| async move {
            let topics = by_topic(
                partitions.iter().map(|at| (at, ())),
                |index, ()| index,
                |name, indexes| TopicRequest::default().with_name(name).with_partition_indexes(indexes),
            );
            let answer =
                broker.call(0..=0, |_| DescribeProducersRequest::default().with_topics(topics)).await?;
            Ok(by_partition(answer.topics.into_iter().map(|it| (it.name, it.partitions)), |it| {
                (it.partition_index, KafkaError::check(it.error_code).map(|()| it.active_producers))
            }))
        };
        let producers =
            self.router.retry(Vec::from_iter(first_offsets.keys().cloned()), Policy::LOOKUP, ask).await?;
        let owners = producers.into_iter().filter_map(|(at, producers)| {
            let owner =
                producers.ok()?.into_iter().find(|it| it.current_txn_start_offset == first_offsets[&at])?;
            Some((at, owner.producer_id.0))
        });
        Ok(owners.collect())
    }

    /// By producer id. Kafka leaves out the transactional ids that kafspan's account may not describe.
    pub async fn transactional_producers(
        &self,
        ids: &BTreeSet<i64>,
    ) -> Result<BTreeMap<i64, TransactionalProducer>> {
        // An empty filter would list them all.
        if ids.is_empty() {
            return Ok(BTreeMap::new());
        }
        let ask = |broker: Arc<Broker>, brokers: Vec<BrokerId>| async move {
            let request = ListTransactionsRequest::default()
                .with_producer_id_filters(ids.iter().map(|&id| id.into()).collect());
            let listed = broker.call(0..=2, |_| request).await?;
            KafkaError::check(listed.error_code)?;
            let names = listed.transaction_states.into_iter().map(|it| it.transactional_id).collect();
            let request = DescribeTransactionsRequest::default().with_transactional_ids(names);
            let described = broker.call(0..=0, |_| request).await?.transaction_states;
            Ok(vec![(brokers[0], Ok(described))])
        };
        let brokers: Vec<_> = self.brokers().await?.iter().map(|broker| BrokerId(broker.id)).collect();
        let described =
            self.router.retry(brokers, Policy::LOOKUP, ask).await?.into_values().flatten().flatten();
        let producers = described.filter(|it| it.error_code == 0).map(|it| {
            let began = known(it.transaction_start_time_ms).filter(|_| &*it.transaction_state == "Ongoing");
            (
                it.producer_id.0,
                TransactionalProducer { transactional_id: it.transactional_id.to_string(), began },
            )
        });
        Ok(producers.collect())
    }
}
