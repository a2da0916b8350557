//! Connected readers kept between reads: connecting takes longer than a small read does.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::Cluster;
use super::ffi::KafkaResult;
use super::properties::Pace;
use super::reader::Reader;
use crate::domain::partition::Isolation;

const MOST_IDLE: usize = 32;
const IDLE_LIFE: Duration = Duration::from_secs(20);

#[derive(Default)]
pub(super) struct Pool(Mutex<Vec<(Reader, Instant)>>);

impl Pool {
    pub fn warm(&self, cluster: &Cluster) {
        if let Ok(reader) = Reader::new(cluster, Pace::Bulk, Isolation::ReadCommitted) {
            self.give_back(reader);
        }
    }

    /// The reader used last among those that know the topic, so that the others can fall idle.
    pub fn take(
        &self,
        cluster: &Cluster,
        pace: Pace,
        isolation: Isolation,
        topic: &str,
    ) -> KafkaResult<Reader> {
        let mut idle = self.0.lock().unwrap();
        let fitting = idle.iter().enumerate().filter(|(_, (reader, _))| reader.kind == (pace, isolation));
        match fitting.max_by_key(|(index, (reader, _))| (reader.knows(topic), *index)) {
            Some((index, _)) => Ok(idle.remove(index).0),
            None => {
                drop(idle);
                Reader::new(cluster, pace, isolation)
            }
        }
    }

    /// A follower is not kept: its last fetch still waits at the broker, ahead of any new one.
    pub fn give_back(&self, mut reader: Reader) {
        if reader.kind.0 != Pace::Follow && reader.clear() {
            let mut idle = self.0.lock().unwrap();
            if idle.len() < MOST_IDLE {
                idle.push((reader, Instant::now()));
            }
        }
    }

    /// Keeps the newest reader of each kind.
    pub fn retire_idle(&self) {
        let mut idle = self.0.lock().unwrap();
        let kinds: Vec<_> = idle.iter().map(|(reader, _)| reader.kind).collect();
        let mut index = 0;
        idle.retain(|(reader, since)| {
            index += 1;
            since.elapsed() < IDLE_LIFE || !kinds[index..].contains(&reader.kind)
        });
    }
}
