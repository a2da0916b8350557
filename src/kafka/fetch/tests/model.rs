//! One topic on two brokers, with Kafka's rules for fetches, transactions and leader epochs.

use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::fetch_response::{AbortedTransaction, PartitionData};

use crate::domain::partition::Isolation;
use crate::domain::topic::{self, PartitionInfo, Topic};
use crate::kafka::batch::tests::{Head, written};
use crate::kafka::fetch::Ticket;
use crate::kafka::fetch::request::{Fetch, Fetched, Finding, Request, Wanted};
use crate::kafka::offsets::EpochEnd;

/// Tells a record from another at the same offset. It travels as the timestamp.
pub type Origin = i64;

pub struct Model {
    pub logs: Vec<Log>,
    /// Answers with no records, and with this throttle time.
    pub withholds: Option<Duration>,
}

#[derive(Default)]
pub struct Log {
    pub start: i64,
    leader: i32,
    /// Where each epoch began.
    epochs: Vec<i64>,
    batches: Vec<Stored>,
    has_gaps: bool,
}

struct Stored {
    head: Head,
    records: Vec<(i64, Origin)>,
    /// The offsets of its transaction, if that was aborted, up to the marker.
    aborted: Option<(i64, i64)>,
    /// A place where no transaction is open, so that the log may be cut there.
    is_settled_after: bool,
}

impl Model {
    pub fn new(partitions: usize, random: &mut Rng) -> Self {
        Self { logs: (0..partitions).map(|_| Log::new(true, random)).collect(), withholds: None }
    }

    pub fn without_gaps(random: &mut Rng) -> Self {
        Self { logs: vec![Log::new(false, random)], withholds: None }
    }

    pub fn topic(&self) -> Arc<Topic> {
        let info = |(log, partition): (&Log, _)| PartitionInfo {
            partition,
            leader: Some(log.leader),
            leader_epoch: Some(log.epoch()),
            replicas: Vec::new(),
            in_sync: Vec::new(),
        };
        Arc::new(Topic {
            name: "orders".into(),
            id: "id".into(),
            partitions: self.logs.iter().zip(0..).map(info).collect(),
        })
    }

    /// Now and then a log grows or gets a new leader. If it `loses`, it may also be trimmed or cut.
    pub fn churn(&mut self, random: &mut Rng, loses: bool) {
        let index = random.usize(..self.logs.len());
        let log = &mut self.logs[index];
        match random.u8(..20) {
            0..3 => log.grow(random),
            3 => log.elect(),
            4 if loses => log.start = random.i64(log.start..=log.end()),
            5 if loses => {
                let settled = log
                    .batches
                    .iter()
                    .enumerate()
                    .filter(|(_, it)| it.is_settled_after && it.head.last_offset >= log.start);
                let Some((last, _)) = random.choice(settled.collect::<Vec<_>>()) else { return };
                log.batches.truncate(last + 1);
                let end = log.end();
                log.epochs.iter_mut().for_each(|began| *began = end.min(*began));
                log.elect();
                (0..random.u8(..8)).for_each(|_| log.grow(random));
            }
            _ => {}
        }
    }

    pub fn look_up(&self, request: &Request) -> Vec<(Ticket, Finding)> {
        let log = |ticket: &Ticket| &self.logs[ticket.index];
        match request {
            Request::Fetch(_) => Vec::new(),
            Request::Leaders(asked) => {
                asked.iter().map(|(ticket, _)| (*ticket, Finding::Topic(self.topic()))).collect()
            }
            Request::Logs(asked) => {
                asked.iter().map(|(ticket, _)| (*ticket, Finding::Log(log(ticket).extent()))).collect()
            }
            Request::EpochEnds(asked) => asked
                .iter()
                .map(|(ticket, _, epoch)| (*ticket, Finding::EpochEnd(log(ticket).epoch_end(*epoch))))
                .collect(),
        }
    }

    pub fn fetch(&self, fetch: &Fetch, isolation: Isolation) -> Fetched {
        let mut room = if self.withholds.is_some() { 0 } else { fetch.max_bytes };
        let answer = |wanted: &Wanted| {
            // The first batch of an answer comes whole (KIP-74).
            let (most, is_first) = (room.min(wanted.max_bytes), room == fetch.max_bytes);
            let data = self.logs[wanted.ticket.index].read(fetch.broker, wanted, most, is_first, isolation);
            room = room.saturating_sub(data.records.as_ref().map_or(0, |records| records.len()));
            Some(data)
        };
        let partitions = fetch.partitions.iter().map(answer).collect();
        Fetched { partitions, throttle: self.withholds.unwrap_or_default(), timing: Default::default() }
    }
}

impl Log {
    fn new(has_gaps: bool, random: &mut Rng) -> Self {
        let mut log = Self { epochs: vec![0], leader: random.i32(0..2), has_gaps, ..Self::default() };
        (0..random.u8(4..10)).for_each(|_| log.grow(random));
        log
    }

    pub fn end(&self) -> i64 {
        self.batches.last().map_or(0, |batch| batch.head.last_offset + 1)
    }

    pub fn epoch(&self) -> i32 {
        self.epochs.len() as i32 - 1
    }

