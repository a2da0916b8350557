//! Streaming a planned read, bounded or following, to its end.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use crate::auth::Caller;
use crate::domain::error::Result;
use crate::domain::job::{Job, JobState};
use crate::domain::place::Note;
use crate::domain::range::Range;
use crate::domain::read_options::ReadOptions;
use crate::domain::topic::Topic;
use crate::kafka::{Cluster, Purpose, Scan};
use crate::service::jobs::RunningJob;
use crate::service::pipeline::Pipeline;
use crate::service::stream::{self, Interrupts, LineStream, News, Output, Pump, Role, Watch};
use crate::service::{Service, StreamSlot};

const POLL: Duration = Duration::from_millis(100);

pub struct Read {
    pub cluster: Arc<Cluster>,
    pub topic: Arc<Topic>,
    pub pipeline: Pipeline,
    pub running: RunningJob,
    pub slot: StreamSlot,
}

impl Service {
    pub(super) async fn start_read(
        self: &Arc<Self>,
        caller: &Caller,
        read: Read,
        notes: BTreeSet<Note>,
    ) -> Result<LineStream> {
        let Read { cluster, topic, pipeline, mut running, slot } = read;
        let (options, job) = (running.stored.options.clone(), &running.stored.job);
        log_read(caller, job);
        // A follower would never finish within the time that shutdown gives the others.
        let shutdown = if options.follows() { &self.shutdown.draining } else { &self.shutdown.drained };
        let interrupts = Interrupts { cancelled: running.cancelled.clone(), shutdown: shutdown.clone() };
        let (output, opened) = Output::new(&job.id, notes, interrupts);
        let mut pump =
            Pump::new(output, pipeline, options.counts_only(), options.has_events(), job, &self.counters);
        if options.follows() {
            running.announce().await?;
        }
        let (service, rules) = (self.clone(), options.rules());
        let purpose = if options.follows() { Purpose::Follow } else { Purpose::Range };
        let mut scan = Scan::new(cluster.clone(), purpose, rules.isolation, rules.on_data_loss);
        for range in &running.stored.job.partitions {
            scan.add(&topic, range.partition, range.cursor())?;
        }
        let watch = options
            .follows()
            .then(|| Watch::start(cluster, vec![topic.clone()], options.bounding_group().map(str::to_owned)));
        let summary = (options.has_events() || options.counts_only()).then_some(summary as fn(&Job) -> _);
        let mut reading = Reading { limit: options.limit.unwrap_or(u64::MAX), topic, options, watch };
        // The topic of a posted job may have grown since.
        reading.add_new_partitions(&mut scan, &mut running.stored.job)?;
        // After a panic, dropping the output cuts the stream and dropping the job fails it.
        self.shutdown.spawn_stream(async move {
            let outcome = stream::run(&mut reading, scan, &mut pump, &mut running).await;
            drop(reading);
            service.finish_stream(pump, running, slot, outcome, summary).await;
        });
        opened.await
    }
}

/// Never the key or the filter, which can hold personal data.
fn log_read(caller: &Caller, job: &Job) {
    let span = |range: &Range| {
        format!(
            "{}:{}..{}",
            range.partition,
            range.from,
            range.to.map(|to| to.to_string()).unwrap_or_default()
        )
    };
    let range = job.partitions.iter().map(span).collect::<Vec<_>>().join(",");
    tracing::info!(
        caller = caller.name(),
        cluster = job.cluster,
        topic = &*job.topic,
        job = job.id,
        range,
        "read"
    );
}

fn summary(job: &Job) -> serde_json::Value {
    json!({
        "complete": job.state == JobState::Complete,
        "records": job.records,
        "scanned": job.scanned,
        "filter_errors": job.filter_errors,
        "lost": job.lost,
        "notes": BTreeSet::from_iter(job.partitions.iter().flat_map(Range::notes)),
        "resume": job.resume,
        "resume_body": job.resume_body,
    })
}

/// A bounded read or a follower. The scan's partitions are the job's, in order.
struct Reading {
    topic: Arc<Topic>,
    options: ReadOptions,
    limit: u64,
    /// Only a follower has one.
    watch: Option<Watch>,
}

impl Role for Reading {
    fn is_eager(&self) -> bool {
        self.options.follows()
    }

    fn after_poll(&mut self, scan: &Scan, pump: &mut Pump) -> Result<Option<JobState>> {
        if !self.options.follows() && scan.is_done() {
            // The rest of a read may well lack a field that its start had.
            let misspelt = pump.pipeline().filter_never_worked().filter(|_| !self.options.is_resumed());
            return misspelt.map_or(Ok(Some(JobState::Complete)), Err);
        }
        Ok(self.is_poll_over(pump).then_some(JobState::Limited))
    }

    async fn before_poll(
        &mut self,
        scan: &mut Scan,
        _: &mut Pump,
        job: &mut Job,
    ) -> Result<Option<Duration>> {
        while let Some(news) = self.watch.as_mut().map(Watch::news).transpose()?.flatten() {
            match news {
                News::Commits(commits) => {
                    commits.iter().for_each(|(at, commit)| scan.set_end(at, commit.offset))
                }
                News::Grown(topic) => {
                    self.topic = topic;
                    self.add_new_partitions(scan, job)?;
                }
            }
        }
        Ok(Some(POLL))
    }

    #[inline]
    fn is_poll_over(&self, pump: &Pump) -> bool {
        pump.records >= self.limit
    }

    fn note_progress(&mut self, scan: &mut Scan, job: &mut Job) {
        for (range, (_, cursor)) in job.partitions.iter_mut().zip(scan.cursors()) {
            (range.position, range.to, range.leader_epoch) =
                (cursor.position(), cursor.end(), cursor.leader_epoch());
        }
        job.lost.extend(scan.take_lost());
    }
}

impl Reading {
    fn add_new_partitions(&self, scan: &mut Scan, job: &mut Job) -> Result<()> {
        let Some(known) = self.options.known_partitions else { return Ok(()) };
        let first_new = job.partitions.last().map_or(0, |range| range.partition + 1).max(known as i32);
        for partition in first_new..self.topic.partition_count() {
            let to = self.options.bounding_group().map(|_| 0);
            let range = Range { partition, to, ..Range::default() };
            scan.add(&self.topic, partition, range.cursor())?;
            job.partitions.push(range);
        }
        Ok(())
    }
}
