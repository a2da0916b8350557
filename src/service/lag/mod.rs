//! How far groups are behind: one group in full, a list of all, and a wait until one has drained.

mod list;
mod monitor;
mod sweep;
mod unread;
mod wait;

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::Deserialize;
use utoipa::IntoParams;

pub use self::list::{GroupList, ListOptions};
pub use self::monitor::Monitor;
use self::monitor::{Logs, Standing};
pub use self::unread::Spot;
pub use self::wait::WaitOptions;
use super::Service;
use super::names::{no_such_group, with_near_topics};
use crate::auth::{Caller, Right};
use crate::domain::duration::DurationText;
use crate::domain::error::{Error, Result};
use crate::domain::group::GroupState;
use crate::domain::lag::{Gates, GroupLag, GroupSummary};
use crate::domain::partition::{Commit, PerPartition};

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct LagOptions {
    /// Give rows for these topics, separated by commas, with commits or without.
    pub topic: Option<String>,
    /// Answer 409 if the partitions that are not drained lag by more offsets than this, in all.
    #[param(format = "uint64")]
    pub max_lag: Option<u64>,
    /// Answer 409 if an unread record is older than this.
    pub max_time_lag: Option<DurationText>,
    pub cluster: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct OffsetsOptions {
    /// Only the commits on these topics, separated by commas.
    pub topic: Option<String>,
    pub cluster: Option<String>,
}

/// A question about one group, from a caller who may ask it.
struct Inquiry<'a> {
    monitor: &'a Monitor,
    caller: &'a Caller,
    group: Arc<str>,
    /// `None` stands for the group's own.
    topics: Option<BTreeSet<Arc<str>>>,
}

impl Service {
    pub(super) fn monitor(&self, cluster: Option<&str>) -> Result<&Arc<Monitor>> {
        let name = self.cluster(cluster)?.name();
        Ok(self.monitors.iter().find(|monitor| monitor.cluster.name() == name).expect("one for each cluster"))
    }

    pub async fn lag(&self, caller: &Caller, group: &str, options: LagOptions) -> Result<GroupLag> {
        let inquiry = Inquiry::new(self.monitor(options.cluster.as_deref())?, caller, group, options.topic)?;
        let standing = inquiry.existing().await?;
        let logs = inquiry.logs(&standing).await?;
        let lag = inquiry.lag(standing, &logs).await;
        Gates { max_lag: options.max_lag, max_time_lag: options.max_time_lag }.check(&lag)?;
        Ok(lag)
    }

    pub async fn offsets(
        &self,
        caller: &Caller,
        group: &str,
        options: OffsetsOptions,
    ) -> Result<PerPartition<Commit>> {
        let inquiry = Inquiry::new(self.monitor(options.cluster.as_deref())?, caller, group, options.topic)?;
        let Standing { mut commits, topics, .. } = inquiry.existing().await?;
        let named = inquiry.monitor.cluster.describe_topics(inquiry.topics.iter().flatten().cloned()).await?;
        inquiry.require_named(|name| named[name].as_ref().err()).await?;
        commits.retain(|at, _| topics.contains(&at.topic));
        Ok(commits)
    }
}

impl<'a> Inquiry<'a> {
    fn new(monitor: &'a Monitor, caller: &'a Caller, group: &str, topics: Option<String>) -> Result<Self> {
        caller.require_group(Right::Lag, group)?;
        let topics: Option<BTreeSet<Arc<str>>> =
            topics.map(|list| list.split(',').map(|name| name.trim().into()).collect());
        topics.iter().flatten().try_for_each(|topic| caller.require_topic(Right::Lag, topic))?;
        Ok(Self { monitor, caller, group: group.into(), topics })
    }

    async fn standing(&self) -> Result<Standing> {
        let (cluster, asked) = (&self.monitor.cluster, self.monitor.clock());
        let (description, commits) =
            tokio::try_join!(cluster.describe_group(&self.group), cluster.commits(&self.group, None))?;
        let is_visible = |topic: &str| self.caller.may_topic(Right::Lag, topic);
        let standing = Standing::new(self.group.clone(), description, commits, asked, is_visible);
        Ok(Standing { topics: self.topics.clone().unwrap_or(standing.topics), ..standing })
    }

    async fn existing(&self) -> Result<Standing> {
        match self.standing().await? {
            standing if standing.exists() => Ok(standing),
            _ => Err(no_such_group(&self.monitor.cluster, self.caller, &self.group, "Check its name.").await),
        }
    }

    async fn logs(&self, standing: &Standing) -> Result<Logs> {
        let logs = self.monitor.logs(standing.topics.iter().cloned()).await?;
        self.require_named(|name| logs[name].as_ref().err()).await?;
        Ok(logs)
    }

    /// A topic that the caller named fails the request, where one of the group's own fails only its rows.
    async fn require_named<'e>(&self, error_of: impl Fn(&str) -> Option<&'e Error>) -> Result<()> {
        match self.topics.iter().flatten().find_map(|name| Some((name, error_of(name)?))) {
            Some((name, error)) => {
                Err(with_near_topics(error.clone(), &self.monitor.cluster, self.caller, name).await)
            }
            None => Ok(()),
        }
    }

    async fn lag(&self, standing: Standing, logs: &Logs) -> GroupLag {
        let (state, members) = match &standing.description {
            Some(group) => (group.state, group.members.len()),
            None if standing.exists() => (GroupState::Empty, 0),
            None => (GroupState::Dead, 0),
        };
        let partitions = self.monitor.rows(&[standing], logs, usize::MAX).await.0.remove(0);
        GroupLag {
            summary: GroupSummary::new(self.group.clone(), state, Some(members), &partitions),
            partitions,
        }
    }
}
