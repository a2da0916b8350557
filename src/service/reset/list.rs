//! The resets that a group has had.

use serde::Serialize;
use utoipa::ToSchema;

use crate::auth::{Caller, Right};
use crate::domain::error::Result;
use crate::domain::reset::{ResetRequest, ResetState, StoredReset};
use crate::domain::time::rfc3339;
use crate::service::Service;
use crate::service::names::no_such_group;

#[derive(Serialize, ToSchema)]
#[schema(examples(json!({
    "resets": [{
        "time": "2026-03-01T14:05:00Z", "caller": "on-call", "name": "replay after release 41", "state": "executed",
        "replays": 6, "skips": 0, "undoable": true,
        "undo": {
            "offsets": [{"topic": "orders", "partition": 0, "offset": 10}],
            "expect": [{"topic": "orders", "partition": 0, "offset": 4}], "execute": true
        }
    }],
    "partial": false, "known_since": null
})))]
pub struct ResetList {
    /// Newest first.
    resets: Vec<ListedReset>,
    /// Leaves out resets of a topic that the caller may not see.
    partial: bool,
    /// Without a state topic: when this process started. It does not know earlier resets.
    known_since: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct ListedReset {
    time: String,
    caller: String,
    name: Option<String>,
    state: ResetState,
    /// As planned.
    replays: i64,
    skips: i64,
    /// False once a commit has moved, when `undo` would be refused.
    undoable: bool,
    undo: ResetRequest,
}

impl Service {
    /// Both those who watch a group and those who may reset it have a use for this.
    pub async fn resets(&self, caller: &Caller, group: &str, cluster: Option<&str>) -> Result<ResetList> {
        let rights = [Right::Lag, Right::Reset].into_iter().filter(|&right| caller.may_group(right, group));
        let rights: Vec<_> = rights.collect();
        if rights.is_empty() {
            caller.require_group(Right::Reset, group)?;
        }
        let cluster = self.cluster(cluster)?;
        let mut stored = self.jobs.resets(cluster.name(), group).await?;
        let description = cluster.describe_group(group).await?;
        let commits =
            cluster.group_offsets(group, description.as_ref().map(|group| group.kind)).await?.commits;
        if stored.is_empty() && description.is_none() && commits.is_empty() {
            return Err(no_such_group(cluster, caller, group, "Check its name.").await);
        }
        let all = stored.len();
        stored.retain(|reset| {
            reset.topics().all(|topic| rights.iter().any(|&right| caller.may_topic(right, topic)))
        });
        let listed = |reset: StoredReset| {
            let (undo, undoable) = reset.undo_from(&commits);
            let StoredReset { time, caller, name, state, replays, skips, .. } = reset;
            ListedReset { time: rfc3339(time), caller, name, state, replays, skips, undoable, undo }
        };
        let (partial, known_since) = (stored.len() < all, self.jobs.remembers_since().map(rfc3339));
        Ok(ResetList { partial, known_since, resets: stored.into_iter().map(listed).collect() })
    }
}
