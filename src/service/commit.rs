//! Acknowledging processed records: a finished read to a group, or a member's checkpoint.

use std::sync::Arc;

use super::jobs::{JobKind, StoredJob};
use super::{Service, now_ms};
use crate::auth::{Caller, Right};
use crate::domain::commit::{Committed, commits_after};
use crate::domain::error::{Code, Result};
use crate::domain::group::GroupKind;
use crate::domain::job::{Job, JobState};
use crate::domain::partition::TopicPartition;
use crate::domain::position::Position;
use crate::domain::time::TimeContext;
use crate::kafka::Cluster;

impl Service {
    pub async fn commit_checkpoint(
        &self,
        caller: &Caller,
        id: &str,
        checkpoint: String,
    ) -> Result<Committed> {
        caller.require(Right::Consume)?;
        caller.require_writable()?;
        let StoredJob { job, .. } = self.jobs.find(caller, id).await?;
        let Some(group) = &job.group else {
            return Err(Code::InvalidRequest
                .because("Only a member's stream has checkpoints. Commit this job with `group`."));
        };
        caller.require_group(Right::Consume, group)?;
        self.jobs.acknowledge(id, checkpoint).await
    }

    /// `cluster`, if given, must be the job's own.
    pub async fn commit_job(
        self: &Arc<Self>,
        caller: &Caller,
        id: &str,
        group: String,
        cluster: Option<&str>,
    ) -> Result<Committed> {
        caller.require_group(Right::Commit, &group)?;
        caller.require_writable()?;
        let stored = self.jobs.find(caller, id).await?;
        caller.require_topic(Right::Commit, &stored.job.topic)?;
        require_committable(&stored, &group)?;
        if cluster.is_some_and(|cluster| cluster != stored.job.cluster) {
            let detail = format!("The job read cluster `{}`. Leave `cluster` out.", stored.job.cluster);
            return Err(Code::InvalidRequest.because(detail));
        }
        let (service, caller) = (self.clone(), caller.name().to_owned());
        let cluster = self.cluster(Some(&stored.job.cluster))?.clone();
        self.shutdown
            .shielded(async move { service.write_job(&cluster, &stored.job, &group, &caller).await })
            .await
    }

    async fn write_job(
        &self,
        cluster: &Arc<Cluster>,
        job: &Job,
        group: &str,
        caller: &str,
    ) -> Result<Committed> {
        let writer = self.group_writer(cluster, group).await?;
        let partitions: Vec<_> = job
            .partitions
            .iter()
            .map(|range| TopicPartition::new(job.topic.clone(), range.partition))
            .collect();
        let (_, described, mut commits) = tokio::try_join!(
            cluster.same_topic(&job.topic, &job.topic_id),
            cluster.describe_group(group),
            cluster.commits(group, Some(&partitions)),
        )?;
        if described.as_ref().is_some_and(|described| described.kind == GroupKind::Share) {
            return Err(Code::InvalidRequest.because(format!(
                "Group `{group}` is a share group, which has no commits. Commit to a group of your own."
            )));
        }
        if described.is_some_and(|described| !described.members.is_empty()) {
            return Err(Code::GroupActive.because(format!(
                "Group `{group}` has members, which make its commits. Stop them, or commit to a group of your own."
            )));
        }
        let wanted = commits_after(job, &commits)?;
        let written = writer.write(None, &wanted).await?;
        let stored = written.stored?;
        if let Some(at) = wanted.keys().find(|at| stored.get(at) != wanted[at].as_ref()) {
            let overwritten = || {
                Code::OffsetsChanged.because(format!("Another client changed the commit on {at} meanwhile."))
            };
            return Err(written.refusals.get(at).cloned().unwrap_or_else(overwritten));
        }
        tracing::info!(
            caller,
            cluster = job.cluster,
            group,
            topic = &*job.topic,
            job = job.id,
            moved = wanted.len(),
            "commit"
        );
        commits.extend(stored);
        Ok(Committed::new(group, commits, Vec::new()))
    }
}

fn require_committable(stored: &StoredJob, group: &str) -> Result<()> {
    let options = &stored.options;
    let times = TimeContext::new(now_ms(), options.time_format.as_deref(), options.time_zone.as_deref())?;
    let end = options
        .to
        .as_ref()
        .and_then(|to| Position::parse(&to.0, &times, options.reference_group.as_deref()).ok());
    if stored.kind == JobKind::Member {
        Err(Code::InvalidRequest.because("This job is a group member. Commit it with `checkpoint`."))
    } else if [options.bounding_group(), end.as_ref().and_then(Position::group)].contains(&Some(group)) {
        Err(Code::InvalidRequest.because(format!(
            "`{group}` is the group that this job read up to, and a read never disturbs it. Commit to another."
        )))
    } else if options.counts_only() {
        Err(Code::JobIncomplete
            .because("A `count_only` job delivers no records, so there is nothing to acknowledge."))
    } else if !matches!(stored.job.state, JobState::Complete | JobState::Limited) {
        let state = stored.job.state;
        Err(Code::JobIncomplete
            .because(format!("The job is {state}. Stream its records to the end, then commit.")))
    } else {
        Ok(())
    }
}
