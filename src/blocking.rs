//! Calls that block, such as a name look-up, on a few threads however many callers wait or give up.

use std::sync::Arc;

use tokio::sync::Semaphore;

pub struct Blocking(Arc<Semaphore>);

impl Blocking {
    pub fn new(threads: usize) -> Self {
        Self(Arc::new(Semaphore::new(threads)))
    }

    pub async fn run<T: Send + 'static>(&self, call: impl FnOnce() -> T + Send + 'static) -> T {
        let turn = self.0.clone().acquire_owned().await;
        // The turn ends with the call, not with a caller that has stopped waiting.
        let outcome = tokio::task::spawn_blocking(move || (call(), turn).0).await;
        match outcome.map_err(|error| error.try_into_panic()) {
            Ok(value) => value,
            Err(Ok(panic)) => std::panic::resume_unwind(panic),
            // The runtime is shutting down, and takes this task with it.
            Err(Err(_)) => std::future::pending().await,
        }
    }
}
