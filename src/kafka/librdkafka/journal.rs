//! A topic of kafspan's own, which replicas write to and all read in the same order.

use std::sync::Arc;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::CreateTopicsRequest;
use kafka_protocol::messages::create_topics_request::{CreatableTopic, CreatableTopicConfig};
use rdkafka::ClientContext;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::producer::{FutureProducer, FutureRecord, Producer};

use super::{properties, translated, unwrapped};
use crate::domain::error::{Code, Result};
use crate::domain::partition::TopicPartition;
use crate::domain::topic::Topic;
use crate::kafka::Cluster;
use crate::kafka::error::{About, KafkaError};
use crate::kafka::messages::{millis, topic_name};
use crate::kafka::routing::{Backoff, Broker, BrokerId, Policy};

const MOST_REPLICAS: usize = 3;

/// How the topic is made if it is missing.
pub struct Layout {
    pub partitions: i32,
    pub settings: Vec<(&'static str, String)>,
}

pub struct Journal {
    cluster: Arc<Cluster>,
    topic: Arc<str>,
    layout: Layout,
    producer: FutureProducer<Context>,
}

impl Journal {
    /// Must be called within the runtime.
    pub fn new(cluster: Arc<Cluster>, topic: &str, layout: Layout) -> Result<Self> {
        let producer =
            properties::producer(cluster.settings(), cluster.timeout()).create_with_context(Context);
        let producer: FutureProducer<_> =
            producer.map_err(|error| translated(&error).explain(About::Cluster))?;
        if let Some(mut tokens) = cluster.router.dialer.tokens() {
            let (producer, cluster) = (producer.clone(), cluster.clone());
            tokens.mark_changed();
            tokio::spawn(async move {
                while tokens.changed().await.is_ok() {
                    if let Some(Ok(token)) = &*tokens.borrow_and_update() {
                        unwrapped::set_token(producer.client(), cluster.settings(), token);
                    }
                }
            });
        }
        Ok(Self { cluster, topic: topic.into(), layout, producer })
    }

    pub fn cluster(&self) -> &Arc<Cluster> {
        &self.cluster
    }

    /// The topic, which is created if it is missing.
    pub async fn topic(&self) -> Result<Arc<Topic>> {
        let (mut backoff, mut created) = (Backoff::default(), None::<tokio::time::Instant>);
        loop {
            match self.cluster.topic(&self.topic).await {
                // Brokers hear of a new topic a moment after the controller has answered.
                Err(error)
                    if error.code == Code::TopicNotFound
                        && created.is_none_or(|created| created.elapsed() < self.cluster.timeout()) => {}
                found => return found,
            }
            if created.is_none() {
                self.create().await?;
                created = Some(tokio::time::Instant::now());
            }
            tokio::time::sleep(backoff.next()).await;
        }
    }

    async fn create(&self) -> Result<()> {
        let (brokers, controller) = self.cluster.router.brokers().await?;
        let setting = |(name, value): &(&'static str, String)| {
            CreatableTopicConfig::default().with_name((*name).into()).with_value(Some(value.clone().into()))
        };
        let topic = CreatableTopic::default()
            .with_name(topic_name(&self.topic))
            .with_num_partitions(self.layout.partitions)
            .with_replication_factor(brokers.len().clamp(1, MOST_REPLICAS) as i16)
            .with_configs(self.layout.settings.iter().map(setting).collect());
        let request = &CreateTopicsRequest::default()
            .with_timeout_ms(millis(self.cluster.timeout()))
            .with_topics(vec![topic]);
        let create = |broker: Arc<Broker>| async move { broker.call(2..=7, |_| request.clone()).await };
        let answer = self.cluster.router.retry_one(BrokerId(controller), Policy::LOOKUP, create).await?;
        let made = answer
            .topics
            .iter()
            .try_for_each(|it| KafkaError::check_with(it.error_code, it.error_message.as_deref()));
        match made {
            Err(error) if !error.is(ResponseError::TopicAlreadyExists) => {
                Err(error.explain(About::Topic { topic: &self.topic, needs: "Create" }))
            }
            _ => Ok(()),
        }
    }

    /// The offset after the last record that any replica has written.
    pub async fn end(&self, partition: i32) -> Result<i64> {
        Ok(self.cluster.log(&TopicPartition::new(self.topic.clone(), partition)).await?.end)
    }

    /// Queues the record now, so records land in the order of the calls. Without a value it deletes the key.
    pub fn append(
        &self,
        partition: i32,
        key: Option<&str>,
        value: Option<&[u8]>,
    ) -> impl Future<Output = Result<()>> + Send + use<> {
        let (cluster, topic) = (self.cluster.clone(), self.topic.clone());
        let record = FutureRecord { key, payload: value, ..FutureRecord::to(&topic).partition(partition) };
        let queued = self.producer.send_result(record).map_err(|(error, _)| error);
        let delivered = async {
            queued?.await.map_err(|_| rdkafka::error::KafkaError::Canceled)?.map_err(|(error, _)| error)
        };
        async move {
            tokio::select! {
                delivered = delivered => {
                    delivered.map(drop).map_err(|error| translated(&error).explain(About::Topic { topic: &topic, needs: "Write" }))
                }
                Some(unreachable) = cluster.router.patience() => Err(unreachable),
            }
        }
    }
}

struct Context;

impl ClientContext for Context {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, line: &str) {
        super::log(level, facility, line);
    }

    fn error(&self, _: rdkafka::error::KafkaError, reason: &str) {
        super::log(RDKafkaLogLevel::Error, "ERROR", reason);
    }
}
