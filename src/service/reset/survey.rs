//! All that is looked up and checked before a reset writes anything.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures_util::FutureExt;
use serde::Serialize;
use serde_json::json;

use super::past::LeftBehind;
use super::{Reset, streams};
use crate::auth::{Caller, Right};
use crate::domain::error::{Code, Error, Result};
use crate::domain::group::{Group, GroupKind, GroupOffsets};
use crate::domain::lag::Unread;
use crate::domain::partition::{Commit, Isolation, PerPartition, TopicPartition};
use crate::domain::place::{Note, Place};
use crate::domain::position::Position;
use crate::domain::reset::{Aim, Move, Order, Plan, Scope, Subject, Target, resumes_at};
use crate::domain::time::rfc3339;
use crate::domain::topic::{Log, Topic};
use crate::service::lag::{Monitor, Spot};
use crate::service::names::{no_such_group, with_near_groups, with_near_topics};
use crate::service::resolve::{Resolved, refuse_share_group, resolve};
use crate::service::sentences;

/// The group, and the partitions that the reset is about.
pub(super) struct Survey<'a> {
    reset: &'a Reset,
    description: Option<Group>,
    commits: PerPartition<Commit>,
    share_lags: PerPartition<i64>,
    topics: BTreeMap<Arc<str>, Arc<Topic>>,
    partitions: BTreeSet<TopicPartition>,
    /// Why those may not be all.
    caveat: Option<String>,
}

pub(super) struct Findings {
    pub plan: Plan,
    /// The group does not exist yet.
    pub is_new: bool,
    pub kind: Option<GroupKind>,
    /// It is a Streams app with state stores.
    pub has_state: bool,
    pub active: Option<Error>,
    /// A refusal of the plan itself, which therefore has no `apply`.
    pub objection: Option<Error>,
    pub not_replayed: Option<i64>,
    pub advice: Option<String>,
}

#[derive(Serialize)]
struct Changed<'a> {
    #[serde(flatten)]
    at: &'a TopicPartition,
    expected: Option<i64>,
    committed: Option<i64>,
}

/// Checks the right to every name in the request, before Kafka is asked whether it exists.
pub(super) fn authorise(caller: &Caller, group: &str, order: &Order) -> Result<()> {
    [group]
        .into_iter()
        .chain(order.source())
        .try_for_each(|group| caller.require_group(Right::Reset, group))?;
    let named = order.scope.topics().chain(order.expect.keys().map(|at| &at.topic));
    named.into_iter().try_for_each(|topic| caller.require_topic(Right::Reset, topic))?;
    if order.execute { caller.require_writable() } else { Ok(()) }
}

impl<'a> Survey<'a> {
    pub async fn begin(reset: &'a Reset) -> Result<Self> {
        let Reset { cluster, caller, group, order, .. } = reset;
        // Members first: one that left between the two look-ups could otherwise have committed unseen.
        let standing = async {
            let description = cluster.describe_group(group).await?;
            Ok((
                cluster.group_offsets(group, description.as_ref().map(|group| group.kind)).await?,
                description,
            ))
        };
        let ((GroupOffsets { commits, lags: share_lags }, description), topics) =
            tokio::try_join!(standing, describe(reset, order.scope.topics()))?;
        let mut survey = Self {
            reset,
            description,
            commits,
            share_lags,
            topics,
            partitions: BTreeSet::new(),
            caveat: None,
        };
        if survey.is_new() && !order.create {
            let mend = "Check its name, or set `\"create\":true` to make it.";
            return Err(no_such_group(cluster, caller, group, mend).await);
        }
        match &order.scope {
            Scope::Topics(chosen) => {
                for (name, selection) in chosen {
                    let topic = &survey.topics[name];
                    survey.partitions.extend(match selection {
                        Some(selection) => {
                            selection.of(topic)?.into_iter().map(|it| topic.partition(it)).collect()
                        }
                        None => topic.all_partitions(),
                    });
                }
            }
            Scope::Committed => {
                (survey.partitions, survey.caveat) = survey.committed_partitions().await?;
                survey.topics = describe(reset, survey.partitions.iter().map(|at| &at.topic)).await?;
            }
        }
        if let Target::Position(Position::Offsets(offsets)) = &order.target {
            let numbers: BTreeSet<_> = survey.partitions.iter().map(|at| at.partition).collect();
            if let Some(stray) = offsets.keys().find(|partition| !numbers.contains(partition)) {
                return Err(Code::PartitionNotFound.because(format!(
                    "`to` names partition {stray}, which is not among those to reset. Leave it out."
                )));
            }
            survey.partitions.retain(|at| offsets.contains_key(&at.partition));
        }
        Ok(survey)
    }

