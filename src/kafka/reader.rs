//! One fetching client, and the topics that it has open.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use super::Cluster;
use super::failure::{About, topic_changed};
use super::ffi::{Consumer, ErrorCode, Fetched, KafkaResult, TopicHandle};
use super::properties::{self, Kind};
use crate::domain::error::Result;
use crate::domain::topic::Topic;

/// The library never forgets a topic, so a reader that has seen many is not kept.
const MOST_TOPICS: usize = 64;
const MOST_PARTITIONS: usize = 5000;

pub(super) struct Reader {
    pub kind: Kind,
    topics: Vec<OpenTopic>,
    consumer: Consumer,
}

struct OpenTopic {
    handle: TopicHandle,
    topic: Arc<Topic>,
    /// By partition: the number under which its owner started it.
    lanes: Vec<Option<usize>>,
}

/// A topic of one reader.
#[derive(Clone, Copy)]
pub struct TopicSlot(usize);

impl Reader {
    pub fn new(cluster: &Cluster, kind: Kind) -> KafkaResult<Self> {
        let properties = properties::reader(&cluster.properties, cluster.timeout, kind);
        Ok(Self {
            kind,
            topics: Vec::new(),
            consumer: Consumer::new(&properties, kind.window.unpacked_ahead)?,
        })
    }

    pub fn knows(&self, topic: &str) -> bool {
        self.topics.iter().any(|open| *open.topic.name == *topic)
    }

    /// Whether the client knew another topic of this name, and would hold on to that one's leader epochs, or
    /// knew other leaders, and would first ask one that may never answer.
    pub fn is_stale_for(&self, topic: &Topic) -> bool {
        self.topics.iter().map(|open| &open.topic).find(|known| known.name == topic.name).is_some_and(
            |known| {
                let mut partitions = known.partitions.iter().zip(&topic.partitions);
                known.id != topic.id || partitions.any(|(then, now)| then.leader != now.leader)
            },
        )
    }

    /// Blocks for a metadata request if the topic or some of its partitions are new to this client.
    pub fn open(&mut self, topic: &Arc<Topic>, timeout: Duration) -> Result<TopicSlot> {
        let about = About::Topic { topic: &topic.name, needs: "Describe" };
        let index = match self.topics.iter().position(|open| open.topic.name == topic.name) {
            Some(index) => index,
            None => {
                let handle = self.consumer.topic(&topic.name).map_err(|error| error.explain(about))?;
                self.topics.push(OpenTopic { handle, topic: topic.clone(), lanes: Vec::new() });
                self.topics.len() - 1
            }
        };
        let open = &mut self.topics[index];
        if open.topic.id != topic.id {
            return Err(topic_changed(&topic.name));
        }
        if open.lanes.len() < topic.partitions.len() {
            match open.handle.refresh(timeout) {
                // The client asks again by itself, and the scan's deadline covers the rest.
                Err(error) if !error.is_passing() && error.code != ErrorCode::UnknownTopicOrPartition => {
                    return Err(error.explain(about));
                }
                _ => open.lanes.resize(topic.partitions.len(), None),
            }
        }
        Ok(TopicSlot(index))
    }

    pub fn topic(&self, slot: TopicSlot) -> &Arc<Topic> {
        &self.topics[slot.0].topic
    }

    pub fn start(&mut self, slot: TopicSlot, partition: i32, offset: i64, lane: usize) -> Result<()> {
        let open = &mut self.topics[slot.0];
        open.lanes[partition as usize] = Some(lane);
        let started = self.consumer.start(&mut open.handle, partition, offset);
        started.map_err(|error| error.explain(About::Topic { topic: &open.topic.name, needs: "Read" }))
    }

    pub fn stop(&mut self, slot: TopicSlot, partition: i32) {
        let open = &mut self.topics[slot.0];
        open.lanes[partition as usize] = None;
        open.handle.stop(partition);
    }

    /// Visits what has been fetched, each with its lane. Returns the number of entries, markers included.
    pub fn drain(
        &self,
        timeout: Duration,
        mut visit: impl FnMut(usize, Fetched<'_>) -> ControlFlow<()>,
    ) -> Result<usize> {
        let (mut current, mut changed): (Option<&OpenTopic>, _) = (None, None);
        let served = self.consumer.drain(timeout, |fetched| {
            if !current.is_some_and(|open| fetched.is_of(&open.handle)) {
                current = self.topics.iter().find(|open| fetched.is_of(&open.handle));
                // All of this drain was fetched before now, so under the id seen now or an earlier one.
                changed = current.filter(|open| open.handle.id().is_some_and(|id| *open.topic.id != id));
                if changed.is_some() {
                    return ControlFlow::Break(());
                }
            }
            match current.and_then(|open| open.lane(fetched.partition())) {
                Some(lane) => visit(lane, fetched),
                None => ControlFlow::Continue(()),
            }
        });
        changed.map_or(Ok(served), |open| Err(topic_changed(&open.topic.name)))
    }

    /// Stops every partition and frees what was fetched ahead. Returns whether the reader is worth keeping.
    pub fn clear(&mut self) -> bool {
        for open in &mut self.topics {
            open.lanes.fill(None);
            open.handle.stop_all();
        }
        self.consumer.drain(Duration::ZERO, |_| ControlFlow::Continue(()));
        self.topics.len() <= MOST_TOPICS
            && self.topics.iter().map(|open| open.lanes.len()).sum::<usize>() <= MOST_PARTITIONS
    }
}

impl OpenTopic {
    fn lane(&self, partition: i32) -> Option<usize> {
        *self.lanes.get(partition as usize)?
    }
}
