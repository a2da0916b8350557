//! What an endless stream cannot learn by fetching: new partitions, a trailed group's commits, and that its
//! topic or its cluster is gone rather than quiet.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use crate::domain::error::{Error, Result};
use crate::domain::partition::{Commit, PerPartition};
use crate::domain::topic::Topic;
use crate::kafka::Cluster;

const TOPIC_INTERVAL: Duration = Duration::from_secs(2);
const COMMIT_INTERVAL: Duration = Duration::from_millis(200);

pub enum News {
    /// The topic has more partitions than it had.
    Grown(Arc<Topic>),
    Commits(PerPartition<Commit>),
}

pub struct Watch {
    news: mpsc::Receiver<Result<News>>,
    _task: AbortOnDropHandle<()>,
}

impl Watch {
    pub fn start(cluster: Arc<Cluster>, topics: Vec<Arc<Topic>>, trailed_group: Option<String>) -> Self {
        let (sender, news) = mpsc::channel(1);
        let task = tokio::spawn(async move {
            let mut watcher =
                Watcher { cluster, topics, trailed_group, sender, commits: None, described: Instant::now() };
            let error = watcher.run().await;
            let _ = watcher.sender.send(Err(error)).await;
        });
        Self { news, _task: AbortOnDropHandle::new(task) }
    }

    pub fn news(&mut self) -> Result<Option<News>> {
        self.news.try_recv().ok().transpose()
    }
}

struct Watcher {
    cluster: Arc<Cluster>,
    topics: Vec<Arc<Topic>>,
    trailed_group: Option<String>,
    sender: mpsc::Sender<Result<News>>,
    commits: Option<PerPartition<Commit>>,
    described: Instant,
}

impl Watcher {
    /// Bears an outage for as long as a bounded read would.
    async fn run(&mut self) -> Error {
        let mut failing_since = None;
        loop {
            tokio::time::sleep(if self.trailed_group.is_some() { COMMIT_INTERVAL } else { TOPIC_INTERVAL })
                .await;
            let began = Instant::now();
            match self.look().await {
                Ok(()) => failing_since = None,
                Err(error) => {
                    if !error.is_outage()
                        || failing_since.get_or_insert(began).elapsed() >= self.cluster.timeout()
                    {
                        return error;
                    }
                }
            }
        }
    }

    async fn look(&mut self) -> Result<()> {
        if self.described.elapsed() >= TOPIC_INTERVAL {
            for known in &mut self.topics {
                let topic = self.cluster.same_topic(&known.name, &known.id).await?;
                if topic.partitions.len() > known.partitions.len() {
                    *known = topic.clone();
                    let _ = self.sender.send(Ok(News::Grown(topic))).await;
                }
            }
            self.described = Instant::now();
        }
        if let Some(group) = &self.trailed_group {
            let commits = self.cluster.commits_on(group, &self.topics).await?;
            if self.commits.as_ref() != Some(&commits) {
                self.commits = Some(commits.clone());
                let _ = self.sender.send(Ok(News::Commits(commits))).await;
            }
        }
        Ok(())
    }
}
