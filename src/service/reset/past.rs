//! What a group's past adds to a reset.

use std::collections::BTreeSet;
use std::time::Duration;

use super::Reset;
use crate::domain::error::{Code, Result};
use crate::domain::partition::{PerPartition, TopicPartition};
use crate::domain::past::{Account, Consumed, Side, Wanted, Window};
use crate::domain::position::Position;
use crate::domain::reset::{Plan, Target, resumes_at};
use crate::domain::time::rfc3339;
use crate::domain::topic::Log;
use crate::service::{now_ms, sentences};

/// A plan is not worth holding up for longer.
const ADVICE_WAIT: Duration = Duration::from_secs(2);

impl Reset {
    /// For `all_topics` with `committed:TIME`: where the group had a commit then, or may have had, which is gone by now.
    /// With a caveat if there may be others.
    pub(super) async fn partitions_lost_since(&self) -> Result<(BTreeSet<TopicPartition>, Option<String>)> {
        let Target::Position(Position::Committed(_, time)) = self.order.target else {
            return Ok(Default::default());
        };
        let present = self.archive.present(&self.group, None).await?;
        let account =
            self.archive.account(&present, Window::whole(time, time), Wanted::Topics(&|_| true)).await;
        let may_have_had =
            |at: &&TopicPartition| account.stood(at, Side::Start).is_none_or(|it| it.commit.is_some());
        let lost = account.partitions().into_iter().filter(|at| !present.commits.contains_key(at));
        let lost: Vec<_> = lost.filter(may_have_had).collect();
        let known_since = account.all_known_since(Wanted::Topics(&|_| true));
        let is_whole = known_since.is_some_and(|since| since <= time);
        if present.commits.is_empty() && lost.is_empty() && !is_whole {
            return Err(account.unavailable(&format!("Which commits `{}` had", self.group), known_since));
        }
        let caveat = "Kafka has compacted `__consumer_offsets` since then, so `all_topics` may lack a partition \
                      whose commit was removed.";
        let topics = self.cluster.describe_topics(lost.iter().map(|at| at.topic.clone())).await?;
        let still_exists = |at: &&TopicPartition| match &topics[&at.topic] {
            Ok(topic) => at.partition < topic.partition_count(),
            Err(error) => error.code != Code::TopicNotFound,
        };
        Ok((lost.into_iter().filter(still_exists).cloned().collect(), (!is_whole).then(|| caveat.into())))
    }

    /// For a plan to a time: what the group has done since.
    pub(super) async fn consumed_since(&self, partitions: &BTreeSet<TopicPartition>) -> Option<Account> {
        let time = self.order.time().filter(|_| !self.order.execute)?;
        let look_up = async {
            let now = now_ms();
            let present = self.archive.present(&self.group, None).await.ok()?;
            Some(
                self.archive
                    .account(&present, Window::whole(now.min(time), now), Wanted::Partitions(partitions))
                    .await,
            )
        };
        tokio::time::timeout(ADVICE_WAIT, look_up).await.ok()?
    }

    /// The offsets that were consumed in the account's window, are still in the log, and lie behind the plan's commits.
    pub(super) fn left_behind(
        &self,
        account: &Account,
        plan: &Plan,
        logs: &PerPartition<Log>,
    ) -> Option<LeftBehind> {
        let time = self.order.time()?;
        let resumes: PerPartition<_> = (plan.partitions.iter())
            .map(|step| {
                (step.at.clone(), resumes_at(step.after.as_ref().map(|it| it.offset), logs[&step.at]))
            })
            .collect();
        let mut behind =
            resumes.iter().map(|(at, &end)| (at, logs[at].start..end)).filter(|(_, it)| !it.is_empty());
        let left = behind.try_fold(Consumed::default(), |sum, (at, behind)| {
            Some(sum.plus(account.consumed_among(at, behind)?))
        })?;
        let bound = match left {
            Consumed { known_within_ms: 1.., .. } => "about ",
            Consumed { may_be_more: true, .. } => "at least ",
            _ => "",
        };
        let (count, since) = (left.offsets, rfc3339(time));
        let finding = format!(
            "The group consumed {bound}{count} offsets after {since} that this plan does not replay."
        );
        let advice = if let Target::Position(Position::Committed(..)) = self.order.target {
            let (jumps, _) = account.jumps();
            let mut back = jumps.iter().filter(|jump| {
                jump.after.zip(resumes.get(&jump.at)).is_some_and(|(after, &resumes)| after < resumes)
            });
            let doubt =
                back.clone().find(|jump| jump.may_precede(time)).map(|jump| jump.doubt(&self.group).detail);
            let mend = back.next().filter(|_| count > 0).map(|jump| {
                format!(
                    "{finding} {}. To replay them too, reset again afterwards, with \
                     `\"direction\":\"back\",\"to\":\"committed:{}\"`.",
                    jump.told(&self.group),
                    rfc3339(jump.time)
                )
            });
            sentences([doubt, mend])
        } else {
            let unknown = "A partition's first commit came after that time, and does not tell what was consumed before it.";
            (count > 0 || left.may_be_more).then(|| {
                format!(
                    "A time finds records by when they were produced. {} To replay all that it consumed since, use \
                     `\"to\":\"committed:{since}\"`.",
                    if count > 0 { &finding } else { unknown }
                )
            })
        };
        Some(LeftBehind { not_replayed: (count > 0 || !left.may_be_more).then_some(count), advice })
    }
}

#[derive(Default)]
pub(super) struct LeftBehind {
    pub not_replayed: Option<i64>,
    pub advice: Option<String>,
}
