//! Patience with Kafka: asking again, asking elsewhere, and noticing that nobody is there.

use std::sync::Mutex;
use std::time::Duration;

use futures_util::{StreamExt, stream::FuturesUnordered};
use secrecy::ExposeSecret;
use tokio::time::{Instant, sleep_until};

use super::Cluster;
use super::failure::About;
use super::ffi::{ErrorCode, KafkaError, KafkaResult};
use crate::domain::error::{Code, Error, Result};
use crate::domain::topic::Broker;

/// After this long without a word from any broker, none counts as reachable.
const SILENCE: Duration = Duration::from_secs(4);
const FIRST_HEDGE: Duration = Duration::from_secs(1);
const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

/// When to try next. librdkafka lets a request to a dead broker wait out its whole timeout, even after
/// another broker has taken over, so a slow attempt gets company rather than being awaited alone.
pub(super) struct Schedule {
    pub next_attempt: Instant,
    hedge: Duration,
    pause: Duration,
}

impl Schedule {
    pub fn new() -> Self {
        Self { next_attempt: Instant::now() + FIRST_HEDGE, hedge: FIRST_HEDGE, pause: FIRST_PAUSE }
    }

    pub fn attempted(&mut self, beside_others: bool) {
        if beside_others {
            self.hedge = (self.hedge * 2).min(SILENCE);
        }
        self.next_attempt = Instant::now() + self.hedge;
    }

    pub fn failed(&mut self) {
        self.next_attempt = self.next_attempt.min(Instant::now() + self.pause);
        self.pause = (self.pause * 2).min(LONGEST_PAUSE);
    }
}

/// Which brokers there are, and when one last answered.
#[derive(Default)]
pub(super) struct Contact(Mutex<ContactState>);

#[derive(Default)]
struct ContactState {
    brokers: Vec<i32>,
    answered_last: Option<i32>,
    heard: Option<Instant>,
    pinged: Option<Instant>,
    /// The quickest answer ever: the distance, without the load of the moment.
    round_trip: Option<Duration>,
    reported_down: bool,
}

impl Contact {
    pub fn was_made(&self) -> bool {
        self.0.lock().unwrap().heard.is_some()
    }

    pub fn is_up(&self) -> bool {
        let state = self.0.lock().unwrap();
        state.heard.is_some() && !state.reported_down
    }

    pub fn round_trip(&self) -> Duration {
        self.0.lock().unwrap().round_trip.unwrap_or_default()
    }

    pub fn broker_count(&self) -> usize {
        self.0.lock().unwrap().brokers.len()
    }

    fn answered(&self, broker: Option<i32>, after: Duration) {
        let mut state = self.0.lock().unwrap();
        state.answered_last = broker;
        state.round_trip = Some(state.round_trip.map_or(after, |quickest| quickest.min(after)));
    }

    pub fn learn(&self, brokers: &[Broker]) {
        self.0.lock().unwrap().brokers = brokers.iter().map(|broker| broker.id).collect();
    }

    /// The broker that answered last, then each of the others; `None` leaves the choice to the library.
    fn broker_for(&self, attempt: u32) -> Option<i32> {
        let state = self.0.lock().unwrap();
        let others = state.brokers.iter().copied().filter(|&id| Some(id) != state.answered_last);
        let order: Vec<_> = state.answered_last.into_iter().chain(others).map(Some).chain([None]).collect();
        order[attempt as usize % order.len()]
    }
}

