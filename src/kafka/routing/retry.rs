//! The one retry loop. Every look-up and every write goes through it.
//!
//! It sends each key to its broker, batched, and settles each key by itself, so one that fails holds up no other.
//!
//! ```text
//! routed → sent ─┬ an answer, or a final error → settled
//!    ↑           ├ a retriable error → a pause ─┐
//!    │           └ its broker is silent ────────┤   sent again only if the route has changed
//!    └───────────────── routed afresh ──────────┘
//! ```
//!
//! It ends after `--broker-timeout`, or sooner if no broker answers at all. Dropping it cancels it.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::{Fuse, FusedFuture};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::time::{Instant, sleep_until};

use super::keys::Key;
use super::{Backoff, Broker, Router};
use crate::domain::error::{Error, Result};
use crate::kafka::error::{KafkaError, KafkaResult, Kind};

/// What one broker said about each key.
pub type Answers<K, T> = Vec<(K, KafkaResult<T>)>;

#[derive(Clone, Copy)]
pub struct Policy {
    /// The ACL operation to name if Kafka denies the request.
    pub needs: &'static str,
    /// Whether to try again after this error, given how often the key has failed before.
    pub retries: fn(&KafkaError, u32) -> bool,
    /// Whether a second request may be sent while a first is unanswered.
    pub may_overlap: bool,
}

impl Policy {
    pub const LOOKUP: Self =
        Self { needs: "Describe", retries: |error, _| error.is_retriable(), may_overlap: true };

    /// A write is repeated only after a plain refusal: a second one beside a slow first could land after the
    /// outcome was read back.
    pub const fn write(needs: &'static str) -> Self {
        Self { needs, retries: |error, _| error.missed_the_coordinator(), may_overlap: false }
    }
}

#[derive(Default)]
struct Open {
    /// Where its latest request is, and since when. `None` while it waits for a route.
    sent: Option<(Arc<Broker>, Instant)>,
    failures: u32,
    last_failure: Option<KafkaError>,
    /// Why it was last given no route.
    unrouted: Option<Error>,
}

impl Router {
    /// An outcome for each key. Fails as a whole only when no broker is reachable.
    pub async fn retry<K: Key, T, F>(
        &self,
        keys: impl IntoIterator<Item = K>,
        policy: Policy,
        send: impl Fn(Arc<Broker>, Vec<K>) -> F,
    ) -> Result<BTreeMap<K, Result<T>>>
    where
        F: Future<Output = KafkaResult<Answers<K, T>>>,
    {
        let mut open: BTreeMap<K, Open> = keys.into_iter().map(|key| (key, Open::default())).collect();
        let mut settled = BTreeMap::new();
        if open.is_empty() {
            return Ok(settled);
        }
        let mut routes = K::route(self, open.keys().cloned().collect(), false).await?;
        let (mut routing, mut give_up) = (Box::pin(Fuse::terminated()), Box::pin(self.patience()));
        let (mut under_way, mut backoff, mut retry_at) = (FuturesUnordered::new(), Backoff::default(), None);
        let mut next_look = Instant::now() + self.silent_after(Default::default());
        loop {
            if K::AWAITS_ROUTE && routes.iter().any(|(_, route)| route.as_ref().is_err_and(Error::is_outage))
            {
                retry_at.get_or_insert_with(|| Instant::now() + backoff.next());
            }
            for (broker, keys) in by_broker(std::mem::take(&mut routes), &mut open, &mut settled) {
                for keys in keys.chunks(K::PER_REQUEST).map(<[K]>::to_vec) {
                    let broker = broker.clone();
                    under_way.push(send(broker.clone(), keys.clone()).map(|answer| (broker, keys, answer)));
                }
            }
            if open.is_empty() {
                return Ok(settled);
            }
            tokio::select! {
                biased;
                Some((broker, keys, answer)) = under_way.next() => {
                    if answer.is_ok() {
                        self.answered();
                    }
                    for (key, outcome) in for_each_key(keys, answer) {
                        let Some(state) = open.get_mut(&key) else { continue };
                        match outcome {
                            Err(error) if (policy.retries)(&error, state.failures) => {
                                state.sent.take_if(|(latest, _)| Arc::ptr_eq(latest, &broker));
                                (state.failures, state.last_failure) = (state.failures + 1, Some(error));
                                retry_at.get_or_insert_with(|| Instant::now() + backoff.next());
                            }
                            outcome => {
                                open.remove(&key);
                                let outcome = outcome.map_err(|error| error.explain(key.about(policy.needs)));
                                settled.insert(key, outcome);
                            }
                        }
                    }
                }
                found = &mut routing, if !routing.is_terminated() => routes = found?,
                unreachable = &mut give_up => {
                    unreachable.map_or(Ok(()), Err)?;
                    let silent = KafkaError::new(Kind::TimedOut, "the broker in charge is silent");
                    settled.extend(open.into_iter().map(|(key, state)| {
                        let error = state.last_failure.as_ref().unwrap_or(&silent).explain(key.about(policy.needs));
                        (key, Err(state.unrouted.unwrap_or(error)))
                    }));
                    return Ok(settled);
                }
                () = sleep_until(retry_at.map_or(next_look, |at: Instant| at.min(next_look))), if routing.is_terminated() => {
                    if retry_at.take().is_some() {
                        self.distrust_metadata();
                    }
                    next_look = Instant::now() + self.silent_after(Default::default());
                    let may_move = policy.may_overlap && self.all_brokers().len() > 1;
                    let is_due = |state: &Open| {
                        state.sent.as_ref().is_none_or(|(broker, since)| may_move && self.has_gone_silent(broker, *since))
                    };
                    let due: Vec<_> = open.iter().filter(|(_, state)| is_due(state)).map(|(key, _)| key.clone()).collect();
                    if !due.is_empty() {
                        routing.set(K::route(self, due, true).fuse());
                    }
                }
            }
        }
    }

