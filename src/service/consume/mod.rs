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
use deliver::Delivery;
use futures_util::future::try_join_all;
use keeper::Keeper;
pub use options::ConsumeOptions;
use starts::Starts;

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
use crate::kafka::{Membership, Pace, Scan};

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
        let pipeline = Pipeline::new(&reading, self.registry(&cluster))?;
        let slot = self.stream_slot(true)?;

        let names: BTreeSet<Arc<str>> = options.topics.iter().map(|name| name.as_str().into()).collect();
        let names: Vec<_> = names.into_iter().collect();
        let topics = try_join_all(names.iter().map(|name| find_topic(&cluster, caller, name))).await?;
        let protocol = admission::protocol(&cluster, group, &options).await?;
        let starts = Starts::plan(&cluster, caller, group, topics.clone(), from.as_ref(), &reading).await?;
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
            let keeper =
                Keeper::new(Membership::join(&cluster, &group, protocol, &names)?, &group, &stored.job.id);
            let acknowledging = keeper.clone();
            let mut running =
                service.jobs.begin(stored, Some(Arc::new(move |text| acknowledging.acknowledge(text))))?;
            let interrupts = Interrupts {
                cancelled: running.cancelled.child_token(),
                shutdown: service.shutdown.draining.clone(),
            };
            let (stream, keeping, timeout) =
                (interrupts.cancelled.clone(), keeper.clone(), cluster.timeout());
            let kept = tokio::task::spawn_blocking(move || keeping.run(limits.ack_timeout, timeout, &stream));
            let (output, opened) = Output::new(&running.stored.job.id, BTreeSet::new(), interrupts);
            let mut pump = Pump::new(
                output,
                pipeline,
                false,
                reading.has_events(),
                &running.stored.job,
                &service.counters,
            );
            let admitted = async {
                admission::confirm(&cluster, &group, protocol, &pump.output.interrupts).await?;
                running.announce().await
            };
            if let Err(error) = admitted.await {
                keeper.ask_to_leave();
                return Err(error);
            }
            let delivery = Delivery {
                scan: Scan::new(cluster.clone(), Pace::Follow, rules.isolation, rules.on_data_loss),
                checkpoints: Checkpoints::new(keeper.clone(), limits),
                watch: Watch::start(cluster, topics, None),
                owned: Default::default(),
                keeper: keeper.clone(),
                starts,
            };
            service.clone().shutdown.spawn(async move {
                let delivered = tokio::task::spawn_blocking(move || {
                    (delivery.run(&mut pump, &mut running), pump, running)
                })
                .await;
                keeper.ask_to_leave();
                // The group is left before the stream ends.
                if let (Ok((error, pump, running)), _) = (delivered, kept.await) {
                    service.finish_stream(pump, running, slot, Err(error), None).await;
                }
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
    let from = options.from.as_ref().filter(|from| !from.0.trim().eq_ignore_ascii_case("committed"));
    let from = from.map(|from| Position::parse(&from.0, &times)).transpose()?;
    match &from {
        Some(Position::Group(other)) if other == group => return Ok(None),
        Some(Position::Group(other)) if !caller.may_group(Right::Consume, other) => {
            caller.require_group(Right::Read, other)?
        }
        _ => {}
    }
    Ok(from)
}
