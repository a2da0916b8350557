//! librdkafka's list of partitions, in and out.

use std::ffi::CStr;
use std::sync::Arc;

use super::{KafkaError, KafkaResult, c_string, slice, sys, text};
use crate::domain::partition::{Commit, PerPartition, TopicPartition};

/// What Kafka says about each partition of a request on commits.
pub type Entries = Vec<(TopicPartition, KafkaResult<Commit>)>;

pub(super) struct PartitionList(*mut sys::rd_kafka_topic_partition_list_t);

impl PartitionList {
    pub fn empty() -> Self {
        // SAFETY: takes no pointers.
        Self(unsafe { sys::rd_kafka_topic_partition_list_new(0) })
    }

    pub fn at_offset<'a>(
        partitions: impl IntoIterator<Item = &'a TopicPartition>,
        offset: i64,
    ) -> KafkaResult<Self> {
        let mut list = Self::empty();
        for partition in partitions {
            list.add(partition, offset, "")?;
        }
        Ok(list)
    }

    pub fn of_commits(commits: &PerPartition<Commit>) -> KafkaResult<Self> {
        let mut list = Self::empty();
        for (partition, commit) in commits {
            list.add(partition, commit.offset, &commit.metadata)?;
        }
        Ok(list)
    }

    pub fn add(&mut self, partition: &TopicPartition, offset: i64, metadata: &str) -> KafkaResult<()> {
        let topic = c_string(&partition.topic)?;
        // SAFETY: the new entry is valid until the next addition. The list frees the metadata, so that
        // comes from the library's allocator.
        unsafe {
            let entry =
                &mut *sys::rd_kafka_topic_partition_list_add(self.0, topic.as_ptr(), partition.partition);
            entry.offset = offset;
            if !metadata.is_empty() {
                entry.metadata = sys::rd_kafka_mem_malloc(std::ptr::null_mut(), metadata.len());
                entry.metadata.cast::<u8>().copy_from_nonoverlapping(metadata.as_ptr(), metadata.len());
                entry.metadata_size = metadata.len();
            }
        }
        Ok(())
    }

    pub fn ptr(&self) -> *mut sys::rd_kafka_topic_partition_list_t {
        self.0
    }
}

impl Drop for PartitionList {
    fn drop(&mut self) {
        // SAFETY: owned.
        unsafe { sys::rd_kafka_topic_partition_list_destroy(self.0) }
    }
}

/// Copies entries out. Neighbours of one topic share its name.
#[derive(Default)]
pub(super) struct EntryReader {
    topic: Arc<str>,
}

impl EntryReader {
    /// # Safety
    /// `entry` is part of a live list.
    pub unsafe fn read(
        &mut self,
        entry: &sys::rd_kafka_topic_partition_t,
    ) -> (TopicPartition, KafkaResult<Commit>) {
        // SAFETY: the caller's promise.
        let metadata = unsafe {
            if entry.topic.is_null() || CStr::from_ptr(entry.topic).to_bytes() != self.topic.as_bytes() {
                self.topic = text(entry.topic).into();
            }
            slice(entry.metadata.cast::<u8>(), entry.metadata_size).unwrap_or_default()
        };
        let commit =
            || Commit { offset: entry.offset, metadata: String::from_utf8_lossy(metadata).into_owned() };
        (
            TopicPartition::new(self.topic.clone(), entry.partition),
            KafkaError::check(entry.err).map(|()| commit()),
        )
    }
}

/// # Safety
/// `list` is null or live.
pub(super) unsafe fn entries(list: *const sys::rd_kafka_topic_partition_list_t) -> Entries {
    let mut reader = EntryReader::default();
    // SAFETY: the caller's promise.
    unsafe {
        let entries = list.as_ref().and_then(|list| slice(list.elems, list.cnt as usize)).unwrap_or_default();
        entries.iter().map(|entry| reader.read(entry)).collect()
    }
}

/// # Safety
/// `list` is null or live.
pub(super) unsafe fn partitions(list: *const sys::rd_kafka_topic_partition_list_t) -> Vec<TopicPartition> {
    // SAFETY: the caller's promise.
    unsafe { entries(list) }.into_iter().map(|(partition, _)| partition).collect()
}
