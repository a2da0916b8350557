//! Connected readers kept between reads: connecting takes longer than a small read does.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::Cluster;
use super::ffi::KafkaResult;
use super::properties::{Kind, Pace};
use super::reader::Reader;
use super::window::{WIDEST, Window};
use crate::domain::partition::Isolation;
use crate::domain::topic::Topic;

const MOST_IDLE: usize = 32;
const IDLE_LIFE: Duration = Duration::from_secs(20);
/// What all wide windows together may fetch at once. They hold up to three times that.
const WIDE_BYTES: usize = 2 * WIDEST;

pub(super) struct Pool {
    idle: Mutex<Vec<(Reader, Instant)>>,
    wide_bytes: Arc<Semaphore>,
}

impl Default for Pool {
    fn default() -> Self {
        Self { idle: Mutex::default(), wide_bytes: Arc::new(Semaphore::new(WIDE_BYTES)) }
    }
}

impl Pool {
    /// The window for reading `topic`. A wide one lasts as long as its permit.
    pub fn window(
        &self,
        cluster: &Cluster,
        pace: Pace,
        topic: &Topic,
    ) -> (Window, Option<OwnedSemaphorePermit>) {
        match pace {
            Pace::Probe => (Window::PROBE, None),
            // It may be given further topics, and would never give a permit back.
            Pace::Follow => (Window::near(cluster.contact.broker_count()), None),
            Pace::Bulk => {
                let leaders = topic.partitions.iter().map(|info| info.leader).collect::<BTreeSet<_>>().len();
                let wide = Window::wide(leaders, topic.partitions.len(), cluster.contact.round_trip())
                    .and_then(|window| {
                        let bytes = (window.fetch_bytes * leaders) as u32;
                        Some((window, Some(self.wide_bytes.clone().try_acquire_many_owned(bytes).ok()?)))
                    });
                wide.unwrap_or((Window::near(leaders), None))
            }
        }
    }

    /// Connects the reader that a topic on all brokers needs.
    pub fn warm(&self, cluster: &Cluster) {
        let brokers = cluster.contact.broker_count();
        let window = Window::wide(brokers, 0, cluster.contact.round_trip()).unwrap_or(Window::near(brokers));
        if let Ok(reader) =
            Reader::new(cluster, Kind { pace: Pace::Bulk, window, isolation: Isolation::default() })
        {
            self.give_back(reader);
        }
    }

    /// The reader used last among those that know the topic, so that the others can fall idle.
    pub fn take(&self, cluster: &Cluster, kind: Kind, topic: &str) -> KafkaResult<Reader> {
        let mut idle = self.idle.lock().unwrap();
        let fitting = idle.iter().enumerate().filter(|(_, (reader, _))| reader.kind == kind);
        match fitting.max_by_key(|(index, (reader, _))| (reader.knows(topic), *index)) {
            Some((index, _)) => Ok(idle.remove(index).0),
            None => {
                drop(idle);
                Reader::new(cluster, kind)
            }
        }
    }

    /// A follower is not kept: its last fetch still waits at the broker, ahead of any new one.
    pub fn give_back(&self, mut reader: Reader) {
        if reader.kind.pace != Pace::Follow && reader.clear() {
            let mut idle = self.idle.lock().unwrap();
            if idle.len() < MOST_IDLE {
                idle.push((reader, Instant::now()));
            }
        }
    }

    /// Keeps the newest reader of each kind.
    pub fn retire_idle(&self) {
        let mut idle = self.idle.lock().unwrap();
        let kinds: Vec<_> = idle.iter().map(|(reader, _)| reader.kind).collect();
        let mut index = 0;
        idle.retain(|(reader, since)| {
            index += 1;
            since.elapsed() < IDLE_LIFE || !kinds[index..].contains(&reader.kind)
        });
    }
}
