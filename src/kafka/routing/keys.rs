//! What a request is about decides where it goes: a partition to its leader, a group to its coordinator.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::sync::Arc;

use kafka_protocol::messages::FindCoordinatorRequest;
use kafka_protocol::protocol::StrBytes;

use super::{Answers, Broker, Policy, Router};
use crate::domain::error::{Code, Result};
use crate::domain::partition::TopicPartition;
use crate::kafka::error::{About, KafkaError, KafkaResult, Kind};

const LONGEST_STRING: usize = i16::MAX as usize;

/// A group that has no coordinator just now must not hold up the routes of the others.
const FINDING: Policy = Policy {
    retries: |error, _| error.is_retriable() && !matches!(error.kind, Kind::Response(_)),
    ..Policy::LOOKUP
};

/// The outer error means that no broker is reachable.
pub type Routes<K> = Result<Vec<(K, Result<Arc<Broker>>)>>;

pub trait Key: Ord + Clone + Send + Sync {
    /// More keys than this make several requests, which a broker can work on side by side.
    const PER_REQUEST: usize = usize::MAX;

    /// Whether a key whose broker is not to be had is routed again later, rather than failed.
    const AWAITS_ROUTE: bool = false;

    /// Goes by what is remembered, unless `afresh`.
    fn route(router: &Router, keys: Vec<Self>, afresh: bool) -> impl Future<Output = Routes<Self>> + Send;

    fn about<'a>(&'a self, _needs: &'a str) -> About<'a> {
        About::Cluster
    }
}

/// Something that every broker can answer about.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct AnyBroker<K = ()>(pub K);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct BrokerId(pub i32);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct GroupId(pub Arc<str>);

impl GroupId {
    pub fn on_the_wire(&self) -> StrBytes {
        self.0.to_string().into()
    }
}

impl Key for AnyBroker {
    async fn route(router: &Router, keys: Vec<Self>, _: bool) -> Routes<Self> {
        Ok(to_any_broker(router, keys))
    }
}

impl Key for AnyBroker<GroupId> {
    async fn route(router: &Router, keys: Vec<Self>, _: bool) -> Routes<Self> {
        Ok(to_any_broker(router, keys))
    }

    fn about<'a>(&'a self, needs: &'a str) -> About<'a> {
        self.0.about(needs)
    }
}

fn to_any_broker<K>(router: &Router, keys: Vec<K>) -> Vec<(K, Result<Arc<Broker>>)> {
    let broker = router.any_broker();
    keys.into_iter().map(|key| (key, Ok(broker.clone()))).collect()
}

impl Key for BrokerId {
    async fn route(router: &Router, keys: Vec<Self>, afresh: bool) -> Routes<Self> {
        if afresh {
            router.brokers().await?;
        }
        let left =
            |id| Code::KafkaUnavailable.because(format!("Broker {id} has left the cluster. Try again."));
        Ok(keys.into_iter().map(|key| (key, router.broker(key.0).ok_or_else(|| left(key.0)))).collect())
    }
}

impl Key for TopicPartition {
    async fn route(router: &Router, keys: Vec<Self>, afresh: bool) -> Routes<Self> {
        let remembered: Vec<_> = keys.iter().map(|at| router.leader(at).filter(|_| !afresh)).collect();
        let unknown = keys.iter().zip(&remembered).filter(|(_, leader)| leader.is_none());
        let topics =
            router.describe_topics(unknown.map(|(at, _)| at.topic.clone()).collect::<BTreeSet<_>>()).await?;
        let leader = |at: &Self| {
            let topic = topics[&at.topic].clone()?;
            topic.require_partition(at.partition)?.leader.and_then(|id| router.broker(id)).ok_or_else(|| {
                Code::KafkaUnavailable
                    .because(format!("Kafka has no leader for {at}. Bring a broker that holds it back."))
            })
        };
        let route = |(at, remembered): (Self, Option<_>)| {
            let leader = remembered.map_or_else(|| leader(&at), Ok);
            (at, leader)
        };
        Ok(keys.into_iter().zip(remembered).map(route).collect())
    }

    fn about<'a>(&'a self, needs: &'a str) -> About<'a> {
        About::Topic { topic: &self.topic, needs }
    }
}

impl Key for GroupId {
    const PER_REQUEST: usize = 250;
    const AWAITS_ROUTE: bool = true;

    async fn route(router: &Router, keys: Vec<Self>, afresh: bool) -> Routes<Self> {
        let (mut routes, mut unknown) = (Vec::new(), Vec::new());
        for group in keys {
            match router.coordinator(&group).filter(|_| !afresh) {
                // A broker hangs up on a longer one, which would pass for an outage.
                _ if group.0.len() > LONGEST_STRING => {
                    let detail =
                        format!("A group's name has at most {LONGEST_STRING} bytes. Check the name.");
                    routes.push((group, Err(Code::InvalidRequest.because(detail))));
                }
                Some(coordinator) => routes.push((group, Ok(coordinator))),
                None => unknown.push(AnyBroker(group)),
            }
        }
        let found = router.retry(unknown, FINDING, |broker, groups| router.find_coordinators(broker, groups));
        routes.extend(found.await?.into_iter().map(|(AnyBroker(group), coordinator)| (group, coordinator)));
        Ok(routes)
    }

    fn about<'a>(&'a self, needs: &'a str) -> About<'a> {
        About::Group { group: &self.0, topic: None, needs }
    }
}

impl Router {
    /// The broker that lists a group is its coordinator, which spares a sweep its FindCoordinator.
    pub fn learn_coordinator(&self, group: &str, broker: i32) {
        self.known().coordinators.put(self.hasher.hash_one(group), broker);
    }

    fn coordinator(&self, group: &GroupId) -> Option<Arc<Broker>> {
        let mut known = self.known();
        let id = *known.coordinators.get(&self.hasher.hash_one(&*group.0))?;
        known.brokers.get(&id).cloned()
    }

    /// Version 4 takes many groups at once (KIP-699).
    async fn find_coordinators(
        &self,
        broker: Arc<Broker>,
        groups: Vec<AnyBroker<GroupId>>,
    ) -> KafkaResult<Answers<AnyBroker<GroupId>, Arc<Broker>>> {
        let learn = |group: &str, id: i32, host: &str, port| {
            self.learn_coordinator(group, id);
            let mut known = self.known();
            let coordinator = self.learn_broker(&known, id, host, port);
            known.brokers.insert(id, coordinator.clone());
            coordinator
        };
        let request = FindCoordinatorRequest::default;
        if broker.version::<FindCoordinatorRequest>(4..=6).await.is_ok() {
            let names = groups.iter().map(|group| group.0.on_the_wire()).collect();
            let found = broker.call(4..=6, |_| request().with_coordinator_keys(names)).await?.coordinators;
            let answers = found.into_iter().map(|it| {
                let found = KafkaError::check(it.error_code)
                    .map(|()| learn(&it.key, it.node_id.0, &it.host, it.port));
                (AnyBroker(GroupId(it.key.as_str().into())), found)
            });
            return Ok(answers.collect());
        }
        let one = async |group: AnyBroker<GroupId>| {
            let it = broker.call(0..=3, |_| request().with_key(group.0.on_the_wire())).await?;
            let found =
                KafkaError::check(it.error_code).map(|()| learn(&group.0.0, it.node_id.0, &it.host, it.port));
            Ok((group, found))
        };
        futures_util::future::try_join_all(groups.into_iter().map(one)).await
    }
}
