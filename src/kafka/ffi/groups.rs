//! Admin requests about consumer groups.
//!
//! `list_commits` crashes the process on a client without a `group.id` when the coordinator has moved,
//! so these are called only on the client that `kafka::coordinator` keeps.

use std::time::Duration;

use sys::rd_kafka_admin_op_t as Operation;
use sys::rd_kafka_consumer_group_state_t as State;

use super::list::{self, Entries, PartitionList};
use super::{Admin, ErrorCode, KafkaError, KafkaResult, array, c_string, sys, text};
use crate::domain::group::{Group, GroupListing, GroupMember, GroupState};
use crate::domain::partition::{Commit, PerPartition, TopicPartition};

impl Admin {
    /// The consumer groups, and the failures of the brokers that did not tell theirs.
    pub async fn list_groups(&self, timeout: Duration) -> KafkaResult<(Vec<GroupListing>, Vec<KafkaError>)> {
        let send = |client, options: *mut _, queue| {
            // SAFETY: `request` passes live pointers.
            unsafe { sys::rd_kafka_ListConsumerGroups(client, options, queue) };
            Ok(())
        };
        let event =
            self.request(Operation::RD_KAFKA_ADMIN_OP_LISTCONSUMERGROUPS, None, timeout, send).await?;
        // SAFETY: the event answers this request and owns all that is read.
        unsafe {
            let groups = array(|count| sys::rd_kafka_ListConsumerGroups_result_valid(event.ptr(), count));
            let failures = array(|count| sys::rd_kafka_ListConsumerGroups_result_errors(event.ptr(), count));
            let listing = |&group| GroupListing {
                name: text(sys::rd_kafka_ConsumerGroupListing_group_id(group)),
                state: state(sys::rd_kafka_ConsumerGroupListing_state(group)),
            };
            let failures = failures.iter().filter_map(|&failure| KafkaError::check_borrowed(failure).err());
            Ok((groups.iter().map(listing).collect(), failures.collect()))
        }
    }

    /// Asks under the new protocol first, then the classic one.
    pub async fn describe_group(&self, name: &str, timeout: Duration) -> KafkaResult<Group> {
        let send = |client, options: *mut _, queue| {
            let name = c_string(name)?;
            // SAFETY: `request` passes live pointers, and the name is copied.
            unsafe { sys::rd_kafka_DescribeConsumerGroups(client, &mut name.as_ptr(), 1, options, queue) };
            Ok(())
        };
        let event =
            self.request(Operation::RD_KAFKA_ADMIN_OP_DESCRIBECONSUMERGROUPS, None, timeout, send).await?;
        // SAFETY: the event answers this request and owns all that is read.
        unsafe {
            let group =
                only(array(|count| sys::rd_kafka_DescribeConsumerGroups_result_groups(event.ptr(), count)))?;
            KafkaError::check_borrowed(sys::rd_kafka_ConsumerGroupDescription_error(group))?;
            let member = |index| {
                let member = sys::rd_kafka_ConsumerGroupDescription_member(group, index);
                let assignment = sys::rd_kafka_MemberDescription_assignment(member);
                GroupMember {
                    client_id: text(sys::rd_kafka_MemberDescription_client_id(member)),
                    host: text(sys::rd_kafka_MemberDescription_host(member)),
                    partitions: list::partitions(sys::rd_kafka_MemberAssignment_partitions(assignment)),
                }
            };
            Ok(Group {
                state: state(sys::rd_kafka_ConsumerGroupDescription_state(group)),
                new_protocol: sys::rd_kafka_ConsumerGroupDescription_type(group)
                    == sys::rd_kafka_consumer_group_type_t::RD_KAFKA_CONSUMER_GROUP_TYPE_CONSUMER,
                assignor: text(sys::rd_kafka_ConsumerGroupDescription_partition_assignor(group)),
                members: (0..sys::rd_kafka_ConsumerGroupDescription_member_count(group))
                    .map(member)
                    .collect(),
            })
        }
    }

