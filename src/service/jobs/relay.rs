//! Getting a checkpoint to its member. Only the member may commit, and it may live on another replica.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::oneshot;

use super::Jobs;
use super::stored::Entry;
use crate::domain::commit::{Committed, stream_ended};
use crate::domain::error::{Code, Result};
use crate::domain::job::JobState;
use crate::service::{new_id, now_ms};

/// A replica that has crashed says nothing, and its member's partitions have gone to others by then.
const RELAY_WAIT: Duration = Duration::from_secs(10);

/// Hands a checkpoint to a member. The answer is dropped if the member has left.
pub type Acknowledge = Arc<dyn Fn(String) -> oneshot::Receiver<Result<Committed>> + Send + Sync>;

/// Relayed checkpoints, by ticket, each with its job.
#[derive(Default)]
pub struct Waiting(Mutex<HashMap<String, (String, Waiter)>>);

type Waiter = oneshot::Sender<Result<Committed>>;

impl Waiting {
    pub fn answer(&self, ticket: &str, outcome: Result<Committed>) {
        if let Some((_, waiter)) = self.0.lock().unwrap().remove(ticket) {
            let _ = waiter.send(outcome);
        }
    }

    /// The job's member has left, so nobody will answer.
    pub fn give_up(&self, id: &str) {
        self.0.lock().unwrap().retain(|_, (job, _)| job != id);
    }
}

impl Jobs {
    /// Answers once Kafka has the commit.
    pub async fn acknowledge(&self, id: &str, checkpoint: String) -> Result<Committed> {
        if let Some(acknowledge) = self.member_here(id) {
            return acknowledge(checkpoint).await.unwrap_or_else(|_| Err(stream_ended()));
        }
        let runs_elsewhere = {
            let table = self.table();
            table
                .get(id)
                .is_some_and(|it| it.job.state == JobState::Running && !table.is_abandoned(it, now_ms()))
        };
        if !runs_elsewhere {
            return Err(stream_ended());
        }
        let (ticket, (waiter, outcome)) = (new_id(), oneshot::channel());
        {
            let mut waiting = self.0.relays.0.lock().unwrap();
            waiting.retain(|_, (_, waiter)| !waiter.is_closed());
            waiting.insert(ticket.clone(), (id.to_owned(), waiter));
        }
        self.share(id, || Entry::Ack { ticket, checkpoint }).await?;
        match tokio::time::timeout(RELAY_WAIT, outcome).await {
            Ok(outcome) => outcome.unwrap_or_else(|_| Err(stream_ended())),
            Err(_) => Err(Code::StaleCheckpoint.because(
                "The replica that holds this stream does not answer. Open a new stream; what was not committed \
                 will be delivered again.",
            )),
        }
    }

    pub(super) fn serve_relayed(&self, id: &str, ticket: String, checkpoint: String) {
        let Some(acknowledge) = self.member_here(id) else { return };
        let (jobs, id, outcome) = (self.clone(), id.to_owned(), acknowledge(checkpoint));
        let answer = async move {
            let outcome = outcome.await.unwrap_or_else(|_| Err(stream_ended()));
            if let Err(error) = jobs.share(&id, || Entry::Acked { ticket, outcome }).await {
                tracing::warn!(job = id, %error, "a checkpoint's outcome could not be passed back");
            }
        };
        tokio::spawn(answer);
    }

    fn member_here(&self, id: &str) -> Option<Acknowledge> {
        self.table().live.get(id)?.acknowledge.clone()
    }
}
