//! The one loop of every stream, and the threads that streams run on.

use std::pin::pin;
use std::sync::LazyLock;
use std::time::Duration;

use tokio::runtime::{Handle, Runtime};

use super::Pump;
use crate::domain::error::Result;
use crate::domain::job::{Job, JobState};
use crate::kafka::{Scan, Step};
use crate::service::jobs::RunningJob;
use crate::service::pipeline::STACK_BYTES;

const REGISTRY_POLL: Duration = Duration::from_millis(100);

/// One thread a core for all streams, apart from those that serve requests and talk to Kafka. So no load on them
/// holds up a probe or a look-up, and no number of streams adds a thread.
pub fn workers() -> &'static Handle {
    static WORKERS: LazyLock<Runtime> = LazyLock::new(|| {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        builder.thread_name("stream").thread_stack_size(STACK_BYTES).enable_time();
        builder.build().expect("threads can be started at the start")
    });
    WORKERS.handle()
}

/// What sets a read, a follower and a member apart.
pub trait Role: Send {
    /// Whether lines go out as soon as no more records are at hand, rather than waiting for company.
    fn is_eager(&self) -> bool;

    /// After each poll, and before the first. A state ends the stream.
    fn after_poll(&mut self, scan: &Scan, pump: &mut Pump) -> Result<Option<JobState>>;

    /// Follows news from outside the scan. Gives how long the next poll may wait, or `None` to leave it out.
    fn before_poll(
        &mut self,
        scan: &mut Scan,
        pump: &mut Pump,
        job: &mut Job,
    ) -> impl Future<Output = Result<Option<Duration>>> + Send;

    /// After each record: whether the poll is to end there.
    fn is_poll_over(&self, pump: &Pump) -> bool;

    /// Copies the scan's positions, and what it has lost, to the job.
    fn note_progress(&mut self, scan: &mut Scan, job: &mut Job);
}

/// Runs until the role ends the stream or something fails. Leaves the job's progress as it then is.
pub async fn run(
    role: &mut impl Role,
    mut scan: Scan,
    pump: &mut Pump,
    running: &mut RunningJob,
) -> Result<JobState> {
    let outcome = stream(role, &mut scan, pump, running).await;
    role.note_progress(&mut scan, &mut running.stored.job);
    pump.count_into(&mut running.stored.job);
    outcome
}

async fn stream(
    role: &mut impl Role,
    scan: &mut Scan,
    pump: &mut Pump,
    running: &mut RunningJob,
) -> Result<JobState> {
    loop {
        if let Some(state) = role.after_poll(scan, pump)? {
            return scan.confirm_topics().await.map(|()| state);
        }
        pump.settle(scan, role.is_eager()).await?;
        let patience = role.before_poll(scan, pump, &mut running.stored.job).await?;
        if running.is_due_to_publish() {
            role.note_progress(scan, &mut running.stored.job);
            pump.count_into(&mut running.stored.job);
            running.publish();
        }
        let Some(patience) = patience else { continue };
        let polled = scan.poll(pump.output.patience(patience), |record| {
            pump.take(record)?;
            Ok(if role.is_poll_over(pump) || pump.is_turn_over() { Step::Pause } else { Step::Next })
        });
        if let Err(error) = polled.await {
            // The record comes again once its schema is there.
            let mut loading = pin!(pump.pipeline().load_missing_schema());
            loop {
                match tokio::time::timeout(REGISTRY_POLL, &mut loading).await {
                    Ok(loaded) => break loaded.ok_or(error)??,
                    // A slow registry holds up neither the lines so far, nor progress, nor a shutdown.
                    Err(_) => pump.settle(scan, true).await?,
                }
            }
        }
    }
}
