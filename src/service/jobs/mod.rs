//! The one store of jobs and resets: in memory, and shared with other replicas when there is a state topic.

mod relay;
mod resets;
mod running;
mod state_topic;
mod stored;
mod table;
mod turns;

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

pub use relay::Acknowledge;
pub use running::RunningJob;
pub use state_topic::StateTopic;
use stored::{Entry, Subject};
pub use stored::{JobKind, StoredJob};
use table::Table;
pub use turns::Turn;

use super::{new_id, now_ms};
use crate::auth::Caller;
use crate::domain::error::{Code, Result};
use crate::domain::job::{Job, JobState};
use crate::domain::time::rfc3339;
use crate::kafka::Cluster;

const SWEEP_INTERVAL: Duration = Duration::from_secs(10);
const HEARTBEAT_MS: i64 = 60_000;
const LONGEST_NAME: usize = 1024;

#[derive(Clone)]
pub struct Jobs(Arc<Store>);

struct Store {
    table: Mutex<Table>,
    state_topic: Option<StateTopic>,
    relays: relay::Waiting,
    claims: turns::Claims,
    resets: Mutex<resets::Resets>,
    started: i64,
}

pub fn new_job(cluster: &Cluster, name: Option<String>) -> Result<Job> {
    if name.as_ref().is_some_and(|name| name.len() > LONGEST_NAME) {
        return Err(Code::InvalidRequest.because(format!("`name` is over {LONGEST_NAME} bytes. Shorten it.")));
    }
    Ok(Job {
        id: new_id(),
        name,
        created: rfc3339(now_ms()),
        cluster: cluster.name().to_owned(),
        ..Job::default()
    })
}

impl Jobs {
    /// Must be called within the runtime.
    pub fn start(state_topic: Option<StateTopic>) -> Self {
        let (table, relays, claims, resets) = Default::default();
        let jobs = Self(Arc::new(Store { table, state_topic, relays, claims, resets, started: now_ms() }));
        if let Some(state_topic) = &jobs.0.state_topic {
            let follower = jobs.clone();
            state_topic.follow(move |subject, id, entry| match entry {
                Some(entry) => follower.apply(id, entry),
                None if subject == Subject::Claim => follower.0.claims.remove(id),
                None if subject == Subject::Reset => follower.0.resets.lock().unwrap().remove(id),
                None => follower.table().deleted(subject, id),
            });
        }
        tokio::spawn(jobs.clone().sweep());
        jobs
    }

    pub async fn post(&self, stored: StoredJob) -> Result<()> {
        self.share(&stored.job.id, || Entry::Job(stored.clone().into())).await?;
        self.table().put(stored);
        Ok(())
    }

    /// Another caller's job is as good as none.
    pub async fn find(&self, caller: &Caller, id: &str) -> Result<StoredJob> {
        let runs_here = self.table().live.contains_key(id);
        let caught_up = if runs_here { Ok(()) } else { self.catch_up().await };
        let table = self.table();
        match table.get(id).filter(|stored| stored.owner == caller.id()) {
            Some(stored) => Ok(table.shown(stored, now_ms())),
            None => caught_up.and(Err(Code::JobNotFound.because(format!(
                "You have no job `{id}`. Jobs are forgotten after a day; /v1/jobs lists yours."
            )))),
        }
    }

    /// By name, then oldest first.
    pub async fn list(&self, caller: &Caller) -> Result<Vec<Job>> {
        self.catch_up().await?;
        let (table, now) = (self.table(), now_ms());
        let mut jobs: Vec<_> =
            table.owned_by(caller.id()).map(|stored| table.shown(stored, now).job).collect();
        drop(table);
        // Without the `Z`, a whole second sorts before its fractions.
        let key =
            |job: &Job| (job.name.clone(), job.created.trim_end_matches('Z').to_owned(), job.id.clone());
        jobs.sort_by_cached_key(key);
        Ok(jobs)
    }

    pub async fn cancel(&self, caller: &Caller, id: &str) -> Result<Job> {
        self.find(caller, id).await?;
        self.table().cancel(id);
        self.share(id, || Entry::Cancel {}).await?;
        Ok(self.find(caller, id).await?.job)
    }

    fn table(&self) -> MutexGuard<'_, Table> {
        self.0.table.lock().unwrap()
    }

    /// Takes in what any replica wrote before now.
    async fn catch_up(&self) -> Result<()> {
        match &self.0.state_topic {
            Some(state_topic) => state_topic.catch_up().await,
            None => Ok(()),
        }
    }

    async fn share(&self, id: &str, entry: impl FnOnce() -> Entry) -> Result<()> {
        let Some(state_topic) = &self.0.state_topic else { return Ok(()) };
        let entry = entry();
        state_topic.write(entry.subject(), id, Some(&entry)).await
    }

    fn apply(&self, id: &str, entry: Entry) {
        match entry {
            Entry::Job(stored) => {
                if stored.job.state != JobState::Running {
                    self.0.relays.give_up(id);
                }
                let mut table = self.table();
                if !table.live.contains_key(id) {
                    table.put(*stored);
                }
            }
            Entry::Cancel {} => self.table().cancel(id),
            Entry::Ack { ticket, checkpoint } => self.serve_relayed(id, ticket, checkpoint),
            Entry::Acked { ticket, outcome } => self.0.relays.answer(&ticket, outcome),
            Entry::Claim(claim) => self.0.claims.add(id, claim),
            Entry::Reset(reset) => self.0.resets.lock().unwrap().put(id, *reset),
        }
    }

    /// Forgets old jobs and resets, and tells the other replicas that this one's endless streams still run.
    async fn sweep(self) {
        loop {
            tokio::time::sleep(SWEEP_INTERVAL).await;
            let now = now_ms();
            let old_resets = self.0.resets.lock().unwrap().forget_old(now);
            let mut table = self.table();
            table.forget_old(now);
            let forgotten = std::mem::take(&mut table.to_delete);
            let Some(state_topic) = &self.0.state_topic else { continue };
            let announced =
                table.live.iter().filter(|(_, live)| live.announced).filter_map(|(id, _)| table.get(id));
            let due: Vec<_> =
                announced.filter(|stored| now - stored.touched > HEARTBEAT_MS).cloned().collect();
            // Queued under the lock, so that none can land after the record of its stream's end.
            for stored in due.into_iter().map(|stored| StoredJob { touched: now, ..stored }) {
                state_topic.write_and_forget(
                    Subject::Job,
                    &stored.job.id,
                    Some(&Entry::Job(stored.clone().into())),
                );
                table.put(stored);
            }
            drop(table);
            let run_out = self.0.claims.run_out(now).into_iter().map(|ticket| (Subject::Claim, ticket));
            forgotten
                .into_iter()
                .chain(run_out)
                .chain(old_resets.into_iter().map(|id| (Subject::Reset, id)))
                .for_each(|(subject, id)| state_topic.write_and_forget(subject, &id, None));
        }
    }
}
