//! One Kafka cluster, as the rest of kafspan sees it. Other files add its look-ups, each through the router.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::Semaphore;

use super::connection::Dialer;
use super::error::{KafkaError, topic_changed, topic_not_found};
use super::fetch::Budget;
use super::probe::MOST_PROBES_AT_ONCE;
use super::routing::Router;
use super::settings::ClientSettings;
use crate::domain::error::{Code, Result};
use crate::domain::topic::{Broker, Topic, TopicSummary};

const FIRST_CONTACT_PAUSE: Duration = Duration::from_millis(500);
const IDLE_SWEEP: Duration = Duration::from_secs(10);

pub struct Cluster {
    pub(super) router: Router,
    pub(super) budget: Arc<Budget>,
    pub(super) max_record_bytes: usize,
    pub(super) probe_turns: Semaphore,
    /// By the last list, which is how the next one knows what it lacks.
    pub(super) listed_groups: Mutex<Arc<[Arc<str>]>>,
}

#[derive(Clone)]
pub struct ClusterLimits {
    /// The longest wait for a look-up, or for a read to advance.
    pub timeout: Duration,
    pub max_record_bytes: usize,
    /// Shared by all clusters.
    pub budget: Arc<Budget>,
}

impl Cluster {
    /// Fails only on settings that make no client; Kafka itself may be down. Must be called within the runtime.
    pub fn new(name: &str, settings: ClientSettings, limits: ClusterLimits) -> Result<Arc<Self>> {
        let dialer = Dialer::new(settings, limits.timeout).map_err(|cause| {
            Code::InvalidRequest
                .because(format!("The Kafka properties of cluster `{name}` make no client: {cause}"))
        })?;
        Ok(Arc::new(Self {
            router: Router::new(name, dialer, limits.timeout),
            budget: limits.budget,
            max_record_bytes: limits.max_record_bytes,
            probe_turns: Semaphore::new(MOST_PROBES_AT_ONCE),
            listed_groups: Mutex::default(),
        }))
    }

    pub fn name(&self) -> &str {
        &self.router.name
    }

    /// The longest wait for a look-up, or for a read to advance.
    pub fn timeout(&self) -> Duration {
        self.router.timeout
    }

    pub(super) fn settings(&self) -> &ClientSettings {
        &self.router.dialer.settings
    }

    /// The `client.id` that kafspan's members show in their group.
    pub fn client_id(&self) -> &str {
        &self.settings().client_id
    }

    pub fn was_reached(&self) -> bool {
        self.router.was_reached()
    }

    /// As of the last look-up.
    pub fn is_reachable(&self) -> bool {
        self.router.is_reachable()
    }

    pub fn connect_failure(&self) -> Option<KafkaError> {
        self.router.connect_failure()
    }

    /// Runs for ever: makes the first contact, and then closes connections that lie idle.
    pub async fn tend(self: Arc<Self>) {
        while self.brokers().await.is_err() {
            tokio::time::sleep(FIRST_CONTACT_PAUSE).await;
        }
        loop {
            tokio::time::sleep(IDLE_SWEEP).await;
            self.router.all_brokers().iter().for_each(|broker| broker.close_idle_connections());
        }
    }

    pub async fn brokers(&self) -> Result<Vec<Broker>> {
        Ok(self.router.brokers().await?.0)
    }

    /// Every topic that kafspan's account may see, by name.
    pub async fn topics(&self) -> Result<Vec<TopicSummary>> {
        let mut topics = self.router.topics().await?;
        topics.sort_by(|a, b| a.topic.cmp(&b.topic));
        Ok(topics)
    }

    /// Asked afresh. A topic that is missing or denied has its own error.
    pub async fn describe_topics(
        &self,
        names: impl IntoIterator<Item = Arc<str>>,
    ) -> Result<BTreeMap<Arc<str>, Result<Arc<Topic>>>> {
        self.router.describe_topics(names.into_iter().collect()).await
    }

    pub async fn topic(&self, name: &str) -> Result<Arc<Topic>> {
        let mut topics = self.describe_topics([name.into()]).await?;
        topics.remove(name).unwrap_or_else(|| Err(topic_not_found(name)))
    }

    /// The topic as it is now, provided that it is still the one with this id.
    pub async fn same_topic(&self, name: &str, id: &str) -> Result<Arc<Topic>> {
        still_the_same(name, id, self.topic(name).await)
    }
}

pub(super) fn still_the_same(name: &str, id: &str, described: Result<Arc<Topic>>) -> Result<Arc<Topic>> {
    match described {
        Ok(topic) if *topic.id == *id => Ok(topic),
        Err(error) if error.code != Code::TopicNotFound => Err(error),
        _ => Err(topic_changed(name)),
    }
}
