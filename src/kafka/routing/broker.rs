//! One broker's connections, and whether it answers.
//!
//! A broker serves one request of a connection at a time. So look-ups share a few connections, and a fetch, which
//! may wait or be throttled, has one to itself.

use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use kafka_protocol::protocol::Request;
use tokio::runtime::Handle;
use tokio::time::Instant;

use super::Backoff;
use crate::kafka::connection::{Connection, Dialer, LastHeard, Limits};
use crate::kafka::error::{KafkaError, KafkaResult, Kind, Obstacle};

/// However slow the broker and however many the callers.
const MOST_SHARED: usize = 3;
const MOST_SPARE: usize = 32;
const IDLE_LIFE: Duration = Duration::from_secs(20);
/// A few connections are kept for longer, but not until a load balancer forgets them without a word.
const KEPT_WARM: usize = 2;
const WARM_LIFE: Duration = Duration::from_secs(180);
/// The metadata of a million partitions fits.
const LARGEST_ANSWER: usize = 128 << 20;

pub struct Broker {
    pub address: String,
    dialer: Arc<Dialer>,
    /// Owns every socket, whichever runtime asks.
    runtime: Handle,
    timeout: Duration,
    heard: LastHeard,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    shared: Vec<Arc<Connection>>,
    dialing: Option<Shared<BoxFuture<'static, KafkaResult<Arc<Connection>>>>>,
    spare: Vec<Connection>,
    /// Why the last connection could not be made, and when to try the next. Gone once the broker answers.
    failure: Option<(KafkaError, Instant)>,
    backoff: Backoff,
    /// When a look-up last found it silent.
    suspected: Option<Instant>,
    /// A moving average of how long look-ups take.
    round_trip: Duration,
}

/// From the best choice for a request that any broker can answer, to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Health {
    Connected,
    Untried,
    Failed { retry_at: Instant },
    Silent { since: Instant },
}

impl Broker {
    pub fn new(address: String, dialer: Arc<Dialer>, runtime: Handle, timeout: Duration) -> Arc<Self> {
        Arc::new(Self { address, dialer, runtime, timeout, heard: Arc::default(), state: Mutex::default() })
    }

    /// Sends one look-up, in the highest of `versions` that the broker has.
    pub async fn call<R: Request>(
        self: &Arc<Self>,
        versions: RangeInclusive<i16>,
        request: impl FnOnce(i16) -> R,
    ) -> KafkaResult<R::Response> {
        let connection = self.shared_connection().await?;
        let (version, asked) = (connection.version::<R>(versions)?, Instant::now());
        let answer = connection.send(&request(version), version, self.limits())?.answer().await?;
        let mut state = self.answered();
        state.round_trip = (state.round_trip * 3 + asked.elapsed()) / 4;
        Ok(answer)
    }

    pub async fn version<R: Request>(self: &Arc<Self>, versions: RangeInclusive<i16>) -> KafkaResult<i16> {
        self.shared_connection().await?.version::<R>(versions)
    }

    pub fn limits(&self) -> Limits {
        Limits { silence: self.timeout, frame_bytes: LARGEST_ANSWER }
    }

    /// The least busy one. While all are busy, one more is made on the side.
    async fn shared_connection(self: &Arc<Self>) -> KafkaResult<Arc<Connection>> {
        let dialing = {
            let mut state = self.state();
            state.shared.retain(|connection| connection.is_usable());
            let best = state.shared.iter().min_by_key(|connection| connection.unanswered()).cloned();
            let wants_more =
                best.as_ref().is_none_or(|best| best.unanswered() > 0) && state.shared.len() < MOST_SHARED;
            if wants_more && state.dialing.is_none() {
                // On a task, so that a slow login is not begun anew by each caller that gives up.
                let task = self.runtime.spawn(self.clone().dial_shared());
                let stopped = |_| Err(KafkaError::connect(Obstacle::Unreachable, "the service is stopping"));
                state.dialing = Some(task.map(move |dialed| dialed.unwrap_or_else(stopped)).boxed().shared());
            }
            match best {
                Some(best) => return Ok(best),
                None => state.dialing.clone().expect("there is no connection, so one is being made"),
            }
        };
        dialing.await
    }

