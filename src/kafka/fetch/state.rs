//! The fetch loop as a state machine, from answers to requests. It does no I/O and reads no clock.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::budget::Memory;
use super::partition::{Need, Partition};
use super::request::{Fetch, Fetched, Finding, Request, Wanted};
use super::sizing::{self, FIRST_BYTES, LEAST_BYTES, Link, Shape};
use super::stall::Stall;
use super::{Delivery, Purpose, Ticket};
use crate::domain::cursor::Cursor;
use crate::domain::error::{Code, Result};
use crate::domain::partition::Isolation;
use crate::domain::topic::Topic;
use crate::kafka::batch::PREFIX_BYTES;
use crate::kafka::error::{KafkaError, KafkaResult};
use crate::kafka::routing::Backoff;

/// A broker works on one request of a connection at a time, so a second keeps it busy while the first travels.
const FETCHES_PER_BROKER: usize = 2;
/// Holds a batch of most producers.
const PROBE_BYTES: usize = 64 << 10;

#[derive(Clone, Copy)]
pub struct Config {
    pub purpose: Purpose,
    pub isolation: Isolation,
    pub timeout: Duration,
    pub fetch_max_bytes: usize,
    pub partition_max_bytes: usize,
}

struct Source {
    link: Link,
    in_flight: usize,
    /// The partition to name first. Only the first is sure to get a batch (KIP-74), so they take turns.
    turn: usize,
    last_asked: Option<Instant>,
    rest_until: Option<Instant>,
    backoff: Backoff,
}

pub struct FetchState {
    config: Config,
    partitions: Vec<Partition>,
    /// By broker.
    sources: BTreeMap<i32, Source>,
    shape: Shape,
    stall: Stall,
    pub deliveries: Vec<Delivery>,
}

impl FetchState {
    pub fn new(config: Config) -> Self {
        let (shape, stall) = Default::default();
        Self {
            config,
            partitions: Vec::new(),
            sources: BTreeMap::new(),
            shape,
            stall,
            deliveries: Vec::new(),
        }
    }

    pub fn assign(&mut self, ticket: Ticket, topic: Arc<Topic>, partition: i32, cursor: Cursor) {
        let mut assigned = Partition::new(ticket, topic, partition, cursor, self.config.purpose);
        match self.partitions.get_mut(ticket.index) {
            Some(earlier) => {
                assigned.succeed(earlier);
                *earlier = assigned;
            }
            None => self.partitions.push(assigned),
        }
    }

    pub fn set_end(&mut self, index: usize, end: i64) {
        self.partitions[index].end = Some(end);
    }

    /// All that can be asked now. Each request must be answered, by `on_finding` for each of its partitions or by
    /// `on_fetch`.
    pub fn requests(&mut self, now: Instant, memory: Memory) -> Vec<Request> {
        let (mut leaders, mut epochs, mut logs) = (Vec::new(), Vec::new(), Vec::new());
        let mut fetchable: BTreeMap<i32, Vec<usize>> = BTreeMap::new();
        for partition in &mut self.partitions {
            let (Some(need), ticket) = (partition.need(now), partition.ticket) else { continue };
            match need {
                Need::Leader => leaders.push((ticket, partition.topic.clone())),
                Need::Validation => {
                    epochs.extend(partition.leader_epoch().map(|it| (ticket, partition.at.clone(), it)))
                }
                Need::Log => logs.push((ticket, partition.at.clone())),
                Need::Fetch { broker } => fetchable.entry(broker).or_default().push(ticket.index),
            }
            partition.is_in_flight = !matches!(need, Need::Fetch { .. });
        }
        let mut requests: Vec<_> =
            self.fetches(fetchable, now, memory).into_iter().map(Request::Fetch).collect();
        requests.extend((!leaders.is_empty()).then_some(Request::Leaders(leaders)));
        requests.extend((!epochs.is_empty()).then_some(Request::EpochEnds(epochs)));
        requests.extend((!logs.is_empty()).then_some(Request::Logs(logs)));
        requests
    }

