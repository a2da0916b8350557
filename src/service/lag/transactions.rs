//! Naming the owners of the open transactions that a group waits for.

use super::EXTRAS_WAIT;
use crate::domain::error::Result;
use crate::domain::lag::{GroupLag, PartitionLag};
use crate::kafka::Cluster;
use crate::service::now_ms;

/// What Kafka does not tell in time stays null.
pub async fn name_owners(cluster: &Cluster, lag: &mut GroupLag) {
    let _ = tokio::time::timeout(EXTRAS_WAIT, look_up(cluster, &mut lag.partitions)).await;
    lag.explain();
}

async fn look_up(cluster: &Cluster, rows: &mut [PartitionLag]) -> Result<()> {
    let mut open: Vec<_> =
        rows.iter_mut().filter_map(|row| Some((&row.at, row.transaction.as_mut()?))).collect();
    let first_offsets =
        open.iter().map(|(at, transaction)| ((*at).clone(), transaction.first_offset)).collect();
    let producers = cluster.producers_at(&first_offsets).await?;
    open.iter_mut().for_each(|(at, transaction)| transaction.producer_id = producers.get(at).copied());

    let known = cluster.transactional_producers(&producers.into_values().collect()).await?;
    for (_, transaction) in open {
        if let Some(producer) = transaction.producer_id.and_then(|id| known.get(&id)) {
            transaction.transactional_id = Some(producer.transactional_id.clone());
            transaction.age_ms = producer.began.map(|began| (now_ms() - began).max(0));
        }
    }
    Ok(())
}