    async fn dial_shared(self: Arc<Self>) -> KafkaResult<Arc<Connection>> {
        let dialed = self.dial().await.map(Arc::new);
        let mut state = self.state();
        state.dialing = None;
        state.shared.extend(dialed.clone());
        dialed
    }

    /// A connection for the caller alone. Must be called within the runtime that owns the sockets.
    pub async fn own_connection(&self) -> KafkaResult<Connection> {
        let spare = {
            let spare = &mut self.state().spare;
            spare.retain(Connection::is_usable);
            // One whose last user left may still have an answer coming.
            spare.iter().rposition(|connection| connection.unanswered() == 0).map(|index| spare.remove(index))
        };
        match spare {
            Some(connection) => Ok(connection),
            None => self.dial().await,
        }
    }

    pub fn give_back(&self, connection: Connection) {
        let spare = &mut self.state().spare;
        if connection.is_usable() && spare.len() < MOST_SPARE {
            spare.push(connection);
        }
    }

    /// Soon after a failure it fails in the same way, without a connection.
    async fn dial(&self) -> KafkaResult<Connection> {
        if let Some((error, _)) =
            self.state().failure.as_ref().filter(|(_, retry_at)| Instant::now() < *retry_at)
        {
            return Err(error.clone());
        }
        let dialed = self.dialer.dial(&self.address, self.heard.clone()).await;
        let Err(error) = &dialed else {
            drop(self.answered());
            return dialed;
        };
        tracing::debug!(%error, "no connection to a broker");
        let mut state = self.state();
        // A broker that refuses a certificate sometimes hangs up before its alert has been read.
        let says_less = error.kind == Kind::Connect(Obstacle::NotKafka);
        let earlier = state.failure.take().map(|(earlier, _)| earlier);
        let alert = earlier.filter(|it| says_less && it.kind == Kind::Connect(Obstacle::ClientCertificate));
        state.failure = Some((alert.unwrap_or_else(|| error.clone()), Instant::now() + state.backoff.next()));
        dialed
    }

    fn answered(&self) -> MutexGuard<'_, State> {
        let mut state = self.state();
        (state.failure, state.backoff) = (None, Backoff::default());
        state
    }

    pub fn close_idle_connections(&self) {
        let stays = |rank: usize, connection: &Connection| {
            let life = if rank < KEPT_WARM { WARM_LIFE } else { IDLE_LIFE };
            connection.is_usable() && connection.unused_for() < life
        };
        let mut state = self.state();
        let (mut shared, mut spare) = (0.., (0..state.spare.len()).rev());
        state.shared.retain(|connection| stays(shared.next().unwrap_or_default(), connection));
        state.spare.retain(|connection| stays(spare.next().unwrap_or_default(), connection));
    }

    /// A broker that talks only to refuse the login does not count as heard.
    pub fn last_heard(&self) -> Option<Instant> {
        let heard = *self.heard.lock().unwrap();
        heard.filter(|_| self.state().failure.is_none())
    }

    pub fn failure(&self) -> Option<KafkaError> {
        self.state().failure.as_ref().map(|(error, _)| error.clone())
    }

    pub fn round_trip(&self) -> Duration {
        self.state().round_trip
    }

    /// Other brokers are preferred until this one is heard again.
    pub fn suspect(&self) {
        self.state().suspected = Some(Instant::now());
    }

    pub fn health(&self) -> Health {
        let (heard, state) = (*self.heard.lock().unwrap(), self.state());
        match (state.suspected.filter(|&since| Some(since) > heard), &state.failure) {
            (_, Some((_, retry_at))) if state.dialing.is_none() => Health::Failed { retry_at: *retry_at },
            (Some(since), _) => Health::Silent { since },
            (None, Some((_, retry_at))) => Health::Failed { retry_at: *retry_at },
            _ if state.shared.iter().any(|connection| connection.is_usable()) => Health::Connected,
            _ => Health::Untried,
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}
