//! Resets: check everything, plan, and only on request write, read back and log.

mod streams;
mod survey;

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde_json::json;
use tokio::time::{Instant, sleep_until};
use utoipa::ToSchema;

use self::survey::{Findings, Survey};
use super::lag::Monitor;
use super::write_commits::GroupWriter;
use super::{Service, now_ms};
use crate::auth::Caller;
use crate::domain::error::{Code, Error, Result};
use crate::domain::group::{Group, GroupKind};
use crate::domain::reset::{Order, Outcome, Plan, ResetRequest};
use crate::domain::time::rfc3339;
use crate::kafka::Cluster;
use crate::telemetry::logs::AUDIT;

const EMPTY_POLL: Duration = Duration::from_millis(200);

#[derive(Serialize, ToSchema)]
#[schema(examples(json!({
    "group": "billing", "executed": true, "blocked_by": null, "detail": null,
    "resolved_time": "2026-03-01T14:05:00Z", "replays": 6, "skips": 0,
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
    /// The cause of `blocked_by`, and the mend.
    detail: Option<String>,
    /// The instant that `to` was understood as, if it is a time.
    resolved_time: Option<String>,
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
        let order = request.checked(now_ms())?;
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
        self.shutdown.shielded(reset.execute(writer, findings, monitor.clone())).await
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
        ResetAnswer { blocked_by, detail, apply, ..self.answer(findings.plan) }
    }

    async fn execute(
        self,
        writer: GroupWriter,
        findings: Findings,
        monitor: Arc<Monitor>,
    ) -> Result<ResetAnswer> {
        let Findings { plan, kind, has_state: keep_state, .. } = findings;
        let written = writer.write(kind, &plan.writes()).await?;
        monitor.forget(&self.group, plan.writes().into_keys());
        // The app has not run since, so its state fits the old commits.
        let whole = |undo| ResetRequest { keep_state, cluster: self.named_cluster.clone(), ..undo };
        match Outcome::of(&plan, &written.refusals, &written.stored) {
            Outcome::Executed => {
                let undo = Some(whole(plan.undo()));
                self.audit(&plan, undo.as_ref(), None);
                Ok(ResetAnswer { executed: true, undo, ..self.answer(plan) })
            }
            Outcome::Incomplete { error, undo } => {
                let undo = undo.map(|undo| whole(*undo));
                self.audit(&plan, undo.as_ref(), Some(&error));
                Err(error.with("undo", undo))
            }
            Outcome::Refused(error) => Err(error),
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
            plan,
            apply: None,
            undo: None,
        }
    }
}
