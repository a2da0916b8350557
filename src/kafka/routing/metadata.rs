//! The Metadata request: brokers, topics and their leaders.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use kafka_protocol::ResponseError;
use kafka_protocol::messages::metadata_request::MetadataRequestTopic;
use kafka_protocol::messages::metadata_response::MetadataResponseTopic;
use kafka_protocol::messages::{MetadataRequest, MetadataResponse};
use kafka_protocol::protocol::StrBytes;
use uuid::Uuid;

use super::{AnyBroker, Broker, Policy, Router};
use crate::domain::error::Result;
use crate::domain::partition::TopicPartition;
use crate::domain::topic::{self, PartitionInfo, Topic, TopicSummary, is_topic_name};
use crate::kafka::error::{About, KafkaError, KafkaResult, topic_not_found};

/// Before version 4, asking about a topic may create it.
pub(super) const VERSIONS: std::ops::RangeInclusive<i16> = 4..=13;

/// `None` asks about every topic.
pub(super) fn request(topics: Option<&[Arc<str>]>) -> MetadataRequest {
    let topic = |name: &Arc<str>| {
        MetadataRequestTopic::default().with_name(Some(StrBytes::from(name.to_string()).into()))
    };
    let topics = topics.map(|names| names.iter().map(topic).collect());
    MetadataRequest::default().with_allow_auto_topic_creation(false).with_topics(topics)
}

impl Router {
    /// The brokers, and the one that is the controller or stands in for it.
    pub async fn brokers(&self) -> Result<(Vec<topic::Broker>, i32)> {
        let answer = self.metadata(Some(&[])).await?;
        let known = self.known();
        let brokers = answer.brokers.iter().filter_map(|listed| {
            let id = listed.node_id.0;
            Some(topic::Broker { id, address: known.brokers.get(&id)?.address.clone() })
        });
        Ok((brokers.collect(), answer.controller_id.0))
    }

    pub async fn topics(&self) -> Result<Vec<TopicSummary>> {
        let summary = |topic: MetadataResponseTopic| {
            Some(TopicSummary {
                topic: topic.name?.as_str().into(),
                partitions: topic.partitions.len() as i32,
            })
        };
        Ok(self.metadata(None).await?.topics.into_iter().filter_map(summary).collect())
    }

    /// Asked afresh. A topic that is missing or denied has its own error.
    pub async fn describe_topics(
        &self,
        names: BTreeSet<Arc<str>>,
    ) -> Result<BTreeMap<Arc<str>, Result<Arc<Topic>>>> {
        let mut topics: BTreeMap<_, _> =
            names.iter().map(|name| (name.clone(), Err(topic_not_found(name)))).collect();
        let names: Vec<_> = names.into_iter().filter(|name| is_topic_name(name)).collect();
        if names.is_empty() {
            return Ok(topics);
        }
        for described in self.metadata(Some(&names)).await?.topics {
            let Some(name) = described.name.as_deref().map(|name| Arc::<str>::from(name.as_str())) else {
                continue;
            };
            let topic =
                KafkaError::check(described.error_code).map(|()| Arc::new(topic(name.clone(), described)));
            match &topic {
                Ok(topic) => drop(self.known().topics.put(name.clone(), topic.clone())),
                Err(_) => drop(self.known().topics.pop(&name)),
            }
            let about = About::Topic { topic: &name, needs: "Describe" };
            topics.insert(name.clone(), topic.map_err(|error| error.explain(about)));
        }
        Ok(topics)
    }

    /// As last described. A leader refuses a request that names another epoch than its own (KIP-320).
    pub fn leader_epoch(&self, at: &TopicPartition) -> Option<i32> {
        self.known().topics.peek(&at.topic)?.partitions.get(at.partition as usize)?.leader_epoch
    }

    pub(super) fn leader(&self, at: &TopicPartition) -> Option<Arc<Broker>> {
        let mut known = self.known();
        let id = known.topics.get(&at.topic)?.partitions.get(at.partition as usize)?.leader?;
        known.brokers.get(&id).cloned()
    }

    async fn metadata(&self, topics: Option<&[Arc<str>]>) -> Result<MetadataResponse> {
        let ask = |broker: Arc<Broker>| async move {
            let answer = broker.call(VERSIONS, |_| request(topics)).await?;
            self.learn_brokers(&answer)?;
            let mut errors =
                answer.topics.iter().filter_map(|topic| KafkaError::check(topic.error_code).err());
            match errors.find(KafkaError::is_retriable_by_name) {
                Some(error) => Err(error),
                None => Ok(answer),
            }
        };
        self.retry_one(AnyBroker(()), Policy::LOOKUP, ask).await
    }

    fn learn_brokers(&self, answer: &MetadataResponse) -> KafkaResult<()> {
        let mut known = self.known();
        // A proxy can send clients back to the bootstrap list (KIP-1102), and a broker that is starting lists none.
        if answer.error_code != 0 || answer.brokers.is_empty() {
            known.brokers.clear();
            return Err(ResponseError::BrokerNotAvailable.into());
        }
        let cluster_id = answer.cluster_id.as_deref();
        if known.cluster_id.as_deref() != cluster_id
            && let Some(before) = std::mem::replace(&mut known.cluster_id, cluster_id.map(str::to_owned))
        {
            // Streams that are open end in `topic_changed`, since topic ids differ too.
            tracing::warn!(
                cluster = self.name,
                before,
                now = cluster_id,
                "another Kafka cluster has taken this address"
            );
            known.topics.clear();
            known.coordinators.clear();
        }
        let listed = answer
            .brokers
            .iter()
            .map(|it| (it.node_id.0, self.learn_broker(&known, it.node_id.0, &it.host, it.port)));
        known.brokers = listed.collect();
        Ok(())
    }
}

fn topic(name: Arc<str>, described: MetadataResponseTopic) -> Topic {
    let ids = |brokers: &[kafka_protocol::messages::BrokerId]| brokers.iter().map(|id| id.0).collect();
    let mut partitions: Vec<_> = (described.partitions.iter())
        .map(|it| PartitionInfo {
            partition: it.partition_index,
            leader: (it.leader_id.0 >= 0).then_some(it.leader_id.0),
            leader_epoch: (it.leader_epoch >= 0).then_some(it.leader_epoch),
            replicas: ids(&it.replica_nodes),
            in_sync: ids(&it.isr_nodes),
        })
        .collect();
    partitions.sort_by_key(|info| info.partition);
    Topic { name, id: topic_id_text(described.topic_id), partitions }
}

/// As Kafka's tools print it.
pub fn topic_id_text(id: Uuid) -> Arc<str> {
    BASE64_URL_SAFE_NO_PAD.encode(id).into()
}

/// Nil where the cluster has no topic ids.
pub fn topic_uuid(topic: &Topic) -> Uuid {
    BASE64_URL_SAFE_NO_PAD
        .decode(&*topic.id)
        .ok()
        .and_then(|bytes| Uuid::from_slice(&bytes).ok())
        .unwrap_or_default()
}
