//! What acknowledging a finished read commits.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::error::{Code, Error, Result};
use super::job::Job;
use super::partition::{Commit, PerPartition, TopicPartition};
use super::place::Note;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(examples(json!({"group": "analytics", "offsets": [{"topic": "orders", "partition": 0, "offset": 10}], "stale": []})))]
pub struct Committed {
    pub group: String,
    /// The commits that Kafka now has on the partitions that were acknowledged.
    pub offsets: Vec<CommittedOffset>,
    /// Partitions that the member has lost since the checkpoint. Their records will be delivered again.
    pub stale: Vec<TopicPartition>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct CommittedOffset {
    pub topic: Arc<str>,
    pub partition: i32,
    pub offset: i64,
}

impl Committed {
    pub fn new(group: &str, commits: PerPartition<Commit>, stale: Vec<TopicPartition>) -> Self {
        let row = |(at, commit): (TopicPartition, Commit)| CommittedOffset {
            topic: at.topic,
            partition: at.partition,
            offset: commit.offset,
        };
        Self { group: group.to_owned(), offsets: commits.into_iter().map(row).collect(), stale }
    }
}

pub fn stream_ended() -> Error {
    Code::StaleCheckpoint.because(
        "The stream has ended, so its checkpoints commit nothing. Open a new one; what was not committed will be \
         delivered again.",
    )
}

/// The commits to write so that a group stands where `job` got to. One that is further on already stays.
pub fn commits_after(job: &Job, now: &PerPartition<Commit>) -> Result<PerPartition<Option<Commit>>> {
    let mut wanted = PerPartition::new();
    for range in &job.partitions {
        let at = TopicPartition::new(job.topic.clone(), range.partition);
        // The caller chose to skip what was lost, so that counts as covered.
        let lost = job.lost.iter().filter(|lost| lost.partition == range.partition);
        let covered_from = lost.clone().map(|lost| lost.from).fold(range.from, i64::min);
        // A commit that the job found truncated is of another log, so it is not further on.
        let is_void =
            |offset| range.note == Some(Note::Truncated) && lost.clone().any(|lost| lost.to == offset);
        match now.get(&at).map(|commit| commit.offset) {
            Some(offset) if offset >= range.position && !is_void(offset) => {}
            Some(offset) if offset < covered_from => {
                return Err(Code::OffsetsChanged.because(format!(
                    "The group stands at {offset} on {at}, but the job began at {covered_from}, so committing it \
                     would skip the records between. Commit the earlier job first, or read from=group:…."
                )));
            }
            _ => drop(wanted.insert(at, Some(Commit::own(range.position, range.leader_epoch)))),
        }
    }
    Ok(wanted)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::range::{Lost, Range};

    /// The job read offsets 5 to 9.
    fn written(now: Option<i64>, lost: &[Lost]) -> Result<Vec<i64>, Code> {
        let range = Range { from: 5, to: Some(20), position: 10, ..Range::default() };
        let job =
            Job { topic: "orders".into(), partitions: vec![range], lost: lost.to_vec(), ..Job::default() };
        let now =
            now.map(|offset| (TopicPartition::new("orders", 0), Commit { offset, ..Commit::default() }));
        let wanted = commits_after(&job, &now.into_iter().collect()).map_err(|error| error.code)?;
        Ok(wanted.into_values().flatten().map(|commit| commit.offset).collect())
    }

    #[test]
    fn moves_a_commit_forward_only_and_only_over_what_was_read() {
        assert_eq!(written(None, &[]), Ok(vec![10]));
        assert_eq!(written(Some(7), &[]), Ok(vec![10]));
        assert_eq!(written(Some(12), &[]), Ok(vec![]));
        assert_eq!(written(Some(4), &[]), Err(Code::OffsetsChanged));
        assert_eq!(written(Some(4), &[Lost::new(0, 4..5)]), Ok(vec![10]));
    }
}
