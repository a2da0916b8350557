//! One file per use case. Each takes a caller, and checks its rights before it asks Kafka anything.

pub mod archive;
mod commit;
pub mod consume;
pub mod jobs;
pub mod lag;
mod metrics;
pub mod names;
pub mod pipeline;
mod read;
pub mod reset;
pub mod resolve;
pub mod schemas;
pub mod shutdown;
pub mod stream;
pub mod topics;
pub mod write_commits;

use std::sync::Arc;

use archive::Archive;
use jobs::{Jobs, StateTopic};
use lag::Monitor;
use prometheus_client::metrics::gauge::Gauge;
use schemas::{ClusterSchemas, SchemaLoader};
use shutdown::Shutdown;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use write_commits::GroupLocks;

use crate::config::Settings;
use crate::domain::error::{Code, Result};
use crate::kafka::{Cluster, unpackers};
use crate::registry::Registry;
use crate::telemetry::counters::Counters;

pub struct Service {
    pub settings: Settings,
    pub jobs: Jobs,
    pub counters: Counters,
    pub shutdown: Shutdown,
    clusters: Vec<(Arc<Cluster>, ClusterSchemas)>,
    monitors: Vec<Arc<Monitor>>,
    archives: Vec<Arc<Archive>>,
    group_locks: GroupLocks,
    read_slots: Arc<Semaphore>,
    follow_slots: Arc<Semaphore>,
}

/// One of the `--max-reads` or `--max-follows` places.
pub struct StreamSlot {
    _permit: OwnedSemaphorePermit,
    in_use: Gauge,
}

impl Service {
    /// Does not wait for Kafka. Must be called within the runtime.
    pub fn start(settings: Settings) -> Result<Arc<Self>> {
        stream::workers();
        unpackers();
        let (mut clusters, limits) = (Vec::new(), settings.cluster_limits());
        for configured in &settings.clusters {
            let cluster = Cluster::new(&configured.name, configured.client.clone(), limits.clone())?;
            tokio::spawn(cluster.clone().tend());
            let registry = configured.registry.clone().map(|it| Registry::new(it, settings.broker_timeout));
            let registry = registry.transpose()?.map(SchemaLoader::new);
            clusters.push((cluster, ClusterSchemas { registry, files: configured.schemas.clone().into() }));
        }
        let state_topic =
            settings.state_topic.as_ref().map(|topic| StateTopic::new(clusters[0].0.clone(), topic));
        let monitor =
            |(cluster, _): &(Arc<Cluster>, _)| Arc::new(Monitor::new(cluster.clone(), settings.stall_after));
        let (monitors, counters): (Vec<_>, _) = (clusters.iter().map(monitor).collect(), Counters::default());
        let archive = |monitor| Archive::start(monitor, &settings.history, &counters).map(Arc::new);
        Ok(Arc::new(Self {
            jobs: Jobs::start(state_topic.transpose()?),
            archives: monitors.iter().map(archive).collect::<Result<_>>()?,
            counters,
            shutdown: Shutdown::default(),
            monitors,
            clusters,
            group_locks: GroupLocks::default(),
            read_slots: Arc::new(Semaphore::new(settings.max_reads)),
            follow_slots: Arc::new(Semaphore::new(settings.max_follows)),
            settings,
        }))
    }

    pub fn clusters(&self) -> impl Iterator<Item = &Arc<Cluster>> {
        self.clusters.iter().map(|(cluster, _)| cluster)
    }

    /// The named cluster, or else the first.
    pub fn cluster(&self, name: Option<&str>) -> Result<&Arc<Cluster>> {
        self.clusters().find(|cluster| name.is_none_or(|name| cluster.name() == name)).ok_or_else(|| {
            let name = name.unwrap_or_default();
            Code::ClusterNotFound
                .because(format!(
                    "There is no cluster `{name}`. /v1/clusters lists those that are configured."
                ))
                .suggesting(name, self.clusters().map(|cluster| cluster.name()))
        })
    }

    /// A write never goes to a cluster by default when there is a choice.
    pub fn cluster_to_write(&self, name: Option<&str>) -> Result<&Arc<Cluster>> {
        if name.is_none() && self.clusters.len() > 1 {
            let names: Vec<_> = self.clusters().map(|cluster| cluster.name()).collect();
            let detail = format!(
                "There are several clusters, so a write must name one: set `cluster` to {}.",
                names.join(" or ")
            );
            return Err(Code::InvalidRequest.because(detail));
        }
        self.cluster(name)
    }

    /// From the first contact with any cluster until shutdown.
    pub fn readiness(&self) -> Result<()> {
        if self.shutdown.unready.is_cancelled() {
            Err(Code::ShuttingDown.because("This replica is shutting down. Use another."))
        } else if !self.clusters().any(|cluster| cluster.was_reached()) {
            Err(Code::KafkaUnavailable.because("No broker has answered yet. The log says why."))
        } else {
            Ok(())
        }
    }

    fn archive(&self, cluster: Option<&str>) -> Result<&Arc<Archive>> {
        let name = self.cluster(cluster)?.name();
        Ok(self.archives.iter().find(|archive| archive.cluster.name() == name).expect("one for each cluster"))
    }

    fn schemas(&self, of: &Cluster) -> &ClusterSchemas {
        &self.clusters.iter().find(|(cluster, _)| cluster.name() == of.name()).expect("one of its own").1
    }

    fn stream_slot(&self, endless: bool) -> Result<StreamSlot> {
        if self.shutdown.draining.is_cancelled() {
            return Err(Code::ShuttingDown.because("This replica is shutting down. Call again."));
        }
        let (slots, flag, most) = match endless {
            true => (&self.follow_slots, "--max-follows", self.settings.max_follows),
            false => (&self.read_slots, "--max-reads", self.settings.max_reads),
        };
        let permit = slots.clone().try_acquire_owned().map_err(|_| {
            Code::TooManyReads
                .because(format!("All {most} places that {flag} allows are taken. Try again shortly."))
        })?;
        let in_use = self.counters.open_streams(endless);
        in_use.inc();
        Ok(StreamSlot { _permit: permit, in_use })
    }
}

impl Drop for StreamSlot {
    fn drop(&mut self) {
        self.in_use.dec();
    }
}

pub fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

/// Random, so that no two replicas make the same.
pub fn new_id() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

/// One `detail` from several, if there are any.
fn sentences(parts: impl IntoIterator<Item = Option<String>>) -> Option<String> {
    parts.into_iter().flatten().reduce(|first, second| format!("{first} {second}"))
}
