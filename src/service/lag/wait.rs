//! Waiting until a group has read all that its topics held when the wait began.

use std::time::Duration;

use serde::Deserialize;
use tokio::time::{Instant, sleep_until, timeout_at};
use utoipa::IntoParams;

use super::transactions::name_owners;
use super::{Inquiry, Logs};
use crate::auth::Caller;
use crate::domain::duration::DurationText;
use crate::domain::error::{Code, Error, Result};
use crate::domain::group::GroupState;
use crate::domain::lag::{GroupLag, PartitionLag};
use crate::kafka::topic_changed;
use crate::service::Service;
use crate::service::names::with_near_groups;

const DEFAULT_TIMEOUT: DurationText = DurationText(Duration::from_secs(30));
/// A wait looks often at first, and then at a tenth of its age, between these two.
const SHORTEST_PAUSE: Duration = Duration::from_millis(25);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);
/// For the look-up that is under way when the time is up.
const GRACE: Duration = Duration::from_secs(1);

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct WaitOptions {
    /// The topics to be drained, separated by commas. By default, those that the group is first seen on.
    pub topic: Option<String>,
    /// Answer 409 after this long. The default is `30s`.
    pub timeout: Option<DurationText>,
    /// How long a commit may stand while a record waits. By default 30 s, or three times the group's usual time between
    /// commits if that is longer.
    pub stall_after: Option<DurationText>,
    pub cluster: Option<String>,
}

struct Wait<'a> {
    inquiry: Inquiry<'a>,
    /// The logs as they first were. Empty until the group has a topic.
    goal: Logs,
}

impl Service {
    pub async fn wait(&self, caller: &Caller, group: &str, options: WaitOptions) -> Result<GroupLag> {
        let inquiry = Inquiry::new(self.monitor(options.cluster.as_deref())?, caller, group, options.topic)?;
        let wait =
            Wait { inquiry: Inquiry { stall_after: options.stall_after, ..inquiry }, goal: Logs::new() };
        self.shutdown.unless_draining(wait.run(options.timeout.unwrap_or(DEFAULT_TIMEOUT))).await
    }
}

impl Wait<'_> {
    async fn run(mut self, timeout: DurationText) -> Result<GroupLag> {
        let began = Instant::now();
        let deadline = began + timeout.0;
        // Later failures are ridden out, but without this look-up there is no telling what to wait for.
        let mut last: Result<_> = Ok(self.look().await?);
        loop {
            match last {
                Ok(lag) if self.is_over(&lag) => return Ok(lag),
                Err(error) if !error.is_outage() => {
                    return Err(error);
                }
                _ if Instant::now() >= deadline => return Err(self.refusal(last?, timeout).await),
                _ => {}
            }
            let pause = (began.elapsed() / 10).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
            sleep_until(deadline.min(Instant::now() + pause)).await;
            last = timeout_at(deadline + GRACE, self.look()).await.unwrap_or_else(|_| {
                Err(Code::KafkaUnavailable
                    .because("The wait ran out while Kafka was not answering. Check the brokers."))
            });
        }
    }

    async fn look(&mut self) -> Result<GroupLag> {
        let mut standing = self.inquiry.standing().await?;
        if self.inquiry.narrow(&mut standing) {
            return Err(self.inquiry.cannot_vouch());
        }
        let logs = self.inquiry.logs(&standing).await?;
        let lag = self.inquiry.lag(standing, &logs, false).await;
        if self.goal.is_empty() {
            lag.require_every_answer()?;
            self.goal = logs.into_iter().filter(|(_, topic)| topic.is_ok()).collect();
            self.inquiry.topics = Some(self.goal.keys().cloned().collect()).filter(|_| !self.goal.is_empty());
            return Ok(lag);
        }
        let id = |logs: &Logs, name| logs[name].as_ref().ok().map(|logs| logs.topic.id.clone());
        match logs.keys().find(|&name| id(&logs, name) != id(&self.goal, name)) {
            Some(name) => Err(topic_changed(name)),
            None => Ok(lag),
        }
    }

    fn is_over(&self, lag: &GroupLag) -> bool {
        lag.summary.state != GroupState::Dead
            && !self.goal.is_empty()
            && !lag.partitions.iter().any(|row| self.lags(row))
    }

    /// A partition that was added since the wait began held nothing then.
    fn lags(&self, row: &PartitionLag) -> bool {
        let topic = self.goal.get(&row.at.topic).and_then(|topic| topic.as_ref().ok());
        let then = topic.and_then(|topic| topic.logs.get(row.at.partition as usize)?.as_ref().ok());
        then.is_some_and(|log| !row.has_drained(log))
    }

    async fn refusal(&self, mut lag: GroupLag, timeout: DurationText) -> Error {
        let Inquiry { monitor, caller, group, .. } = &self.inquiry;
        lag.partitions.retain(|row| self.lags(row));
        if let Err(unavailable) = lag.require_every_answer() {
            return unavailable;
        }
        name_owners(&monitor.cluster, &mut lag).await;
        let refusal =
            |cause: &str| Code::NotDrained.because(format!("After {timeout}, the group `{group}` {cause}"));
        lag.explaining(match lag.partitions.first() {
            _ if lag.summary.state == GroupState::Dead => {
                let refusal = refusal("does not exist. Check its name, and that its consumers run.");
                with_near_groups(refusal, &monitor.cluster, caller, group).await
            }
            None => refusal("has no commits and no partitions. Check that its consumers run."),
            Some(first) => refusal(&format!(
                "has not drained {}; `partitions` lists all such. {}",
                first.at,
                lag.detail.as_deref().unwrap_or("Check its consumers, or raise `timeout`.")
            )),
        })
    }
}
