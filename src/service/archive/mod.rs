//! A group's past, from `__consumer_offsets` and from the recorder.

mod exact;
mod follower;
mod history;
mod history_topic;
mod recorder;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;

pub use self::history::{GroupHistory, HistoryOptions};
use self::history_topic::HistoryTopic;
use self::recorder::Recorder;
use super::lag::Monitor;
use super::now_ms;
use crate::config::HistorySettings;
use crate::domain::error::{Code, Result};
use crate::domain::partition::{Commit, PerPartition, TopicPartition};
use crate::domain::past::{Account, Row, Sample, Sampling, Timeline, Wanted, Window};
use crate::kafka::{Cluster, OFFSETS_TOPIC};
use crate::telemetry::counters::Counters;

/// Each may read gigabytes.
const MOST_SEARCHES_AT_ONCE: usize = 4;
/// With samples to fall back on, no longer than this is spent on being exact.
const WORTH_FOR_EXACTNESS: Duration = Duration::from_secs(10);

/// One for each cluster. Without the recorder, it asks Kafka only when it is asked itself.
pub struct Archive {
    pub cluster: Arc<Cluster>,
    recorded: Option<Arc<HistoryTopic>>,
    searches: Semaphore,
}

/// A group's commits now, which are what comes after the last sample.
pub struct Present {
    pub group: Arc<str>,
    pub commits: PerPartition<Commit>,
    taken: std::ops::Range<i64>,
}

impl Archive {
    /// Must be called within the runtime.
    pub fn start(monitor: &Arc<Monitor>, settings: &HistorySettings, counters: &Counters) -> Result<Self> {
        let cluster = monitor.cluster.clone();
        let recorded = HistoryTopic::new(&cluster, settings)?.map(Arc::new);
        match &recorded {
            Some(topic) => {
                let recorder =
                    Recorder::new(topic.clone(), monitor.clone(), counters.recorder_up(cluster.name()));
                tokio::spawn(recorder.run());
            }
            None => monitor.recalled.cancel(),
        }
        Ok(Self { cluster, recorded, searches: Semaphore::new(MOST_SEARCHES_AT_ONCE) })
    }

    /// It takes Describe on the group, so Kafka's ACLs on groups hold for their past too.
    pub async fn present(&self, group: &str, partitions: Option<&[TopicPartition]>) -> Result<Present> {
        let began = now_ms();
        let commits = self.cluster.commits(group, partitions).await?;
        Ok(Present { group: group.into(), commits, taken: began..now_ms() + 1 })
    }

    /// The window must have ended before `present` was asked. The recorder is asked only if it can add something.
    pub async fn account(&self, present: &Present, window: Window, wanted: Wanted<'_>) -> Account {
        let exact = self.exact(present, window, wanted).await;
        let sampled = match exact.as_ref().is_ok_and(|exact| exact.is_enough(wanted)) {
            true => None,
            false => self.sampled(present, window, wanted).await,
        };
        Account { exact, sampled: sampled.map(|sampled| sampled.map(|sampling| sampling.timeline)) }
    }

    async fn exact(&self, present: &Present, window: Window, wanted: Wanted<'_>) -> Result<Timeline> {
        let committed: BTreeSet<_> =
            present.commits.keys().filter(|at| wanted.includes(at)).cloned().collect();
        let patience = self.recorded.as_ref().map_or(Duration::MAX, |_| WORTH_FOR_EXACTNESS);
        let trace = exact::trace(|| self.cluster.commit_log(&present.group), window, wanted, &committed);
        self.search(OFFSETS_TOPIC, patience, trace).await.map_err(|error| match error.code {
            Code::KafkaDenied => Code::KafkaDenied.because(format!(
                "Kafka denied kafspan's own account. Grant it the ACL Read on topic `{OFFSETS_TOPIC}`."
            )),
            Code::TopicNotFound => Code::TopicNotFound.because("This cluster does not show that topic."),
            _ => error,
        })
    }

    /// `None` without the recorder.
    async fn sampled<'a>(
        &self,
        present: &Present,
        window: Window,
        wanted: Wanted<'a>,
    ) -> Option<Result<Sampling<'a>>> {
        let recorded = self.recorded.as_ref()?;
        let row = |(at, commit): (&TopicPartition, &Commit)| Row {
            at: at.clone(),
            topic_id: None,
            committed: commit.offset,
            end: None,
        };
        let rows = present.commits.iter().map(row).collect();
        let last = Sample { taken: present.taken.clone(), rows, partly_committed: Vec::new() };
        Some(
            self.search(
                &recorded.name,
                Duration::MAX,
                recorded.sampling(&present.group, window, wanted, last),
            )
            .await,
        )
    }

    async fn search<T>(
        &self,
        topic: &str,
        patience: Duration,
        search: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let in_turn = async {
            let _turn = self.searches.acquire().await;
            search.await
        };
        tokio::time::timeout(patience.min(self.cluster.timeout()), in_turn).await.unwrap_or_else(|_| {
            Err(Code::KafkaTimeout.because(format!(
                "`{topic}` could not be searched in time. Ask about a shorter or later window, or raise --broker-timeout."
            )))
        })
    }
}
