//! A reset as it is kept. The state topic holds this, so fields are only ever added, with defaults.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{OffsetEntry, ResetRequest};
use crate::domain::partition::{Commit, PerPartition, TopicPartition};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ResetState {
    /// It is being written, or its replica stopped before it could tell how far it got.
    Unknown,
    Executed,
    /// Kafka took only a part.
    Incomplete,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredReset {
    /// In epoch milliseconds.
    pub time: i64,
    pub cluster: String,
    pub group: String,
    pub caller: String,
    pub name: Option<String>,
    pub state: ResetState,
    pub replays: i64,
    pub skips: i64,
    pub undo: ResetRequest,
}

impl StoredReset {
    fn entries(&self) -> impl Iterator<Item = &OffsetEntry> {
        self.undo.offsets.iter().chain(&self.undo.expect).flatten()
    }

    pub fn topics(&self) -> impl Iterator<Item = &str> {
        self.entries().map(|entry| entry.topic.as_str())
    }

    /// About its size in memory.
    pub fn bytes(&self) -> usize {
        let texts = |entry: &OffsetEntry| entry.topic.len() + entry.metadata.as_ref().map_or(0, String::len);
        let names = self.group.len() + self.name.as_ref().map_or(0, String::len);
        size_of::<Self>()
            + names
            + self.entries().map(|entry| size_of_val(entry) + texts(entry)).sum::<usize>()
    }

    /// The body that takes it back, and whether that would work on these commits.
    pub fn undo_from(&self, commits: &PerPartition<Commit>) -> (ResetRequest, bool) {
        let key = |entry: &OffsetEntry| TopicPartition::new(entry.topic.as_str(), entry.partition);
        let now = |entry: &OffsetEntry| commits.get(&key(entry)).map(|commit| commit.offset);
        let mut undo = self.undo.clone();
        if self.state == ResetState::Unknown {
            // Kafka takes each partition by itself, so some may never have been written.
            let before: PerPartition<_> =
                undo.offsets.iter().flatten().map(|it| (key(it), it.offset)).collect();
            for expected in
                undo.expect.iter_mut().flatten().filter(|it| before.get(&key(it)) == Some(&now(it)))
            {
                expected.offset = now(expected);
            }
        }
        let is_undoable = undo.expect.iter().flatten().all(|expected| expected.offset == now(expected));
        (undo, is_undoable)
    }
}
