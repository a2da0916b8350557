//! Connected readers kept between reads: connecting takes longer than a small read does.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::Cluster;
use super::ffi::KafkaResult;
use super::properties::Pace;
use super::reader::Reader;
use crate::domain::partition::Isolation;

const MOST_IDLE: usize = 32;
const IDLE_LIFE: Duration = Duration::from_secs(20);
/// A broker gets one fetch at a time, so from this far away small ones would leave a reader waiting.
const DISTANT: Duration = Duration::from_millis(5);
/// What a distant read fetches at once, from all brokers together. It holds up to three times that.
const WIDE_MEBIBYTES: usize = 12;
const MOST_WIDE_READS: usize = 2;

pub(super) struct Pool {
    idle: Mutex<Vec<(Reader, Instant)>>,
    wide_turns: Arc<Semaphore>,
}

impl Default for Pool {
    fn default() -> Self {
        Self { idle: Mutex::default(), wide_turns: Arc::new(Semaphore::new(MOST_WIDE_READS)) }
    }
}

impl Pool {
    /// Widens a bulk read's fetches if the brokers are distant, for as long as it holds the permit.
    pub fn widen(&self, cluster: &Cluster, pace: Pace) -> (Pace, Option<OwnedSemaphorePermit>) {
        let share = WIDE_MEBIBYTES / cluster.contact.broker_count().max(1);
        let is_worthwhile = pace == Pace::Bulk && share > 1 && cluster.contact.round_trip() >= DISTANT;
        let turn = is_worthwhile.then(|| self.wide_turns.clone().try_acquire_owned().ok()).flatten();
        (if turn.is_some() { Pace::Distant(share) } else { pace }, turn)
    }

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
        let mut idle = self.idle.lock().unwrap();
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