    /// The members that are in the way.
    pub fn members(&self) -> usize {
        self.description.as_ref().map_or(0, |group| self.reset.members_in_the_way(group))
    }

    fn is_new(&self) -> bool {
        self.description.is_none() && self.commits.is_empty()
    }

    /// A group without commits of its own takes the partitions of the group that it copies.
    async fn committed_partitions(&self) -> Result<(BTreeSet<TopicPartition>, Option<String>)> {
        let Reset { cluster, caller, group, order, .. } = self.reset;
        let mut partitions: BTreeSet<_> = match order.source().filter(|_| self.commits.is_empty()) {
            Some(source) => match cluster.commits(source, None).await? {
                commits if commits.is_empty() => {
                    refuse_share_group(cluster, source).await?;
                    return Err(self.nothing_to_copy(source).await);
                }
                commits => commits.into_keys().collect(),
            },
            None => self.commits.keys().cloned().collect(),
        };
        let (lost, caveat) = self.reset.partitions_lost_since().await?;
        partitions.extend(lost);
        if partitions.is_empty() {
            return Err(Code::Uncommitted.because(format!(
                "The group `{group}` has no commits, so `all_topics` names nothing. List `topics`."
            )));
        }
        if !partitions.iter().all(|at| caller.may_topic(Right::Reset, &at.topic)) {
            return Err(Code::Forbidden.because(format!(
                "`all_topics` takes in a topic that `{}` may not reset. List `topics` instead.",
                caller.name()
            )));
        }
        Ok((partitions, caveat))
    }

    pub async fn finish(self, monitor: &Monitor) -> Result<Findings> {
        let Reset { cluster, archive, group, order, .. } = self.reset;
        let active = (self.members() > 0).then(|| {
            let detail = format!(
                "The group `{group}` has members, so Kafka would refuse the reset. Stop its consumers; \
                 `wait_for_empty` waits for them to leave."
            );
            Code::GroupActive.because(detail).with("members", self.members())
        });
        // Members' commits move all the time, so that they are there is the news.
        if active.is_none() {
            self.check_expected()?;
        }
        let position = if let Target::Position(position) = &order.target { Some(position) } else { None };
        let topics: Vec<_> = self.topics.values().cloned().collect();
        let partitions: Vec<_> = self.partitions.iter().cloned().collect();
        let (resolved, changelogs, consumed) = tokio::try_join!(
            resolve(archive, &topics, &partitions, [position.as_slice(), &[]], Isolation::ReadUncommitted),
            streams::changelogs(cluster, group, self.description.as_ref()),
            self.reset.consumed_since(&self.partitions).map(Ok),
        )?;
        let Resolved { logs, positions } = &resolved;
        let kind = self.description.as_ref().map(|group| group.kind);
        if let Some(source) = order.source().filter(|_| !positions[0].commits.has_any) {
            return Err(self.nothing_to_copy(source).await);
        }
        let step = |(at, &log): (&TopicPartition, &Log)| {
            let aim = match &order.target {
                Target::Position(Position::Committed(..))
                    if positions[0].places[at] == Place::Uncommitted =>
                {
                    Aim::Place(Place::At(log.start, Some(Note::Uncommitted)), None)
                }
                Target::Position(_) => {
                    Aim::Place(positions[0].places[at], positions[0].commits.commits.get(at))
                }
                Target::Current => Aim::Current,
                Target::Shift(count) => Aim::Shift(*count),
                Target::Offsets(entries) => Aim::Entry(&entries[at]),
            };
            let (is_fresh, is_share) = (self.commits.is_empty(), kind == Some(GroupKind::Share));
            let subject = Subject { is_fresh, is_share, lag: self.share_lags.get(at).copied() };
            let step =
                Move::new(at.clone(), self.commits.get(at).cloned(), log, subject, aim, order.direction)?;
            Ok(Move { known_within_ms: resolved.known_within_ms(at), ..step })
        };
        let plan = Plan::new(logs.iter().map(step).collect::<Result<_>>()?);
        let has_state = !changelogs.is_empty();
        // What a running app no longer reads, it will not read again.
        let is_dropped =
            active.is_none() && self.description.as_ref().is_some_and(|group| !group.members.is_empty());
        let counts_twice = has_state && plan.replays > 0 && !order.keep_state && !is_dropped;
        let objection = self.would_skip(&plan, logs, monitor).await;
        let objection =
            objection.or_else(|| counts_twice.then(|| streams::objection(self.reset, changelogs)));
        let LeftBehind { not_replayed, advice } =
            consumed.and_then(|account| self.reset.left_behind(&account, &plan, logs)).unwrap_or_default();
        let advice = sentences([self.caveat.clone(), advice]);
        Ok(Findings { plan, is_new: self.is_new(), kind, has_state, active, objection, not_replayed, advice })
    }

