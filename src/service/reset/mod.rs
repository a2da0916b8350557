//! Resets: check everything, plan, and only on request write, read back and log.

mod list;
mod past;
mod streams;
mod survey;

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde_json::json;
use tokio::time::{Instant, sleep_until};
use utoipa::ToSchema;

pub use self::list::ResetList;
use self::survey::{Findings, Survey};
use super::archive::Archive;
use super::jobs::Jobs;
use super::lag::Monitor;
use super::write_commits::GroupWriter;
use super::{Service, new_id, now_ms, sentences};
use crate::auth::Caller;
use crate::domain::error::{Code, Error, Result};
use crate::domain::group::{Group, GroupKind};
use crate::domain::reset::{Order, Outcome, Plan, ResetRequest, ResetState, StoredReset};
use crate::domain::time::rfc3339;
use crate::kafka::Cluster;
use crate::telemetry::logs::AUDIT;

const EMPTY_POLL: Duration = Duration::from_millis(200);

#[derive(Serialize, ToSchema)]
#[schema(examples(json!({
    "group": "billing", "executed": true, "blocked_by": null, "detail": null,
    "resolved_time": "2026-03-01T14:05:00Z", "replays": 6, "skips": 0, "not_replayed": null,
    "partitions": [{
        "topic": "orders", "partition": 0, "before": 10, "after": 4, "note": null, "left_alone": false,
        "replays": 6, "skips": 0
    }],
    "apply": null,
    "undo": {
        "offsets": [{"topic": "orders", "partition": 0, "offset": 10}],
        "expect": [{"topic": "orders", "partition": 0, "offset": 4}], "execute": true
    }
})))]
pub struct ResetAnswer {
    group: String,
    /// True only once the new commits have been read back from Kafka.
    executed: bool,
    /// What would refuse the execution of this plan: `group_active`, `would_skip` or `streams_state`.
    blocked_by: Option<Code>,
    /// The cause of `blocked_by` and the mend, and what to do about `not_replayed`.
    detail: Option<String>,
    /// The instant that `to` was understood as, if it has a time.
    resolved_time: Option<String>,
    /// In a plan to a time, where the group's past is known: the offsets that it consumed after that time, and
    /// would not read again.
    not_replayed: Option<i64>,
    #[serde(flatten)]
    plan: Plan,
    /// In a plan: the body that executes exactly it, or nothing if a commit has moved since.
    apply: Option<ResetRequest>,
    /// Once executed: the body that restores the commits, unless they have moved since.
    undo: Option<ResetRequest>,
}

/// One request, from its arrival to its answer.
struct Reset {
    cluster: Arc<Cluster>,
    archive: Arc<Archive>,
    caller: Caller,
    group: String,
    order: Order,
    /// What `apply` and `undo` must say about the cluster.
    named_cluster: Option<String>,
}

impl Service {
    pub async fn reset(
        &self,
        caller: &Caller,
        group: &str,
        mut request: ResetRequest,
    ) -> Result<ResetAnswer> {
        let named = request.cluster.take();
        let order = request.checked(group, now_ms())?;
        survey::authorise(caller, group, &order)?;
        let cluster = match order.execute {
            true => self.cluster_to_write(named.as_deref())?,
            false => self.cluster(named.as_deref())?,
        };
        let monitor = self.monitor(Some(cluster.name()))?;
        let named_cluster =
            named.or_else(|| (self.clusters().count() > 1).then(|| cluster.name().to_owned()));
        let reset = Reset {
            cluster: cluster.clone(),
            archive: self.archive(Some(cluster.name()))?.clone(),
            caller: caller.clone(),
            group: group.to_owned(),
            order,
            named_cluster,
        };
        if !reset.order.execute {
            let findings = Survey::begin(&reset).await?.finish(monitor).await?;
            return Ok(reset.preview(findings));
        }

        let (writer, survey) = self.shutdown.unless_draining(self.turn_to_write(&reset)).await?;
        let mut findings = survey.finish(monitor).await?;
        if let Some(block) = findings.active.take().or(findings.objection.take()) {
            let Plan { replays, skips, partitions } = findings.plan;
            let block = block.with("resolved_time", reset.order.time().map(rfc3339));
            return Err(block.with("replays", replays).with("skips", skips).with("partitions", partitions));
        }
        self.shutdown.shielded(reset.execute(writer, findings, monitor.clone(), self.jobs.clone())).await
    }

    /// Takes the group's lock once it has no members, or patience has run out. Others may write meanwhile.
    async fn turn_to_write<'a>(&self, reset: &'a Reset) -> Result<(GroupWriter, Survey<'a>)> {
        let deadline = Instant::now() + reset.order.patience;
        let has_members = async || -> Result<bool> {
            Ok(reset
                .cluster
                .describe_group(&reset.group)
                .await?
                .is_some_and(|group| reset.members_in_the_way(&group) > 0))
        };
        loop {
            let writer = self.group_writer(&reset.cluster, &reset.group).await?;
            let survey = Survey::begin(reset).await?;
            if survey.members() == 0 || Instant::now() >= deadline {
                return Ok((writer, survey));
            }
            drop(writer);
            while Instant::now() < deadline && has_members().await? {
                sleep_until(deadline.min(Instant::now() + EMPTY_POLL)).await;
            }
        }
    }
}

