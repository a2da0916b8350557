//! Resets are kept like jobs, but for longer.

use std::collections::{BTreeSet, HashMap};

use super::Jobs;
use super::stored::{Entry, Subject};
use crate::domain::error::Result;
use crate::domain::reset::{ResetState, StoredReset};

const LIFE_MS: i64 = 30 * 24 * 60 * 60 * 1000;
/// Some 12,000 resets of 12 partitions, or 200 of 1,000.
const MOST_BYTES: usize = 32 << 20;

#[derive(Default)]
pub struct Resets {
    by_id: HashMap<String, StoredReset>,
    oldest_first: BTreeSet<(i64, String)>,
    bytes: usize,
    /// Those that were forgotten, and that the state topic may still hold.
    to_delete: Vec<String>,
}

impl Resets {
    pub fn put(&mut self, id: &str, reset: StoredReset) {
        // This replica's own first record may come back from the topic after it has learnt the outcome.
        if reset.state == ResetState::Unknown && self.by_id.contains_key(id) {
            return;
        }
        self.remove(id);
        let time = reset.time;
        self.bytes += reset.bytes();
        self.oldest_first.insert((time, id.to_owned()));
        self.by_id.insert(id.to_owned(), reset);
        self.forget_before(i64::MIN);
    }

    pub fn remove(&mut self, id: &str) {
        if let Some(reset) = self.by_id.remove(id) {
            self.bytes -= reset.bytes();
            self.oldest_first.remove(&(reset.time, id.to_owned()));
        }
    }

    /// Returns the ids of all that were forgotten since the last call.
    pub fn forget_old(&mut self, now: i64) -> Vec<String> {
        self.forget_before(now - LIFE_MS);
        std::mem::take(&mut self.to_delete)
    }

    fn forget_before(&mut self, time: i64) {
        while let Some((_, id)) =
            self.oldest_first.first().filter(|oldest| oldest.0 < time || self.bytes > MOST_BYTES)
        {
            let id = id.clone();
            self.remove(&id);
            self.to_delete.push(id);
        }
    }
}

impl Jobs {
    /// If this fails, it may be stored all the same.
    pub async fn store_reset(&self, id: &str, reset: &StoredReset) -> Result<()> {
        self.0.resets.lock().unwrap().put(id, reset.clone());
        self.share(id, || Entry::Reset(reset.clone().into())).await
    }

    /// For one that has changed nothing.
    pub fn withdraw_reset(&self, id: &str) {
        self.0.resets.lock().unwrap().remove(id);
        self.0.state_topic.iter().for_each(|topic| topic.write_and_forget(Subject::Reset, id, None));
    }

    /// `None` if a restart forgets nothing.
    pub fn remembers_since(&self) -> Option<i64> {
        self.0.state_topic.is_none().then_some(self.0.started)
    }

    /// Newest first.
    pub async fn resets(&self, cluster: &str, group: &str) -> Result<Vec<StoredReset>> {
        self.catch_up().await?;
        let resets = self.0.resets.lock().unwrap();
        let all = resets.oldest_first.iter().rev().map(|(_, id)| &resets.by_id[id]);
        Ok(all.filter(|reset| reset.cluster == cluster && reset.group == group).cloned().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reset(time: i64, name_bytes: usize) -> StoredReset {
        let (cluster, group, caller, undo) = Default::default();
        let (name, state) = (Some("x".repeat(name_bytes)), ResetState::Executed);
        StoredReset { time, cluster, group, caller, name, state, replays: 0, skips: 0, undo }
    }

    #[test]
    fn the_oldest_go_after_thirty_days_or_when_there_is_no_room() {
        let mut resets = Resets::default();
        (0..3).for_each(|time| resets.put(&time.to_string(), reset(time, MOST_BYTES / 3)));
        assert_eq!(resets.forget_old(LIFE_MS + 1), ["0"]);
        assert_eq!(resets.forget_old(LIFE_MS + 2), ["1"]);
        assert_eq!(resets.bytes, reset(2, MOST_BYTES / 3).bytes());
    }
}
