//! A job while its stream runs on this replica.

use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use super::stored::{Entry, StoredJob};
use super::table::{Live, Table};
use super::{Acknowledge, Jobs};
use crate::domain::error::{Code, Result};
use crate::domain::job::{Job, JobState};
use crate::service::now_ms;

const PUBLISH_INTERVAL: Duration = Duration::from_millis(100);

/// The stream's own copy of its job. Dropping it without `end` fails the job.
pub struct RunningJob {
    pub stored: StoredJob,
    pub cancelled: CancellationToken,
    jobs: Jobs,
    published: Instant,
    ended: bool,
}

impl Jobs {
    /// A member gives `acknowledge`, through which its checkpoints are committed.
    pub fn begin(&self, mut stored: StoredJob, acknowledge: Option<Acknowledge>) -> Result<RunningJob> {
        let mut table = self.table();
        require_idle(&table, &stored.job.id)?;
        (stored.job.state, stored.touched) = (JobState::Running, now_ms());
        let cancelled = CancellationToken::new();
        table
            .live
            .insert(stored.job.id.clone(), Live { cancel: cancelled.clone(), acknowledge, announced: false });
        table.put(stored.clone());
        Ok(RunningJob { stored, cancelled, jobs: self.clone(), published: Instant::now(), ended: false })
    }

    pub fn require_idle(&self, id: &str) -> Result<()> {
        require_idle(&self.table(), id)
    }
}

fn require_idle(table: &Table, id: &str) -> Result<()> {
    if table.is_cancelled(id) {
        Err(Code::Cancelled.because("The job was cancelled, and stays so. Post a new one."))
    } else if table.live.contains_key(id) {
        Err(Code::JobRunning.because("The job is being streamed already. Wait for that stream to end."))
    } else {
        Ok(())
    }
}

impl RunningJob {
    pub fn is_due_to_publish(&self) -> bool {
        self.published.elapsed() >= PUBLISH_INTERVAL
    }

    /// Shows the stream's progress on this replica.
    pub fn publish(&mut self) {
        self.published = Instant::now();
        let mut table = self.jobs.table();
        self.stored.touched =
            table.get(&self.stored.job.id).map_or(self.stored.touched, |stored| stored.touched);
        table.put(self.stored.clone());
    }

    /// Tells the other replicas of a stream that has no end, so that it can be cancelled through any of them.
    pub async fn announce(&mut self) -> Result<()> {
        let id = &self.stored.job.id;
        self.jobs.share(id, || Entry::Job(self.stored.clone().into())).await?;
        if let Some(live) = self.jobs.table().live.get_mut(id) {
            live.announced = true;
        }
        Ok(())
    }

    /// Stores the job as it now is, and returns it as its owner sees it.
    pub async fn end(mut self) -> Job {
        let job = self.leave_table();
        if let Err(error) = self.jobs.share(&job.id, || Entry::Job(self.stored.clone().into())).await {
            tracing::warn!(job = job.id, %error, "the job's end is known to this replica only");
        }
        job
    }

    fn leave_table(&mut self) -> Job {
        (self.ended, self.stored.touched) = (true, now_ms());
        let mut table = self.jobs.table();
        table.live.remove(&self.stored.job.id);
        table.put(self.stored.clone());
        table.shown(&self.stored, self.stored.touched).job
    }
}

impl Drop for RunningJob {
    fn drop(&mut self) {
        if !self.ended {
            let error = Code::Internal.because("The stream ended without a result. Read again.");
            (self.stored.job.state, self.stored.job.error) = (JobState::Failed, Some(error));
            self.leave_table();
        }
    }
}
