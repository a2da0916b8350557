//! The client properties of each role: tuned defaults, then the user's, then those that keep the promises.

use std::time::Duration;

use secrecy::ExposeSecret;

use super::ffi::Properties;
use super::window::Window;
use crate::domain::group::Protocol;
use crate::domain::partition::Isolation;

/// Setting one of these could move a commit, skip or garble records, create a topic or stall a client, so they are ignored.
pub const PROTECTED_PROPERTIES: &[&str] = &[
    "allow.auto.create.topics",
    "auto.commit.enable",
    "auto.offset.reset",
    "check.crcs",
    "consume.callback.max.messages",
    "enable.auto.commit",
    "enable.auto.offset.store",
    "enable.partition.eof",
    "enabled_events",
    "group.id",
    "group.instance.id",
    "group.protocol",
    "isolation.level",
    "log.queue",
    "offset.store.method",
    "partition.assignment.strategy",
    "statistics.interval.ms",
    "transactional.id",
];

/// librdkafka's own default.
const DEFAULT_SESSION_MS: u32 = 45_000;

type Pairs<'a> = &'a [(&'a str, &'a str)];

const COMMON: Pairs = &[
    ("client.id", "kafspan"),
    ("socket.nagle.disable", "true"),
    ("socket.keepalive.enable", "true"),
    // A broker that is back should be found within a look-up's patience.
    ("reconnect.backoff.ms", "20"),
    ("reconnect.backoff.max.ms", "1000"),
    ("retry.backoff.ms", "20"),
    // Pushing client metrics to the broker would be load from an idle service.
    ("enable.metrics.push", "false"),
];

const PASSIVE: Pairs = &[("enable.auto.commit", "false"), ("enable.auto.offset.store", "false")];

/// How a reader trades round trips against memory and idle load.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pace {
    /// Reads what is there already. A fetch never waits, so the client is free for the next read at once.
    Bulk,
    /// Reads a batch here and there.
    Probe,
    /// Waits at the broker for records to come.
    Follow,
}

/// All that sets one reader apart from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kind {
    pub pace: Pace,
    pub window: Window,
    pub isolation: Isolation,
}

fn layered(user: &Properties, defaults: &[Pairs], fixed: &[Pairs]) -> Properties {
    let owned = |pairs: &[Pairs]| -> Vec<_> {
        pairs.concat().into_iter().map(|(name, value)| (name.to_owned(), value.into())).collect()
    };
    let mut properties: Properties = owned(&[COMMON]).into_iter().chain(owned(defaults)).collect();
    let unprotected = |name: &str| !PROTECTED_PROPERTIES.contains(&name.trim_start_matches("topic."));
    properties.extend(user.clone().into_iter().filter(|(name, _)| unprotected(name)));
    properties.extend(owned(fixed));
    properties.insert("allow.auto.create.topics".into(), "false".into());
    // The library refuses a session longer than the poll limit, even on a client that joins no group.
    if let Some(poll_limit) = user.get("max.poll.interval.ms")
        && poll_limit.expose_secret().parse::<u32>().is_ok_and(|limit| limit < DEFAULT_SESSION_MS)
        && !user.contains_key("session.timeout.ms")
    {
        properties.insert("session.timeout.ms".into(), poll_limit.clone());
    }
    properties
}

pub fn client_id(user: &Properties) -> String {
    layered(user, &[], &[])["client.id"].expose_secret().to_owned()
}

/// With a `group`, the client finds that group's coordinator and does nothing else in its name.
pub fn admin(user: &Properties, group: Option<&str>) -> Properties {
    let group = group.map(|group| ("group.id", group));
    layered(user, &[], &[PASSIVE, group.as_slice()])
}

