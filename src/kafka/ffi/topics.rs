//! Admin requests about brokers, topics and their offsets.

use std::ffi::{CStr, c_char};
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use sys::rd_kafka_admin_op_t as Operation;

use super::client::Client;
use super::consumer::TopicHandle;
use super::list::{EntryReader, PartitionList};
use super::{Admin, KafkaError, KafkaResult, array, c_string, millis, slice, sys, text};
use crate::domain::partition::{Isolation, TopicPartition};
use crate::domain::topic::{Broker, PartitionInfo, Stamped, Topic, TopicSummary};

/// A topic id as Kafka's tools print it.
pub(super) fn topic_id(high: i64, low: i64) -> String {
    base64::engine::general_purpose::URL_SAFE_NO_PAD.encode([high.to_be_bytes(), low.to_be_bytes()].concat())
}

impl Client {
    /// Blocks while the client asks about one topic, or else all, and gives each in the answer to `read`.
    pub(super) fn metadata<T>(
        &self,
        only: Option<&TopicHandle>,
        timeout: Duration,
        read: impl Fn(&sys::rd_kafka_metadata_topic) -> T,
    ) -> KafkaResult<Vec<T>> {
        let (all, topic) = only.map_or((1, std::ptr::null_mut()), |topic| (0, topic.ptr()));
        let mut metadata = std::ptr::null();
        // SAFETY: on success the metadata is ours to read and destroy.
        unsafe {
            KafkaError::check(sys::rd_kafka_metadata(
                self.ptr(),
                all,
                topic,
                &mut metadata,
                millis(timeout),
            ))?;
            let topics = slice((*metadata).topics, (*metadata).topic_cnt as usize).unwrap_or_default();
            let topics = topics.iter().map(read).collect();
            sys::rd_kafka_metadata_destroy(metadata);
            Ok(topics)
        }
    }
}

impl Admin {
    pub async fn describe_cluster(&self, broker: Option<i32>, timeout: Duration) -> KafkaResult<Vec<Broker>> {
        let send = |client, options: *mut _, queue| {
            // SAFETY: `request` passes live pointers.
            unsafe { sys::rd_kafka_DescribeCluster(client, options, queue) };
            Ok(())
        };
        let event = self.request(Operation::RD_KAFKA_ADMIN_OP_DESCRIBECLUSTER, broker, timeout, send).await?;
        // SAFETY: the event answers this request and owns all that is read.
        unsafe {
            let nodes = array(|count| sys::rd_kafka_DescribeCluster_result_nodes(event.ptr(), count));
            let broker = |&node| Broker {
                id: sys::rd_kafka_Node_id(node),
                address: format!("{}:{}", text(sys::rd_kafka_Node_host(node)), sys::rd_kafka_Node_port(node)),
            };
            Ok(nodes.iter().map(broker).collect())
        }
    }

    /// Never creates a topic. `names` are distinct and not empty.
    pub async fn describe_topics(
        &self,
        names: &[Arc<str>],
        broker: Option<i32>,
        timeout: Duration,
    ) -> KafkaResult<Vec<(Arc<str>, KafkaResult<Topic>)>> {
        let send = |client, options: *mut _, queue| {
            let names = names.iter().map(|name| c_string(name)).collect::<KafkaResult<Vec<_>>>()?;
            let mut pointers: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
            // SAFETY: both calls copy what they are given.
            unsafe {
                let topics =
                    sys::rd_kafka_TopicCollection_of_topic_names(pointers.as_mut_ptr(), pointers.len());
                sys::rd_kafka_DescribeTopics(client, topics, options, queue);
                sys::rd_kafka_TopicCollection_destroy(topics);
            }
            Ok(())
        };
        let event = self.request(Operation::RD_KAFKA_ADMIN_OP_DESCRIBETOPICS, broker, timeout, send).await?;
        // SAFETY: the event answers this request and owns all that is read.
        unsafe {
            let topics = array(|count| sys::rd_kafka_DescribeTopics_result_topics(event.ptr(), count));
            Ok(topics.iter().map(|&topic| read_topic(topic)).collect())
        }
    }

    /// Blocks: the library has no other way to list every topic.
    pub fn list_topics(&self, timeout: Duration) -> KafkaResult<Vec<TopicSummary>> {
        self.client().metadata(None, timeout, |topic| TopicSummary {
            // SAFETY: the name is a C string that lives as long as `topic`.
            topic: unsafe { text(topic.topic) }.into(),
            partitions: topic.partition_cnt,
        })
    }

