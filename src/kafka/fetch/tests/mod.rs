//! `FetchState` against a model of a cluster that keeps Kafka's rules, under seeded faults.

mod model;

use std::time::Duration;

use fastrand::Rng;
use kafka_protocol::ResponseError;
use tokio::time::Instant;

use self::model::{Model, Origin};
use super::budget::Memory;
use super::request::Request;
use super::state::{Config, FetchState};
use super::{Content, Purpose, Ticket};
use crate::domain::cursor::Cursor;
use crate::domain::error::Code;
use crate::domain::partition::Isolation;
use crate::kafka::batch::tests::read_all;

const PARTITIONS: usize = 3;
const TIMEOUT: Duration = Duration::from_secs(30);
const ROOMY: Memory = Memory { held: 0, most: usize::MAX, released: 1 << 30 };

/// What a reader makes of one partition's deliveries.
#[derive(Default)]
struct Seen {
    position: i64,
    records: Vec<(i64, Origin)>,
    lost: Vec<std::ops::Range<i64>>,
    failure: Option<Code>,
}

struct Run {
    model: Model,
    state: FetchState,
    config: Config,
    ends: Vec<Option<i64>>,
    seen: Vec<Seen>,
    unanswered: Vec<Request>,
    now: Instant,
    fetches: usize,
}

impl Run {
    /// `range` gives each partition's start and end from the end of its log.
    fn new(model: Model, config: Config, mut range: impl FnMut(i64) -> (i64, Option<i64>)) -> Self {
        let (mut state, mut ends, mut seen) = (FetchState::new(config), Vec::new(), Vec::new());
        for (index, log) in model.logs.iter().enumerate() {
            let (from, to) = range(log.end());
            let mut cursor = Cursor::new(from, to);
            cursor.set_leader_epoch(Some(log.epoch()));
            state.assign(Ticket { index, generation: 1 }, model.topic(), index as i32, cursor);
            ends.push(to);
            seen.push(Seen { position: from, ..Seen::default() });
        }
        Self { model, state, config, ends, seen, unanswered: Vec::new(), now: Instant::now(), fetches: 0 }
    }

    /// Answers one of the requests that wait, in any order. With `faults`, some fail.
    fn step(&mut self, random: &mut Rng, faults: bool) {
        self.now += Duration::from_millis(20);
        self.state.mind_stall(self.now, false, false);
        self.unanswered.extend(self.state.requests(self.now, ROOMY));
        if !self.unanswered.is_empty() {
            let request = self.unanswered.swap_remove(random.usize(..self.unanswered.len()));
            let fails = faults && random.u8(..6) == 0;
            if let Request::Fetch(fetch) = &request {
                let answer = match fails {
                    true => Err(ResponseError::NetworkException.into()),
                    false => Ok(self.model.fetch(fetch, self.config.isolation)),
                };
                self.fetches += 1;
                self.state.on_fetch(fetch, answer, self.now);
            }
            for (ticket, finding) in self.model.look_up(&request) {
                let finding = if fails { Err(Code::KafkaTimeout.because("silent")) } else { Ok(finding) };
                self.state.on_finding(ticket, finding, self.now);
            }
        }
        for delivery in std::mem::take(&mut self.state.deliveries) {
            let (seen, end) =
                (&mut self.seen[delivery.ticket.index], self.ends[delivery.ticket.index].unwrap_or(i64::MAX));
            assert_eq!(seen.failure, None, "a failure is a partition's last delivery");
            match delivery.content {
                Content::Batches(batches) => {
                    let records = batches.into_iter().flat_map(|batch| read_all(batch, usize::MAX).unwrap());
                    let wanted = records.filter(|record| (seen.position..end).contains(&record.0));
                    seen.records.extend(wanted.map(|record| (record.0, record.1.unwrap())));
                    assert!(delivery.next >= seen.position);
                }
                Content::Lost(offsets) => {
                    seen.records.retain(|(offset, _)| !offsets.contains(offset) || delivery.next > *offset);
                    seen.lost.push(offsets);
                }
                Content::Failed(error) => seen.failure = Some(error.code),
            }
            seen.position = delivery.next;
        }
    }

    fn run_for(&mut self, duration: Duration, random: &mut Rng) {
        let until = self.now + duration;
        while self.now < until
            && self.seen.iter().zip(&self.ends).any(|(seen, end)| end.is_none_or(|end| seen.position < end))
        {
            self.step(random, false);
        }
    }
}

fn config(purpose: Purpose, random: &mut Rng) -> Config {
    let isolation = if random.bool() { Isolation::ReadCommitted } else { Isolation::ReadUncommitted };
    let [fetch_max_bytes, partition_max_bytes] =
        [(); 2].map(|()| *random.choice(&[1, 150, 400, usize::MAX]).unwrap());
    Config { purpose, isolation, timeout: TIMEOUT, fetch_max_bytes, partition_max_bytes }
}

fn for_each_seed(check: impl Fn(&mut Rng)) {
    for seed in 0..300 {
        let outcome =
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| check(&mut Rng::with_seed(seed))));
        assert!(outcome.is_ok(), "with seed {seed}");
    }
}

