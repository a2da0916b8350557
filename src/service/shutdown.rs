//! The stages of stopping, and the work that has to end before the process does.

use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::Instrument;

use crate::domain::error::{Code, Result};

#[derive(Default)]
pub struct Shutdown {
    /// `/readyz` fails, so that load balancers look elsewhere.
    pub unready: CancellationToken,
    /// No new streams; those without an end, and long waits, stop.
    pub draining: CancellationToken,
    /// The time for bounded streams to finish is over.
    pub drained: CancellationToken,
    /// Streams have ended, and connections close after the answer under way.
    pub closing: CancellationToken,
    tasks: TaskTracker,
}

impl Shutdown {
    /// The process waits for this stream.
    pub fn spawn_stream(&self, stream: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn_on(stream.in_current_span(), super::stream::workers());
    }

    /// Runs `work` to its end even if the caller hangs up or shutdown begins.
    pub async fn shielded<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        let outcome = self.tasks.spawn(work.in_current_span()).await;
        outcome.unwrap_or_else(|_| {
            Err(Code::Internal.because("The work ended without a result. Check its effect."))
        })
    }

    /// For a long wait that has changed nothing, and so can be repeated on another replica.
    pub async fn unless_draining<T>(&self, wait: impl Future<Output = Result<T>>) -> Result<T> {
        let stopped = || Err(Code::ShuttingDown.because("This replica is shutting down. Call again."));
        self.draining.run_until_cancelled(wait).await.unwrap_or_else(stopped)
    }

    pub async fn tasks_ended(&self) {
        self.tasks.close();
        self.tasks.wait().await;
    }
}