    /// `query` is a time or one of the protocol's negative sentinels. The offset is -1 where there is none.
    pub async fn list_offsets(
        &self,
        partitions: &[TopicPartition],
        query: i64,
        isolation: Isolation,
        timeout: Duration,
    ) -> KafkaResult<Vec<(TopicPartition, KafkaResult<Stamped>)>> {
        let level = match isolation {
            Isolation::ReadCommitted => {
                sys::rd_kafka_IsolationLevel_t::RD_KAFKA_ISOLATION_LEVEL_READ_COMMITTED
            }
            Isolation::ReadUncommitted => {
                sys::rd_kafka_IsolationLevel_t::RD_KAFKA_ISOLATION_LEVEL_READ_UNCOMMITTED
            }
        };
        let send = |client, options: *mut _, queue| {
            let list = PartitionList::at_offset(partitions, query)?;
            // SAFETY: `request` passes live pointers, and the list is copied.
            unsafe {
                KafkaError::check_owned(sys::rd_kafka_AdminOptions_set_isolation_level(options, level))?;
                sys::rd_kafka_ListOffsets(client, list.ptr(), options, queue);
            }
            Ok(())
        };
        let event = self.request(Operation::RD_KAFKA_ADMIN_OP_LISTOFFSETS, None, timeout, send).await?;
        let mut reader = EntryReader::default();
        // SAFETY: the event answers this request and owns all that is read.
        unsafe {
            let infos = array(|count| sys::rd_kafka_ListOffsets_result_infos(event.ptr(), count));
            let found = |&info| {
                let (partition, entry) =
                    reader.read(&*sys::rd_kafka_ListOffsetsResultInfo_topic_partition(info));
                let timestamp =
                    Some(sys::rd_kafka_ListOffsetsResultInfo_timestamp(info)).filter(|&stamp| stamp >= 0);
                (partition, entry.map(|entry| Stamped { offset: entry.offset, timestamp }))
            };
            Ok(infos.iter().map(found).collect())
        }
    }

    /// Creates a topic of one partition.
    pub async fn create_topic(
        &self,
        name: &str,
        replicas: i32,
        settings: &[(&CStr, &CStr)],
        timeout: Duration,
    ) -> KafkaResult<()> {
        let send = |client, options: *mut _, queue| {
            let name = c_string(name)?;
            let mut unused = [0 as c_char; 1];
            // SAFETY: each call copies what it is given; the request is made only for a topic that is not null.
            unsafe {
                let mut topic =
                    sys::rd_kafka_NewTopic_new(name.as_ptr(), 1, replicas, unused.as_mut_ptr(), 1);
                if topic.is_null() {
                    return Err(KafkaError::last());
                }
                for (key, value) in settings {
                    sys::rd_kafka_NewTopic_set_config(topic, key.as_ptr(), value.as_ptr());
                }
                sys::rd_kafka_CreateTopics(client, &mut topic, 1, options, queue);
                sys::rd_kafka_NewTopic_destroy(topic);
            }
            Ok(())
        };
        let event = self.request(Operation::RD_KAFKA_ADMIN_OP_CREATETOPICS, None, timeout, send).await?;
        // SAFETY: the event answers this request and owns all that is read.
        unsafe {
            let results = array(|count| sys::rd_kafka_CreateTopics_result_topics(event.ptr(), count));
            results.iter().try_for_each(|&result| KafkaError::check(sys::rd_kafka_topic_result_error(result)))
        }
    }
}

/// # Safety
/// `topic` is live.
unsafe fn read_topic(topic: *const sys::rd_kafka_TopicDescription_t) -> (Arc<str>, KafkaResult<Topic>) {
    // SAFETY: the caller's promise.
    unsafe {
        let name: Arc<str> = text(sys::rd_kafka_TopicDescription_name(topic)).into();
        if let Err(error) = KafkaError::check_borrowed(sys::rd_kafka_TopicDescription_error(topic)) {
            return (name, Err(error));
        }
        let ids = |nodes: &[*const sys::rd_kafka_Node_t]| {
            nodes.iter().map(|&node| sys::rd_kafka_Node_id(node)).collect()
        };
        let mut partitions: Vec<_> = array(|count| sys::rd_kafka_TopicDescription_partitions(topic, count))
            .iter()
            .map(|&info| {
                let leader = sys::rd_kafka_TopicPartitionInfo_leader(info);
                PartitionInfo {
                    partition: sys::rd_kafka_TopicPartitionInfo_partition(info),
                    leader: (!leader.is_null()).then(|| sys::rd_kafka_Node_id(leader)).filter(|&id| id >= 0),
                    replicas: ids(array(|count| sys::rd_kafka_TopicPartitionInfo_replicas(info, count))),
                    in_sync: ids(array(|count| sys::rd_kafka_TopicPartitionInfo_isr(info, count))),
                }
            })
            .collect();
        partitions.sort_by_key(|info| info.partition);
        let id = sys::rd_kafka_TopicDescription_topic_id(topic);
        let id = topic_id(
            sys::rd_kafka_Uuid_most_significant_bits(id),
            sys::rd_kafka_Uuid_least_significant_bits(id),
        );
        (name.clone(), Ok(Topic { name, id: id.into(), partitions }))
    }
}
