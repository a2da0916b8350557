//! Reading a topic: in one call, or as a job that is posted first and streamed later.

mod plan;
mod run;

use std::sync::Arc;

use plan::{Bounds, Plan};
use run::Read;

use super::Service;
use super::jobs::{JobKind, StoredJob};
use super::pipeline::Pipeline;
use super::resolve::{truncations, whole};
use super::stream::LineStream;
use crate::auth::{Caller, Right};
use crate::domain::error::{Code, Result};
use crate::domain::job::Job;
use crate::domain::partition::{PerPartition, TopicPartition};
use crate::domain::range::{Lost, OnDataLoss, Range};
use crate::domain::read_options::ReadOptions;
use crate::domain::topic::Log;
use crate::kafka::Cluster;

/// A read whose options and rights have been checked, without a word to Kafka.
struct Checked {
    cluster: Arc<Cluster>,
    bounds: Bounds,
    pipeline: Pipeline,
}

impl Service {
    pub async fn read(
        self: &Arc<Self>,
        caller: &Caller,
        topic: &str,
        mut options: ReadOptions,
    ) -> Result<LineStream> {
        if options.topic.as_deref().is_some_and(|named| named != topic) {
            return Err(
                Code::InvalidRequest.because("`topic` differs from the topic in the path. Leave it out.")
            );
        }
        let Checked { cluster, bounds, pipeline } = self.check_read(caller, topic, &options)?;
        let slot = self.stream_slot(options.follows())?;
        let Plan { job, topic, notes } =
            bounds.plan(self.archive(Some(cluster.name()))?, caller, topic, &mut options, &pipeline).await?;
        let running = self.jobs.begin(StoredJob::new(JobKind::OneCall, caller, job, options), None)?;
        self.start_read(caller, Read { cluster, topic, pipeline, running, slot }, notes).await
    }

    pub async fn post_job(&self, caller: &Caller, mut options: ReadOptions) -> Result<Job> {
        caller.require(Right::Read)?;
        let topic = options.topic.clone();
        let topic =
            topic.ok_or_else(|| Code::InvalidRequest.because("A job needs `topic`, the topic to read."))?;
        let Checked { cluster, bounds, pipeline } = self.check_read(caller, &topic, &options)?;
        let Plan { job, .. } =
            bounds.plan(self.archive(Some(cluster.name()))?, caller, &topic, &mut options, &pipeline).await?;
        self.jobs.post(StoredJob::new(JobKind::Posted, caller, job.clone(), options)).await?;
        Ok(job)
    }

    /// Streams a job's frozen range from its start. `admit` sees its options before anything is done.
    pub async fn read_job(
        self: &Arc<Self>,
        caller: &Caller,
        id: &str,
        admit: impl FnOnce(&mut ReadOptions) -> Result<()>,
    ) -> Result<LineStream> {
        caller.require(Right::Read)?;
        let mut stored = self.jobs.find(caller, id).await?;
        if stored.kind == JobKind::Member {
            return Err(
                Code::InvalidRequest.because("This job is a group member, which has no range to read again.")
            );
        }
        self.jobs.require_idle(id)?;
        admit(&mut stored.options)?;
        stored.job.rewind();
        let (job, options) = (&stored.job, &stored.options);
        let on_its_cluster = ReadOptions { cluster: Some(job.cluster.clone()), ..options.clone() };
        let Checked { cluster, pipeline, .. } = self.check_read(caller, &job.topic, &on_its_cluster)?;
        let slot = self.stream_slot(options.follows())?;
        let topic = cluster.same_topic(&job.topic, &job.topic_id).await?;
        if options.rules().on_data_loss == OnDataLoss::Fail {
            let open = job.partitions.iter().filter(|range| !range.cursor().is_done());
            let open: Vec<_> = open.map(|range| topic.partition(range.partition)).collect();
            require_still_there(&cluster, job, options, &whole(cluster.logs(&open).await?)?).await?;
        }
        let notes = job.partitions.iter().flat_map(Range::notes).collect();
        let running = self.jobs.begin(stored, None)?;
        self.start_read(caller, Read { cluster, topic, pipeline, running, slot }, notes).await
    }

    fn check_read(&self, caller: &Caller, topic: &str, options: &ReadOptions) -> Result<Checked> {
        caller.require_topic(Right::Read, topic)?;
        let bounds = Bounds::parse(options)?;
        bounds.authorize_groups(caller)?;
        let cluster = self.cluster(options.cluster.as_deref())?.clone();
        let pipeline = Pipeline::new(options, self.schemas(&cluster))?;
        Ok(Checked { cluster, bounds, pipeline })
    }
}

/// Retention may have passed a range while it waited, or an election have cut it. The scan would find out too, but
/// only after the status has been sent.
async fn require_still_there(
    cluster: &Cluster,
    job: &Job,
    options: &ReadOptions,
    logs: &PerPartition<Log>,
) -> Result<()> {
    let open = job.partitions.iter().filter(|range| !range.cursor().is_done());
    let open: Vec<_> =
        open.map(|range| (TopicPartition::new(job.topic.clone(), range.partition), range)).collect();
    let vouched_for = |range: &Range| range.to.filter(|_| !options.follows()).unwrap_or(range.from);
    let seen =
        open.iter().map(|(at, range)| (at, vouched_for(range), range.leader_epoch)).collect::<Vec<_>>();
    let truncated = truncations(cluster, logs, seen).await?;
    let lost = open.iter().filter_map(|(at, range)| {
        let floor = if options.follows() { 0 } else { range.from };
        let truncated =
            truncated.get(at).map(|gone| Lost::new(at.partition, gone.start.max(floor)..gone.end));
        Lost::below(logs[at].start, range.partition, range.from, range.to).or(truncated)
    });
    let lost: Vec<_> = lost.collect();
    if lost.is_empty() { Ok(()) } else { Err(Lost::error(&job.topic, &lost)) }
}
