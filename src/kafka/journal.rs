//! A compacted topic that replicas write to and all read in the same order.

use std::sync::Arc;

use super::failure::About;
use super::ffi::{Admin, ErrorCode};
use super::{Cluster, OffsetQuery, properties};
use crate::domain::error::{Code, Result};
use crate::domain::partition::{Isolation, TopicPartition};
use crate::domain::topic::Topic;

const MOST_REPLICAS: usize = 3;

/// Only partition 0 is used, since order matters and the volume is small.
pub struct Journal {
    cluster: Arc<Cluster>,
    partition: TopicPartition,
    producer: Admin,
}

impl Journal {
    pub fn new(cluster: Arc<Cluster>, topic: &str) -> Result<Self> {
        let timeout_ms = cluster.timeout.as_millis().clamp(1, i32::MAX as u128).to_string();
        let producer = Admin::producer(&properties::producer(&cluster.properties, &timeout_ms));
        let producer = producer.map_err(|error| error.explain(About::Cluster))?;
        Ok(Self { cluster, partition: TopicPartition::new(topic, 0), producer })
    }

    pub fn cluster(&self) -> &Arc<Cluster> {
        &self.cluster
    }

    /// The topic, which is created if it is missing.
    pub async fn topic(&self) -> Result<Arc<Topic>> {
        let name = &self.partition.topic;
        match self.cluster.topic(name).await {
            Err(error) if error.code == Code::TopicNotFound => {}
            found => return found,
        }
        let replicas = self.cluster.brokers().await?.len().clamp(1, MOST_REPLICAS) as i32;
        // Only closed segments are compacted, and every start reads the whole topic.
        let settings =
            [(c"cleanup.policy", c"compact"), (c"segment.ms", c"3600000"), (c"segment.bytes", c"67108864")];
        match self.cluster.admin.create_topic(name, replicas, &settings, self.cluster.timeout).await {
            Err(error) if error.code != ErrorCode::TopicAlreadyExists => {
                Err(error.explain(About::Topic { topic: name, needs: "Create" }))
            }
            _ => self.cluster.topic(name).await,
        }
    }

    /// The offset after the last record that any replica has written.
    pub async fn end(&self) -> Result<i64> {
        let (partitions, query) =
            (std::slice::from_ref(&self.partition), OffsetQuery::End(Isolation::ReadUncommitted));
        self.cluster.bounds(partitions, query).await?[&self.partition].clone()
    }

    /// Queues the record now, so records land in the order of the calls. Without a value it deletes the key.
    pub fn append(&self, key: &str, value: Option<&[u8]>) -> impl Future<Output = Result<()>> + Send + use<> {
        let (cluster, topic) = (self.cluster.clone(), self.partition.topic.clone());
        let delivered = self.producer.produce(&topic, key.as_bytes(), value);
        async move {
            tokio::select! {
                delivered = delivered => {
                    delivered.map_err(|error| error.explain(About::Topic { topic: &topic, needs: "Write" }))
                }
                Some(unreachable) = cluster.patience() => Err(unreachable),
            }
        }
    }
}
