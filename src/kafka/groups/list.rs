//! The list of groups. Each broker tells its share, and none tells of a share that has no coordinator just now.

use std::sync::Arc;
use std::time::Duration;

use kafka_protocol::messages::ListGroupsRequest;

use super::{kind, state};
use crate::domain::error::{Code, Error, Result};
use crate::domain::group::GroupListing;
use crate::kafka::error::{KafkaError, Kind};
use crate::kafka::routing::{Broker, BrokerId, Policy};
use crate::kafka::{Cluster, OFFSETS_TOPIC};

/// For a coordinator that is taking over.
const HANDOVER_WAIT: Duration = Duration::from_secs(2);

/// A coordinator that is loading will be done in a moment. A dead broker will not, and no other has its share.
const LISTING: Policy = Policy {
    retries: |error, failures| {
        error.is_retriable() && failures < if matches!(error.kind, Kind::Response(_)) { 8 } else { 1 }
    },
    ..Policy::LOOKUP
};

impl Cluster {
    /// The groups that read topics, by name, and an error if some may be missing.
    pub async fn list_groups(&self) -> Result<(Vec<GroupListing>, Option<Error>)> {
        let before = self.listed_groups.lock().unwrap().clone();
        let ((mut groups, gap), offsets_topic) =
            tokio::try_join!(self.list_at_each_broker(), self.describe_topics([OFFSETS_TOPIC.into()]))?;
        let has_orphans =
            offsets_topic.values().flatten().flat_map(|it| &it.partitions).any(|it| it.leader.is_none());
        let mut gap = gap.or_else(|| has_orphans.then(no_coordinator));

        // While a share moves, neither broker lists it. So a group is gone only once its coordinator says so.
        let is_listed = |name: &Arc<str>| groups.binary_search_by(|group| group.name.cmp(name)).is_ok();
        let mut missing: Vec<_> = before.iter().filter(|name| !is_listed(name)).cloned().collect();
        if gap.is_none() && !missing.is_empty() {
            if let Ok(Ok(described)) =
                tokio::time::timeout(HANDOVER_WAIT, self.describe_groups(missing.clone())).await
            {
                missing.retain(|name| described[name].as_ref().is_err_and(Error::is_outage));
                groups.extend(described.into_iter().filter_map(|(name, group)| {
                    group.ok()?.map(|group| GroupListing { name, kind: group.kind, state: group.state })
                }));
                groups.sort_by(|a, b| a.name.cmp(&b.name));
            }
            gap = (!missing.is_empty()).then(no_coordinator);
        }
        *self.listed_groups.lock().unwrap() =
            groups.iter().map(|group| group.name.clone()).chain(missing).collect();
        Ok((groups, gap))
    }

    async fn list_at_each_broker(&self) -> Result<(Vec<GroupListing>, Option<Error>)> {
        let brokers: Vec<_> = self.brokers().await?.iter().map(|broker| BrokerId(broker.id)).collect();
        let list = |broker: Arc<Broker>, ids: Vec<BrokerId>| async move {
            let answer = broker.call(0..=5, |_| ListGroupsRequest::default()).await?;
            Ok(vec![(ids[0], KafkaError::check(answer.error_code).map(|()| answer.groups))])
        };
        let (mut groups, mut gap) = (Vec::new(), None);
        for (BrokerId(broker), share) in self.router.retry(brokers, LISTING, list).await? {
            for listed in share.map_err(|error| gap = Some(error)).unwrap_or_default() {
                let Some(kind) = kind(&listed.group_type, &listed.protocol_type) else { continue };
                self.router.learn_coordinator(&listed.group_id, broker);
                let (name, state) = (listed.group_id.as_str().into(), state(&listed.group_state));
                groups.push(GroupListing { name, kind, state });
            }
        }
        groups.sort_by(|a, b| a.name.cmp(&b.name));
        groups.dedup_by(|a, b| a.name == b.name);
        Ok((groups, gap))
    }
}

fn no_coordinator() -> Error {
    Code::KafkaUnavailable.because(format!(
        "Some groups have no coordinator just now, so they are not listed. Bring back the brokers that hold `{OFFSETS_TOPIC}`."
    ))
}
