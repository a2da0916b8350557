//! A place in a consumer group. Its records are fetched by a `Scan`, so a slow reader never costs it the place.

use std::collections::VecDeque;
use std::ffi::CString;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer, ConsumerContext, RebalanceProtocol};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::types::RDKafkaRespErr;
use rdkafka::{ClientContext, Offset, TopicPartitionList};

use super::{properties, translated, unwrapped};
use crate::domain::error::{Code, Error, Result};
use crate::domain::group::Protocol;
use crate::domain::partition::{Commit, PerPartition, TopicPartition};
use crate::kafka::Cluster;
use crate::kafka::error::About;
use crate::token::Tokens;

/// Every method blocks, and so does dropping it.
pub struct Membership {
    consumer: BaseConsumer<Context>,
    cluster: Arc<Cluster>,
    group: String,
    waker: Waker,
    tokens: Option<Tokens>,
}

pub enum Change {
    Assigned(Vec<TopicPartition>),
    Revoked(Vec<TopicPartition>),
}

pub struct CommitFailure {
    pub error: Error,
    /// The group is rebalancing or its coordinator is moving: poll, then commit what is still owned.
    pub is_retriable: bool,
}

/// Interrupts the current or the next `poll`, from another thread.
#[derive(Clone, Default)]
pub struct Waker(Arc<(Mutex<bool>, Condvar)>);

impl Waker {
    pub fn wake(&self) {
        *self.0.0.lock().unwrap() = true;
        self.0.1.notify_one();
    }

    fn wait(&self, timeout: Duration) {
        let (is_woken, signal) = &*self.0;
        *signal.wait_timeout_while(is_woken.lock().unwrap(), timeout, |is_woken| !*is_woken).unwrap().0 =
            false;
    }
}

impl Membership {
    pub fn join(
        cluster: Arc<Cluster>,
        group: &str,
        protocol: Protocol,
        topics: &[Arc<str>],
        waker: Waker,
    ) -> Result<Self> {
        let failed = |error| translated(&error).explain(about(group));
        let config = properties::member(cluster.settings(), cluster.timeout(), group, protocol);
        let mut consumer: BaseConsumer<_> = config.create_with_context(Context::default()).map_err(failed)?;
        let on_event = waker.clone();
        consumer.set_nonempty_callback(move || on_event.wake());
        consumer.subscribe(&Vec::from_iter(topics.iter().map(|topic| &**topic))).map_err(failed)?;
        let mut tokens = cluster.router.dialer.tokens();
        tokens.iter_mut().for_each(Tokens::mark_changed);
        Ok(Self { consumer, cluster, group: group.to_owned(), waker, tokens })
    }

    /// Must be called at least every `max.poll.interval.ms`. A change is in force once it is returned. Fails only
    /// when the member can never join; the client gets over all else by itself.
    pub fn poll(&mut self, timeout: Duration) -> Result<Option<Change>> {
        if let Some(tokens) = self.tokens.as_mut().filter(|tokens| tokens.has_changed().unwrap_or(false))
            && let Some(Ok(token)) = &*tokens.borrow_and_update()
        {
            unwrapped::set_token(self.consumer.client(), self.cluster.settings(), token);
        }
        if let Some(change) = self.serve_events()? {
            return Ok(Some(change));
        }
        self.waker.wait(timeout);
        self.serve_events()
    }

    /// The library's `poll` gives `None` both for no event and for one that it has passed to the context.
    fn serve_events(&self) -> Result<Option<Change>> {
        let context = self.consumer.context();
        loop {
            let served = context.events.load(Ordering::Relaxed);
            if let Some(Err(error)) = self.consumer.poll(Duration::ZERO) {
                self.judge(&error)?;
            }
            let change = context.changes.lock().unwrap().pop_front();
            if change.is_some() || context.events.load(Ordering::Relaxed) == served {
                return Ok(change);
            }
        }
    }

    fn judge(&self, error: &KafkaError) -> Result<()> {
        use RDKafkaErrorCode::*;
        let is_fatal = matches!(error, KafkaError::MessageConsumptionFatal(_));
        match error.rdkafka_error_code().map(|code| if is_fatal { Fatal } else { code }) {
            Some(GroupAuthorizationFailed | TopicAuthorizationFailed) => Err(translated(error).explain(about(&self.group))),
            Some(
                Fatal | InconsistentGroupProtocol | InvalidSessionTimeout | GroupMaxSizeReached | UnsupportedVersion
                | UnsupportedFeature | GroupIdNotFound,
            ) => Err(Code::InvalidRequest.because(format!(
                "Kafka does not let this member into group `{}` ({}). Choose the `protocol` that the group and the \
                 brokers speak.",
                self.group,
                self.consumer.client().fatal_error().map_or_else(|| error.to_string(), |(_, reason)| reason)
            ))),
            _ => Ok(()),
        }
    }

