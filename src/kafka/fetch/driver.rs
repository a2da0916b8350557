//! The task that carries out a `FetchState`'s requests.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};

use super::budget::Account;
use super::exchange::exchange;
use super::request::{Finding, Request};
use super::state::{Config, FetchState};
use super::{Command, Content, Delivery, Observed, Purpose, Ticket};
use crate::domain::error::Result;
use crate::domain::partition::Isolation;
use crate::kafka::Cluster;
use crate::kafka::cluster::still_the_same;

/// What an answer holds for each partition beside its records.
const BYTES_PER_PARTITION: usize = 64;

pub async fn run(
    cluster: Arc<Cluster>,
    purpose: Purpose,
    isolation: Isolation,
    mut commands: mpsc::UnboundedReceiver<Vec<Command>>,
    deliver: mpsc::UnboundedSender<Delivery>,
    observed: Arc<Observed>,
) {
    let (cluster, observed, settings) = (&*cluster, &*observed, cluster.settings());
    let (fetch_max_bytes, partition_max_bytes) = (settings.fetch_max_bytes, settings.partition_max_bytes);
    let mut state = FetchState::new(Config {
        purpose,
        isolation,
        timeout: cluster.timeout(),
        fetch_max_bytes,
        partition_max_bytes,
    });
    let (account, arriving, mut bytes_in_flight) =
        (Account::new(cluster.budget.clone()), &AtomicUsize::new(0), 0);
    let (mut fetches, mut lookups) = (FuturesUnordered::new(), FuturesUnordered::new());
    loop {
        let now = Instant::now();
        state.mind_stall(now, account.memory().held > bytes_in_flight, arriving.load(Ordering::Relaxed) > 0);
        state.deliveries.drain(..).for_each(|delivery| drop(deliver.send(delivery)));
        for request in state.requests(now, account.memory()) {
            let Request::Fetch(fetch) = request else {
                lookups.push(look_up(cluster, request));
                continue;
            };
            let bytes = if fetch.waits { 0 } else { fetch.max_bytes };
            bytes_in_flight += bytes;
            let reservation = account.reserve(bytes);
            fetches.push(async move {
                (exchange(cluster, &fetch, isolation, observed, arriving).await, fetch, bytes, reservation)
            });
        }
        let wake_at = state.wake_at(now);
        tokio::select! {
            biased;
            commands = commands.recv() => {
                let Some(commands) = commands else { return };
                for command in commands {
                    match command {
                        Command::Assign(ticket, topic, partition, cursor) => state.assign(ticket, topic, partition, cursor),
                        Command::SetEnd(index, end) => state.set_end(index, end),
                    }
                }
            }
            Some((answer, fetch, bytes, mut reservation)) = fetches.next() => {
                bytes_in_flight -= bytes;
                // Any batch of an answer keeps all of it in memory.
                reservation.resize(answer.as_ref().map_or(0, |it| it.bytes() + it.partitions.len() * BYTES_PER_PARTITION));
                let reservation = Arc::new(reservation);
                state.on_fetch(&fetch, answer, Instant::now());
                for delivery in &mut state.deliveries {
                    if matches!(&delivery.content, Content::Batches(batches) if !batches.is_empty()) {
                        delivery.memory = Some(reservation.clone());
                    }
                }
            }
            Some(findings) = lookups.next() => {
                let now = Instant::now();
                Vec::into_iter(findings).for_each(|(ticket, finding)| state.on_finding(ticket, finding, now));
            }
            () = account.on_release.notified() => {}
            () = sleep_until(wake_at.unwrap_or(now)), if wake_at.is_some() => {}
        }
    }
}

/// These go through the retry loop, so an error has outlasted its patience or is final.
fn look_up(
    cluster: &Cluster,
    request: Request,
) -> impl Future<Output = Vec<(Ticket, Result<Finding>)>> + Send {
    fn of<K: Ord, T: Clone>(
        answers: &Result<std::collections::BTreeMap<K, Result<T>>>,
        key: &K,
    ) -> Result<T> {
        answers.as_ref().map_err(Clone::clone)?[key].clone()
    }
    async move {
        match request {
            Request::Leaders(asked) => {
                cluster.router.distrust_metadata();
                let names: Vec<_> = asked.iter().map(|(_, topic)| topic.name.clone()).collect();
                let topics = cluster.describe_topics(names).await;
                let same = asked
                    .iter()
                    .map(|(ticket, it)| (*ticket, still_the_same(&it.name, &it.id, of(&topics, &it.name))));
                same.map(|(ticket, topic)| (ticket, topic.map(Finding::Topic))).collect()
            }
            Request::EpochEnds(asked) => {
                let epochs = asked.iter().map(|(_, at, epoch)| (at.clone(), *epoch)).collect();
                let ends = cluster.epoch_ends(&epochs).await;
                asked.iter().map(|(ticket, at, _)| (*ticket, of(&ends, at).map(Finding::EpochEnd))).collect()
            }
            Request::Logs(asked) => {
                let partitions: Vec<_> = asked.iter().map(|(_, at)| at.clone()).collect();
                let logs = cluster.logs(&partitions).await;
                asked.iter().map(|(ticket, at)| (*ticket, of(&logs, at).map(Finding::Log))).collect()
            }
            Request::Fetch(_) => unreachable!("a fetch is no look-up"),
        }
    }
    .boxed()
}
