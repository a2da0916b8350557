//! Freezing a read: all that can be checked before the first byte, and one range for each partition.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::require_still_there;
use crate::auth::{Caller, Right};
use crate::domain::error::{Code, Result};
use crate::domain::job::Job;
use crate::domain::partition::TopicPartition;
use crate::domain::place::{Note, Place};
use crate::domain::position::{Position, PositionText, parse_leader_epochs};
use crate::domain::range::{OnDataLoss, Ranges};
use crate::domain::read_options::ReadOptions;
use crate::domain::time::TimeContext;
use crate::domain::topic::Topic;
use crate::kafka::Cluster;
use crate::service::archive::Archive;
use crate::service::jobs::new_job;
use crate::service::names::{find_topic, require_some_commit};
use crate::service::now_ms;
use crate::service::pipeline::Pipeline;
use crate::service::resolve::{Resolved, resolve, truncations};

/// A read's positions, parsed.
pub struct Bounds {
    from: Position,
    /// None for a follower, unless it trails a group.
    ends: Vec<Position>,
    /// By partition, from a `resume`.
    leader_epochs: BTreeMap<i32, i32>,
    now: i64,
}

pub struct Plan {
    pub job: Job,
    pub topic: Arc<Topic>,
    pub notes: BTreeSet<Note>,
}

impl Bounds {
    pub fn parse(options: &ReadOptions) -> Result<Self> {
        if options.follows() && (options.to.is_some() || options.counts_only()) {
            return Err(Code::InvalidRequest
                .because("`follow` has no end, so it takes neither `to` nor `count_only`."));
        }
        let now = now_ms();
        let times = TimeContext::new(now, options.time_format.as_deref(), options.time_zone.as_deref())?;
        let parse = |text: &Option<PositionText>| {
            text.as_ref()
                .map(|text| Position::parse(&text.0, &times, options.reference_group.as_deref()))
                .transpose()
        };
        let reference = options.bounding_group().map(|group| Position::Group(group.to_owned()));
        // Without `to`, a reference group alone is the end: its commit may lie behind an open transaction.
        let latest = (!options.follows() && reference.is_none()).then_some(Position::Latest);
        let ends = parse(&options.to)?.or(latest).into_iter().chain(reference).collect();
        let leader_epochs =
            options.leader_epochs.as_deref().map(parse_leader_epochs).transpose()?.unwrap_or_default();
        Ok(Self { from: parse(&options.from)?.unwrap_or(Position::Earliest), ends, leader_epochs, now })
    }

    pub fn authorize_groups(&self, caller: &Caller) -> Result<()> {
        self.positions().try_for_each(|position| match position.group() {
            Some("") => Err(Code::InvalidRequest
                .because("A group's name is empty. Name the group, or leave the option out.")),
            Some(group) => caller.require_group(Right::Read, group),
            None => Ok(()),
        })
    }

    fn positions(&self) -> impl Iterator<Item = &Position> {
        std::iter::once(&self.from).chain(&self.ends)
    }

