//! One Fetch request and its answer.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::fetch_request::{FetchPartition, FetchTopic};
use kafka_protocol::messages::fetch_response::PartitionData;
use kafka_protocol::messages::{FetchRequest, FetchResponse};
use tokio::time::Instant;

use super::Observed;
use super::request::{Fetch, Fetched, Wanted};
use super::sizing::{FIRST_BYTES, Timing};
use crate::domain::partition::Isolation;
use crate::kafka::Cluster;
use crate::kafka::connection::{Connection, Limits};
use crate::kafka::error::{KafkaError, KafkaResult};
use crate::kafka::messages::{isolation_level, millis, topic_name};
use crate::kafka::routing::Broker;

/// Java's default, for a fetch at the end of the log.
const WAIT_FOR_RECORDS: Duration = Duration::from_millis(500);
const FIRST_BY_TOPIC_ID: i16 = 13;

/// `arriving` counts the answers that have begun to come.
pub async fn exchange(
    cluster: &Cluster,
    fetch: &Fetch,
    isolation: Isolation,
    observed: &Observed,
    arriving: &AtomicUsize,
) -> KafkaResult<Fetched> {
    let broker = cluster.router.broker(fetch.broker).ok_or(ResponseError::BrokerNotAvailable)?;
    // A frozen leader fails no fetch. Half of the broker timeout leaves the other half to go on elsewhere.
    let patience = cluster.timeout() / 2;
    let connection = tokio::time::timeout(patience, broker.own_connection()).await;
    let connection = connection.map_err(|_| ResponseError::RequestTimedOut)??;
    let has_ids = fetch.partitions.iter().all(|wanted| !wanted.topic_id.is_nil());
    let version =
        connection.version::<FetchRequest>(if has_ids { 4..=17 } else { 4..=FIRST_BY_TOPIC_ID - 1 })?;
    observed.has_fetched_by_name.fetch_or(version < FIRST_BY_TOPIC_ID, Ordering::Relaxed);

    // With `min_bytes` 0 a broker never waits for records, but it does wait for tiered storage. Kafka 3.6 and 3.7
    // interrupt that read at `max_wait_ms`, which breaks the segment for every consumer (KAFKA-15776, KAFKA-15931).
    let max_wait = if fetch.waits { WAIT_FOR_RECORDS.min(patience / 2) } else { patience * 2 / 3 };
    let request = FetchRequest::default()
        .with_min_bytes(fetch.waits.into())
        .with_max_wait_ms(millis(max_wait))
        .with_max_bytes(fetch.max_bytes as i32)
        .with_isolation_level(isolation_level(isolation))
        .with_rack_id(cluster.settings().rack.clone().into())
        .with_topics(fetch.partitions.chunk_by(|a, b| a.at.topic == b.at.topic).map(topic).collect());
    let limits =
        Limits { silence: patience, frame_bytes: broker.limits().frame_bytes + cluster.max_record_bytes };
    let (asked, mut sent) = (Instant::now(), connection.send(&request, version, limits)?);
    // If the reader leaves now, a small answer costs less than a new login.
    let mut lent = Lent { broker, connection: Some(connection), is_kept: fetch.max_bytes <= FIRST_BYTES };

    let begun = sent.begun().await?;
    arriving.fetch_add(1, Ordering::Relaxed);
    let answer = sent.answer().await;
    arriving.fetch_sub(1, Ordering::Relaxed);
    let (answer, timing) = (answer?, Timing { latency: begun - asked, transfer: begun.elapsed() });

    let throttle = Duration::from_millis(answer.throttle_time_ms.try_into().unwrap_or(0));
    observed.quota_wait_ms.fetch_add(throttle.as_millis() as u64, Ordering::Relaxed);
    // The broker ignores a throttled connection for a while, which must not hold up its next user.
    lent.is_kept = throttle.is_zero();
    KafkaError::check(answer.error_code)?;
    Ok(Fetched { partitions: in_order(fetch, answer, version >= FIRST_BY_TOPIC_ID), throttle, timing })
}

/// The version decides whether the name or the id is sent.
fn topic(partitions: &[Wanted]) -> FetchTopic {
    let partition = |wanted: &Wanted| {
        FetchPartition::default()
            .with_partition(wanted.at.partition)
            .with_fetch_offset(wanted.offset)
            .with_current_leader_epoch(wanted.leader_epoch.unwrap_or(-1))
            .with_partition_max_bytes(wanted.max_bytes as i32)
    };
    FetchTopic::default()
        .with_topic(topic_name(&partitions[0].at.topic))
        .with_topic_id(partitions[0].topic_id)
        .with_partitions(partitions.iter().map(partition).collect())
}

fn in_order(fetch: &Fetch, answer: FetchResponse, by_id: bool) -> Vec<Option<PartitionData>> {
    let places: HashMap<(&[u8], i32), usize> = (fetch.partitions.iter().enumerate())
        .map(|(place, it)| {
            ((if by_id { it.topic_id.as_bytes() } else { it.at.topic.as_bytes() }, it.at.partition), place)
        })
        .collect();
    let mut ordered = vec![None; fetch.partitions.len()];
    for topic in answer.responses {
        let name = if by_id { topic.topic_id.as_bytes() } else { topic.topic.as_bytes() };
        for data in topic.partitions {
            if let Some(&place) = places.get(&(name, data.partition_index)) {
                ordered[place] = Some(data);
            }
        }
    }
    ordered
}

/// A connection that goes back to its broker, or is closed, however the fetch ends.
struct Lent {
    broker: Arc<Broker>,
    connection: Option<Connection>,
    is_kept: bool,
}

impl Drop for Lent {
    fn drop(&mut self) {
        if let Some(connection) = self.connection.take().filter(|_| self.is_kept) {
            self.broker.give_back(connection);
        }
    }
}
