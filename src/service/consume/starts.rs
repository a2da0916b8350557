//! Where a member starts on each partition that it is given.

use std::sync::Arc;

use futures_util::future::try_join_all;

use crate::auth::Caller;
use crate::domain::error::Result;
use crate::domain::partition::{PerPartition, TopicPartition};
use crate::domain::place::Place;
use crate::domain::position::Position;
use crate::domain::range::{IfUncommitted, Lost, Range, Ranges, Rules};
use crate::domain::read_options::ReadOptions;
use crate::domain::topic::Topic;
use crate::service::archive::Archive;
use crate::service::names::require_some_commit;
use crate::service::resolve::{Resolved, resolve};

pub struct Starts {
    archive: Arc<Archive>,
    topics: Vec<Arc<Topic>>,
    committed: Position,
    rules: Rules,
    /// Places that are not the group's commit: an explicit `from`, or the end for want of a commit. Each holds for
    /// as long as the commit stays what it was, so that a rebalance cannot skip records not yet acknowledged.
    pinned: PerPartition<Pin>,
    /// An explicit `from` that no assignment has used yet.
    overriding: bool,
}

#[derive(Clone, Copy)]
struct Pin {
    place: Place,
    commit: Option<i64>,
    known_within_ms: Option<i64>,
}

pub struct Start {
    pub topic: Arc<Topic>,
    pub range: Range,
    pub lost: Vec<Lost>,
    /// Whether the group's commit says the same, so that there is nothing to commit until a record is read.
    pub is_committed: bool,
}

impl Starts {
    /// Freezes `from` and the fallback now, and fails as an assignment of every partition would.
    pub async fn plan(
        archive: &Arc<Archive>,
        caller: &Caller,
        group: &str,
        topics: Vec<Arc<Topic>>,
        from: Option<&Position>,
        options: &ReadOptions,
    ) -> Result<Self> {
        let (committed, rules) = (Position::Group(group.to_owned()), options.rules());
        let partitions: Vec<_> = topics.iter().flat_map(|topic| topic.all_partitions()).collect();
        let positions: Vec<_> = [&committed].into_iter().chain(from).collect();
        let resolved = resolve(archive, &topics, &partitions, [&positions, &[]], rules.isolation)
            .await?
            .beyond_doubt()?;
        let (stored, explicit) = (&resolved.positions[0], resolved.positions.get(1));
        if let Some(explicit) = explicit {
            require_some_commit(
                &archive.cluster,
                caller,
                explicit,
                ("if_uncommitted", options.if_uncommitted),
                &topics,
            )
            .await?;
        }
        let pin = |at: &TopicPartition| {
            let explicit =
                explicit.map(|explicit| explicit.places[at]).filter(|place| *place != Place::Omitted);
            let place = match explicit.unwrap_or(stored.places[at]) {
                Place::Uncommitted if rules.if_uncommitted == IfUncommitted::Latest => {
                    Place::At(resolved.logs[at].visible_end(rules.isolation), None)
                }
                _ => explicit?,
            };
            Some((
                at.clone(),
                Pin { place, commit: stored.commit(at), known_within_ms: resolved.known_within_ms(at) },
            ))
        };
        let starts = Self {
            archive: archive.clone(),
            pinned: partitions.iter().filter_map(pin).collect(),
            overriding: from.is_some(),
            topics,
            committed,
            rules,
        };
        starts.choose(&resolved)?;
        Ok(starts)
    }

    pub async fn of(&mut self, assigned: &[TopicPartition]) -> Result<Vec<Start>> {
        if assigned.is_empty() {
            return Ok(Vec::new());
        }
        // The assignment may hold partitions that are new.
        self.topics = try_join_all(
            self.topics.iter().map(|topic| self.archive.cluster.same_topic(&topic.name, &topic.id)),
        )
        .await?;
        let resolved =
            resolve(&self.archive, &self.topics, assigned, [&[&self.committed], &[]], self.rules.isolation)
                .await?;
        let starts = self.choose(&resolved)?;
        if std::mem::take(&mut self.overriding) {
            self.pinned.retain(|at, _| resolved.logs.contains_key(at));
            for (at, pin) in &mut self.pinned {
                pin.commit = resolved.positions[0].commit(at);
            }
        }
        Ok(starts)
    }

    fn choose(&self, resolved: &Resolved) -> Result<Vec<Start>> {
        let (stored, mut starts) = (&resolved.positions[0], Vec::new());
        for topic in &self.topics {
            for (at, &log) in resolved.logs.iter().filter(|(at, _)| at.topic == topic.name) {
                let commit = stored.commit(at);
                let pin = self.pinned.get(at).filter(|pin| self.overriding || pin.commit == commit);
                let mut ranges = Ranges::default();
                ranges.add(at, log, pin.map_or(stored.places[at], |pin| pin.place), &[], self.rules)?;
                ranges.lost.iter_mut().for_each(|lost| lost.topic = Some(topic.name.clone()));
                let Ranges { ranges, lost, .. } = ranges.checked(&topic.name, self.rules)?;
                starts.extend(ranges.into_iter().map(|range| Start {
                    topic: topic.clone(),
                    is_committed: commit == Some(range.from),
                    range: Range {
                        topic: Some(topic.name.clone()),
                        known_within_ms: pin.and_then(|pin| pin.known_within_ms),
                        ..range
                    },
                    lost: lost.clone(),
                }));
            }
        }
        Ok(starts)
    }
}