#[test]
fn a_range_gives_the_records_of_its_plan_or_lists_them_as_lost_and_never_others() {
    for_each_seed(|random| {
        let (model, config) = (Model::new(PARTITIONS, random), config(Purpose::Range, random));
        let planned: Vec<_> = model.logs.iter().map(|log| log.records(config.isolation)).collect();
        let mut run =
            Run::new(model, config, |end| (random.i64(0..=end / 2), Some(random.i64(end / 2..=end))));
        let starts: Vec<_> = run.seen.iter().map(|seen| seen.position).collect();
        let loses = random.bool();
        for _ in 0..60 {
            run.model.churn(random, loses);
            run.step(random, true);
        }
        run.run_for(TIMEOUT / 2, random);

        for (((seen, planned), from), to) in run.seen.iter().zip(planned).zip(starts).zip(&run.ends) {
            assert!(seen.failure.is_none() && Some(seen.position) >= *to && (loses || seen.lost.is_empty()));
            let is_due = |offset: &i64| {
                (from..to.unwrap()).contains(offset) && !seen.lost.iter().any(|it| it.contains(offset))
            };
            assert_eq!(
                seen.records,
                Vec::from_iter(planned.into_iter().filter(|(offset, _)| is_due(offset)))
            );
        }
    });
}

#[test]
fn a_follower_that_drops_what_is_reported_truncated_ends_with_the_log_as_it_is() {
    for_each_seed(|random| {
        let (model, config) = (Model::new(PARTITIONS, random), config(Purpose::Follow, random));
        let mut run = Run::new(model, config, |_| (0, None));
        for _ in 0..100 {
            run.model.churn(random, true);
            run.step(random, true);
        }
        run.run_for(Duration::from_secs(12), random);

        for (seen, log) in run.seen.iter().zip(&run.model.logs) {
            assert_eq!((seen.failure, seen.position), (None, log.end()));
            let kept: Vec<_> =
                seen.records.iter().copied().filter(|(offset, _)| *offset >= log.start).collect();
            assert_eq!(kept, log.records(config.isolation));
        }
    });
}

#[test]
fn a_follower_with_an_end_gives_no_record_of_a_later_log_without_reporting_the_loss() {
    for_each_seed(|random| {
        let (model, config) = (Model::new(PARTITIONS, random), config(Purpose::Follow, random));
        let planned: Vec<_> = model.logs.iter().map(|log| log.records(config.isolation)).collect();
        let mut run = Run::new(model, config, |end| (0, Some(end)));
        while run.seen.iter().any(|seen| seen.position == 0) {
            run.step(random, false);
        }
        for _ in 0..60 {
            run.model.churn(random, true);
            run.step(random, true);
        }
        for (seen, planned) in run.seen.iter().zip(planned) {
            assert!(!seen.lost.is_empty() || planned.starts_with(&seen.records));
        }
    });
}

#[test]
fn a_wrong_base_offset_fails_the_read_before_any_record_is_skipped_or_misplaced() {
    for_each_seed(|random| {
        let mut model = Model::without_gaps(random);
        let (planned, end) = (model.logs[0].records(Isolation::ReadUncommitted), model.logs[0].end());
        model.logs[0].shift_a_batch(random);
        let config =
            Config { fetch_max_bytes: 400, partition_max_bytes: 400, ..config(Purpose::Range, random) };
        let mut run =
            Run::new(model, Config { isolation: Isolation::ReadUncommitted, ..config }, |_| (0, Some(end)));
        run.run_for(TIMEOUT / 2, random);
        assert_eq!(run.seen[0].failure, Some(Code::CorruptRecord));
        assert!(planned.starts_with(&run.seen[0].records));
    });
}

#[test]
fn a_broker_that_withholds_its_records_is_asked_gently_and_ends_in_a_timeout() {
    let random = &mut Rng::with_seed(0);
    for (throttle, patience) in [(Duration::ZERO, TIMEOUT), (Duration::from_secs(7), 10 * TIMEOUT)] {
        let model = Model { withholds: Some(throttle), ..Model::without_gaps(random) };
        let mut run = Run::new(model, config(Purpose::Range, random), |end| (0, Some(end)));
        run.run_for(patience - Duration::from_secs(1), random);
        assert!(run.seen[0].failure.is_none() && run.fetches < 70, "{} fetches", run.fetches);
        run.run_for(Duration::from_secs(2), random);
        assert_eq!(run.seen[0].failure, Some(Code::KafkaTimeout));
    }
}

#[test]
fn nothing_is_fetched_while_the_reader_has_its_fill() {
    let random = &mut Rng::with_seed(0);
    let config = Config { fetch_max_bytes: usize::MAX, ..config(Purpose::Follow, random) };
    let mut run = Run::new(Model::new(PARTITIONS, random), config, |_| (0, None));
    assert!(run.state.requests(run.now, Memory { held: 8 << 20, ..ROOMY }).is_empty());
    assert!(!run.state.requests(run.now, Memory { held: 1 << 20, ..ROOMY }).is_empty());
}
