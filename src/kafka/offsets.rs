//! Offset look-ups, with an answer or an error for each partition.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::{StreamExt, stream::FuturesUnordered};
use tokio::time::sleep_until;

use super::Cluster;
use super::failure::About;
use super::ffi::{ErrorCode, KafkaError, KafkaResult};
use super::retry::{Schedule, timed_out};
use crate::domain::error::{Code, Result};
use crate::domain::partition::{Isolation, PerPartition, TopicPartition};
use crate::domain::topic::{Log, Stamped};

/// librdkafka's work on one request grows with the square of its partitions.
const PARTITIONS_PER_REQUEST: usize = 250;
const NO_SUCH_RECORD: i64 = -1;

#[derive(Clone, Copy, Debug)]
pub enum OffsetQuery {
    Start,
    End(Isolation),
    /// The first record or marker stamped at or after these epoch milliseconds, open transactions included.
    Time(i64),
    /// The record or marker with the highest stamp.
    HighestStamp,
}

impl OffsetQuery {
    fn on_the_wire(self) -> (i64, Isolation) {
        match self {
            Self::Start => (-2, Isolation::ReadUncommitted),
            Self::End(isolation) => (-1, isolation),
            // Negative times are the protocol's sentinels.
            Self::Time(time) => (time.max(0), Isolation::ReadUncommitted),
            Self::HighestStamp => (-3, Isolation::ReadUncommitted),
        }
    }
}

impl Cluster {
    /// The extent of each partition. Fails as a whole only when no broker is reachable.
    pub async fn logs(&self, partitions: &[TopicPartition]) -> Result<PerPartition<Result<Log>>> {
        let (starts, stables, ends) = tokio::try_join!(
            self.bounds(partitions, OffsetQuery::Start),
            self.bounds(partitions, OffsetQuery::End(Isolation::ReadCommitted)),
            self.bounds(partitions, OffsetQuery::End(Isolation::ReadUncommitted)),
        )?;
        let log =
            |start: Result<i64>, stable: Result<i64>, end: Result<i64>| Ok(Log::new(start?, stable?, end?));
        let rows = starts.into_iter().zip(stables.into_values().zip(ends.into_values()));
        Ok(rows.map(|((partition, start), (stable, end))| (partition, log(start, stable, end))).collect())
    }

    /// `list_offsets` for a start or an end, which every partition has.
    pub async fn bounds(
        &self,
        partitions: &[TopicPartition],
        query: OffsetQuery,
    ) -> Result<PerPartition<Result<i64>>> {
        let answers = self.list_offsets(partitions, query).await?.into_iter().map(|(partition, found)| {
            let missing = || {
                Code::KafkaUnavailable.because(format!("Kafka gave no offset for {partition}. Try again."))
            };
            let offset = found.and_then(|found| found.map(|found| found.offset).ok_or_else(missing));
            (partition, offset)
        });
        Ok(answers.collect())
    }

    /// Has a row for each partition asked; `None` where no record matches.
    pub async fn list_offsets(
        &self,
        partitions: &[TopicPartition],
        query: OffsetQuery,
    ) -> Result<PerPartition<Result<Option<Stamped>>>> {
        let mut open: PerPartition<Option<KafkaError>> =
            partitions.iter().map(|one| (one.clone(), None)).collect();
        let mut settled = PerPartition::new();
        let mut under_way = FuturesUnordered::new();
        let send = |under_way: &mut FuturesUnordered<_>, partitions: Vec<TopicPartition>| {
            under_way.extend(
                partitions.chunks(PARTITIONS_PER_REQUEST).map(|some| self.list_once(some.to_vec(), query)),
            );
        };
        send(&mut under_way, open.keys().cloned().collect());
        let mut schedule = Schedule::new();
        let mut give_up = std::pin::pin!(self.patience());
        while !open.is_empty() {
            tokio::select! {
                biased;
                Some(answers) = under_way.next() => {
                    let mut any_failed = false;
                    for (partition, answer) in answers {
                        let Some(last_failure) = open.get_mut(&partition) else { continue };
                        match answer {
                            // A broker can hear of a new topic later than the client did.
                            Err(error) if error.is_passing() || error.code == ErrorCode::UnknownTopicOrPartition => {
                                *last_failure = Some(error);
                                any_failed = true;
                            }
                            answer => {
                                open.remove(&partition);
                                let answer = answer.map_err(|error| error.explain(about(&partition)));
                                settled.insert(partition, answer);
                            }
                        }
                    }
                    if any_failed { schedule.failed() } else { self.heard() }
                }
                silence = &mut give_up => {
                    if let Some(error) = silence {
                        return Err(error);
                    }
                    for (partition, last_failure) in std::mem::take(&mut open) {
                        let error = timed_out(last_failure).explain(about(&partition));
                        settled.insert(partition, Err(error));
                    }
                }
                () = sleep_until(schedule.next_attempt) => {
                    // One request per leader now, so that a dead one holds up only its own partitions.
                    let mut by_leader: BTreeMap<i32, Vec<_>> = BTreeMap::new();
                    for (partition, leader) in self.leaders(open.keys().cloned().collect()).await? {
                        match leader {
                            Ok(leader) => by_leader.entry(leader).or_default().push(partition),
                            Err(error) => {
                                open.remove(&partition);
                                settled.insert(partition, Err(error));
                            }
                        }
                    }
                    schedule.attempted(!under_way.is_empty());
                    by_leader.into_values().for_each(|partitions| send(&mut under_way, partitions));
                }
            }
        }
        Ok(settled)
    }

    async fn list_once(
        &self,
        partitions: Vec<TopicPartition>,
        query: OffsetQuery,
    ) -> Vec<(TopicPartition, KafkaResult<Option<Stamped>>)> {
        let (wire_query, isolation) = query.on_the_wire();
        let checked = |found: Stamped| match found.offset {
            0.. => Ok(Some(found)),
            NO_SUCH_RECORD => Ok(None),
            // When the request to a leader fails, the library leaves -1001 here and reports no error.
            _ => Err(KafkaError::new(
                ErrorCode::BrokerTransportFailure,
                "the partition's leader did not answer",
            )),
        };
        match self.admin.list_offsets(&partitions, wire_query, isolation, self.timeout).await {
            Ok(answers) => {
                answers.into_iter().map(|(partition, found)| (partition, found.and_then(checked))).collect()
            }
            Err(error) => partitions.into_iter().map(|partition| (partition, Err(error.clone()))).collect(),
        }
    }

    /// Asking also renews the client's own map of leaders.
    async fn leaders(&self, partitions: Vec<TopicPartition>) -> Result<Vec<(TopicPartition, Result<i32>)>> {
        let names: BTreeSet<_> = partitions.iter().map(|partition| partition.topic.clone()).collect();
        let topics = self.describe_topics(names).await?;
        let leader = |partition: &TopicPartition| {
            let topic = topics[&partition.topic].clone()?;
            topic.require_partition(partition.partition)?.leader.ok_or_else(|| {
                Code::KafkaUnavailable.because(format!(
                    "Kafka has no leader for {partition}. Bring a broker that holds it back."
                ))
            })
        };
        Ok(partitions.into_iter().map(|partition| (partition.clone(), leader(&partition))).collect())
    }
}

fn about(partition: &TopicPartition) -> About<'_> {
    About::Topic { topic: &partition.topic, needs: "Describe" }
}
