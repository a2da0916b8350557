//! Groups and their commits, asked of and written to their coordinators.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use super::Cluster;
use super::failure::About;
use super::ffi::{Admin, Entries, ErrorCode, KafkaError, KafkaResult};
use super::properties;
use super::retry::Schedule;
use crate::domain::error::{Code, Error, Result};
use crate::domain::group::{Group, GroupListing, GroupState};
use crate::domain::partition::{Commit, PerPartition, TopicPartition};
use crate::domain::topic::Topic;

/// A thousand look-ups that fail together make one new client, not a thousand.
const SHORTEST_LIFE: Duration = Duration::from_millis(250);

/// A broker answers one request of a connection at a time, so a sweep is quicker over several.
const CLIENTS: usize = 3;

/// The clients for group requests, each with its share of the groups. They have to work round two defects of librdkafka.
///
/// Without a `group.id` it crashes when a coordinator has moved. A made-up id would be denied, and logged by the
/// broker, every second, so the client borrows the name of the first group that it is asked about. It never
/// subscribes or is assigned anything, so all that it does in that name is to find the coordinator.
///
/// It also never forgets a coordinator, so it is replaced whenever a request fails or drags.
#[derive(Default)]
pub(super) struct Coordinators([Mutex<Option<GroupClient>>; CLIENTS]);

impl Coordinators {
    fn client_of(&self, group: &str) -> MutexGuard<'_, Option<GroupClient>> {
        self.0[group.bytes().map(usize::from).sum::<usize>() % CLIENTS].lock().unwrap()
    }
}

struct GroupClient {
    admin: Arc<Admin>,
    borrowed_name: String,
    made: Instant,
}

impl Cluster {
    /// The consumer groups by name, and an error if some broker did not tell its share of them.
    pub async fn list_groups(&self) -> Result<(Vec<GroupListing>, Option<Error>)> {
        let list = async |attempt| {
            let (groups, mut failures) = self.admin.list_groups(self.timeout).await?;
            // A coordinator that is loading will be done in a moment; a dead broker will not.
            match failures.pop() {
                Some(failure) if failure.is_wrong_coordinator() && attempt < 8 => Err(failure),
                failure => Ok((groups, failure)),
            }
        };
        let (mut groups, failure) = self.ask(About::Cluster, list).await?;
        groups.sort_by(|a, b| a.name.cmp(&b.name));
        groups.dedup_by(|a, b| a.name == b.name);
        Ok((groups, failure.map(|failure| failure.explain(About::Cluster))))
    }

    /// `None` if Kafka knows no such group.
    pub async fn describe_group(&self, group: &str) -> Result<Option<Group>> {
        let describe = |admin: Arc<Admin>, _| async move {
            match admin.describe_group(group, self.timeout).await {
                Err(error) if error.code == ErrorCode::GroupIdNotFound => Ok(None),
                // The library's word for a group of another kind, such as Connect's.
                Err(error) if error.code == ErrorCode::InvalidArgument => Ok(None),
                described => {
                    described.map(|described| Some(described).filter(|it| it.state != GroupState::Dead))
                }
            }
        };
        self.ask_coordinator(group, describe).await
    }

    /// The last settled commits, on every topic unless `partitions` are named. An unknown group has none.
    pub async fn commits(
        &self,
        group: &str,
        partitions: Option<&[TopicPartition]>,
    ) -> Result<PerPartition<Commit>> {
        self.commits_at(None, group, partitions).await
    }

    pub async fn commits_on(&self, group: &str, topics: &[Arc<Topic>]) -> Result<PerPartition<Commit>> {
        let partitions: Vec<_> = topics.iter().flat_map(|topic| topic.all_partitions()).collect();
        self.commits(group, Some(&partitions)).await
    }

    /// `commits`, asked first of a broker that is likely to be the group's coordinator.
    pub async fn commits_at(
        &self,
        coordinator: Option<i32>,
        group: &str,
        partitions: Option<&[TopicPartition]>,
    ) -> Result<PerPartition<Commit>> {
        if partitions.is_some_and(<[_]>::is_empty) {
            return Ok(PerPartition::new());
        }
        let list = |admin: Arc<Admin>, attempt| async move {
            let ask = |stable| {
                admin.list_commits(
                    group,
                    partitions,
                    stable,
                    coordinator.filter(|_| attempt == 0),
                    self.timeout,
                )
            };
            // A coordinator that has just taken over can give an older commit, or none, unless asked for stable
            // ones. Those it refuses while a transaction's are pending, when the settled ones are what is wanted.
            let is_pending = |error: &KafkaError| error.code == ErrorCode::UnstableOffsetCommit;
            let listed = match whole_unless(ask(true).await, is_pending) {
                Err(error) if is_pending(&error) => ask(false).await,
                listed => listed,
            };
            match listed {
                Err(error) if error.code == ErrorCode::GroupIdNotFound => Ok(Vec::new()),
                listed => whole_unless(listed, KafkaError::is_passing),
            }
        };
        let mut commits = PerPartition::new();
        for (partition, entry) in self.ask_coordinator(group, list).await? {
            match entry {
                Ok(commit) if commit.offset >= 0 => drop(commits.insert(partition, commit)),
                Err(error) if error.code != ErrorCode::UnknownTopicOrPartition => {
                    return Err(error.explain(About::Group {
                        group,
                        topic: Some(&partition.topic),
                        needs: "Describe",
                    }));
                }
                _ => {}
            }
        }
        Ok(commits)
    }

