//! The thread that keeps a member's place in its group, and commits what is acknowledged. It never waits for the
//! caller, so a slow one causes no rebalance.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use tokio::sync::{Notify, oneshot};
use tokio_util::sync::CancellationToken;

use crate::domain::commit::Committed;
use crate::domain::error::{Code, Error, Result};
use crate::domain::ledger::{Ledger, Tenure};
use crate::domain::partition::TopicPartition;
use crate::kafka::{Change, Membership, Waker};
use crate::service::now_ms;

const POLL: Duration = Duration::from_millis(250);
const RETRY_POLL: Duration = Duration::from_millis(20);
pub const LEAVE_WAIT: Duration = Duration::from_secs(3);

/// What the keeper, the stream and acknowledging requests share.
pub struct Keeper {
    waker: Waker,
    group: String,
    /// Part of each checkpoint's text, so that one stream's cannot pass for another's.
    tag: String,
    books: Mutex<Books>,
    changed: Notify,
}

#[derive(Default)]
pub struct Books {
    pub ledger: Ledger,
    /// Changes that are in force, and that the stream has yet to follow.
    pub changes: VecDeque<Ownership>,
    /// Why the member has left, if it was not told to.
    pub failure: Option<Error>,
    acknowledgements: VecDeque<(String, oneshot::Sender<Result<Committed>>)>,
    leaving: bool,
}

pub enum Ownership {
    Assigned(Vec<TopicPartition>, Tenure),
    Revoked(Vec<TopicPartition>),
}

pub struct LeaveOnDrop(Arc<Keeper>);

impl Drop for LeaveOnDrop {
    fn drop(&mut self) {
        self.0.books().leaving = true;
        self.0.waker.wake();
    }
}

impl Keeper {
    /// `waker` interrupts the polls of the membership that it will keep.
    pub fn new(waker: Waker, group: &str, job: &str) -> Arc<Self> {
        let (group, tag) = (group.to_owned(), job.chars().take(8).collect());
        Arc::new(Self { waker, group, tag, books: Mutex::default(), changed: Notify::new() })
    }

    pub fn books(&self) -> MutexGuard<'_, Books> {
        self.books.lock().unwrap()
    }

    /// Waits until `ready` holds, or `timeout` has passed, and tells which.
    pub async fn wait_until(&self, timeout: Duration, ready: impl Fn(&Books) -> bool) -> bool {
        let until_ready = async {
            while !ready(&self.books()) {
                self.changed.notified().await;
            }
        };
        tokio::time::timeout(timeout, until_ready).await.is_ok()
    }

    pub fn checkpoint_text(&self, number: u64) -> String {
        format!("{}-{number}", self.tag)
    }

    pub fn acknowledge(&self, checkpoint: String) -> oneshot::Receiver<Result<Committed>> {
        let (answer, outcome) = oneshot::channel();
        let mut books = self.books();
        if !books.leaving {
            books.acknowledgements.push_back((checkpoint, answer));
            self.waker.wake();
        }
        outcome
    }

    /// The member leaves when the result is dropped. Acknowledgements that have arrived by then are still committed.
    pub fn leave_on_drop(self: &Arc<Self>) -> LeaveOnDrop {
        LeaveOnDrop(self.clone())
    }

    /// Blocks until the member has left. If it leaves of its own accord, it stops the stream through `stream`.
    pub fn run(
        &self,
        membership: &mut Membership,
        ack_timeout: Duration,
        commit_timeout: Duration,
        stream: &CancellationToken,
    ) {
        let outcome = self.keep(membership, ack_timeout, commit_timeout);
        let mut books = self.books();
        (books.failure, books.leaving) = (outcome.err(), true);
        books.acknowledgements.clear();
        drop(books);
        stream.cancel();
        self.changed.notify_one();
        membership.leave(LEAVE_WAIT);
    }

    fn keep(
        &self,
        membership: &mut Membership,
        ack_timeout: Duration,
        commit_timeout: Duration,
    ) -> Result<()> {
        loop {
            let mut books = self.books();
            if let Some((checkpoint, answer)) = books.acknowledgements.pop_front() {
                drop(books);
                // Also between acknowledgements that never let up.
                self.poll(membership, Duration::ZERO)?;
                let _ = answer.send(self.commit(membership, &checkpoint, Instant::now() + commit_timeout)?);
            } else if books.leaving {
                return Ok(());
            } else if u128::try_from(books.ledger.silence_ms(now_ms()))
                .is_ok_and(|ms| ms >= ack_timeout.as_millis())
            {
                return Err(Code::AckTimeout.because(format!(
                    "No checkpoint was acknowledged for {ack_timeout:?}, so the member left the group. Acknowledge \
                     sooner, or raise `ack_timeout`."
                )));
            } else {
                drop(books);
                self.poll(membership, POLL.min(ack_timeout))?;
            }
        }
    }

    fn poll(&self, membership: &mut Membership, timeout: Duration) -> Result<()> {
        let Some(change) = membership.poll(timeout)? else { return Ok(()) };
        let mut books = self.books();
        let ownership = match change {
            Change::Assigned(mut partitions) => {
                partitions.sort();
                let tenure = books.ledger.assign(&partitions);
                Ownership::Assigned(partitions, tenure)
            }
            Change::Revoked(mut partitions) => {
                partitions.sort();
                books.ledger.revoke(&partitions);
                Ownership::Revoked(partitions)
            }
        };
        books.changes.push_back(ownership);
        self.changed.notify_one();
        Ok(())
    }

    /// The outer error ends the member; the inner one only answers this acknowledgement.
    fn commit(
        &self,
        membership: &mut Membership,
        checkpoint: &str,
        deadline: Instant,
    ) -> Result<Result<Committed>> {
        let number = checkpoint
            .split_once('-')
            .filter(|(tag, _)| *tag == self.tag)
            .and_then(|(_, number)| number.parse().ok());
        loop {
            let Some((number, due)) =
                number.and_then(|number| Some((number, self.books().ledger.due(number)?)))
            else {
                let detail =
                    "This stream sent no such checkpoint. Send the text of one of its `checkpoint` lines.";
                return Ok(Err(Code::InvalidRequest.because(detail)));
            };
            match if due.commits.is_empty() { Ok(()) } else { membership.commit(&due.commits) } {
                Ok(()) => {
                    self.books().ledger.settle(number, now_ms());
                    self.changed.notify_one();
                    return Ok(Ok(Committed::new(&self.group, due.commits, due.stale)));
                }
                Err(failure) if failure.is_retriable && Instant::now() < deadline => {
                    self.poll(membership, RETRY_POLL)?
                }
                Err(failure) => return Ok(Err(failure.error)),
            }
        }
    }
}
