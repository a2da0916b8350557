//! The one resolver of positions, for reads, resets and members.

mod past;

use std::ops::Range;
use std::sync::Arc;

use futures_util::future::try_join_all;

use super::archive::Archive;
use crate::domain::error::{Code, Error, Result};
use crate::domain::partition::{Commit, Isolation, PerPartition, TopicPartition};
use crate::domain::past::{PastCommit, Stood};
use crate::domain::place::{Facts, Note, Place};
use crate::domain::position::Position;
use crate::domain::topic::{Log, OffsetAndTimestamp, Topic};
use crate::kafka::{Cluster, FirstRecord, OffsetQuery, Probe};

pub struct Resolved {
    pub logs: PerPartition<Log>,
    /// One for each position, in their order.
    pub positions: Vec<ResolvedPosition>,
}

pub struct ResolvedPosition {
    pub places: PerPartition<Place>,
    /// The group, if the position is one's commits.
    pub group: Option<String>,
    pub commits: Commits,
}

/// Those of a position's group, at its time.
#[derive(Default)]
pub struct Commits {
    /// The present ones are on all partitions of the topics, asked for or not.
    pub commits: PerPartition<Commit>,
    /// The group has some on these topics, or is seen to have had.
    pub has_any: bool,
    /// Only for `committed:TIME`.
    pub known_within_ms: PerPartition<i64>,
    /// When each was removed, of those that do not tell their topic's id.
    removed: PerPartition<i64>,
    /// One went back between the two samples around the time.
    doubt: Option<Error>,
}

impl Commits {
    fn now(commits: PerPartition<Commit>) -> Self {
        Self { has_any: !commits.is_empty(), commits, ..Self::default() }
    }

    fn then(stood: PerPartition<Stood>, has_any: bool) -> Self {
        let mut all = Self { has_any, ..Self::default() };
        for (at, Stood { commit, known_within_ms, removed }) in stood {
            all.known_within_ms.insert(at.clone(), known_within_ms);
            let Some(PastCommit { commit, topic_id }) = commit else { continue };
            all.removed.extend(removed.filter(|_| topic_id.is_none()).map(|time| (at.clone(), time)));
            all.commits.insert(at, commit);
        }
        all
    }
}

/// Finds each of `starts`, and then each of `ends`, in each of `partitions`, which belong to `topics`. Fails if any
/// cannot be asked. The caller has checked its right to every group that a position names.
pub async fn resolve(
    archive: &Archive,
    topics: &[Arc<Topic>],
    partitions: &[TopicPartition],
    [starts, ends]: [&[&Position]; 2],
    isolation: Isolation,
) -> Result<Resolved> {
    let (cluster, positions) = (&archive.cluster, [starts, ends].concat());
    // Commits, then logs, then times: in any other order, a log that grows meanwhile would make a commit seem
    // past the end, or put records stamped after a time below the end that stands for "none so late".
    let mut commits =
        try_join_all(positions.iter().map(|position| commits_of(cluster, topics, position))).await?;
    let is_past = |position: &&&Position| matches!(position, Position::Committed(..));
    if let Some(group) = positions.iter().find(is_past).and_then(|position| position.group()) {
        let start = starts.iter().position(|start| is_past(&start));
        let end = ends.iter().position(|end| end.group() == Some(group)).map(|end| starts.len() + end);
        let bounds = [start, end].map(|index| Some(positions[index?]));
        let found = past::commits_then(archive, topics, partitions, group, bounds).await?;
        for (index, then) in [start, end].into_iter().zip(found).filter_map(|(index, then)| index.zip(then)) {
            commits[index] = then;
        }
    }
    let logs = whole(cluster.logs(partitions).await?)?;
    let found = try_join_all(positions.iter().map(|position| async {
        match **position {
            Position::Time(time) => first_stamped(cluster, topics, &logs, time).await,
            _ => Ok(PerPartition::new()),
        }
    }));
    let place_all =
        |((position, commits), found): ((&&Position, Commits), PerPartition<OffsetAndTimestamp>)| {
            let place = |(at, &log): (&TopicPartition, &Log)| {
                let commit = commits.commits.get(at).map(|commit| commit.offset);
                let place = Place::of(
                    position,
                    at.partition,
                    Facts { log, commit, found: found.get(at).copied() },
                    isolation,
                );
                match place {
                    Place::At(offset, None) if commits.removed.contains_key(at) => {
                        (at.clone(), Place::At(offset, Some(Note::MaybeRecreated)))
                    }
                    _ => (at.clone(), place),
                }
            };
            ResolvedPosition {
                places: logs.iter().map(place).collect(),
                group: position.group().map(str::to_owned),
                commits,
            }
        };
    let mut positions: Vec<_> = positions.iter().zip(commits).zip(found.await?).map(place_all).collect();
    for ResolvedPosition { places, commits, .. } in &mut positions {
        past::require_same_topics(cluster, topics, &logs, commits).await?;
        let seen =
            commits.commits.iter().map(|(at, commit)| (at, commit.offset, commit.leader_epoch)).collect();
        for (at, truncated) in truncations(cluster, &logs, seen).await? {
            let is_epoch_sure = commits.commits[&at].is_own();
            places.entry(at).and_modify(|place| *place = place.truncated(truncated, is_epoch_sure));
        }
    }
    Ok(Resolved { logs, positions })
}

