//! Getting a request to the broker in charge: which brokers there are, who leads and who coordinates what.

mod backoff;
mod broker;
mod keys;
mod liveness;
mod metadata;
mod retry;

use std::collections::BTreeMap;
use std::hash::RandomState;
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use lru::LruCache;
use tokio::runtime::Handle;

pub use self::backoff::Backoff;
pub use self::broker::Broker;
use self::broker::Health;
pub use self::keys::{AnyBroker, BrokerId, GroupId};
use self::liveness::Liveness;
pub use self::metadata::{topic_id_text, topic_uuid};
pub use self::retry::{Answers, Policy};
use super::connection::Dialer;
use crate::domain::topic::Topic;

/// Of topics, and of groups. One that was forgotten costs a look-up.
const MOST_REMEMBERED: NonZeroUsize = NonZeroUsize::new(100_000).unwrap();

pub struct Router {
    pub name: String,
    pub dialer: Arc<Dialer>,
    pub runtime: Handle,
    pub timeout: Duration,
    liveness: Liveness,
    known: Mutex<Known>,
    /// Groups are remembered by the hash of their name, which may be long. A clash costs a NOT_COORDINATOR.
    hasher: RandomState,
}

struct Known {
    cluster_id: Option<String>,
    bootstrap: Vec<Arc<Broker>>,
    brokers: BTreeMap<i32, Arc<Broker>>,
    /// Moves on whenever an answer proves stale, so that one lagging broker is not asked for ever.
    turn: usize,
    topics: LruCache<Arc<str>, Arc<Topic>>,
    coordinators: LruCache<u64, i32>,
}

impl Router {
    /// Must be called within the runtime that is to own the sockets.
    pub fn new(name: &str, dialer: Dialer, timeout: Duration) -> Self {
        let (dialer, runtime) = (Arc::new(dialer), Handle::current());
        let broker =
            |address: &String| Broker::new(address.clone(), dialer.clone(), runtime.clone(), timeout);
        let known = Known {
            cluster_id: None,
            bootstrap: dialer.settings.bootstrap.iter().map(broker).collect(),
            brokers: BTreeMap::new(),
            turn: 0,
            topics: LruCache::sparse(MOST_REMEMBERED),
            coordinators: LruCache::sparse(MOST_REMEMBERED),
        };
        let (name, known) = (name.to_owned(), Mutex::new(known));
        Self {
            name,
            dialer,
            runtime,
            timeout,
            liveness: Liveness::default(),
            known,
            hasher: RandomState::new(),
        }
    }

    pub fn broker(&self, id: i32) -> Option<Arc<Broker>> {
        self.known().brokers.get(&id).cloned()
    }

    /// The cluster's own, then those of the bootstrap list that have another address.
    pub fn all_brokers(&self) -> Vec<Arc<Broker>> {
        let known = self.known();
        let is_listed = |broker: &&Arc<Broker>| known.brokers.values().any(|it| Arc::ptr_eq(it, broker));
        known
            .brokers
            .values()
            .chain(known.bootstrap.iter().filter(|broker| !is_listed(broker)))
            .cloned()
            .collect()
    }

    /// The next request that any broker can answer goes to another than the last.
    pub fn distrust_metadata(&self) {
        let mut known = self.known();
        known.turn = known.turn.wrapping_add(1);
    }

    fn any_broker(&self) -> Arc<Broker> {
        let mut brokers = self.all_brokers();
        let first = self.known().turn % brokers.len();
        brokers.rotate_left(first);
        // A connection that stands wins, unless it is another broker's turn.
        let rank = |(index, broker): &(usize, Arc<Broker>)| match broker.health() {
            Health::Untried if *index == 0 && first > 0 => Health::Connected,
            health => health,
        };
        brokers.into_iter().enumerate().min_by_key(rank).expect("the bootstrap list is never empty").1
    }

    /// Keeps the connections to a broker whose address is still the same.
    fn learn_broker(&self, known: &Known, id: i32, host: &str, port: i32) -> Arc<Broker> {
        let address = if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") };
        let same =
            known.brokers.get(&id).into_iter().chain(&known.bootstrap).find(|it| it.address == address);
        same.cloned()
            .unwrap_or_else(|| Broker::new(address, self.dialer.clone(), self.runtime.clone(), self.timeout))
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap()
    }
}
