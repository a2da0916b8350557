//! Which topics there are, and what one of them holds.

use std::sync::Arc;

use serde::Serialize;
use utoipa::ToSchema;

use super::Service;
use super::names::find_topic;
use crate::auth::{Caller, Right};
use crate::domain::error::{Code, Error, Result};
use crate::domain::group::GroupOffsets;
use crate::domain::topic::TopicSummary;
use crate::kafka::Cluster;

#[derive(Serialize, ToSchema)]
#[schema(examples(json!({
    "topic": "orders", "topic_id": "Qk3vXh0aRk2m1lYb6sJ8wA", "groups": ["billing"], "partial": false,
    "partitions": [{"partition": 0, "start": 0, "end": 20, "stable_end": 20, "error": null}]
})))]
pub struct TopicDetail {
    topic: Arc<str>,
    topic_id: Arc<str>,
    partitions: Vec<PartitionExtent>,
    /// The groups that have a commit on the topic.
    groups: Vec<String>,
    /// Whether some partition or group could not be asked.
    partial: bool,
}

#[derive(Serialize, ToSchema)]
struct PartitionExtent {
    partition: i32,
    start: Option<i64>,
    /// The high watermark.
    end: Option<i64>,
    /// Where a `read_committed` read ends: before the oldest open transaction.
    stable_end: Option<i64>,
    error: Option<Error>,
}

impl Service {
    pub async fn topics(&self, caller: &Caller, cluster: Option<&str>) -> Result<Vec<TopicSummary>> {
        let mut topics = self.cluster(cluster)?.topics().await?;
        topics.retain(|summary| caller.sees_topic(&summary.topic));
        Ok(topics)
    }

    pub async fn topic(&self, caller: &Caller, cluster: Option<&str>, name: &str) -> Result<TopicDetail> {
        if !caller.sees_topic(name) {
            caller.require_topic(Right::Read, name)?;
        }
        let cluster = self.cluster(cluster)?;
        let topic = find_topic(cluster, caller, name).await?;
        let partitions = topic.all_partitions();
        let (logs, (groups, groups_missing)) =
            tokio::try_join!(cluster.logs(&partitions), groups_on(cluster, caller, name))?;
        let partial = groups_missing || logs.values().any(Result::is_err);
        let partitions = logs.into_iter().map(|(at, log)| PartitionExtent {
            partition: at.partition,
            start: log.as_ref().ok().map(|log| log.start),
            end: log.as_ref().ok().map(|log| log.end),
            stable_end: log.as_ref().ok().map(|log| log.last_stable),
            error: log.err(),
        });
        let partitions = partitions.collect();
        Ok(TopicDetail { topic: topic.name.clone(), topic_id: topic.id.clone(), partitions, groups, partial })
    }
}

/// The groups, and whether some could not be asked.
async fn groups_on(cluster: &Cluster, caller: &Caller, topic: &str) -> Result<(Vec<String>, bool)> {
    let (mut listed, gap) = cluster.list_groups().await?;
    listed.retain(|group| caller.sees_group(&group.name));
    let (mut groups, mut partial) = (Vec::new(), gap.is_some());
    for (name, offsets) in cluster.offsets_of_groups(&listed).await? {
        match offsets {
            Ok(GroupOffsets { commits, .. }) => {
                groups.extend(commits.keys().any(|at| *at.topic == *topic).then(|| name.to_string()))
            }
            Err(error) => partial |= error.code != Code::KafkaDenied,
        }
    }
    Ok((groups, partial))
}