impl Reset {
    /// Kafka lets a live group's commits be removed from topics that none of its members subscribes to (KIP-496).
    fn members_in_the_way(&self, group: &Group) -> usize {
        let subscribed = group.subscribed.as_ref().filter(|_| group.kind != GroupKind::Share);
        let removals = self.order.removals().zip(subscribed);
        let is_allowed =
            removals.is_some_and(|(mut topics, subscribed)| topics.all(|it| !subscribed.contains(it)));
        if is_allowed { 0 } else { group.members.len() }
    }

    fn preview(self, findings: Findings) -> ResetAnswer {
        let apply = findings.objection.is_none().then(|| ResetRequest {
            create: findings.is_new,
            keep_state: findings.has_state && self.order.keep_state,
            name: self.order.name.clone(),
            cluster: self.named_cluster.clone(),
            ..findings.plan.apply()
        });
        let (blocked_by, detail) =
            findings.active.or(findings.objection).map(|block| (block.code, block.detail)).unzip();
        let detail = sentences([detail, findings.advice]);
        ResetAnswer {
            blocked_by,
            detail,
            apply,
            not_replayed: findings.not_replayed,
            ..self.answer(findings.plan)
        }
    }

    async fn execute(
        self,
        writer: GroupWriter,
        findings: Findings,
        monitor: Arc<Monitor>,
        jobs: Jobs,
    ) -> Result<ResetAnswer> {
        let Findings { plan, kind, has_state: keep_state, .. } = findings;
        // The app has not run since, so its state fits the old commits.
        let whole = |undo| ResetRequest { keep_state, cluster: self.named_cluster.clone(), ..undo };
        let (id, writes) = (new_id(), plan.writes());
        let mut stored = self.to_store(&plan, whole(plan.undo()));
        let written = async {
            // First, so that the undo outlives a crash during the write.
            jobs.store_reset(&id, &stored).await.map_err(|error| Error {
                detail: format!("Nothing was written, since the undo could not be stored. {error}"),
                ..error
            })?;
            writer.write(kind, &writes).await
        };
        let written = written.await.inspect_err(|_| jobs.withdraw_reset(&id))?;
        monitor.forget(&self.group, writes.into_keys());
        let (undo, failure) = match Outcome::of(&plan, &written.refusals, &written.stored) {
            Outcome::Executed => (Some(stored.undo.clone()), None),
            Outcome::Incomplete { error, undo } => (undo.map(|undo| whole(*undo)), Some(error)),
            Outcome::Refused(error) => {
                jobs.withdraw_reset(&id);
                return Err(error);
            }
        };
        self.audit(&plan, undo.as_ref(), failure.as_ref());
        stored.state = if failure.is_some() { ResetState::Incomplete } else { ResetState::Executed };
        match undo.clone() {
            // If this fails, the first record still serves.
            Some(undo) => drop(jobs.store_reset(&id, &StoredReset { undo, ..stored }).await),
            None => jobs.withdraw_reset(&id),
        }
        match failure {
            Some(error) => Err(error.with("undo", undo)),
            None => Ok(ResetAnswer { executed: true, undo, ..self.answer(plan) }),
        }
    }

    fn to_store(&self, plan: &Plan, undo: ResetRequest) -> StoredReset {
        StoredReset {
            time: now_ms(),
            cluster: self.cluster.name().to_owned(),
            group: self.group.clone(),
            caller: self.caller.name().to_owned(),
            name: self.order.name.clone(),
            state: ResetState::Unknown,
            replays: plan.replays,
            skips: plan.skips,
            undo,
        }
    }

    /// Logs `undo`, since the answer may never reach the caller.
    fn audit(&self, plan: &Plan, undo: Option<&ResetRequest>, failure: Option<&Error>) {
        tracing::info!(
            target: AUDIT,
            caller = self.caller.name(),
            cluster = self.cluster.name(),
            group = self.group,
            name = self.order.name,
            replays = plan.replays,
            skips = plan.skips,
            error = failure.map(|error| &error.detail),
            undo.json = json!(undo).to_string(),
            "reset {}",
            if failure.is_some() { "incomplete" } else { "executed" },
        );
    }

    fn answer(self, plan: Plan) -> ResetAnswer {
        ResetAnswer {
            resolved_time: self.order.time().map(rfc3339),
            group: self.group,
            executed: false,
            blocked_by: None,
            detail: None,
            not_replayed: None,
            plan,
            apply: None,
            undo: None,
        }
    }
}
