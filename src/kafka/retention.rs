//! How long topics keep their records.

use std::collections::BTreeMap;
use std::sync::Arc;

use kafka_protocol::messages::describe_configs_request::DescribeConfigsResource;
use kafka_protocol::messages::describe_configs_response::DescribeConfigsResult;
use kafka_protocol::messages::incremental_alter_configs_request::{AlterConfigsResource, AlterableConfig};
use kafka_protocol::messages::{DescribeConfigsRequest, IncrementalAlterConfigsRequest};

use super::Cluster;
use super::error::{About, KafkaError};
use super::routing::{AnyBroker, Broker, Policy};
use crate::domain::error::Result;
use crate::domain::lag::Retention;

const TOPIC_RESOURCE: i8 = 2;
const SETTINGS: [&str; 2] = ["cleanup.policy", "retention.ms"];

impl Cluster {
    /// `Unknown` for a topic on which kafspan's account lacks DescribeConfigs.
    pub async fn retentions(&self, topics: &[Arc<str>]) -> Result<BTreeMap<Arc<str>, Retention>> {
        if topics.is_empty() {
            return Ok(BTreeMap::new());
        }
        let resource = |topic: &Arc<str>| {
            DescribeConfigsResource::default()
                .with_resource_type(TOPIC_RESOURCE)
                .with_resource_name(topic.to_string().into())
                .with_configuration_keys(Some(SETTINGS.map(Into::into).into()))
        };
        let request =
            &DescribeConfigsRequest::default().with_resources(topics.iter().map(resource).collect());
        let ask = |broker: Arc<Broker>| async move { broker.call(1..=4, |_| request.clone()).await };
        let results = self.router.retry_one(AnyBroker(()), Policy::LOOKUP, ask).await?.results;
        Ok(results
            .iter()
            .map(|it| (it.resource_name.as_str().into(), retention(it).unwrap_or_default()))
            .collect())
    }

    /// For a topic of kafspan's own.
    pub async fn set_retention(&self, topic: &str, millis: i64) -> Result<()> {
        let setting = AlterableConfig::default()
            .with_name("retention.ms".into())
            .with_value(Some(millis.to_string().into()));
        let resource = AlterConfigsResource::default()
            .with_resource_type(TOPIC_RESOURCE)
            .with_resource_name(topic.to_owned().into())
            .with_configs(vec![setting]);
        let request = &IncrementalAlterConfigsRequest::default().with_resources(vec![resource]);
        let ask = |broker: Arc<Broker>| async move { broker.call(0..=1, |_| request.clone()).await };
        let results = self.router.retry_one(AnyBroker(()), Policy::LOOKUP, ask).await?.responses;
        let altered = results
            .iter()
            .try_for_each(|it| KafkaError::check_with(it.error_code, it.error_message.as_deref()));
        altered.map_err(|error| error.explain(About::Topic { topic, needs: "AlterConfigs" }))
    }
}

fn retention(result: &DescribeConfigsResult) -> Option<Retention> {
    let [policy, millis] =
        SETTINGS.map(|name| result.configs.iter().find(|it| *it.name == *name)?.value.as_deref());
    let millis = millis?.parse().ok()?;
    Some(if millis >= 0 && policy?.contains("delete") {
        Retention::Millis(millis)
    } else {
        Retention::Forever
    })
}
