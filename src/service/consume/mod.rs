//! Consuming as a member of a group, at least once: only an acknowledged checkpoint commits.

mod admission;
mod checkpoints;
mod deliver;
mod keeper;
mod options;
mod starts;

use std::collections::BTreeSet;
use std::sync::Arc;

use checkpoints::Checkpoints;
use deliver::Member;
use futures_util::future::try_join_all;
use keeper::Keeper;
pub use options::ConsumeOptions;
use starts::Starts;
use tokio::sync::oneshot;

use super::jobs::{JobKind, StoredJob, new_job};
use super::names::find_topic;
use super::pipeline::Pipeline;
use super::stream::{Interrupts, LineStream, Output, Pump, Watch};
use super::{Service, now_ms};
use crate::auth::{Caller, Right};
use crate::domain::error::{Code, Result};

use crate::domain::job::Job;
use crate::domain::position::Position;
use crate::domain::time::TimeContext;
use crate::kafka::{Membership, Purpose, Scan, Waker};

impl Service {
    pub async fn consume(
        self: &Arc<Self>,
        caller: &Caller,
        group: &str,
        options: ConsumeOptions,
    ) -> Result<LineStream> {
        let from = authorize(caller, group, &options)?;
        let cluster = self.cluster_to_write(options.cluster.as_deref())?.clone();
        let (limits, reading) = (options.limits()?, options.of_read());
        let rules = reading.rules();
        let pipeline = Pipeline::new(&reading, self.schemas(&cluster))?;
        let slot = self.stream_slot(true)?;

        let names: BTreeSet<Arc<str>> = options.topics.iter().map(|name| name.as_str().into()).collect();
        let names: Vec<_> = names.into_iter().collect();
        let topics = try_join_all(names.iter().map(|name| find_topic(&cluster, caller, name))).await?;
        let protocol = admission::protocol(&cluster, group, &options).await?;
        let archive = self.archive(Some(cluster.name()))?;
        let starts = Starts::plan(archive, caller, group, topics.clone(), from.as_ref(), &reading).await?;
        let job = Job {
            topic: names.join(",").into(),
            topic_id: topics.iter().map(|topic| &*topic.id).collect::<Vec<_>>().join(",").into(),
            group: Some(group.to_owned()),
            from_time: from.as_ref().and_then(Position::instant),
            ..new_job(&cluster, options.name.clone())?
        };
        tracing::info!(
            caller = caller.name(),
            cluster = job.cluster,
            group,
            topic = &*job.topic,
            job = job.id,
            "consume"
        );
        let (service, stored, group) = (
            self.clone(),
            StoredJob::new(JobKind::Member, caller, job, Default::default()),
            group.to_owned(),
        );
        // Once joining has begun, the member has to leave in good order, whatever becomes of the caller.
        let join = async move {
            let waker = Waker::default();
            let keeper = Keeper::new(waker.clone(), &group, &stored.job.id);
            let acknowledging = keeper.clone();
            let mut running =
                service.jobs.begin(stored, Some(Arc::new(move |text| acknowledging.acknowledge(text))))?;
            let interrupts = Interrupts {
                cancelled: running.cancelled.child_token(),
                shutdown: service.shutdown.draining.clone(),
            };
            let mut membership = Membership::join(cluster.clone(), &group, protocol, &names, waker)?;
            let (stream, keeping, timeout) =
                (interrupts.cancelled.clone(), keeper.clone(), cluster.timeout());
            let (has_left, left) = oneshot::channel::<()>();
            // Dropping the membership can block for as long as Kafka is away, so nothing waits for that.
            std::thread::spawn(move || {
                keeping.run(&mut membership, limits.ack_timeout, timeout, &stream);
                drop(has_left);
            });
            let leaving = keeper.leave_on_drop();
            let (output, opened) = Output::new(&running.stored.job.id, BTreeSet::new(), interrupts);
            let mut pump = Pump::new(
                output,
                pipeline,
                false,
                reading.has_events(),
                &running.stored.job,
                &service.counters,
            );
            admission::confirm(&cluster, &group, protocol, &pump.output.interrupts).await?;
            running.announce().await?;
            let scan = Scan::new(cluster.clone(), Purpose::Follow, rules.isolation, rules.on_data_loss)
                .naming_topics();
            let checkpoints = Checkpoints::new(keeper.clone(), limits);
            let member = Member::new(keeper, starts, checkpoints, Watch::start(cluster, topics, None));
            service.clone().shutdown.spawn_stream(async move {
                let error = member.run(scan, &mut pump, &mut running).await;
                drop(leaving);
                // The group is left before the stream ends, unless a commit hangs on a coordinator that is away.
                let _ = tokio::time::timeout(timeout + keeper::LEAVE_WAIT, left).await;
                service.finish_stream(pump, running, slot, Err(error), None).await;
            });
            Ok(opened)
        };
        self.shutdown.shielded(join).await?.await
    }
}

/// Returns `from`, unless it is the group's own commits.
fn authorize(caller: &Caller, group: &str, options: &ConsumeOptions) -> Result<Option<Position>> {
    caller.require_group(Right::Consume, group)?;
    caller.require_writable()?;
    if options.topics.is_empty() {
        return Err(Code::InvalidRequest.because("`topics` is empty. Name the topics to consume."));
    }
    options.topics.iter().try_for_each(|topic| caller.require_topic(Right::Consume, topic))?;
    let times = TimeContext::new(now_ms(), options.time_format.as_deref(), options.time_zone.as_deref())?;
    let from = options.from.as_ref().map(|from| Position::parse(&from.0, &times, Some(group))).transpose()?;
    match &from {
        Some(Position::Group(other)) if other == group => return Ok(None),
        Some(Position::Group(other)) if !caller.may_group(Right::Consume, other) => {
            caller.require_group(Right::Read, other)?
        }
        _ => {}
    }
    Ok(from)
}