impl Cluster {
    /// Repeats a look-up that changes nothing until it has an answer. `attempt` is given its number, from 0.
    pub(super) async fn ask<T, F>(&self, about: About<'_>, attempt: impl Fn(u32) -> F) -> Result<T>
    where
        F: Future<Output = KafkaResult<T>>,
    {
        let mut under_way = FuturesUnordered::from_iter([attempt(0)]);
        let (mut schedule, mut attempts, mut last_failure) = (Schedule::new(), 1, None);
        let mut give_up = std::pin::pin!(self.patience());
        loop {
            tokio::select! {
                biased;
                Some(result) = under_way.next() => match result {
                    Err(error) if error.is_passing() => {
                        schedule.failed();
                        last_failure = Some(error);
                    }
                    settled => {
                        self.heard();
                        return settled.map_err(|error| error.explain(about));
                    }
                },
                silence = &mut give_up => return Err(silence.unwrap_or_else(|| timed_out(last_failure).explain(about))),
                () = sleep_until(schedule.next_attempt) => {
                    schedule.attempted(!under_way.is_empty());
                    under_way.push(attempt(attempts));
                    attempts += 1;
                }
            }
        }
    }

    /// For look-ups that every broker can answer.
    pub(super) async fn ask_any_broker<T, F>(&self, attempt: impl Fn(Option<i32>) -> F) -> Result<T>
    where
        F: Future<Output = KafkaResult<T>>,
    {
        let pinned = |number| {
            let broker = self.contact.broker_for(number);
            let (answer, asked) = (attempt(broker), Instant::now());
            async move { answer.await.inspect(|_| self.contact.answered(broker, asked.elapsed())) }
        };
        self.ask(About::Cluster, pinned).await
    }

    /// Ends when a look-up has waited long enough: with an error if no broker is reachable at all.
    pub(super) async fn patience(&self) -> Option<Error> {
        let began = Instant::now();
        let deadline = began + self.timeout;
        let quiet_since = || self.contact.0.lock().unwrap().heard.map_or(began, |heard| heard.max(began));
        sleep_until(deadline.min(began + FIRST_HEDGE.min(self.timeout / 2))).await;
        loop {
            let next_check = deadline.min(quiet_since() + SILENCE).min(Instant::now() + FIRST_HEDGE);
            tokio::join!(self.ping(next_check), sleep_until(next_check));
            let out_of_time = Instant::now() >= deadline;
            if quiet_since().elapsed() >= SILENCE || (out_of_time && quiet_since() == began) {
                return Some(self.unreachable());
            }
            if out_of_time {
                return None;
            }
        }
    }

    /// Tells a slow look-up from a dead cluster. Waiting look-ups share one round a second.
    async fn ping(&self, until: Instant) {
        let brokers = {
            let mut state = self.contact.0.lock().unwrap();
            if state.pinged.is_some_and(|pinged| pinged.elapsed() < FIRST_HEDGE / 2) {
                return;
            }
            state.pinged = Some(Instant::now());
            state.brokers.iter().copied().map(Some).chain([None]).collect::<Vec<_>>()
        };
        let pings =
            brokers.into_iter().map(|broker| Box::pin(self.admin.describe_cluster(broker, self.timeout)));
        if let Ok(Ok((brokers, _))) =
            tokio::time::timeout_at(until, futures_util::future::select_ok(pings)).await
        {
            self.contact.learn(&brokers);
            self.heard();
        }
    }

    pub(super) fn heard(&self) {
        let mut state = self.contact.0.lock().unwrap();
        let first = state.heard.replace(Instant::now()).is_none();
        if std::mem::take(&mut state.reported_down) || first {
            tracing::info!(cluster = self.name(), "connected to Kafka");
        }
    }

    fn unreachable(&self) -> Error {
        let reason = self.last_failure().unwrap_or("no broker answers".into());
        if !std::mem::replace(&mut self.contact.0.lock().unwrap().reported_down, true) {
            tracing::warn!(
                cluster = self.name(),
                brokers = self.properties.get("bootstrap.servers").map(ExposeSecret::expose_secret),
                reason,
                "Kafka is unreachable; requests fail until it answers"
            );
        }
        Code::KafkaUnavailable.because(format!(
            "No broker of cluster `{}` can be reached ({reason}). Check that Kafka is up; `kafspan check` tests \
             the settings.",
            self.name()
        ))
    }
}

pub(super) fn timed_out(last_failure: Option<KafkaError>) -> KafkaError {
    last_failure
        .unwrap_or_else(|| KafkaError::new(ErrorCode::OperationTimedOut, "the broker in charge is silent"))
}