    fn fetches(&mut self, fetchable: BTreeMap<i32, Vec<usize>>, now: Instant, memory: Memory) -> Vec<Fetch> {
        // A probe's reader is sure to want a batch of each partition.
        let first_bytes = if self.config.purpose == Purpose::Probe { 4 * FIRST_BYTES } else { FIRST_BYTES };
        for &broker in fetchable.keys() {
            self.sources.entry(broker).or_insert_with(|| Source {
                link: Link::new(first_bytes),
                in_flight: 0,
                turn: 0,
                last_asked: None,
                rest_until: None,
                backoff: Backoff::default(),
            });
        }
        let window = sizing::window(
            self.sources.values().map(|source| &source.link),
            first_bytes,
            &self.shape,
            memory,
        );
        let busy =
            self.sources.iter().filter(|(broker, it)| it.in_flight > 0 || fetchable.contains_key(broker));
        let share = (window / busy.count().max(1)).max(LEAST_BYTES);
        let (mut fetchable, mut held, mut fetches) = (Vec::from_iter(fetchable), memory.held, Vec::new());
        for (broker, indexes) in &mut fetchable {
            let first = indexes.partition_point(|&index| index < self.sources[broker].turn);
            indexes.rotate_left(first);
        }
        for _ in 0..FETCHES_PER_BROKER {
            // When memory is short, the broker that has waited longest goes first.
            fetchable.sort_by_key(|(broker, _)| self.sources[broker].last_asked);
            for (broker, indexes) in fetchable.iter_mut().filter(|(_, indexes)| !indexes.is_empty()) {
                let source = &self.sources[broker];
                if source.in_flight >= FETCHES_PER_BROKER
                    || source.rest_until.is_some_and(|until| now < until)
                {
                    continue;
                }
                let waits = indexes.iter().all(|&index| self.is_at_log_end(index));
                let wanted = if waits { FIRST_BYTES } else { source.link.bytes() };
                let (wanted, room) = (wanted.min(share), window.saturating_sub(held));
                if held > 0 && room < wanted.min(window / 3).max(1) {
                    continue;
                }
                let next_batch = self.partitions[indexes[0]].announced.map(|(_, length)| length);
                let max_bytes = sizing::in_whole_batches(wanted.min(room.max(LEAST_BYTES)), next_batch);
                let max_bytes = max_bytes.min(self.config.fetch_max_bytes);
                held += if waits { 0 } else { max_bytes };
                fetches.push(self.fetch(*broker, indexes, max_bytes, waits, now));
            }
        }
        fetches
    }

    fn is_at_log_end(&self, index: usize) -> bool {
        self.partitions[index].backlog(self.config.isolation) == Some(0)
    }

    /// Takes partitions off `indexes` until they are likely to fill it twice, since naming one costs both sides.
    /// A follower names all: one that was left out would miss the wait for new records.
    fn fetch(
        &mut self,
        broker: i32,
        indexes: &mut Vec<usize>,
        max_bytes: usize,
        waits: bool,
        now: Instant,
    ) -> Fetch {
        let (Config { purpose, isolation, partition_max_bytes, .. }, shape) = (self.config, &self.shape);
        let (mut partitions, mut likely_bytes) = (Vec::new(), 0_usize);
        for &index in &*indexes {
            if likely_bytes / 2 >= max_bytes && purpose != Purpose::Follow {
                break;
            }
            let partition = &mut self.partitions[index];
            let backlog = partition.backlog(isolation).filter(|&offsets| offsets > 0);
            let likely = backlog.and_then(|offsets| shape.bytes_of(offsets));
            let mut most = likely.filter(|_| partition.end.is_some()).unwrap_or(usize::MAX);
            if purpose == Purpose::Probe {
                most = most.min(PROBE_BYTES << partition.barren_answers.min(10));
            }
            // With the start of the batch after it, by which its offset is checked.
            let next_batch = partition.announced.map_or(0, |(_, length)| length + PREFIX_BYTES);
            let most = most.max(next_batch).min(partition_max_bytes);
            likely_bytes = likely_bytes.saturating_add(likely.unwrap_or(0).min(most));
            partition.is_in_flight = true;
            partitions.push(Wanted {
                ticket: partition.ticket,
                at: partition.at.clone(),
                topic_id: partition.topic_id,
                offset: partition.fetch_offset(),
                leader_epoch: partition.current_epoch,
                max_bytes: most.min(max_bytes),
            });
        }
        indexes.drain(..partitions.len());
        let source = self.sources.get_mut(&broker).expect("it was added with its partitions");
        (source.in_flight, source.last_asked) = (source.in_flight + 1, Some(now));
        Fetch { broker, max_bytes, waits, partitions }
    }

