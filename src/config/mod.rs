//! Settings from flags, variables and a TOML file, checked once at the start.

mod access;
mod cluster;
mod file;
mod history;
mod kafka;
mod keys;
mod layer;
mod properties;
mod registry;
mod schemas;
mod secrets;
mod sources;
#[cfg(test)]
mod tests;
mod tls;
mod value;

use std::net::{SocketAddr, ToSocketAddrs};
use std::time::Duration;

use regex::Regex;
use tracing::level_filters::LevelFilter;

pub use self::access::AccessSettings;
pub use self::cluster::ClusterSettings;
pub use self::history::HistorySettings;
use self::keys::Key;
use self::layer::Scope;
pub use self::secrets::{Keys, less_last_newline};
pub use self::sources::Sources;
pub use self::tls::TlsSettings;
use self::value::{Value, refuse};
use crate::domain::error::Result;
use crate::domain::topic::is_topic_name;
use crate::kafka::ClusterLimits;

#[derive(Clone, Debug)]
pub struct Settings {
    pub listen: SocketAddr,
    /// Never empty. The one from `--brokers` is named `default`, and comes first.
    pub clusters: Vec<ClusterSettings>,
    pub tls: Option<TlsSettings>,
    pub access: AccessSettings,
    pub read_only: bool,
    pub state_topic: Option<String>,
    pub history: HistorySettings,
    pub max_reads: usize,
    pub max_follows: usize,
    pub max_record_bytes: usize,
    pub broker_timeout: Duration,
    pub client_timeout: Duration,
    pub drain_timeout: Duration,
    /// The unready pause before the listener closes.
    pub shutdown_delay: Duration,
    pub stall_after: Option<Duration>,
    pub metrics: MetricsSettings,
    pub log_level: LevelFilter,
    /// What was skipped or is unwise, for the log.
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct MetricsSettings {
    pub include_groups: Option<Regex>,
    pub exclude_groups: Option<Regex>,
    pub include_topics: Option<Regex>,
    pub exclude_topics: Option<Regex>,
    pub max_probes: usize,
}

impl Settings {
    pub fn new(sources: &Sources) -> Result<Self> {
        let top = sources.top();
        let mut warnings = Vec::new();
        let listen = address(&top.one(keys::LISTEN)?)?;
        let mut settings = Self {
            listen,
            clusters: cluster::all(sources, &mut warnings)?,
            tls: TlsSettings::read(&top)?,
            access: AccessSettings::new(sources, listen, &mut warnings)?,
            read_only: top.switch(keys::READ_ONLY)?,
            state_topic: top.optional(keys::STATE_TOPIC)?.as_ref().map(plain_name).transpose()?,
            history: HistorySettings::read(&top, &mut warnings)?,
            max_reads: count(&top, keys::MAX_READS, 1)?,
            max_follows: count(&top, keys::MAX_FOLLOWS, 0)?,
            max_record_bytes: count(&top, keys::MAX_RECORD_MIB, 1)? << 20,
            broker_timeout: timeout(&top, keys::BROKER_TIMEOUT)?,
            client_timeout: timeout(&top, keys::CLIENT_TIMEOUT)?,
            drain_timeout: top.one(keys::DRAIN_TIMEOUT)?.duration()?,
            shutdown_delay: top.one(keys::SHUTDOWN_DELAY)?.duration()?,
            stall_after: top.optional(keys::STALL_AFTER)?.map(|value| value.duration()).transpose()?,
            metrics: MetricsSettings {
                include_groups: pattern(&top, keys::METRICS_INCLUDE_GROUPS)?,
                exclude_groups: pattern(&top, keys::METRICS_EXCLUDE_GROUPS)?,
                include_topics: pattern(&top, keys::METRICS_INCLUDE_TOPICS)?,
                exclude_topics: pattern(&top, keys::METRICS_EXCLUDE_TOPICS)?,
                max_probes: count(&top, keys::METRICS_MAX_PROBES, 0)?,
            },
            log_level: top.one(keys::LOG_LEVEL)?.parse("error, warn, info, debug or trace")?,
            warnings,
        };
        schemas::read(sources, &mut settings.clusters, &mut settings.warnings)?;
        sources.check_variables(&mut settings.warnings)?;
        Ok(settings)
    }

    /// With a new memory budget, for all clusters that are made from the result.
    pub fn cluster_limits(&self) -> ClusterLimits {
        ClusterLimits {
            timeout: self.broker_timeout,
            max_record_bytes: self.max_record_bytes,
            budget: Default::default(),
        }
    }

    /// The settings of `kafspan serve` with these flags and no variables.
    pub fn from_flags(flags: &[&str]) -> Result<Self> {
        let command = clap::Command::new("serve").no_binary_name(true).args(Sources::arguments());
        let flags = command.try_get_matches_from(flags).map_err(|error| refuse(error.to_string()))?;
        Self::new(&Sources::read(&flags, Default::default())?)
    }
}

fn address(value: &Value) -> Result<SocketAddr> {
    // `localhost` may be two addresses, and more clients try IPv4.
    let found =
        value.text().trim().to_socket_addrs().ok().and_then(|all| all.min_by_key(SocketAddr::is_ipv6));
    found.ok_or_else(|| {
        value.refuse("must be an address and a port, such as `127.0.0.1:8080` or `[::]:8080`.")
    })
}

/// A name as Kafka allows it for a topic.
fn plain_name(value: &Value) -> Result<String> {
    let name = value.text();
    if !is_topic_name(name) {
        return Err(value.refuse("must be 1 to 249 letters, digits, `.`, `_` and `-`."));
    }
    Ok(name.to_owned())
}

fn count(scope: &Scope, key: &Key, least: usize) -> Result<usize> {
    const MOST: usize = 1_000_000;
    let value = scope.one(key)?;
    let count = value.text().trim().parse().ok().filter(|count| (least..=MOST).contains(count));
    count.ok_or_else(|| value.refuse(format!("must be a whole number from {least} to {MOST}.")))
}

fn timeout(scope: &Scope, key: &Key) -> Result<Duration> {
    let value = scope.one(key)?;
    Some(value.duration()?)
        .filter(|timeout| !timeout.is_zero())
        .ok_or_else(|| value.refuse("must be more than 0."))
}

fn pattern(scope: &Scope, key: &Key) -> Result<Option<Regex>> {
    scope
        .optional(key)?
        .map(|value| value.parse("a regular expression, such as `^(orders|refunds)`"))
        .transpose()
}

/// An `http` or `https` URL.
fn web_address(value: &Value) -> Result<ureq::http::Uri> {
    let uri = value.text().trim().parse::<ureq::http::Uri>().ok();
    uri.filter(|uri| {
        matches!(uri.scheme_str(), Some("http" | "https")) && uri.host().is_some_and(|host| !host.is_empty())
    })
    .ok_or_else(|| value.refuse("must be a URL that starts with `https://` or `http://`."))
}
