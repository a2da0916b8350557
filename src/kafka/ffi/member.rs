//! A client that holds a place in a group and commits for it, but fetches nothing.

use std::time::{Duration, Instant};

use super::client::{Client, Properties, Queue};
use super::list::{self, PartitionList};
use super::{ErrorCode, KafkaError, KafkaResult, sys, text};
use crate::domain::partition::{Commit, PerPartition, TopicPartition};

pub struct Member {
    queue: Queue,
}

pub enum MemberEvent {
    Assigned(Vec<TopicPartition>),
    Revoked(Vec<TopicPartition>),
    Failed(KafkaError),
}

impl Member {
    /// `properties` must name the group.
    pub fn join(properties: &Properties, topics: &[impl AsRef<str>]) -> KafkaResult<Self> {
        assert!(properties.contains_key("group.id"), "a client without a group has no consumer queue");
        let client =
            Client::new(sys::rd_kafka_type_t::RD_KAFKA_CONSUMER, properties, sys::RD_KAFKA_EVENT_REBALANCE)?;
        let any_partition: Vec<_> =
            topics.iter().map(|topic| TopicPartition::new(topic.as_ref(), -1)).collect();
        let subscription = PartitionList::at_offset(&any_partition, 0)?;
        // SAFETY: the list is copied. Subscribing fails without a group; with one, the queue exists.
        unsafe {
            KafkaError::check(sys::rd_kafka_subscribe(client.ptr(), subscription.ptr()))?;
            Ok(Self { queue: Queue::open(client, sys::rd_kafka_queue_get_consumer) })
        }
    }

    /// Must be called at least every `max.poll.interval.ms`. A change is in force once it is returned.
    pub fn poll(&self, timeout: Duration) -> Option<MemberEvent> {
        let event = self.queue.poll(timeout)?;
        let error = event.check().err()?;
        if event.kind() != sys::RD_KAFKA_EVENT_REBALANCE {
            return Some(MemberEvent::Failed(error));
        }
        // SAFETY: the list lives as long as the event.
        let partitions = unsafe { list::partitions(sys::rd_kafka_event_topic_partition_list(event.ptr())) };
        let assigned = error.code == ErrorCode::AssignPartitions;
        Some(match self.accept_change(assigned) {
            Err(error) => MemberEvent::Failed(error),
            Ok(()) if assigned => MemberEvent::Assigned(partitions),
            Ok(()) => MemberEvent::Revoked(partitions),
        })
    }

    /// Lets the rebalance go on. The library tracks what the member owns apart from what it is told to
    /// fetch, and it is told to fetch nothing.
    fn accept_change(&self, assigned: bool) -> KafkaResult<()> {
        let (client, nothing) = (self.queue.client.ptr(), PartitionList::empty());
        // SAFETY: the client is live, and the list is copied.
        unsafe {
            match (text(sys::rd_kafka_rebalance_protocol(client)) == "COOPERATIVE", assigned) {
                (true, true) => {
                    KafkaError::check_owned(sys::rd_kafka_incremental_assign(client, nothing.ptr()))
                }
                (true, false) => {
                    KafkaError::check_owned(sys::rd_kafka_incremental_unassign(client, nothing.ptr()))
                }
                (false, true) => KafkaError::check(sys::rd_kafka_assign(client, nothing.ptr())),
                (false, false) => KafkaError::check(sys::rd_kafka_assign(client, std::ptr::null())),
            }
        }
    }

    /// Interrupts `poll`, from another thread.
    pub fn wake(&self) {
        self.queue.wake();
    }

    /// Commits under this member's generation, and blocks for the answer.
    pub fn commit(&self, commits: &PerPartition<Commit>, timeout: Duration) -> KafkaResult<()> {
        let list = PartitionList::of_commits(commits)?;
        // SAFETY: the list is copied. The answer comes to a queue of its own, since the library's blocking
        // commit has no timeout.
        unsafe {
            let answers = Queue::open(self.queue.client.clone(), sys::rd_kafka_queue_new);
            let client = self.queue.client.ptr();
            KafkaError::check(sys::rd_kafka_commit_queue(
                client,
                list.ptr(),
                answers.ptr(),
                None,
                std::ptr::null_mut(),
            ))?;
            let timed_out = || KafkaError::new(ErrorCode::OperationTimedOut, "the commit got no answer");
            let answer = answers.poll(timeout).ok_or_else(timed_out)?;
            answer.check()?;
            let entries = list::entries(sys::rd_kafka_event_topic_partition_list(answer.ptr()));
            entries.into_iter().try_for_each(|(_, entry)| entry.map(drop))
        }
    }

    /// Tells the coordinator, so that the others need not wait for the session to time out.
    pub fn leave(&self, timeout: Duration) -> KafkaResult<()> {
        let (client, deadline) = (self.queue.client.ptr(), Instant::now() + timeout);
        // SAFETY: the client and its queue are live.
        unsafe {
            KafkaError::check_owned(sys::rd_kafka_consumer_close_queue(client, self.queue.ptr()))?;
            while sys::rd_kafka_consumer_closed(client) == 0 {
                if Instant::now() > deadline {
                    return Err(KafkaError::new(
                        ErrorCode::OperationTimedOut,
                        "leaving the group got no answer",
                    ));
                }
                self.poll(Duration::from_millis(2));
            }
        }
        Ok(())
    }
}
