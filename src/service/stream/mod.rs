//! What bounded reads, followers and members share: records in, lines out, at the caller's pace.

mod finish;
mod output;
mod run;
mod watch;

use std::time::{Duration, Instant};

pub use output::{Chunk, Interrupts, LineStream, Output};
use prometheus_client::metrics::counter::Counter;
pub use run::{Role, run, workers};
use serde_json::json;
pub use watch::{News, Watch};

use super::pipeline::Pipeline;
use crate::domain::error::Result;
use crate::domain::job::Job;
use crate::domain::record::Record;
use crate::kafka::Scan;
use crate::telemetry::counters::Counters;

const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);
/// A caller that has not read for this long no longer gets to hold fetched records in memory.
pub const STALL: Duration = Duration::from_secs(5);
/// How long a stream keeps its thread while others may wait for it, and how often, in records, it looks at the clock.
const TURN: Duration = Duration::from_millis(2);
const RECORDS_BETWEEN_CHECKS: u64 = 128;

pub struct Pump {
    pub output: Output,
    pipeline: Pipeline,
    counts_only: bool,
    /// When the next `progress` line is due, if they were asked for.
    progress_due: Option<Instant>,
    turn_began: Instant,
    pub records: u64,
    pub scanned: u64,
    /// The service's counters of records and bytes, and how much of this stream they hold.
    traffic: (Counter, Counter),
    counted: (u64, u64),
}

impl Pump {
    pub fn new(
        mut output: Output,
        pipeline: Pipeline,
        counts_only: bool,
        events: bool,
        job: &Job,
        counters: &Counters,
    ) -> Self {
        if events {
            output.event("plan", job);
        }
        let progress_due = events.then(|| Instant::now() + PROGRESS_INTERVAL);
        let (traffic, counted) = (counters.traffic(), (0, 0));
        Self {
            output,
            pipeline,
            counts_only,
            progress_due,
            turn_began: Instant::now(),
            records: 0,
            scanned: 0,
            traffic,
            counted,
        }
    }

    pub fn pipeline(&self) -> &Pipeline {
        &self.pipeline
    }

    /// Writes the record's line if it matches, and returns whether it did.
    #[inline]
    pub fn take(&mut self, record: &Record) -> Result<bool> {
        let matched = match self.counts_only {
            true => self.pipeline.matches(record)?,
            false => self.pipeline.write(record, self.output.buffer())?,
        };
        self.scanned += 1;
        self.records += u64::from(matched);
        Ok(matched)
    }

    /// After each record: whether it is time to `settle`.
    #[inline]
    pub fn is_turn_over(&self) -> bool {
        self.output.is_full()
            || (self.scanned.is_multiple_of(RECORDS_BETWEEN_CHECKS) && self.turn_began.elapsed() >= TURN)
    }

    /// After each poll: sends what is due, waits for a slow caller, and lets other streams run. Fails if the stream
    /// is to stop.
    pub async fn settle(&mut self, scan: &mut Scan, is_eager: bool) -> Result<()> {
        if self.progress_due.is_some_and(|due| due <= Instant::now()) {
            self.progress_due = Some(Instant::now() + PROGRESS_INTERVAL);
            let remaining: Option<i64> = scan.cursors().map(|(_, cursor)| cursor.remaining()).sum();
            let (records, scanned, quota_wait_ms) = (self.records, self.scanned, scan.quota_wait_ms());
            let progress = json!({"records": records, "scanned": scanned, "remaining": remaining, "quota_wait_ms": quota_wait_ms});
            self.output.event("progress", &progress);
        }
        self.output.open_if(scan.heard_anything());
        self.output.check()?;
        if self.output.is_due(is_eager && !scan.is_reading()) && !self.output.send_within(STALL).await {
            scan.suspend();
            self.output.send_within(Duration::MAX).await;
        }
        if self.turn_began.elapsed() >= TURN {
            tokio::task::yield_now().await;
            self.turn_began = Instant::now();
        }
        self.output.check()
    }

    /// Copies the counts to the job, and to the service's counters.
    pub fn count_into(&mut self, job: &mut Job) {
        let now = (self.records, self.output.bytes_written());
        let before = std::mem::replace(&mut self.counted, now);
        self.traffic.0.inc_by(now.0 - before.0);
        self.traffic.1.inc_by(now.1 - before.1);
        (job.records, job.scanned, job.filter_errors) =
            (self.records, self.scanned, self.pipeline.filter_errors());
    }
}
