//! The jobs that this replica knows, within bounds.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use tokio_util::sync::CancellationToken;

use super::Acknowledge;
use super::stored::{JobKind, StoredJob, Subject};
use crate::domain::error::Code;
use crate::domain::job::JobState;
use crate::service::now_ms;

const LIFE_MS: i64 = 24 * 60 * 60 * 1000;
/// A job weighs this plus its partitions, so each shelf holds 10,000 narrow jobs or 400 of 1,000 partitions.
const BASE_WEIGHT: usize = 34;
const SHELF_WEIGHT: usize = 400_000;
/// Endless streams are stored again every minute; one that is not has lost its replica.
const ABANDONED_MS: i64 = 3 * 60 * 1000;

/// A stream that runs on this replica.
pub struct Live {
    pub cancel: CancellationToken,
    pub acknowledge: Option<Acknowledge>,
    /// Whether other replicas have been told that it runs.
    pub announced: bool,
}

#[derive(Default)]
pub struct Table {
    /// A hash table would double in size once enough jobs had passed through it.
    jobs: BTreeMap<String, Box<StoredJob>>,
    pub live: HashMap<String, Live>,
    cancelled: HashSet<String>,
    /// Posted jobs have their own shelf, so that one-call reads never push them out.
    shelves: [Shelf; 2],
    /// Records of forgotten jobs that the state topic may still hold.
    pub to_delete: HashSet<(Subject, String)>,
}

#[derive(Default)]
struct Shelf {
    oldest_first: BTreeSet<(i64, String)>,
    weight: usize,
}

impl Table {
    pub fn get(&self, id: &str) -> Option<&StoredJob> {
        self.jobs.get(id).map(Box::as_ref)
    }

    pub fn is_cancelled(&self, id: &str) -> bool {
        self.cancelled.contains(id)
    }

    pub fn owned_by<'a>(&'a self, owner: &'a str) -> impl Iterator<Item = &'a StoredJob> {
        self.jobs.values().map(Box::as_ref).filter(move |stored| stored.owner == owner)
    }

    /// The job as its owner is to see it.
    pub fn shown(&self, stored: &StoredJob, now: i64) -> StoredJob {
        let mut shown = stored.clone();
        let job = &mut shown.job;
        if self.is_cancelled(&job.id) {
            job.state = JobState::Cancelled;
        } else if self.is_abandoned(stored, now) {
            let error =
                Code::ShuttingDown.because("The replica that ran this stream is gone. Start another.");
            (job.state, job.error) = (JobState::Failed, Some(error));
        }
        shown
    }

    pub fn is_abandoned(&self, stored: &StoredJob, now: i64) -> bool {
        stored.job.state == JobState::Running
            && !self.live.contains_key(&stored.job.id)
            && now - stored.touched > ABANDONED_MS
    }

    pub fn put(&mut self, stored: StoredJob) {
        self.take(&stored.job.id);
        self.to_delete.remove(&(Subject::Job, stored.job.id.clone()));
        let shelf = &mut self.shelves[shelf_of(&stored)];
        shelf.oldest_first.insert((stored.touched, stored.job.id.clone()));
        shelf.weight += weight_of(&stored);
        self.jobs.insert(stored.job.id.clone(), stored.into());
        self.forget_old(now_ms());
    }

    pub fn cancel(&mut self, id: &str) {
        self.cancelled.insert(id.to_owned());
        if let Some(live) = self.live.get(id) {
            live.cancel.cancel();
        }
    }

    /// Follows a deletion in the state topic.
    pub fn deleted(&mut self, subject: Subject, id: &str) {
        match subject {
            Subject::Job if !self.live.contains_key(id) => drop(self.take(id)),
            Subject::Cancel => drop(self.cancelled.remove(id)),
            _ => {}
        }
        self.to_delete.remove(&(subject, id.to_owned()));
    }

    pub fn forget_old(&mut self, now: i64) {
        for shelf in 0..self.shelves.len() {
            loop {
                let Shelf { oldest_first, weight } = &self.shelves[shelf];
                let oldest = oldest_first.iter().find(|(_, id)| !self.live.contains_key(id));
                let Some((_, id)) =
                    oldest.filter(|(touched, _)| *weight > SHELF_WEIGHT || now - touched > LIFE_MS)
                else {
                    break;
                };
                let id = id.clone();
                let was_member = self.take(&id).is_some_and(|stored| stored.kind == JobKind::Member);
                let cancel = self.cancelled.remove(&id).then_some(Subject::Cancel);
                let acks = was_member.then_some([Subject::Ack, Subject::Acked]).into_iter().flatten();
                let subjects = [Subject::Job].into_iter().chain(cancel).chain(acks);
                self.to_delete.extend(subjects.map(|subject| (subject, id.clone())));
            }
        }
    }

    fn take(&mut self, id: &str) -> Option<Box<StoredJob>> {
        let stored = self.jobs.remove(id)?;
        let shelf = &mut self.shelves[shelf_of(&stored)];
        shelf.oldest_first.remove(&(stored.touched, id.to_owned()));
        shelf.weight -= weight_of(&stored);
        Some(stored)
    }
}

fn shelf_of(stored: &StoredJob) -> usize {
    usize::from(stored.kind == JobKind::Posted)
}

fn weight_of(stored: &StoredJob) -> usize {
    // Texts count too, at about the size of a partition's row.
    let options = &stored.options;
    let texts = [&options.key, &options.contains, &options.filter, &options.header_formats, &options.charset]
        .into_iter()
        .flatten()
        .map(String::len);
    let positions = [&options.from, &options.to].into_iter().flatten().map(|position| position.0.len());
    BASE_WEIGHT + stored.job.partitions.len() + texts.chain(positions).sum::<usize>() / 64
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::job::Job;

    fn job(id: usize, kind: JobKind, touched: i64) -> StoredJob {
        let job = Job { id: id.to_string(), ..Job::default() };
        StoredJob { kind, owner: String::new(), touched, options: Default::default(), job }
    }

    #[test]
    fn one_call_reads_push_out_their_own_oldest_but_no_posted_job() {
        let mut table = Table::default();
        let now = now_ms();
        table.put(job(0, JobKind::Posted, now));
        (1..20_000).for_each(|id| table.put(job(id, JobKind::OneCall, now + id as i64)));
        assert!(table.get("0").is_some() && table.get("1").is_none() && table.get("10000").is_some());
    }

    #[test]
    fn a_day_old_job_is_forgotten_with_its_cancellation() {
        let mut table = Table::default();
        let now = now_ms();
        table.put(job(0, JobKind::Posted, now));
        table.cancel("0");
        table.forget_old(now + LIFE_MS);
        assert!(table.get("0").is_some());
        table.forget_old(now + LIFE_MS + 1);
        assert!(table.get("0").is_none());
        assert_eq!(table.to_delete, [(Subject::Job, "0".into()), (Subject::Cancel, "0".into())].into());
    }
}