impl ResolvedPosition {
    pub fn commit(&self, at: &TopicPartition) -> Option<i64> {
        self.commits.commits.get(at).map(|commit| commit.offset)
    }
}

impl Resolved {
    /// A read that began at the earlier sample might miss records. A reset takes that one, and its plan says so.
    pub fn beyond_doubt(self) -> Result<Self> {
        self.positions.iter().find_map(|position| position.commits.doubt.clone()).map_or(Ok(self), Err)
    }

    /// The widest of its positions'.
    pub fn known_within_ms(&self, at: &TopicPartition) -> Option<i64> {
        self.positions.iter().filter_map(|position| position.commits.known_within_ms.get(at)).max().copied()
    }
}

/// Of offsets that were each reached under a leader epoch, those that a later leader's log has lost: from where it
/// differs, up to the offset. Kafka is asked only where the leader has changed since.
pub async fn truncations(
    cluster: &Cluster,
    logs: &PerPartition<Log>,
    seen: Vec<(&TopicPartition, i64, Option<i32>)>,
) -> Result<PerPartition<Range<i64>>> {
    let (mut epochs, mut offsets) = (PerPartition::new(), PerPartition::new());
    for (at, offset, epoch) in seen {
        if let Some(epoch) =
            epoch.filter(|&epoch| logs.get(at).is_some_and(|log| Some(epoch) < log.leader_epoch))
        {
            epochs.insert(at.clone(), epoch);
            offsets.insert(at.clone(), offset);
        }
    }
    let ends = whole(cluster.epoch_ends(&epochs).await?)?.into_iter().zip(offsets.into_values());
    Ok(ends
        .filter_map(|((at, end), offset)| Some((at, end.offset.filter(|&end| end < offset)?..offset)))
        .collect())
}

/// The answers of all partitions, or the first error.
pub fn whole<T>(answers: PerPartition<Result<T>>) -> Result<PerPartition<T>> {
    answers.into_iter().map(|(partition, answer)| Ok((partition, answer?))).collect()
}

async fn commits_of(cluster: &Cluster, topics: &[Arc<Topic>], position: &Position) -> Result<Commits> {
    let Position::Group(group) = position else { return Ok(Commits::default()) };
    let commits = cluster.commits_on(group, topics).await?;
    if commits.is_empty() {
        refuse_share_group(cluster, group).await?;
    }
    Ok(Commits::now(commits))
}

/// For a group that is named as a position, and has no commits.
pub async fn refuse_share_group(cluster: &Cluster, group: &str) -> Result<()> {
    if cluster.is_share_group(group).await? {
        return Err(Code::InvalidRequest.because(format!(
            "`{group}` is a share group. It acknowledges records one by one, and its start offset is only a low mark, \
             so no offset parts what it has consumed from the rest. Give an offset or a time instead."
        )));
    }
    Ok(())
}

/// The first entry stamped at or after `time`, in the partitions that have one.
async fn first_stamped(
    cluster: &Arc<Cluster>,
    topics: &[Arc<Topic>],
    logs: &PerPartition<Log>,
    time: i64,
) -> Result<PerPartition<OffsetAndTimestamp>> {
    let partitions: Vec<_> = logs.keys().cloned().collect();
    let answers = whole(cluster.list_offsets(&partitions, OffsetQuery::Time(time)).await?)?;
    let mut found: PerPartition<_> =
        answers.into_iter().filter_map(|(at, found)| Some((at, found?))).collect();

    // Kafka searches only the first segment with a late enough stamp. If trimming has removed that stamp's
    // record, it answers "none" although later segments match, which the highest stamp then gives away.
    let is_doubtful =
        |at: &TopicPartition| !found.contains_key(at) && (1..logs[at].end).contains(&logs[at].start);
    let doubtful: Vec<_> = partitions.into_iter().filter(is_doubtful).collect();
    let highest = whole(cluster.list_offsets(&doubtful, OffsetQuery::MaxTimestamp).await?)?;
    let mut searches = Vec::new();
    for (at, highest) in highest {
        let Some(highest) = highest.filter(|highest| highest.timestamp >= Some(time)) else { continue };
        let log = logs[&at];
        // Stands if the search finds no record, as when it is a marker.
        if highest.offset >= log.start {
            found.insert(at.clone(), highest);
        }
        let probe = |topic: &Arc<Topic>| Probe {
            topic: topic.clone(),
            partition: at.partition,
            from: log.start,
            log,
            not_before: Some(time),
        };
        searches.extend(topics.iter().find(|topic| topic.name == at.topic).map(probe));
    }
    for (probe, first) in
        searches.iter().zip(cluster.first_records(&searches, Isolation::ReadUncommitted).await)
    {
        if let FirstRecord::At(record) = first? {
            found.insert(probe.topic.partition(probe.partition), record);
        }
    }
    Ok(found)
}
