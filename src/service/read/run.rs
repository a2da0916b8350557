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
use crate::kafka::{Cluster, Pace, Scan, Step};
use crate::service::jobs::RunningJob;
use crate::service::pipeline::Pipeline;
use crate::service::stream::{Interrupts, LineStream, News, Output, Pump, Watch};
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
        let service = self.clone();
        self.shutdown.spawn(async move {
            let scanned = tokio::task::spawn_blocking(move || {
                let outcome = Reading::new(cluster, topic, &options).run(&mut pump, &mut running);
                (outcome, pump, running, options)
            });
            // After a panic, dropping the output has cut the stream and dropping the job has failed it.
            let Ok((outcome, pump, running, options)) = scanned.await else { return };
            let summary = (options.has_events() || options.counts_only()).then_some(summary as fn(&Job) -> _);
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
        "resume": job.resume,
        "resume_body": job.resume_body,
    })
}

/// Its lanes are the job's partitions, in order.
struct Reading<'a> {
    scan: Scan,
    topic: Arc<Topic>,
    options: &'a ReadOptions,
    watch: Option<Watch>,
}

impl<'a> Reading<'a> {
    fn new(cluster: Arc<Cluster>, topic: Arc<Topic>, options: &'a ReadOptions) -> Self {
        let (rules, trailed) = (options.rules(), options.reference_group.clone());
        // Trailing fetches only what is there, like a bounded read.
        let pace = if options.follows() && trailed.is_none() { Pace::Follow } else { Pace::Bulk };
        let watch = options.follows().then(|| Watch::start(cluster.clone(), vec![topic.clone()], trailed));
        Self { scan: Scan::new(cluster, pace, rules.isolation, rules.on_data_loss), topic, options, watch }
    }

    fn run(mut self, pump: &mut Pump, running: &mut RunningJob) -> Result<JobState> {
        let outcome = self.stream(pump, running).and_then(|state| self.scan.confirm_topics().map(|()| state));
        self.note_progress(pump, &mut running.stored.job);
        outcome
    }

    fn stream(&mut self, pump: &mut Pump, running: &mut RunningJob) -> Result<JobState> {
        for range in &running.stored.job.partitions {
            self.scan.add(&self.topic, range.partition, range.cursor())?;
        }
        // The topic of a posted job may have grown since.
        self.add_new_partitions(&mut running.stored.job)?;
        let (limit, follows) = (self.options.limit.unwrap_or(u64::MAX), self.options.follows());
        loop {
            if !follows && self.scan.is_done() {
                // The rest of a read may well lack a field that its start had.
                let misspelt = pump.pipeline().filter_never_worked().filter(|_| !self.options.is_resumed());
                return misspelt.map_or(Ok(JobState::Complete), Err);
            }
            if pump.records >= limit {
                return Ok(JobState::Limited);
            }
            pump.settle(&mut self.scan, follows)?;
            self.take_news(&mut running.stored.job)?;
            if running.is_due_to_publish() {
                self.note_progress(pump, &mut running.stored.job);
                running.publish();
            }
            self.scan.poll(pump.output.patience(POLL), |_, record| {
                pump.take(record)?;
                Ok(if pump.records >= limit { Step::Pause } else { pump.pace() })
            })?;
        }
    }

    fn take_news(&mut self, job: &mut Job) -> Result<()> {
        while let Some(news) = self.watch.as_mut().map(Watch::news).transpose()?.flatten() {
            match news {
                News::Commits(commits) => {
                    commits.iter().for_each(|(at, commit)| self.scan.set_end(at, commit.offset))
                }
                News::Grown(topic) => {
                    self.topic = topic;
                    self.add_new_partitions(job)?;
                }
            }
        }
        Ok(())
    }

    fn add_new_partitions(&mut self, job: &mut Job) -> Result<()> {
        let Some(known) = self.options.known_partitions else { return Ok(()) };
        let first_new = job.partitions.last().map_or(0, |range| range.partition + 1).max(known as i32);
        for partition in first_new..self.topic.partition_count() {
            let to = self.options.reference_group.as_ref().map(|_| 0);
            let range = Range { topic: None, partition, from: 0, to, position: 0, note: None };
            self.scan.add(&self.topic, partition, range.cursor())?;
            job.partitions.push(range);
        }
        Ok(())
    }

    fn note_progress(&mut self, pump: &mut Pump, job: &mut Job) {
        for (range, (_, cursor)) in job.partitions.iter_mut().zip(self.scan.cursors()) {
            (range.position, range.to) = (cursor.position(), cursor.end());
        }
        job.lost.extend(self.scan.take_lost());
        pump.count_into(job);
    }
}
