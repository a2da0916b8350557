//! The state topic: written by every replica, and followed by each from its start.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;

use super::stored::{Entry, Subject};
use crate::domain::cursor::Cursor;
use crate::domain::error::{Code, Error, Result};
use crate::domain::partition::Isolation;
use crate::domain::range::OnDataLoss;
use crate::kafka::{Cluster, Journal, Layout, Purpose, Scan, Step};
use crate::service::stream::Watch;

const POLL: Duration = Duration::from_secs(1);
const RETRY_PAUSE: Duration = Duration::from_millis(500);
/// Only closed segments are compacted, and every start reads the whole topic.
const SETTINGS: [(&str, &str); 3] =
    [("cleanup.policy", "compact"), ("segment.ms", "3600000"), ("segment.bytes", "67108864")];

/// Only partition 0 is used, since order matters and the volume is small.
pub struct StateTopic {
    journal: Arc<Journal>,
    /// The offset applied so far. `None` until the follower has read what was there when it started.
    applied: watch::Sender<Option<Result<i64>>>,
}

impl StateTopic {
    pub fn new(cluster: Arc<Cluster>, topic: &str) -> Result<Self> {
        let layout =
            Layout { partitions: 1, settings: SETTINGS.map(|(name, value)| (name, value.into())).into() };
        Ok(Self {
            journal: Arc::new(Journal::new(cluster, topic, layout)?),
            applied: watch::Sender::new(None),
        })
    }

    /// Calls `apply` for every record, for ever; a deletion has no entry.
    pub fn follow(&self, mut apply: impl FnMut(Subject, &str, Option<Entry>) + Send + 'static) {
        let (journal, applied) = (self.journal.clone(), self.applied.clone());
        tokio::spawn(async move {
            let mut resume = None;
            loop {
                let Err(error) = follow_until_failure(&journal, &applied, &mut resume, &mut apply).await;
                let before = applied.send_replace(Some(Err(error.clone())));
                if !before.is_some_and(|before| before.is_err_and(|before| before.code == error.code)) {
                    tracing::warn!(%error, "the state topic cannot be read, so jobs are not shared until it can");
                }
                tokio::time::sleep(RETRY_PAUSE).await;
            }
        });
    }

    pub async fn catch_up(&self) -> Result<()> {
        self.reach(0).await?;
        self.reach(self.journal.end(0).await?).await
    }

    pub async fn write(&self, subject: Subject, id: &str, entry: Option<&Entry>) -> Result<()> {
        // Until then the topic may be missing, or somebody else's.
        self.reach(0).await?;
        self.journal.append(0, Some(&subject.key(id)), entry.map(Entry::encode).as_deref()).await
    }

    /// For records that are written again, by this replica or its successor, if they are lost.
    pub fn write_and_forget(&self, subject: Subject, id: &str, entry: Option<&Entry>) {
        if matches!(*self.applied.borrow(), Some(Ok(_))) {
            drop(self.journal.append(0, Some(&subject.key(id)), entry.map(Entry::encode).as_deref()));
        }
    }

    async fn reach(&self, offset: i64) -> Result<()> {
        let mut applied = self.applied.subscribe();
        let reached = applied
            .wait_for(|applied| applied.as_ref().is_some_and(|at| !at.as_ref().is_ok_and(|&at| at < offset)));
        let reached = tokio::time::timeout(self.journal.cluster().timeout(), reached).await;
        let slow = || {
            Err(Code::KafkaTimeout
                .because("The state topic could not be read to its end in time. Try again."))
        };
        reached.ok().and_then(|reached| reached.ok()?.clone()).unwrap_or_else(slow).map(drop)
    }
}

/// `resume` is the topic's id and the offset reached, kept across failures.
async fn follow_until_failure(
    journal: &Journal,
    applied: &watch::Sender<Option<Result<i64>>>,
    resume: &mut Option<(Arc<str>, i64)>,
    apply: &mut impl FnMut(Subject, &str, Option<Entry>),
) -> Result<std::convert::Infallible> {
    let topic = journal.topic().await?;
    let end_at_start = journal.end(0).await?;
    let mut position = resume.clone().filter(|(id, _)| *id == topic.id).map_or(0, |(_, position)| position);
    let mut scan =
        Scan::new(journal.cluster().clone(), Purpose::Follow, Isolation::ReadUncommitted, OnDataLoss::Skip);
    let mut watch = Watch::start(journal.cluster().clone(), vec![topic.clone()], None);
    scan.add(&topic, 0, Cursor::new(position, None))?;
    loop {
        *resume = Some((topic.id.clone(), position));
        if position >= end_at_start {
            applied.send_replace(Some(Ok(position)));
        }
        watch.news()?;
        scan.poll(POLL, |record| {
            let key = record.key.filter(|key| Subject::is_ours(key)).ok_or_else(|| foreign(&topic.name))?;
            match (Subject::parse(key), record.value.map(Entry::decode)) {
                (Some((subject, id)), entry @ (None | Some(Some(_)))) => apply(subject, id, entry.flatten()),
                _ => tracing::warn!(
                    offset = record.offset,
                    "skipped a state record that a later release wrote"
                ),
            }
            Ok(Step::Next)
        })
        .await?;
        position = scan.cursors().map(|(_, cursor)| cursor.position()).sum();
        tokio::task::consume_budget().await;
    }
}

fn foreign(topic: &str) -> Error {
    Code::Internal.because(format!(
        "The state topic `{topic}` holds records that are not kafspan's, so nothing is written to it. Give \
         --state-topic a topic of its own."
    ))
}