    /// Also fills in `known_partitions`, for a follower that is to pick up new ones.
    pub async fn plan(
        mut self,
        archive: &Archive,
        caller: &Caller,
        topic: &str,
        options: &mut ReadOptions,
        pipeline: &Pipeline,
    ) -> Result<Plan> {
        let cluster = &archive.cluster;
        let topic = find_topic(cluster, caller, topic).await?;
        if let Some(id) = options.topic_id.as_deref().filter(|id| **id != *topic.id) {
            return Err(Code::TopicChanged.because(format!(
                "Topic `{}` now has the id {}, not {id}: it was deleted and made again. Start a new read.",
                topic.name, topic.id
            )));
        }
        self.admit_new_partitions(&topic, options);
        let partitions = self.partitions(&topic, options, pipeline)?;
        let topics = std::slice::from_ref(&topic);
        let (rules, positions) = (options.rules(), self.positions().collect::<Vec<_>>());
        let mut resolved =
            resolve(archive, topics, &partitions, positions.split_at(1).into(), rules.isolation)
                .await?
                .beyond_doubt()?;
        // An end that was looked up just now is of the present log, so a given epoch vouches only for the start.
        let has_old_end = options.follows() || matches!(self.ends[..], [Position::Offsets(_)]);
        if !has_old_end {
            self.check_start(cluster, &mut resolved).await?;
        }
        let leader_epochs = Some(&self.leader_epochs).filter(|epochs| has_old_end && !epochs.is_empty());

        for (index, position) in resolved.positions.iter().enumerate() {
            let fallback = match index {
                0 => ("if_uncommitted", options.if_uncommitted),
                _ => ("if_end_uncommitted", options.if_end_uncommitted),
            };
            require_some_commit(cluster, caller, position, fallback, topics).await?;
        }

        let mut ranges = Ranges::default();
        for (at, &log) in &resolved.logs {
            let place = |(index, position): (usize, &&Position)| match (
                resolved.positions[index].places[at],
                position,
            ) {
                // A future end is just "so far", which no open transaction should hold up.
                (Place::At(_, note @ Some(Note::NoLaterRecord)), Position::Time(time))
                    if index > 0 && *time > self.now =>
                {
                    Place::At(log.visible_end(rules.isolation), note)
                }
                // These offsets were in the log once, so the scan is to report them lost.
                (Place::At(_, Some(Note::Clamped)), Position::Offsets(offsets)) if options.is_resumed() => {
                    Place::At(offsets[&at.partition], None)
                }
                (place, _) => place,
            };
            let mut places: Vec<_> = positions.iter().enumerate().map(place).collect();
            for (place, position) in places.iter_mut().zip(&positions).skip(1) {
                *place = place.as_end(position, log, rules.isolation);
            }
            ranges.add(at, log, places[0], &places[1..], rules)?;
        }
        let Ranges { mut ranges, lost, mut notes } = ranges.checked(&topic.name, rules)?;
        for range in &mut ranges {
            let given = leader_epochs.and_then(|epochs| epochs.get(&range.partition));
            range.leader_epoch = given.copied().or(range.leader_epoch);
            range.known_within_ms = resolved.known_within_ms(&topic.partition(range.partition));
            notes.extend(range.notes());
        }

        let job = Job {
            topic: topic.name.clone(),
            topic_id: topic.id.clone(),
            from_time: self.from.instant(),
            to_time: self.ends.first().and_then(Position::instant),
            partitions: ranges,
            lost,
            ..new_job(cluster, options.name.clone())?
        };
        if leader_epochs.is_some() && rules.on_data_loss == OnDataLoss::Fail {
            require_still_there(cluster, &job, options, &resolved.logs).await?;
        }
        Ok(Plan { job, topic, notes })
    }

    async fn check_start(&self, cluster: &Cluster, resolved: &mut Resolved) -> Result<()> {
        let Position::Offsets(offsets) = &self.from else { return Ok(()) };
        let seen = resolved
            .logs
            .keys()
            .map(|at| (at, offsets[&at.partition], self.leader_epochs.get(&at.partition).copied()));
        for (at, lost) in truncations(cluster, &resolved.logs, seen.collect()).await? {
            resolved.positions[0].places.entry(at).and_modify(|place| *place = place.truncated(lost, true));
        }
        Ok(())
    }

    fn admit_new_partitions(&mut self, topic: &Topic, options: &mut ReadOptions) {
        let takes_new = options.follows() && options.partitions.is_none();
        if let (true, Some(known), Position::Offsets(offsets)) =
            (takes_new, options.known_partitions, &mut self.from)
        {
            for partition in known.try_into().unwrap_or(i32::MAX)..topic.partition_count() {
                offsets.entry(partition).or_insert(0);
            }
        }
        let closed = options.is_resumed() && options.known_partitions.is_none();
        options.known_partitions = (takes_new && !closed).then_some(topic.partitions.len() as u32);
    }

    /// Only these are asked about, so that a partition without a leader does not fail a read of the others.
    fn partitions(
        &self,
        topic: &Topic,
        options: &ReadOptions,
        pipeline: &Pipeline,
    ) -> Result<Vec<TopicPartition>> {
        let mut chosen = match &options.partitions {
            Some(selection) => selection.of(topic)?,
            None => (0..topic.partition_count()).collect(),
        };
        for position in self.positions() {
            if let Position::Offsets(offsets) = position {
                offsets.keys().try_for_each(|&partition| topic.require_partition(partition).map(drop))?;
                chosen.retain(|partition| offsets.contains_key(partition));
            }
        }
        // A key moves to another partition when the topic grows, so a follower scans them all.
        if let Some(only) = pipeline.key_partition(topic.partition_count()).filter(|_| !options.follows()) {
            chosen.retain(|&partition| partition == only);
        }
        Ok(chosen.into_iter().map(|partition| topic.partition(partition)).collect())
    }
}
