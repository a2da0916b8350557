//! Looking up a topic or group for a caller whose right to it has been checked, with near names if there is none.

use std::sync::Arc;
use std::time::Duration;

use super::resolve::ResolvedPosition;
use crate::auth::Caller;
use crate::domain::error::{Code, Error, Result};
use crate::domain::range::IfUncommitted;
use crate::domain::topic::Topic;
use crate::kafka::Cluster;

/// A hint is not worth a long wait.
const HINT_WAIT: Duration = Duration::from_secs(1);

pub async fn find_topic(cluster: &Cluster, caller: &Caller, name: &str) -> Result<Arc<Topic>> {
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

/// A group with no commit at all on what is to be read is more likely a typo than an empty answer, unless the
/// caller has said what to do without one. `fallback` is that option's name and value.
pub async fn require_some_commit(
    cluster: &Cluster,
    caller: &Caller,
    position: &ResolvedPosition,
    fallback: (&str, Option<IfUncommitted>),
    topics: &[Arc<Topic>],
) -> Result<()> {
    let (Some(group), false, (option, None)) = (&position.group, position.commits.has_any, fallback) else {
        return Ok(());
    };
    let topics: Vec<_> = topics.iter().map(|topic| &*topic.name).collect();
    let detail = format!(
        "Group `{group}` has no commit on `{}`. If that is expected, set {option}.",
        topics.join("` or `")
    );
    Err(with_near_groups(Code::GroupNotFound.because(detail), cluster, caller, group).await)
}

pub async fn with_near_groups(error: Error, cluster: &Cluster, caller: &Caller, name: &str) -> Error {
    let listed = tokio::time::timeout(HINT_WAIT, cluster.list_groups()).await.ok().and_then(Result::ok);
    let names = listed.into_iter().flat_map(|(groups, _)| groups).map(|group| group.name);
    error.suggesting(name, names.filter(|group| caller.sees_group(group)))
}