    /// Writes commits as an outsider, which creates the group if need be. Each partition has its own outcome, and
    /// after a timeout or a broken connection only reading back tells whether it was written.
    pub async fn alter_commits(
        &self,
        group: &str,
        commits: &PerPartition<Commit>,
    ) -> PerPartition<Result<()>> {
        let write =
            |admin: Arc<Admin>| async move { admin.alter_commits(group, commits, self.timeout).await };
        self.write_to_coordinator(group, commits.keys().cloned().collect(), "Read", write).await
    }

    pub async fn delete_commits(
        &self,
        group: &str,
        partitions: &[TopicPartition],
    ) -> PerPartition<Result<()>> {
        let write =
            |admin: Arc<Admin>| async move { admin.delete_commits(group, partitions, self.timeout).await };
        self.write_to_coordinator(group, partitions.to_vec(), "Delete (and Read on its topics)", write).await
    }

    async fn ask_coordinator<T, F>(&self, group: &str, attempt: impl Fn(Arc<Admin>, u32) -> F) -> Result<T>
    where
        F: Future<Output = KafkaResult<T>>,
    {
        let attempt = |number| {
            let answer = self.group_client(group, number > 0).map(|admin| attempt(admin, number));
            async move { answer?.await }
        };
        let answer = self.ask(About::Group { group, topic: None, needs: "Describe" }, attempt).await;
        if answer.as_ref().is_err_and(|error| error.code == Code::KafkaDenied) {
            self.coordinators.client_of(group).take_if(|client| client.borrowed_name == group);
        }
        answer
    }

    /// Unlike a look-up, a write is repeated only after a plain refusal: a second one sent beside a slow first
    /// could land after the commits were read back.
    async fn write_to_coordinator<F>(
        &self,
        group: &str,
        partitions: Vec<TopicPartition>,
        needs: &str,
        write: impl Fn(Arc<Admin>) -> F,
    ) -> PerPartition<Result<()>>
    where
        F: Future<Output = KafkaResult<Entries>>,
    {
        if partitions.is_empty() {
            return PerPartition::new();
        }
        let (deadline, mut schedule, mut again) = (Instant::now() + self.timeout, Schedule::new(), false);
        let written = loop {
            let written = async { write(self.group_client(group, again)?).await }.await;
            match whole_unless(written, KafkaError::is_wrong_coordinator) {
                Err(error) if error.is_wrong_coordinator() && Instant::now() < deadline => {
                    schedule.attempted(false);
                    schedule.failed();
                    tokio::time::sleep_until(schedule.next_attempt).await;
                    again = true;
                }
                written => break written,
            }
        };
        let unanswered = KafkaError::new(ErrorCode::BadMessage, "the answer leaves this partition out");
        let fallback = written.as_ref().err().cloned().unwrap_or(unanswered);
        let mut entries: PerPartition<_> = written.unwrap_or_default().into_iter().collect();
        let outcome = |partition: TopicPartition| {
            let entry = entries.remove(&partition).unwrap_or_else(|| Err(fallback.clone()));
            let about = About::Group { group, topic: Some(&partition.topic), needs };
            let outcome = entry.map(drop).map_err(|error| error.explain(about));
            (partition, outcome)
        };
        partitions.into_iter().map(outcome).collect()
    }

    fn group_client(&self, group: &str, renew: bool) -> KafkaResult<Arc<Admin>> {
        let mut current = self.coordinators.client_of(group);
        if let Some(client) =
            current.as_ref().filter(|client| !renew || client.made.elapsed() < SHORTEST_LIFE)
        {
            return Ok(client.admin.clone());
        }
        if group.is_empty() {
            // The library takes an empty `group.id` for none.
            return Err(KafkaError::new(ErrorCode::InvalidGroupId, "a group's name is empty"));
        }
        let admin = Arc::new(Admin::consumer(&properties::admin(&self.properties, Some(group)))?);
        *current =
            Some(GroupClient { admin: admin.clone(), borrowed_name: group.to_owned(), made: Instant::now() });
        Ok(admin)
    }
}

/// Kafka reports some failures of a whole request on each of its partitions.
fn whole_unless(answer: KafkaResult<Entries>, fails_all: fn(&KafkaError) -> bool) -> KafkaResult<Entries> {
    let entries = answer?;
    match entries.iter().find_map(|(_, entry)| entry.as_ref().err().filter(|error| fails_all(error))) {
        Some(error) => Err(error.clone()),
        None => Ok(entries),
    }
}