pub fn reader(user: &Properties, timeout: Duration, Kind { pace, window, isolation }: Kind) -> Properties {
    let fetch_bytes = window.fetch_bytes.to_string();
    let common: Pairs = &[
        // The default of a second would idle the network whenever the small queue fills.
        ("fetch.queue.backoff.ms", "1"),
        ("fetch.error.backoff.ms", "50"),
        ("queued.min.messages", "10000"),
        ("queued.max.messages.kbytes", "6144"),
        ("fetch.max.bytes", &fetch_bytes),
        ("max.partition.fetch.bytes", &fetch_bytes),
        // A broker sends a batch whole, however large, and no valid one is to be refused.
        ("receive.message.max.bytes", "2000000000"),
    ];
    let paced: Pairs = match pace {
        Pace::Bulk => &[("fetch.wait.max.ms", "1")],
        // Whatever is fetched ahead of a probe is likely to be thrown away.
        Pace::Probe => &[
            ("fetch.wait.max.ms", "1"),
            ("max.partition.fetch.bytes", "65536"),
            ("queued.min.messages", "16"),
        ],
        Pace::Follow => &[("fetch.wait.max.ms", "200")],
    };
    let level = match isolation {
        Isolation::ReadCommitted => "read_committed",
        Isolation::ReadUncommitted => "read_uncommitted",
    };
    let exact: Pairs = &[
        ("check.crcs", "true"),
        ("isolation.level", level),
        ("auto.offset.reset", "error"),
        ("auto.commit.enable", "false"),
        ("enable.partition.eof", "true"),
        // To a consumer this is only a floor under `fetch.max.bytes`.
        ("message.max.bytes", "1000"),
    ];
    // The library looks for a new leader only once a fetch has failed, and a frozen broker fails none. Half of
    // the broker timeout leaves the other half to go on elsewhere. The bounds are the library's.
    let fetch_timeout = (timeout / 2).as_millis().clamp(10, 300_000).to_string();
    layered(user, &[common, paced, &[("socket.timeout.ms", &fetch_timeout)]], &[PASSIVE, exact])
}

pub fn member(user: &Properties, group: &str, protocol: Protocol) -> Properties {
    // A classic member learns of a rebalance by its heartbeat, and a crashed one is missed by its session.
    let classic_timing: Pairs = &[("heartbeat.interval.ms", "500"), ("session.timeout.ms", "10000")];
    let spoken = match protocol {
        Protocol::Eager => ("partition.assignment.strategy", "range,roundrobin"),
        Protocol::Cooperative => ("partition.assignment.strategy", "cooperative-sticky"),
        Protocol::Consumer => ("group.protocol", "consumer"),
    };
    // Partitions added to a topic are assigned only once the group's leader has seen them.
    let watchful: Pairs = &[("topic.metadata.refresh.interval.ms", "5000")];
    let mut properties =
        layered(user, &[classic_timing, watchful], &[PASSIVE, &[("group.id", group), spoken]]);
    if protocol == Protocol::Consumer {
        // The broker sets these under the new protocol, and the library refuses them.
        for (name, _) in classic_timing {
            properties.remove(*name);
        }
    }
    properties
}

/// One request at a time keeps the order without the idempotent producer's further ACL on old clusters.
pub fn producer(user: &Properties, timeout_ms: &str) -> Properties {
    let ordered: Pairs = &[
        ("acks", "all"),
        ("linger.ms", "0"),
        ("enable.idempotence", "false"),
        ("max.in.flight.requests.per.connection", "1"),
        ("message.timeout.ms", timeout_ms),
        ("message.max.bytes", "16777216"),
        ("compression.codec", "lz4"),
    ];
    layered(user, &[], &[ordered])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn users_tune_a_reader_but_cannot_give_it_a_group_or_a_fallback() {
        let user =
            [("group.id", "billing"), ("topic.auto.offset.reset", "latest"), ("fetch.max.bytes", "5000")];
        let user = user.into_iter().map(|(name, value)| (name.to_owned(), value.into())).collect();
        let kind = Kind { pace: Pace::Bulk, window: Window::near(1), isolation: Isolation::ReadCommitted };
        let properties = reader(&user, Duration::from_secs(30), kind);
        assert!(!properties.contains_key("group.id") && !properties.contains_key("topic.auto.offset.reset"));
        assert_eq!(properties["auto.offset.reset"].expose_secret(), "error");
        assert_eq!(properties["fetch.max.bytes"].expose_secret(), "5000");
    }
}
