//! All groups at once, for the list of groups and for `/metrics`.

use std::sync::Arc;
use std::time::{Duration, Instant};

use regex::Regex;
use tokio::sync::Mutex;

use super::monitor::{Effort, Monitor};
use super::standing::Standing;
use crate::config::MetricsSettings;
use crate::domain::error::{Code, Error, Result};
use crate::domain::group::{GroupListing, GroupState};
use crate::domain::lag::Sweep;
use crate::service::now_ms;

/// Scrapes share a sweep while it runs, and until this long after it began.
const SCRAPE_SHARING: Duration = Duration::from_secs(10);
const RETENTION_AGE: Duration = Duration::from_secs(60);

/// The last sweep of one kind. Whoever holds the lock may take the next.
#[derive(Default)]
pub(super) struct SharedSweep(Arc<Mutex<Option<Taken>>>);

struct Taken {
    began: Instant,
    ended: Instant,
    sweep: Result<Arc<Sweep>>,
}

impl SharedSweep {
    async fn get(
        &self,
        will_do: impl FnOnce(&Taken) -> bool,
        take: impl Future<Output = Result<Sweep>> + Send + 'static,
    ) -> Result<Arc<Sweep>> {
        let arrived = Instant::now();
        let mut last = self.0.clone().lock_owned().await;
        // A failure serves only those who waited for it, who would otherwise each wait for one more.
        let is_usable =
            |taken: &&Taken| if taken.sweep.is_ok() { will_do(taken) } else { taken.ended >= arrived };
        if let Some(taken) = last.as_ref().filter(is_usable) {
            return taken.sweep.clone();
        }
        // On a task of its own, so that a scraper that gives up finds it done the next time.
        let taking = tokio::spawn(async move {
            *last = None;
            let began = Instant::now();
            let sweep = take.await.map(Arc::new);
            last.insert(Taken { began, ended: Instant::now(), sweep }).sweep.clone()
        });
        taking.await.unwrap_or_else(|panic| Err(Code::Internal.because(panic.to_string())))
    }
}

impl Monitor {
    /// Every group, as of `max_age` ago at the earliest.
    pub async fn all_groups(self: &Arc<Self>, max_age: Duration, most_probes: usize) -> Result<Arc<Sweep>> {
        let (monitor, arrived) = (self.clone(), Instant::now());
        let take = async move { monitor.sweep(|_| true, |_| true, Vec::new(), most_probes).await };
        self.listing.get(|taken| arrived.saturating_duration_since(taken.began) <= max_age, take).await
    }

    /// The groups that `settings` let through, and likewise the topics, whether or not a group reads them.
    pub async fn scrape(self: &Arc<Self>, settings: &MetricsSettings) -> Result<Arc<Sweep>> {
        let (monitor, settings, arrived) = (self.clone(), settings.clone(), Instant::now());
        let take = async move {
            let group = |name: &str| passes(name, &settings.include_groups, &settings.exclude_groups);
            let topic = |name: &str| passes(name, &settings.include_topics, &settings.exclude_topics);
            let (brokers, topics) = tokio::try_join!(monitor.cluster.brokers(), monitor.cluster.topics())?;
            let topics = topics.into_iter().map(|summary| summary.topic).filter(|name| topic(name)).collect();
            Ok(Sweep { brokers, ..monitor.sweep(group, topic, topics, settings.max_probes).await? })
        };
        self.scraping.get(|taken| arrived < taken.ended.max(taken.began + SCRAPE_SHARING), take).await
    }

    async fn sweep(
        &self,
        wants_group: impl Fn(&str) -> bool,
        wants_topic: impl Fn(&str) -> bool,
        mut topics: Vec<Arc<str>>,
        most_probes: usize,
    ) -> Result<Sweep> {
        let taken_ms = now_ms();
        let (mut listed, gap) = self.cluster.list_groups().await?;
        listed.retain(|group| wants_group(&group.name));
        let (standings, errors): (Vec<_>, Vec<_>) =
            self.ask_about(listed, wants_topic).await?.into_iter().unzip();
        topics.extend(standings.iter().flat_map(|standing| &standing.topics).cloned());
        let logs = self.logs(topics).await?;
        let effort = Effort { most_probes, retention_age: RETENTION_AGE };
        let (mut groups, probes_skipped) = self.measure(standings, &logs, effort).await;
        groups.iter_mut().zip(errors).for_each(|(group, error)| group.error = error);
        let topics = logs.into_values().flatten().collect();
        Ok(Sweep { taken_ms, brokers: Vec::new(), topics, groups, probes_skipped, gap })
    }

    async fn ask_about(
        &self,
        listed: Vec<GroupListing>,
        wants_topic: impl Fn(&str) -> bool,
    ) -> Result<Vec<(Standing, Option<Error>)>> {
        let live = listed.iter().filter(|group| !matches!(group.state, GroupState::Empty | GroupState::Dead));
        let (live, asked) = (live.map(|it| it.name.clone()).collect(), self.clock());
        let (mut descriptions, offsets) =
            tokio::try_join!(self.cluster.describe_groups(live), self.cluster.offsets_of_groups(&listed))?;
        // Both are in the order of the names.
        let standings = listed.into_iter().zip(offsets.into_values()).map(|(listing, offsets)| {
            let description = descriptions.remove(&listing.name).unwrap_or(Ok(None));
            let (error, has_offsets) =
                (offsets.as_ref().err().or(description.as_ref().err()).cloned(), offsets.is_ok());
            let mut standing = Standing::new(
                listing.name.clone(),
                description.ok().flatten(),
                offsets.unwrap_or_default(),
                asked,
            );
            // Without its commits, an assigned partition would seem to have none.
            standing.topics.retain(|topic| has_offsets && wants_topic(topic));
            (Standing { listing: Some(listing), ..standing }, error)
        });
        Ok(standings.collect())
    }
}

fn passes(name: &str, include: &Option<Regex>, exclude: &Option<Regex>) -> bool {
    let matches = |pattern: &Regex| pattern.is_match(name);
    include.as_ref().is_none_or(matches) && !exclude.as_ref().is_some_and(matches)
}