    pub fn on_fetch(&mut self, fetch: &Fetch, answer: KafkaResult<Fetched>, now: Instant) {
        let source = self.sources.get_mut(&fetch.broker).expect("it was asked");
        source.in_flight -= 1;
        source.turn = fetch.partitions[0].ticket.index + 1;
        let (mut answers, failure, throttle) = match answer {
            Ok(fetched) => {
                if !fetch.waits {
                    source.link.measure(fetched.bytes(), fetched.timing);
                }
                (fetched.partitions.into_iter(), None, fetched.throttle)
            }
            Err(error) => (Vec::new().into_iter(), Some(error), Duration::ZERO),
        };
        let (mut advanced, mut learnt) = (false, false);
        for wanted in &fetch.partitions {
            let data = answers.next().flatten();
            let Some(partition) = answered(&mut self.partitions, wanted.ticket) else { continue };
            let (before, out) =
                ((partition.offset, partition.log, partition.need(now)), &mut self.deliveries);
            let outcome = match (data, &failure) {
                (Some(data), _) => {
                    partition.on_fetched(data, self.config.isolation, &mut self.shape, now, out)
                }
                (None, Some(error)) => partition.on_error(error.clone(), now, out),
                (None, None) if throttle.is_zero() => partition.on_error(KafkaError::left_out(), now, out),
                (None, None) => Ok(()),
            };
            if let Err(error) = outcome {
                self.stall.last_failure = Some(error.to_string());
            }
            learnt |= before.1.is_none()
                || before.2 != partition.need(now)
                || wanted.offset != partition.fetch_offset();
            if partition.offset != before.0 {
                (advanced, source.turn) = (true, wanted.ticket.index + 1);
            }
        }
        if advanced {
            (self.stall, source.backoff) = Default::default();
        } else if !fetch.waits && !learnt {
            // Records are there and did not come. Asking again at once would only load the broker.
            source.rest_until = source.rest_until.max(Some(now + source.backoff.next()));
        }
        if failure.is_some() || !throttle.is_zero() {
            source.link.shrink();
        }
        if failure.is_none() {
            self.stall.outage = None;
        }
        // The broker ignores the connection for this long, and would only throttle another (KIP-219).
        if !throttle.is_zero() {
            source.rest_until = source.rest_until.max(Some(now + throttle));
            self.stall.throttled_until = self.stall.throttled_until.max(source.rest_until);
        }
    }

    pub fn on_finding(&mut self, ticket: Ticket, finding: Result<Finding>, now: Instant) {
        let Some(partition) = answered(&mut self.partitions, ticket) else { return };
        match finding {
            Ok(Finding::Topic(topic)) => partition.on_metadata(&topic, now),
            Ok(Finding::EpochEnd(end)) => partition.on_epoch_end(end, now, &mut self.deliveries),
            Ok(Finding::Log(log)) => partition.on_log(log, now, &mut self.deliveries),
            // Its metadata then tells whether it was deleted.
            Err(error) if error.code == Code::TopicNotFound => partition.retry(now),
            Err(error) if error.is_outage() => {
                partition.retry(now);
                self.stall.outage = Some(error);
            }
            Err(error) => partition.fail(error, &mut self.deliveries),
        }
    }

    /// Fails the partitions that are owed once nothing has come for the broker timeout. Silence is never taken for
    /// the end. Time does not count while the reader `has_unread` batches, and it does not run out while an answer
    /// `is_arriving`, however slowly.
    pub fn mind_stall(&mut self, now: Instant, has_unread: bool, is_arriving: bool) {
        if has_unread || !self.partitions.iter().any(Partition::is_owed) {
            self.stall.since = None;
            return;
        }
        self.stall.since.get_or_insert(now);
        if is_arriving || self.stall.deadline(self.config).is_some_and(|deadline| now < deadline) {
            return;
        }
        let stall = std::mem::take(&mut self.stall);
        for partition in self.partitions.iter_mut().filter(|partition| partition.is_owed()) {
            stall.give_up(partition, self.config, &mut self.deliveries);
        }
    }

    /// When there may be something new to do although nothing has come.
    pub fn wake_at(&self, now: Instant) -> Option<Instant> {
        let retries = self.partitions.iter().filter_map(|partition| partition.retry_at);
        let rests = self.sources.values().filter_map(|source| source.rest_until);
        retries.chain(rests).chain(self.stall.deadline(self.config)).filter(|&at| at > now).min()
    }
}

/// The partition that a request was for, unless it has been assigned again since.
fn answered(partitions: &mut [Partition], ticket: Ticket) -> Option<&mut Partition> {
    let partition = Some(&mut partitions[ticket.index]).filter(|partition| partition.ticket == ticket)?;
    partition.is_in_flight = false;
    Some(partition)
}
