//! Reading a topic: in one call, or as a job that is posted first and streamed later.

mod plan;
mod run;

use std::sync::Arc;

use plan::{Bounds, Plan};
use run::Read;

use super::Service;
use super::jobs::{JobKind, StoredJob};
use super::pipeline::Pipeline;
use super::resolve::whole;
use super::stream::LineStream;
use crate::auth::{Caller, Right};
use crate::domain::error::{Code, Result};
use crate::domain::job::Job;
use crate::domain::partition::TopicPartition;
use crate::domain::range::{Lost, OnDataLoss};
use crate::domain::read_options::ReadOptions;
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
            bounds.plan(&cluster, caller, topic, &mut options, &pipeline).await?;
        let running = self.jobs.begin(StoredJob::new(JobKind::OneCall, caller, job, options), None)?;
        self.start_read(caller, Read { cluster, topic, pipeline, running, slot }, notes).await
    }

    pub async fn post_job(&self, caller: &Caller, mut options: ReadOptions) -> Result<Job> {
        caller.require(Right::Read)?;
        let topic = options.topic.clone();
        let topic =
            topic.ok_or_else(|| Code::InvalidRequest.because("A job needs `topic`, the topic to read."))?;
        let Checked { cluster, bounds, pipeline } = self.check_read(caller, &topic, &options)?;
        let Plan { job, .. } = bounds.plan(&cluster, caller, &topic, &mut options, &pipeline).await?;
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
            require_still_there(&cluster, job).await?;
        }
        let notes = job.partitions.iter().filter_map(|range| range.note).collect();
        let running = self.jobs.begin(stored, None)?;
        self.start_read(caller, Read { cluster, topic, pipeline, running, slot }, notes).await
    }

    fn check_read(&self, caller: &Caller, topic: &str, options: &ReadOptions) -> Result<Checked> {
        caller.require_topic(Right::Read, topic)?;
        let bounds = Bounds::parse(options)?;
        bounds.authorize_groups(caller)?;
        let cluster = self.cluster(options.cluster.as_deref())?.clone();
        let pipeline = Pipeline::new(options, self.registry(&cluster))?;
        Ok(Checked { cluster, bounds, pipeline })
    }
}

/// Retention may have passed a job while it waited.
async fn require_still_there(cluster: &Cluster, job: &Job) -> Result<()> {
    let ranges: Vec<_> = job.partitions.iter().filter(|range| !range.cursor().is_done()).collect();
    let at = |partition| TopicPartition::new(job.topic.clone(), partition);
    let logs =
        whole(cluster.logs(&ranges.iter().map(|range| at(range.partition)).collect::<Vec<_>>()).await?)?;
    let lost: Vec<_> = ranges
        .iter()
        .filter_map(|range| {
            Lost::below(logs[&at(range.partition)].start, range.partition, range.from, range.to)
        })
        .collect();
    if lost.is_empty() { Ok(()) } else { Err(Lost::error(&job.topic, &lost)) }
}