    /// The last settled commits, on all topics unless `partitions` are named. An offset below 0 means none.
    pub async fn list_commits(
        &self,
        group: &str,
        partitions: Option<&[TopicPartition]>,
        stable: bool,
        coordinator: Option<i32>,
        timeout: Duration,
    ) -> KafkaResult<Entries> {
        let send = |client, options: *mut _, queue| {
            let group = c_string(group)?;
            let list = partitions.map(|partitions| PartitionList::at_offset(partitions, 0)).transpose()?;
            let list = list.as_ref().map_or(std::ptr::null_mut(), PartitionList::ptr);
            // SAFETY: both calls copy what they are given.
            unsafe {
                KafkaError::check_owned(sys::rd_kafka_AdminOptions_set_require_stable_offsets(
                    options,
                    stable.into(),
                ))?;
                let mut request = sys::rd_kafka_ListConsumerGroupOffsets_new(group.as_ptr(), list);
                sys::rd_kafka_ListConsumerGroupOffsets(client, &mut request, 1, options, queue);
                sys::rd_kafka_ListConsumerGroupOffsets_destroy(request);
            }
            Ok(())
        };
        let event = self
            .request(Operation::RD_KAFKA_ADMIN_OP_LISTCONSUMERGROUPOFFSETS, coordinator, timeout, send)
            .await?;
        // SAFETY: the event answers this request and owns all that is read.
        unsafe {
            entries(array(|count| sys::rd_kafka_ListConsumerGroupOffsets_result_groups(event.ptr(), count)))
        }
    }

    /// A refusal shows only in the entries.
    pub async fn alter_commits(
        &self,
        group: &str,
        commits: &PerPartition<Commit>,
        timeout: Duration,
    ) -> KafkaResult<Entries> {
        let send = |client, options: *mut _, queue| {
            let (group, list) = (c_string(group)?, PartitionList::of_commits(commits)?);
            // SAFETY: both calls copy what they are given.
            unsafe {
                let mut request = sys::rd_kafka_AlterConsumerGroupOffsets_new(group.as_ptr(), list.ptr());
                sys::rd_kafka_AlterConsumerGroupOffsets(client, &mut request, 1, options, queue);
                sys::rd_kafka_AlterConsumerGroupOffsets_destroy(request);
            }
            Ok(())
        };
        let event =
            self.request(Operation::RD_KAFKA_ADMIN_OP_ALTERCONSUMERGROUPOFFSETS, None, timeout, send).await?;
        // SAFETY: the event answers this request and owns all that is read.
        unsafe {
            entries(array(|count| sys::rd_kafka_AlterConsumerGroupOffsets_result_groups(event.ptr(), count)))
        }
    }

    pub async fn delete_commits(
        &self,
        group: &str,
        partitions: &[TopicPartition],
        timeout: Duration,
    ) -> KafkaResult<Entries> {
        let send = |client, options: *mut _, queue| {
            let (group, list) = (c_string(group)?, PartitionList::at_offset(partitions, 0)?);
            // SAFETY: both calls copy what they are given.
            unsafe {
                let mut request = sys::rd_kafka_DeleteConsumerGroupOffsets_new(group.as_ptr(), list.ptr());
                sys::rd_kafka_DeleteConsumerGroupOffsets(client, &mut request, 1, options, queue);
                sys::rd_kafka_DeleteConsumerGroupOffsets_destroy(request);
            }
            Ok(())
        };
        let event = self
            .request(Operation::RD_KAFKA_ADMIN_OP_DELETECONSUMERGROUPOFFSETS, None, timeout, send)
            .await?;
        // SAFETY: the event answers this request and owns all that is read.
        unsafe {
            entries(array(|count| sys::rd_kafka_DeleteConsumerGroupOffsets_result_groups(event.ptr(), count)))
        }
    }
}

fn only<T: Copy>(results: &[T]) -> KafkaResult<T> {
    results
        .first()
        .copied()
        .ok_or_else(|| KafkaError::new(ErrorCode::BadMessage, "the answer names no group"))
}

/// # Safety
/// The results are live.
unsafe fn entries(results: &[*const sys::rd_kafka_group_result_t]) -> KafkaResult<Entries> {
    let result = only(results)?;
    // SAFETY: the caller's promise.
    unsafe {
        KafkaError::check_borrowed(sys::rd_kafka_group_result_error(result))?;
        Ok(list::entries(sys::rd_kafka_group_result_partitions(result)))
    }
}

fn state(state: State) -> GroupState {
    match state {
        State::RD_KAFKA_CONSUMER_GROUP_STATE_STABLE => GroupState::Stable,
        State::RD_KAFKA_CONSUMER_GROUP_STATE_EMPTY => GroupState::Empty,
        State::RD_KAFKA_CONSUMER_GROUP_STATE_DEAD => GroupState::Dead,
        // The library has no names for the new protocol's Assigning and Reconciling.
        _ => GroupState::Rebalancing,
    }
}
