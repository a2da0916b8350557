//! What bounded reads, followers and members share: records in, lines out, at the caller's pace.

mod finish;
mod output;
mod watch;

use std::time::{Duration, Instant};

pub use output::{Chunk, Interrupts, LineStream, Output};
use prometheus_client::metrics::counter::Counter;
use serde_json::json;
pub use watch::{News, Watch};

use super::pipeline::Pipeline;
use crate::domain::error::Result;
use crate::domain::job::Job;
use crate::domain::record::Record;
use crate::kafka::{Scan, Step};
use crate::telemetry::counters::Counters;

const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);
/// A caller that has not read for this long no longer gets to hold fetched records in memory.
pub const STALL: Duration = Duration::from_secs(5);
/// How often, in records, a stream that sends nothing looks at the clock and at its caller.
const RECORDS_BETWEEN_CHECKS: u64 = 128;

pub struct Pump {
    pub output: Output,
    pipeline: Pipeline,
    counts_only: bool,
    /// When the next `progress` line is due, if they were asked for.
    progress_due: Option<Instant>,
    remaining: Option<i64>,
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
            remaining: None,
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

    /// After each record: sends a full buffer, and pauses the scan if the caller is gone or has stalled.
    #[inline]
    pub fn pace(&mut self) -> Step {
        let idle = !self.output.is_full() && !self.scanned.is_multiple_of(RECORDS_BETWEEN_CHECKS);
        if idle || self.send_what_is_due(false) { Step::Next } else { Step::Pause }
    }

    /// After each poll: sends what is due, or all if `eager`, and waits for a stalled caller. Fails if the
    /// stream is to stop.
    pub fn settle(&mut self, scan: &mut Scan, eager: bool) -> Result<()> {
        self.remaining = scan.cursors().map(|(_, cursor)| cursor.remaining()).sum();
        self.output.open_if(scan.heard_anything());
        if !self.send_what_is_due(eager) {
            scan.pause();
            self.output.send_within(Duration::MAX);
        }
        self.output.check()
    }

    /// Sends every line written so far. Returns false if the caller has stalled, or the stream is to stop.
    pub fn send_all(&mut self) -> bool {
        self.output.open_if(true);
        self.send_what_is_due(true)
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

    fn send_what_is_due(&mut self, eager: bool) -> bool {
        if self.progress_due.is_some_and(|due| due <= Instant::now()) {
            self.progress_due = Some(Instant::now() + PROGRESS_INTERVAL);
            let progress =
                json!({"records": self.records, "scanned": self.scanned, "remaining": self.remaining});
            self.output.event("progress", &progress);
        }
        // A search that finds nothing can be in its first poll for long.
        self.output.open_if(false);
        self.output.check().is_ok() && (!self.output.is_due(eager) || self.output.send_within(STALL))
    }
}
