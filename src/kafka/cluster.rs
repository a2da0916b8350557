//! One Kafka cluster: its clients, and what it knows about brokers and topics.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use tokio::sync::Semaphore;

use super::coordinator::Coordinators;
use super::failure::{About, topic_changed, topic_not_found};
use super::ffi::{Admin, ErrorCode, KafkaError, Properties};
use super::pool::Pool;
use super::probe::MOST_PROBES_AT_ONCE;
use super::properties;
use super::retry::Contact;
use crate::domain::error::{Code, Result};
use crate::domain::topic::{Broker, Topic, TopicSummary, is_topic_name};

const FIRST_CONTACT_PAUSE: Duration = Duration::from_millis(500);
const DISTANCE_SAMPLES: usize = 5;
const POOL_SWEEP: Duration = Duration::from_secs(10);

pub struct Cluster {
    name: String,
    pub(super) properties: Properties,
    pub(super) timeout: Duration,
    /// Apart from the readers, since a look-up would queue behind a fetch on a shared connection.
    pub(super) admin: Arc<Admin>,
    pub(super) coordinators: Coordinators,
    pub(super) offsets_topic_denied: AtomicBool,
    pub(super) contact: Contact,
    pub(super) pool: Pool,
    pub(super) probe_turns: Arc<Semaphore>,
}

impl Cluster {
    /// Fails only on properties that make no client; Kafka itself may be down.
    pub fn new(name: &str, user_properties: Properties, timeout: Duration) -> Result<Arc<Self>> {
        let admin = Admin::consumer(&properties::admin(&user_properties, None)).map_err(|error| {
            Code::InvalidRequest
                .because(format!("The Kafka properties of cluster `{name}` make no client: {error}"))
        })?;
        Ok(Arc::new(Self {
            name: name.to_owned(),
            properties: user_properties,
            timeout,
            admin: Arc::new(admin),
            coordinators: Coordinators::default(),
            offsets_topic_denied: AtomicBool::new(false),
            contact: Contact::default(),
            pool: Pool::default(),
            probe_turns: Arc::new(Semaphore::new(MOST_PROBES_AT_ONCE)),
        }))
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The longest wait for a look-up, or for a read to advance.
    pub fn timeout(&self) -> Duration {
        self.timeout
    }

    /// The `client.id` that kafspan's members show in their group.
    pub fn client_id(&self) -> String {
        properties::client_id(&self.properties)
    }

    pub fn was_reached(&self) -> bool {
        self.contact.was_made()
    }

    /// As of the last look-up.
    pub fn is_reachable(&self) -> bool {
        self.contact.is_up()
    }

    /// Why a connection last failed, in librdkafka's words.
    pub fn last_failure(&self) -> Option<String> {
        self.admin.last_failure().map(|failure| failure.reason)
    }

    /// Runs for ever: makes the first contact, warms a reader, and then retires readers that lie idle.
    pub async fn tend(self: Arc<Self>) {
        while self.brokers().await.is_err() {
            tokio::time::sleep(FIRST_CONTACT_PAUSE).await;
        }
        // The first answer included connecting, so it says little about the distance.
        for _ in 0..DISTANCE_SAMPLES {
            let _ = self.brokers().await;
        }
        self.pool.warm(&self);
        loop {
            tokio::time::sleep(POOL_SWEEP).await;
            self.pool.retire_idle();
        }
    }

    pub async fn brokers(&self) -> Result<Vec<Broker>> {
        let brokers = self.ask_any_broker(|broker| self.admin.describe_cluster(broker, self.timeout)).await?;
        self.contact.learn(&brokers);
        Ok(brokers)
    }

    /// Every topic that kafspan's account may see, by name.
    pub async fn topics(&self) -> Result<Vec<TopicSummary>> {
        let list = |attempt: u32| {
            // Each attempt holds a thread, so the early ones are cut short.
            let (admin, timeout) =
                (self.admin.clone(), self.timeout.min(Duration::from_secs(2 << attempt.min(8))));
            async move {
                let listed = tokio::task::spawn_blocking(move || admin.list_topics(timeout)).await;
                listed.unwrap_or_else(|error| Err(KafkaError::new(ErrorCode::Fail, error.to_string())))
            }
        };
        let mut topics = self.ask(About::Cluster, list).await?;
        topics.sort_by(|a, b| a.topic.cmp(&b.topic));
        Ok(topics)
    }

    /// Asked afresh. A topic that is missing or denied has its own error.
    pub async fn describe_topics(
        &self,
        names: impl IntoIterator<Item = Arc<str>>,
    ) -> Result<BTreeMap<Arc<str>, Result<Arc<Topic>>>> {
        let names: BTreeSet<_> = names.into_iter().collect();
        let mut topics: BTreeMap<_, _> =
            names.iter().map(|name| (name.clone(), Err(topic_not_found(name)))).collect();
        let names: Vec<_> = names.into_iter().filter(|name| is_topic_name(name)).collect();
        if names.is_empty() {
            return Ok(topics);
        }
        let describe = async |broker| {
            let described = self.admin.describe_topics(&names, broker, self.timeout).await?;
            match described
                .iter()
                .find_map(|(_, topic)| topic.as_ref().err().filter(|error| error.is_passing()))
            {
                Some(error) => Err(error.clone()),
                None => Ok(described),
            }
        };
        for (name, topic) in self.ask_any_broker(describe).await? {
            let about = About::Topic { topic: &name, needs: "Describe" };
            topics.insert(name.clone(), topic.map(Arc::new).map_err(|error| error.explain(about)));
        }
        Ok(topics)
    }

    pub async fn topic(&self, name: &str) -> Result<Arc<Topic>> {
        let mut topics = self.describe_topics([name.into()]).await?;
        topics.remove(name).unwrap_or_else(|| Err(topic_not_found(name)))
    }

    /// The topic as it is now, provided that it is still the one with this id.
    pub async fn same_topic(&self, name: &str, id: &str) -> Result<Arc<Topic>> {
        match self.topic(name).await {
            Ok(topic) if *topic.id == *id => Ok(topic),
            Err(error) if error.code != Code::TopicNotFound => Err(error),
            _ => Err(topic_changed(name)),
        }
    }
}
