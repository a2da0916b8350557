//! Telling a slow look-up from a cluster that is gone.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use kafka_protocol::messages::MetadataRequest;
use tokio::time::{Instant, sleep_until};

use super::{Broker, Router, metadata};
use crate::domain::error::{Code, Error};
use crate::kafka::error::{KafkaError, KafkaResult, Kind, Obstacle};

/// A broker that has sent nothing for this long, or for three of its round trips, counts as silent.
const SILENT_AFTER: Duration = Duration::from_secs(1);
/// After this many such spells without a word from any broker, none counts as reachable.
const SPELLS_UNTIL_UNREACHABLE: u32 = 4;

#[derive(Default)]
pub(super) struct Liveness {
    /// `None` until the cluster has first answered.
    is_up: Mutex<Option<bool>>,
    was_reported_down: Mutex<bool>,
    /// The addresses with a ping under way.
    pinged: Arc<Mutex<HashSet<String>>>,
}

impl Router {
    pub fn was_reached(&self) -> bool {
        self.liveness.is_up.lock().unwrap().is_some()
    }

    /// As of the last look-up.
    pub fn is_reachable(&self) -> bool {
        *self.liveness.is_up.lock().unwrap() == Some(true)
    }

    /// Why no connection can be made. What a broker objects to tells more than a closed port does.
    pub fn connect_failure(&self) -> Option<KafkaError> {
        let failures = self.all_brokers().into_iter().filter_map(|broker| broker.failure());
        failures.min_by_key(|error| error.kind == Kind::Connect(Obstacle::Unreachable))
    }

    pub(super) fn silent_after(&self, round_trip: Duration) -> Duration {
        SILENT_AFTER.max(3 * round_trip).min(self.timeout / 2)
    }

    /// Ends when a look-up has waited long enough: with an error if no broker is reachable at all.
    pub async fn patience(&self) -> Option<Error> {
        let began = Instant::now();
        let (deadline, mut quiet_since) = (began + self.timeout, began);
        let mut next_look = began + self.silent_after(Duration::ZERO);
        loop {
            sleep_until(next_look).await;
            let brokers = self.all_brokers();
            quiet_since =
                brokers.iter().filter_map(|broker| broker.last_heard()).fold(quiet_since, Instant::max);
            let slowest = brokers.iter().map(|broker| broker.round_trip()).max().unwrap_or_default();
            let (spell, now) = (self.silent_after(slowest), Instant::now());
            let gone_at = quiet_since + SPELLS_UNTIL_UNREACHABLE * SILENT_AFTER.max(slowest);
            if now >= gone_at || (now >= deadline && quiet_since == began) {
                return Some(self.unreachable());
            }
            if now >= deadline {
                return None;
            }
            if now >= quiet_since + spell {
                brokers.into_iter().for_each(|broker| self.ping(broker));
            }
            next_look = (now + SILENT_AFTER / 2).min(gone_at).min(deadline);
        }
    }

    /// On a connection of its own, since a slow look-up holds up those behind it. All look-ups share one ping.
    fn ping(&self, broker: Arc<Broker>) {
        let pinged = self.liveness.pinged.clone();
        if !pinged.lock().unwrap().insert(broker.address.clone()) {
            return;
        }
        self.runtime.spawn(async move {
            let _: KafkaResult<()> = async {
                let connection = broker.own_connection().await?;
                let version = connection.version::<MetadataRequest>(metadata::VERSIONS)?;
                connection.send(&metadata::request(Some(&[])), version, broker.limits())?.answer().await?;
                broker.give_back(connection);
                Ok(())
            }
            .await;
            pinged.lock().unwrap().remove(&broker.address);
        });
    }

    pub(super) fn answered(&self) {
        if self.liveness.is_up.lock().unwrap().replace(true) != Some(true) {
            *self.liveness.was_reported_down.lock().unwrap() = false;
            tracing::info!(cluster = self.name, "connected to Kafka");
        }
    }

    fn unreachable(&self) -> Error {
        let reason = self.connect_failure().map_or("no broker answers".into(), |error| error.to_string());
        self.liveness.is_up.lock().unwrap().iter_mut().for_each(|is_up| *is_up = false);
        if !std::mem::replace(&mut self.liveness.was_reported_down.lock().unwrap(), true) {
            let brokers = self.dialer.settings.bootstrap.join(",");
            tracing::warn!(
                cluster = self.name,
                brokers,
                reason,
                "Kafka is unreachable; requests fail until it answers"
            );
        }
        Code::KafkaUnavailable.because(format!(
            "No broker of cluster `{}` can be reached ({reason}). Check that Kafka is up; `kafspan check` tests \
             the settings.",
            self.name
        ))
    }
}
