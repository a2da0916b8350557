//! Topics' retention, which seldom changes and is dear for a broker to tell.

use std::collections::{BTreeSet, HashMap};
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use lru::LruCache;

use super::EXTRAS_WAIT;
use crate::domain::lag::Retention;
use crate::kafka::Cluster;

const MOST_REMEMBERED: NonZeroUsize = NonZeroUsize::new(100_000).unwrap();

pub struct Retentions(Mutex<LruCache<Arc<str>, (Retention, Instant)>>);

impl Default for Retentions {
    fn default() -> Self {
        Self(Mutex::new(LruCache::sparse(MOST_REMEMBERED)))
    }
}

impl Retentions {
    /// A topic that Kafka does not tell about in time is left out.
    pub async fn of(
        &self,
        cluster: &Cluster,
        topics: BTreeSet<Arc<str>>,
        max_age: Duration,
    ) -> HashMap<Arc<str>, Retention> {
        let (mut known, mut due, now) = (HashMap::new(), Vec::new(), Instant::now());
        for topic in topics {
            match self.0.lock().unwrap().get(&topic).filter(|(_, asked)| now - *asked <= max_age) {
                Some(&(retention, _)) => drop(known.insert(topic, retention)),
                None => due.push(topic),
            }
        }
        let told = tokio::time::timeout(EXTRAS_WAIT, cluster.retentions(&due)).await;
        for (topic, retention) in told.into_iter().flatten().flatten() {
            self.0.lock().unwrap().put(topic.clone(), (retention, now));
            known.insert(topic, retention);
        }
        known
    }
}
