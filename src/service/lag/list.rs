//! Every group that a caller may see, with its totals.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::auth::{Caller, Right};
use crate::domain::duration::DurationText;
use crate::domain::error::{Error, Result};
use crate::domain::lag::{GroupSummary, SweptGroup};
use crate::domain::time::rfc3339;
use crate::service::Service;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ListOptions {
    /// Allow an answer from an earlier sweep that is at most this old. By default Kafka is asked afresh.
    pub max_age: Option<DurationText>,
    /// How long a commit may stand while a record waits. By default 30 s, or three times the group's usual time between
    /// commits if that is longer.
    pub stall_after: Option<DurationText>,
    pub cluster: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[schema(examples(json!({
    "groups": [{
        "group": "billing", "kind": "classic", "state": "empty", "status": "stalled", "cause": "no_members",
        "members": 0, "lag": 10, "backlog": 10, "expired": 0, "time_lag_ms": 61000, "expires_in_ms": 604739000,
        "stalled_for_ms": 45000, "stall_after_ms": 30000, "catch_up_ms": null, "partial": false, "error": null
    }],
    "as_of": "2026-03-01T14:05:00Z", "probes_skipped": 0, "partial": false, "error": null
})))]
pub struct GroupList {
    groups: Vec<ListedGroup>,
    /// When the sweep began.
    as_of: String,
    /// Lagging partitions whose first unread record was not looked for. Their groups' time lag is null.
    probes_skipped: usize,
    /// Groups may be missing, since a broker did not list its share of them.
    partial: bool,
    error: Option<Error>,
}

#[derive(Serialize, ToSchema)]
struct ListedGroup {
    #[serde(flatten)]
    summary: GroupSummary,
    /// Why the group, or the first such partition of it, could not be asked.
    error: Option<Error>,
}

impl Service {
    pub async fn groups(&self, caller: &Caller, options: ListOptions) -> Result<GroupList> {
        caller.require(Right::Lag)?;
        let monitor = self.monitor(options.cluster.as_deref())?;
        let sweep = monitor
            .all_groups(options.max_age.unwrap_or_default().0, self.settings.metrics.max_probes)
            .await?;
        let visible = sweep.groups.iter().filter(|group| caller.may_group(Right::Lag, &group.about.name));
        let entry = |group: &SweptGroup| match options.stall_after {
            Some(stall_after) => listed(&group.clone().judged_by(stall_after.0), caller),
            None => listed(group, caller),
        };
        Ok(GroupList {
            groups: visible.map(entry).collect(),
            as_of: rfc3339(sweep.taken_ms),
            probes_skipped: sweep.probes_skipped,
            partial: sweep.gap.is_some(),
            error: sweep.gap.clone(),
        })
    }
}

fn listed(group: &SweptGroup, caller: &Caller) -> ListedGroup {
    let sees = |topic: &str| caller.may_topic(Right::Lag, topic);
    let of_row = || group.rows_on(sees).flatten().find_map(|row| row.error.as_deref().cloned());
    ListedGroup { summary: group.summary(sees), error: group.error.clone().or_else(of_row) }
}
