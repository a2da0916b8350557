//! Whether a group is a Kafka Streams app with state, which a reset of its commits leaves as it is.

use std::sync::Arc;

use super::Reset;
use crate::domain::error::{Code, Error, Result};
use crate::domain::group::{Group, GroupKind};
use crate::kafka::Cluster;

/// The assignor of an app on the classic protocol.
const ASSIGNOR: &str = "stream";

/// The changelogs of its state stores.
pub async fn changelogs(cluster: &Cluster, name: &str, group: Option<&Group>) -> Result<Vec<Arc<str>>> {
    match group {
        Some(Group { changelogs: Some(changelogs), .. }) => return Ok(changelogs.clone()),
        Some(Group { kind: GroupKind::Consumer | GroupKind::Share, .. }) => return Ok(Vec::new()),
        Some(Group { assignor, .. }) if !["", ASSIGNOR].contains(&assignor.as_str()) => return Ok(Vec::new()),
        _ => {}
    }
    // A stopped app on the classic protocol looks like any group, so Kafka's resetter goes by the topics' names too.
    let mut topics: Vec<_> = cluster.topics().await?.into_iter().map(|summary| summary.topic).collect();
    topics.retain(|topic| is_changelog_of(name, topic));
    if !topics.is_empty() {
        // `billing-v2-totals-changelog` is not `billing`'s if there is a `billing-v2`.
        let (mut others, _) = cluster.list_groups().await?;
        others.retain(|other| other.name.len() > name.len());
        topics.retain(|topic| !others.iter().any(|other| is_changelog_of(&other.name, topic)));
    }
    Ok(topics)
}

pub(super) fn objection(Reset { group, caller, .. }: &Reset, mut changelogs: Vec<Arc<str>>) -> Error {
    changelogs.retain(|topic| caller.sees_topic(topic));
    let detail = format!(
        "`{group}` is a Kafka Streams app with state stores, which a reset leaves as they are, so it would count the \
         replayed records twice. To start afresh, use `kafka-streams-application-reset` and clear the app's local state. \
         If counting twice does no harm, set `\"keep_state\":true`."
    );
    Code::StreamsState.because(detail).with("changelogs", changelogs)
}

fn is_changelog_of(group: &str, topic: &str) -> bool {
    let store = topic.strip_prefix(group).and_then(|rest| rest.strip_prefix('-')?.strip_suffix("-changelog"));
    store.is_some()
}
