//! Whether a member may join its group, with which protocol, and whether it got in.

use std::time::{Duration, Instant};

use super::ConsumeOptions;
use crate::domain::error::{Code, Result};
use crate::domain::group::{GroupKind, Protocol};
use crate::kafka::Cluster;
use crate::service::stream::Interrupts;

const POLL: Duration = Duration::from_millis(100);

/// The protocol to join with, if the group may be joined.
pub async fn protocol(cluster: &Cluster, group: &str, options: &ConsumeOptions) -> Result<Protocol> {
    let (ours, deadline) = (cluster.client_id(), Instant::now() + cluster.timeout());
    while let Some(described) = cluster.describe_group(group).await? {
        if described.kind == GroupKind::Share
            || (described.kind == GroupKind::Streams && !described.members.is_empty())
        {
            return Err(Code::InvalidRequest.because(format!(
                "Group `{group}` is a {} group, which a consumer cannot join. Use a group of your own.",
                described.kind
            )));
        }
        let stranger = described.members.iter().find(|member| member.client_id != ours);
        if let Some(stranger) = stranger.filter(|_| options.share != Some(true)) {
            return Err(Code::GroupActive.because(format!(
                "Group `{group}` has members that are not kafspan's, such as `{}`, and joining would take \
                 partitions from them. Use a group of your own, or set share=true.",
                stranger.client_id
            )));
        }
        match options.protocol.or(described.protocol()) {
            Some(protocol) => return Ok(protocol),
            None if Instant::now() > deadline => break,
            None => tokio::time::sleep(POLL).await,
        }
    }
    Ok(options.protocol.unwrap_or(Protocol::Eager))
}

/// Brokers before Kafka 3.8 do not refuse the new protocol: they lack its request, and the client library then
/// tries for ever without a word. An interrupt is left to the stream to report.
pub async fn confirm(
    cluster: &Cluster,
    group: &str,
    protocol: Protocol,
    interrupts: &Interrupts,
) -> Result<()> {
    let deadline = Instant::now() + cluster.timeout();
    while protocol == Protocol::Consumer && interrupts.check().is_ok() {
        if cluster.describe_group(group).await?.is_some_and(|described| described.kind == GroupKind::Consumer)
        {
            break;
        }
        if Instant::now() > deadline {
            return Err(Code::InvalidRequest.because(format!(
                "Kafka has not let this member into group `{group}`. Choose the `protocol` that the brokers \
                 speak: `consumer` needs Kafka 4."
            )));
        }
        tokio::time::sleep(POLL).await;
    }
    Ok(())
}