    pub fn records(&self, isolation: Isolation) -> Vec<(i64, Origin)> {
        let is_visible = |it: &&Stored| {
            !it.head.is_control && (it.aborted.is_none() || isolation == Isolation::ReadUncommitted)
        };
        let records = self.batches.iter().filter(is_visible).flat_map(|batch| batch.records.clone());
        records.filter(|(offset, _)| *offset >= self.start).collect()
    }

    /// Damages the base offset of a batch that is neither the first nor the last.
    pub fn shift_a_batch(&mut self, random: &mut Rng) {
        let index = random.usize(1..self.batches.len() - 1);
        let batch = &mut self.batches[index];
        let by = *random.choice(&[65_536, 3, 1, -1, -batch.head.base_offset]).unwrap();
        (batch.head.base_offset, batch.head.last_offset) =
            (batch.head.base_offset + by, batch.head.last_offset + by);
        batch.records.iter_mut().for_each(|record| record.0 += by);
    }

    fn elect(&mut self) {
        self.leader = 1 - self.leader;
        self.epochs.push(self.end());
    }

    /// Adds plain batches, and interleaved ones of two producers, each of which then commits or aborts.
    fn grow(&mut self, random: &mut Rng) {
        let first = self.batches.len();
        (0..random.u8(1..5))
            .for_each(|_| self.append(*random.choice(&[None, Some(1), Some(2)]).unwrap(), None, random));
        for producer in [1, 2] {
            let is_its = |batch: &Stored| batch.head.transactional_producer == Some(producer);
            let Some(began) =
                self.batches[first..].iter().find(|it| is_its(it)).map(|it| it.head.base_offset)
            else {
                continue;
            };
            let aborts = random.bool();
            self.append(Some(producer), Some(aborts), random);
            let aborted = aborts.then_some((began, self.end() - 1));
            self.batches[first..]
                .iter_mut()
                .filter(|it| is_its(it))
                .for_each(|batch| batch.aborted = aborted);
        }
        self.batches.last_mut().unwrap().is_settled_after = true;
    }

    fn append(&mut self, transactional_producer: Option<i64>, aborts: Option<bool>, random: &mut Rng) {
        let base_offset =
            self.end() + if self.has_gaps && random.u8(..5) == 0 { random.i64(1..4) } else { 0 };
        let last_offset = base_offset + if aborts.is_some() { 0 } else { random.i64(0..4) };
        let is_kept = |_: &i64| !self.has_gaps || aborts.is_some() || random.u8(..5) > 0;
        let offsets: Vec<_> = (base_offset..=last_offset).filter(is_kept).collect();
        let records = offsets.into_iter().map(|offset| (offset, random.i64(0..1 << 40))).collect();
        let head = Head {
            base_offset,
            last_offset,
            transactional_producer,
            is_control: aborts.is_some(),
            ..Head::default()
        };
        self.batches.push(Stored { head, records, aborted: None, is_settled_after: false });
    }

    fn extent(&self) -> topic::Log {
        topic::Log { leader_epoch: Some(self.epoch()), ..topic::Log::new(self.start, self.end(), self.end()) }
    }

    fn epoch_end(&self, epoch: i32) -> EpochEnd {
        let offset = self.epochs.get(epoch as usize + 1).copied().unwrap_or(self.end());
        EpochEnd { offset: Some(offset), as_of: Some(self.epoch()) }
    }

    fn read(
        &self,
        broker: i32,
        wanted: &Wanted,
        most: usize,
        is_first: bool,
        isolation: Isolation,
    ) -> PartitionData {
        let data = PartitionData::default();
        if wanted.leader_epoch != Some(self.epoch()) || broker != self.leader {
            return data.with_error_code(ResponseError::FencedLeaderEpoch.code());
        } else if !(self.start..=self.end()).contains(&wanted.offset) {
            return data.with_error_code(ResponseError::OffsetOutOfRange.code());
        }
        let served = self.batches.iter().skip_while(|batch| batch.head.last_offset < wanted.offset);
        let batches: Vec<_> = served.clone().map(Stored::bytes).collect();
        let mut records = batches.concat();
        records.truncate(most.max(batches.first().filter(|_| is_first).map_or(0, Vec::len)));
        let aborted = served.filter(|batch| batch.head.is_control).filter_map(|marker| {
            let producer =
                AbortedTransaction::default().with_producer_id(marker.head.transactional_producer?.into());
            Some(producer.with_first_offset(marker.aborted?.0))
        });
        data.with_log_start_offset(self.start)
            .with_high_watermark(self.end())
            .with_last_stable_offset(self.end())
            .with_aborted_transactions((isolation == Isolation::ReadCommitted).then(|| aborted.collect()))
            .with_records(Some(records.into()))
    }
}

impl Stored {
    fn bytes(&self) -> Vec<u8> {
        let key = self.head.is_control.then(|| vec![0, 0, 0, self.aborted.is_none().into()]);
        let record =
            |&(offset, origin): &(i64, Origin)| (offset, Some(origin), key.clone(), None, Vec::new());
        written(self.head, &self.records.iter().map(record).collect::<Vec<_>>())
    }
}