    pub async fn retry_one<K: Key, T, F>(
        &self,
        key: K,
        policy: Policy,
        send: impl Fn(Arc<Broker>) -> F,
    ) -> Result<T>
    where
        F: Future<Output = KafkaResult<T>>,
    {
        let send = |broker, mut keys: Vec<K>| {
            send(broker).map(move |answer| Ok(vec![(keys.remove(0), Ok(answer?))]))
        };
        self.retry([key], policy, send).await?.pop_first().expect("each key has an outcome").1
    }

    fn has_gone_silent(&self, broker: &Broker, asked: Instant) -> bool {
        let quiet_since = broker.last_heard().map_or(asked, |heard| heard.max(asked));
        let is_silent = quiet_since.elapsed() >= self.silent_after(broker.round_trip());
        if is_silent {
            broker.suspect();
        }
        is_silent
    }
}

/// The keys to send now. One that can have no route is settled, and one that waits at the same broker stays there.
fn by_broker<K: Key, T>(
    routes: Vec<(K, Result<Arc<Broker>>)>,
    open: &mut BTreeMap<K, Open>,
    settled: &mut BTreeMap<K, Result<T>>,
) -> Vec<(Arc<Broker>, Vec<K>)> {
    let (mut batches, now) = (Vec::<(Arc<Broker>, Vec<K>)>::new(), Instant::now());
    for (key, route) in routes {
        let Some(state) = open.get_mut(&key) else { continue };
        match route {
            Ok(broker) if state.sent.as_ref().is_some_and(|(at, _)| Arc::ptr_eq(at, &broker)) => {}
            Ok(broker) => {
                (state.sent, state.unrouted) = (Some((broker.clone(), now)), None);
                match batches.iter_mut().find(|(known, _)| Arc::ptr_eq(known, &broker)) {
                    Some((_, keys)) => keys.push(key),
                    None => batches.push((broker, vec![key])),
                }
            }
            Err(error) if K::AWAITS_ROUTE && error.is_outage() => state.unrouted = Some(error),
            Err(error) => {
                open.remove(&key);
                settled.insert(key, Err(error));
            }
        }
    }
    batches
}

/// A failed request fails each of its keys, and an answer that leaves one out fails that one.
fn for_each_key<K: Key, T>(keys: Vec<K>, answer: KafkaResult<Answers<K, T>>) -> Answers<K, T> {
    let (mut answers, missing) = match answer {
        Ok(answers) => (BTreeMap::from_iter(answers), KafkaError::left_out()),
        Err(error) => (BTreeMap::new(), error),
    };
    let outcome = |key| {
        let outcome = answers.remove(&key).unwrap_or_else(|| Err(missing.clone()));
        (key, outcome)
    };
    keys.into_iter().map(outcome).collect()
}