    /// Commits under this member's generation. A topic at a time, since the library calls a commit a success if
    /// Kafka took any part of it, and Kafka denies by topic.
    pub fn commit(&self, commits: &PerPartition<Commit>) -> Result<(), CommitFailure> {
        let commits: Vec<_> = commits.iter().collect();
        commits
            .chunk_by(|a, b| a.0.topic == b.0.topic)
            .try_for_each(|of_topic| self.commit_topic(of_topic))
            .map_err(|error| {
                use RDKafkaErrorCode::*;
                let is_rebalancing = matches!(
                    error.rdkafka_error_code(),
                    Some(
                        RebalanceInProgress
                            | IllegalGeneration
                            | UnknownMemberId
                            | StaleMemberEpoch
                            | FencedMemberEpoch
                    )
                );
                let error = translated(&error);
                CommitFailure {
                    is_retriable: is_rebalancing || error.is_retriable(),
                    error: error.explain(about(&self.group)),
                }
            })
    }

    fn commit_topic(&self, commits: &[(&TopicPartition, &Commit)]) -> Result<(), KafkaError> {
        let (mut list, topic) = (TopicPartitionList::new(), CString::new(&*commits[0].0.topic)?);
        for (at, commit) in commits {
            let mut entry = list.add_partition(&at.topic, at.partition);
            entry.set_offset(Offset::Offset(commit.offset))?;
            entry.set_metadata(&commit.metadata);
            unwrapped::set_leader_epoch(&mut list, &topic, at.partition, commit.leader_epoch.unwrap_or(-1));
        }
        self.consumer.commit(&list, CommitMode::Sync)
    }

    /// Tells the coordinator, so that the others need not wait for the session to time out.
    pub fn leave(&self, timeout: Duration) {
        let (deadline, mut is_leaving) = (Instant::now() + timeout, self.consumer.close_queue().is_ok());
        while is_leaving && !self.consumer.closed() {
            self.consumer.poll(Duration::from_millis(2));
            is_leaving = Instant::now() < deadline;
        }
        if !self.consumer.closed() {
            tracing::warn!(group = self.group, "the group will miss this member only after its session");
        }
    }
}

fn about(group: &str) -> About<'_> {
    About::Group { group, topic: None, needs: "Read" }
}

/// Its methods run inside the library's `poll`.
#[derive(Default)]
struct Context {
    changes: Mutex<VecDeque<Change>>,
    events: AtomicUsize,
}

impl ClientContext for Context {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, line: &str) {
        self.events.fetch_add(1, Ordering::Relaxed);
        super::log(level, facility, line);
    }

    fn error(&self, _: KafkaError, reason: &str) {
        self.log(RDKafkaLogLevel::Error, "ERROR", reason);
    }
}

impl ConsumerContext for Context {
    /// The library tracks what the member owns apart from what it is told to fetch, and it is told to fetch nothing.
    fn rebalance(&self, consumer: &BaseConsumer<Self>, event: RDKafkaRespErr, list: &mut TopicPartitionList) {
        let is_assigned = event == RDKafkaRespErr::RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
        let nothing = TopicPartitionList::new();
        let accepted = match (consumer.rebalance_protocol(), is_assigned) {
            (RebalanceProtocol::Cooperative, true) => consumer.incremental_assign(&nothing),
            (RebalanceProtocol::Cooperative, false) => consumer.incremental_unassign(&nothing),
            (_, true) => consumer.assign(&nothing),
            (_, false) => consumer.unassign(),
        };
        self.events.fetch_add(1, Ordering::Relaxed);
        let partitions =
            list.elements().iter().map(|it| TopicPartition::new(it.topic(), it.partition())).collect();
        match (is_assigned, accepted) {
            (true, Err(error)) => self.error(error, "an assignment could not be accepted"),
            (true, Ok(())) => self.changes.lock().unwrap().push_back(Change::Assigned(partitions)),
            (false, _) => self.changes.lock().unwrap().push_back(Change::Revoked(partitions)),
        }
    }
}
