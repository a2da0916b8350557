//! What a group's past adds to a reset.

use std::collections::BTreeSet;
use std::time::Duration;

use super::Reset;
use crate::domain::error::{Code, Result};
use crate::domain::partition::{PerPartition, TopicPartition};
use crate::domain::past::{Account, Side, Wanted, Window};
use crate::domain::position::Position;
use crate::domain::reset::{Plan, Target, resumes_at};
use crate::domain::topic::Log;
use crate::service::now_ms;

/// A plan is not worth holding up for longer.
const ADVICE_WAIT: Duration = Duration::from_secs(2);

impl Reset {
    /// For `all_topics` with `committed:TIME`: where the group had a commit then, or may have had, which is gone by now.
    pub(super) async fn partitions_lost_since(&self) -> Result<BTreeSet<TopicPartition>> {
        let Target::Position(Position::Committed(_, time)) = self.order.target else {
            return Ok(BTreeSet::new());
        };
        let present = self.archive.present(&self.group, None).await?;
        let account =
            self.archive.account(&present, Window::whole(time, time), Wanted::Topics(&|_| true)).await;
        let may_have_had =
            |at: &&TopicPartition| account.stood(at, Side::Start).is_none_or(|it| it.commit.is_some());
        let lost = account.partitions().into_iter().filter(|at| !present.commits.contains_key(at));
        let lost: Vec<_> = lost.filter(may_have_had).collect();
        if present.commits.is_empty()
            && lost.is_empty()
            && account.all_known_since(Wanted::Topics(&|_| true)).is_none()
        {
            return Err(account.unavailable(&format!("Which commits `{}` had", self.group), None));
        }
        let topics = self.cluster.describe_topics(lost.iter().map(|at| at.topic.clone())).await?;
        let still_exists = |at: &&TopicPartition| match &topics[&at.topic] {
            Ok(topic) => at.partition < topic.partition_count(),
            Err(error) => error.code != Code::TopicNotFound,
        };
        Ok(lost.into_iter().filter(still_exists).cloned().collect())
    }

    /// For a plan to a plain time: what the group has done since.
    pub(super) async fn consumed_since(&self, partitions: &BTreeSet<TopicPartition>) -> Option<Account> {
        let (Target::Position(Position::Time(time)), false) = (&self.order.target, self.order.execute) else {
            return None;
        };
        let look_up = async {
            let now = now_ms();
            let present = self.archive.present(&self.group, None).await.ok()?;
            Some(
                self.archive
                    .account(&present, Window::whole(now.min(*time), now), Wanted::Partitions(partitions))
                    .await,
            )
        };
        tokio::time::timeout(ADVICE_WAIT, look_up).await.ok()?
    }
}

/// The offsets that were consumed in the account's window, are still in the log, and lie behind the plan's commits.
pub(super) fn not_replayed(account: &Account, plan: &Plan, logs: &PerPartition<Log>) -> Option<i64> {
    plan.partitions.iter().try_fold(0_i64, |sum, step| {
        let log = logs[&step.at];
        let behind = log.start..resumes_at(step.after.as_ref().map(|commit| commit.offset), log);
        Some(sum.saturating_add(if behind.is_empty() {
            0
        } else {
            account.consumed_among(&step.at, behind)?
        }))
    })
}
