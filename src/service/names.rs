//! Looking up a topic or group for a caller: its right first, and near names when there is none such.

use std::sync::Arc;
use std::time::Duration;

use crate::auth::{Caller, Right};
use crate::domain::error::{Code, Error, Result};
use crate::domain::topic::Topic;
use crate::kafka::Cluster;

/// A hint is not worth a long wait.
const HINT_WAIT: Duration = Duration::from_secs(1);

pub async fn find_topic(cluster: &Cluster, caller: &Caller, right: Right, name: &str) -> Result<Arc<Topic>> {
    caller.require_topic(right, name)?;
    match cluster.topic(name).await {
        Err(error) => Err(with_near_topics(error, cluster, caller, name).await),
        found => found,
    }
}

/// Adds hints if `error` says that the topic was not found.
pub async fn with_near_topics(error: Error, cluster: &Cluster, caller: &Caller, name: &str) -> Error {
    if error.code != Code::TopicNotFound {
        return error;
    }
    let topics =
        tokio::time::timeout(HINT_WAIT, cluster.topics()).await.ok().and_then(Result::ok).unwrap_or_default();
    error.suggesting(
        name,
        topics.into_iter().map(|summary| summary.topic).filter(|topic| caller.sees_topic(topic)),
    )
}

pub async fn no_such_group(cluster: &Cluster, caller: &Caller, name: &str, mend: &str) -> Error {
    let error = Code::GroupNotFound.because(format!("There is no consumer group `{name}`. {mend}"));
    with_near_groups(error, cluster, caller, name).await
}

pub async fn with_near_groups(error: Error, cluster: &Cluster, caller: &Caller, name: &str) -> Error {
    let listed = tokio::time::timeout(HINT_WAIT, cluster.list_groups()).await.ok().and_then(Result::ok);
    let names = listed.into_iter().flat_map(|(groups, _)| groups).map(|group| group.name);
    error.suggesting(name, names.filter(|group| caller.sees_group(group)))
}
