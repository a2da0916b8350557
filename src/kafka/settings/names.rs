//! Which properties there are.

use crate::kafka::librdkafka;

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

/// Those that kafspan reads itself, and those of librdkafka's that people commonly set.
const FAMILIAR: &[&str] = &[
    "bootstrap.servers",
    "broker.address.family",
    "client.dns.lookup",
    "client.id",
    "client.rack",
    "connections.max.idle.ms",
    "debug",
    "enable.ssl.certificate.verification",
    "fetch.max.bytes",
    "fetch.min.bytes",
    "heartbeat.interval.ms",
    "https.ca.location",
    "https.ca.pem",
    "max.partition.fetch.bytes",
    "max.poll.interval.ms",
    "metadata.max.age.ms",
    "reconnect.backoff.max.ms",
    "reconnect.backoff.ms",
    "retry.backoff.ms",
    "sasl.kerberos.keytab",
    "sasl.kerberos.kinit.cmd",
    "sasl.kerberos.min.time.before.relogin",
    "sasl.kerberos.principal",
    "sasl.kerberos.service.name",
    "sasl.mechanism",
    "sasl.oauthbearer.client.id",
    "sasl.oauthbearer.client.secret",
    "sasl.oauthbearer.config",
    "sasl.oauthbearer.extensions",
    "sasl.oauthbearer.header.urlencode",
    "sasl.oauthbearer.method",
    "sasl.oauthbearer.scope",
    "sasl.oauthbearer.token.endpoint.url",
    "sasl.password",
    "sasl.username",
    "security.protocol",
    "session.timeout.ms",
    "socket.connection.setup.timeout.ms",
    "socket.keepalive.enable",
    "socket.receive.buffer.bytes",
    "socket.send.buffer.bytes",
    "socket.timeout.ms",
    "ssl.ca.location",
    "ssl.ca.pem",
    "ssl.certificate.location",
    "ssl.certificate.pem",
    "ssl.cipher.suites",
    "ssl.crl.location",
    "ssl.curves.list",
    "ssl.enabled.protocols",
    "ssl.endpoint.identification.algorithm",
    "ssl.key.location",
    "ssl.key.password",
    "ssl.key.pem",
    "ssl.keystore.location",
    "ssl.keystore.password",
    "ssl.sigalgs.list",
];

/// The names to suggest for a misspelt one.
pub fn property_names() -> impl Iterator<Item = &'static str> {
    FAMILIAR.iter().chain(PROTECTED_PROPERTIES).copied()
}

pub fn is_property(name: &str) -> bool {
    FAMILIAR.contains(&name) || librdkafka::has_property(name)
}

pub(super) fn bears_on_security(name: &str) -> bool {
    let name = name.strip_prefix("enable.").unwrap_or(name);
    ["https.", "sasl.", "security.", "ssl.", "ssl_"].iter().any(|family| name.starts_with(family))
}
