//! How far groups are behind: one group in full, a list of all, and a wait until one has drained.

mod list;
mod monitor;
mod retention;
mod standing;
mod sweep;
mod transactions;
mod unread;
mod wait;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use utoipa::IntoParams;

pub use self::list::{GroupList, ListOptions};
use self::monitor::Effort;
pub use self::monitor::{Logs, Monitor};
use self::standing::Standing;
pub use self::unread::Spot;
pub use self::wait::WaitOptions;
use super::Service;
use super::names::{no_such_group, with_near_topics};
use crate::auth::{Caller, Right};
use crate::domain::duration::DurationText;
use crate::domain::error::{Code, Error, Result};
use crate::domain::group::GroupKind;
use crate::domain::lag::{Gates, GroupLag};
use crate::domain::partition::{Commit, PerPartition};

/// The longest that lag waits for what only adds to it.
const EXTRAS_WAIT: Duration = Duration::from_secs(2);
const FOR_ONE_GROUP: Effort = Effort { most_probes: usize::MAX, retention_age: Duration::from_secs(1) };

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
    /// How long a commit may stand while a record waits. By default 30 s, or three times the group's usual time between
    /// commits if that is longer.
    pub stall_after: Option<DurationText>,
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
    stall_after: Option<DurationText>,
}

impl Service {
    pub(super) fn monitor(&self, cluster: Option<&str>) -> Result<&Arc<Monitor>> {
        let name = self.cluster(cluster)?.name();
        Ok(self.monitors.iter().find(|monitor| monitor.cluster.name() == name).expect("one for each cluster"))
    }

    pub async fn lag(&self, caller: &Caller, group: &str, options: LagOptions) -> Result<GroupLag> {
        let inquiry = Inquiry::new(self.monitor(options.cluster.as_deref())?, caller, group, options.topic)?;
        let inquiry = Inquiry { stall_after: options.stall_after, ..inquiry };
        let gates = Gates { max_lag: options.max_lag, max_time_lag: options.max_time_lag };
        let mut standing = inquiry.existing().await?;
        let hides_some = inquiry.narrow(&mut standing);
        if hides_some && gates.is_any() {
            return Err(inquiry.cannot_vouch());
        }
        let logs = inquiry.logs(&standing).await?;
        let mut lag = inquiry.lag(standing, &logs, hides_some).await;
        transactions::name_owners(&inquiry.monitor.cluster, &mut lag).await;
        gates.check(&lag)?;
        Ok(lag)
    }

    pub async fn offsets(
        &self,
        caller: &Caller,
        group: &str,
        options: OffsetsOptions,
    ) -> Result<PerPartition<Commit>> {
        let inquiry = Inquiry::new(self.monitor(options.cluster.as_deref())?, caller, group, options.topic)?;
        let mut standing = inquiry.existing().await?;
        inquiry.narrow(&mut standing);
        let named = inquiry.monitor.cluster.describe_topics(inquiry.topics.iter().flatten().cloned()).await?;
        inquiry.require_named(|name| named[name].as_ref().err()).await?;
        standing.offsets.commits.retain(|at, _| standing.topics.contains(&at.topic));
        Ok(standing.offsets.commits)
    }
}

impl<'a> Inquiry<'a> {
    fn new(monitor: &'a Monitor, caller: &'a Caller, group: &str, topics: Option<String>) -> Result<Self> {
        caller.require_group(Right::Lag, group)?;
        let topics: Option<BTreeSet<Arc<str>>> =
            topics.map(|list| list.split(',').map(|name| name.trim().into()).collect());
        topics.iter().flatten().try_for_each(|topic| caller.require_topic(Right::Lag, topic))?;
        Ok(Self { monitor, caller, group: group.into(), topics, stall_after: None })
    }

    async fn standing(&self) -> Result<Standing> {
        let (cluster, asked) = (&self.monitor.cluster, self.monitor.clock());
        let (description, mut offsets) =
            tokio::try_join!(cluster.describe_group(&self.group), cluster.group_offsets(&self.group, None))?;
        if let kind @ Some(GroupKind::Share) = description.as_ref().map(|group| group.kind) {
            offsets = cluster.group_offsets(&self.group, kind).await?;
        }
        Ok(Standing::new(self.group.clone(), description, offsets, asked))
    }

    /// To the named topics, or else to those that the caller may see. Returns whether that hides some unasked.
    fn narrow(&self, standing: &mut Standing) -> bool {
        if let Some(named) = &self.topics {
            standing.topics.clone_from(named);
        }
        let all = standing.topics.len();
        standing.topics.retain(|topic| self.caller.may_topic(Right::Lag, topic));
        standing.topics.len() < all
    }

    fn cannot_vouch(&self) -> Error {
        Code::Forbidden.because(format!(
            "The group `{}` also reads a topic whose lag `{}` may not see, so no answer about the whole group would be \
             true. Name the topics that matter in `topic`.",
            self.group,
            self.caller.name()
        ))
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

    async fn lag(&self, standing: Standing, logs: &Logs, hides_some: bool) -> GroupLag {
        let mut group = self.monitor.measure(vec![standing], logs, FOR_ONE_GROUP).await.0.remove(0);
        if let Some(stall_after) = self.stall_after {
            group = group.judged_by(stall_after.0);
        }
        GroupLag::new(&group.about, group.rows, hides_some)
    }
}