    fn check_expected(&self) -> Result<()> {
        let mut changed = Vec::new();
        for (at, entry) in &self.reset.order.expect {
            let (expected, committed) = (entry.offset, self.commits.get(at).map(|commit| commit.offset));
            changed.extend((committed != expected).then_some(Changed { at, expected, committed }));
        }
        let Some(Changed { at, expected, committed }) = changed.first() else { return Ok(()) };
        let detail = format!(
            "The commit on {at} is {}, where `expect` has {}. Plan the reset again, or leave out `expect`.",
            json!(committed),
            json!(expected),
        );
        Err(Code::OffsetsChanged.because(detail).with("partitions", changed))
    }

    /// Passing over markers alone skips nothing. Where a probe fails, there may be a record.
    async fn would_skip(&self, plan: &Plan, logs: &PerPartition<Log>, monitor: &Monitor) -> Option<Error> {
        let time = self.reset.order.time().filter(|_| self.reset.order.direction.is_none())?;
        let forward = plan.partitions.iter().filter(|step| step.skips > 0).map(|step| {
            let (log, topic) = (logs[&step.at], &self.topics[&step.at.topic]);
            let from = resumes_at(step.before.as_ref().map(|commit| commit.offset), log);
            (step, Spot { topic, partition: step.at.partition, from, log })
        });
        let (steps, spots): (Vec<_>, Vec<_>) = forward.unzip();
        let found = monitor.unread.find(&spots).await;
        let (step, _) = steps.into_iter().zip(found).find(|(step, unread)| match unread {
            Ok(Unread::Nothing) => false,
            Ok(Unread::Record(record)) => {
                step.after.as_ref().is_some_and(|after| record.offset < after.offset)
            }
            Err(_) => true,
        })?;
        let has_no_commit = if step.before.is_none() { ", where it has no commit" } else { "" };
        let whose = if step.known_within_ms.is_some() { "The commit at " } else { "" };
        Some(Code::WouldSkip.because(format!(
            "{whose}{} lies ahead of the group on {}{has_no_commit}, so the reset would skip unread records ({} offsets in all). Check \
             the time and its zone. Then set `direction`: `back` leaves such partitions alone, `any` skips.",
            rfc3339(time),
            step.at,
            plan.skips
        )))
    }

    async fn nothing_to_copy(&self, source: &str) -> Error {
        let detail = format!("The group `{source}` has no commits to copy on these topics. Check its name.");
        with_near_groups(Code::GroupNotFound.because(detail), &self.reset.cluster, &self.reset.caller, source)
            .await
    }
}

async fn describe(
    reset: &Reset,
    names: impl Iterator<Item = &Arc<str>>,
) -> Result<BTreeMap<Arc<str>, Arc<Topic>>> {
    let mut topics = BTreeMap::new();
    for (name, topic) in reset.cluster.describe_topics(names.cloned().collect::<BTreeSet<_>>()).await? {
        match topic {
            Ok(topic) => topics.insert(name, topic),
            Err(error) => return Err(with_near_topics(error, &reset.cluster, &reset.caller, &name).await),
        };
    }
    Ok(topics)
}
