//! The end of a stream: its job is final before its last byte is sent.

use serde_json::Value;

use super::Pump;
use super::output::caller_left;
use crate::domain::error::Result;
use crate::domain::job::{Job, JobState};
use crate::service::jobs::{JobKind, RunningJob};
use crate::service::{Service, StreamSlot};

impl Service {
    /// `summary` makes the last line of a stream that succeeds, if it is to have one.
    pub(in crate::service) async fn finish_stream(
        &self,
        pump: Pump,
        mut running: RunningJob,
        slot: StreamSlot,
        outcome: Result<JobState>,
        summary: Option<fn(&Job) -> Value>,
    ) {
        let mut output = pump.output;
        if let Err(error) = &outcome {
            // A stalled caller can put off the rest of this for minutes.
            (running.stored.job.state, running.stored.job.error) = (JobState::Failed, Some(error.clone()));
            running.publish();
        }
        output.drained().await;
        let broken = output.caller_left();
        let outcome = if broken { Err(caller_left()) } else { outcome };
        let stored = &mut running.stored;
        (stored.job.state, stored.job.error) = (outcome.clone().unwrap_or(JobState::Failed), outcome.err());
        // Once the connection has broken, only the caller knows what arrived.
        if !broken && stored.job.state != JobState::Complete && stored.kind != JobKind::Member {
            stored.job.offer_resume(&stored.options);
        }
        let job = running.end().await;
        let failure = job.error.clone().map(|error| {
            // `resume` starts past what was skipped, so no later summary would list it.
            let error = if job.lost.is_empty() { error } else { error.with("lost", &job.lost) };
            error.with("resume", &job.resume).with("resume_body", &job.resume_body)
        });
        if let Some(summary) = summary.filter(|_| failure.is_none()) {
            output.event("summary", &summary(&job));
        }
        let (bytes, code) = (output.bytes_written(), failure.as_ref().map(|error| error.code));
        self.counters.stream_ended(&job, code.filter(|_| !broken));
        let (state, code) = (job.state.to_string(), code.map(|code| code.to_string()));
        tracing::info!(
            job = job.id,
            state,
            code,
            records = job.records,
            scanned = job.scanned,
            bytes,
            "stream ended"
        );
        // Freed first, so that a caller's next read cannot be refused on account of this one.
        drop(slot);
        output.close(failure).await;
    }
}
