//! The properties that Java's clients name, spell or need differently.

use super::{BOOTSTRAP, PROTOCOL, REGISTRY_PREFIX, Values};
use crate::domain::error::Result;

/// Java's names, and librdkafka's second names, each with the one name that kafspan uses.
const RENAMED: [(&str, &str); 13] = [
    ("compression.type", "compression.codec"),
    ("delivery.timeout.ms", "message.timeout.ms"),
    ("fetch.max.wait.ms", "fetch.wait.max.ms"),
    ("fetch.message.max.bytes", "max.partition.fetch.bytes"),
    ("max.in.flight", "max.in.flight.requests.per.connection"),
    ("metadata.broker.list", "bootstrap.servers"),
    ("queue.buffering.max.ms", "linger.ms"),
    ("receive.buffer.bytes", "socket.receive.buffer.bytes"),
    ("request.required.acks", "acks"),
    ("sasl.mechanisms", "sasl.mechanism"),
    ("sasl.oauthbearer.client.credentials.client.id", "sasl.oauthbearer.client.id"),
    ("sasl.oauthbearer.client.credentials.client.secret", "sasl.oauthbearer.client.secret"),
    ("send.buffer.bytes", "socket.send.buffer.bytes"),
];

/// Confluent's serializers take these with the registry's prefix or without.
const OF_REGISTRY: [&str; 10] = [
    "basic.auth.credentials.source",
    "basic.auth.user.info",
    "bearer.auth.client.id",
    "bearer.auth.client.secret",
    "bearer.auth.credentials.source",
    "bearer.auth.identity.pool.id",
    "bearer.auth.issuer.endpoint.url",
    "bearer.auth.logical.cluster",
    "bearer.auth.scope",
    "bearer.auth.token",
];

/// They tune Java's own machinery, or what kafspan does not do.
const IRRELEVANT: [&str; 45] = [
    "application.id",
    "auto.include.jmx.reporter",
    "auto.register.schemas",
    "bearer.auth.cache.expiry.buffer.seconds",
    "bearer.auth.scope.claim.name",
    "bearer.auth.sub.claim.name",
    "buffer.memory",
    "config.providers",
    "default.api.timeout.ms",
    "exclude.internal.topics",
    "interceptor.classes",
    "internal.leave.group.on.close",
    "key.deserializer",
    "key.serializer",
    "max.block.ms",
    "max.poll.records",
    "max.request.size",
    "metadata.max.idle.ms",
    "metric.reporters",
    "request.timeout.ms",
    "sasl.kerberos.ticket.renew.jitter",
    "sasl.kerberos.ticket.renew.window.factor",
    "sasl.login.connect.timeout.ms",
    "sasl.login.read.timeout.ms",
    "sasl.oauthbearer.clock.skew.seconds",
    "sasl.oauthbearer.expected.audience",
    "sasl.oauthbearer.expected.issuer",
    "sasl.oauthbearer.jwt.validator.class",
    "sasl.oauthbearer.scope.claim.name",
    "sasl.oauthbearer.sub.claim.name",
    "security.providers",
    "share.acknowledgement.mode",
    "socket.connection.setup.timeout.max.ms",
    "specific.avro.reader",
    "ssl.keymanager.algorithm",
    "ssl.keystore.type",
    "ssl.protocol",
    "ssl.provider",
    "ssl.secure.random.implementation",
    "ssl.trustmanager.algorithm",
    "ssl.truststore.type",
    "use.latest.version",
    "value.deserializer",
    "value.serializer",
    "value.subject.name.strategy",
];

const IRRELEVANT_FAMILIES: [&str; 6] = [
    "config.providers.",
    "metrics.",
    "partitioner.",
    "sasl.login.refresh.",
    "sasl.login.retry.",
    "sasl.oauthbearer.jwks.",
];

pub fn names() -> impl Iterator<Item = &'static str> {
    RENAMED
        .into_iter()
        .map(|(java, _)| java)
        .chain(OF_REGISTRY)
        .chain(IRRELEVANT)
        .chain(["schema.registry.url"])
}

pub fn rename(name: &str) -> String {
    let name = name.to_lowercase();
    if OF_REGISTRY.contains(&name.as_str()) {
        return format!("{REGISTRY_PREFIX}{name}");
    }
    RENAMED.iter().find(|(other, _)| *other == name).map_or(name, |(_, ours)| (*ours).to_owned())
}

pub fn is_irrelevant(name: &str) -> bool {
    let name = name.strip_prefix(REGISTRY_PREFIX).unwrap_or(name);
    IRRELEVANT.contains(&name) || IRRELEVANT_FAMILIES.iter().any(|family| name.starts_with(family))
}

/// Respells the values that differ.
pub fn translate(values: &mut Values, warnings: &mut Vec<String>) -> Result<()> {
    for (name, java, ours) in [
        ("client.dns.lookup", "default", "use_all_dns_ips"),
        ("socket.receive.buffer.bytes", "-1", "0"),
        ("socket.send.buffer.bytes", "-1", "0"),
        ("ssl.endpoint.identification.algorithm", "", "none"),
    ] {
        if let Some(value) = values.get_mut(name).filter(|value| value.text() == java) {
            *value = value.with_text(ours);
        }
    }
    values.retain(|name, value| {
        // Java's is a program, and librdkafka's a whole command.
        let is_javas_kinit = name == "sasl.kerberos.kinit.cmd" && value.text().ends_with("/kinit");
        // Where and how to connect must never fall back.
        let is_unset = value.text().is_empty() && ![BOOTSTRAP, PROTOCOL].contains(&name.as_str());
        let is_skipped = is_javas_kinit || is_unset;
        warnings.extend(is_skipped.then(|| format!("{} is skipped: the default is used.", value.origin)));
        !is_skipped
    });
    cipher_suites(values)
}

/// Java lists standard names, and OpenSSL its own. Only those of TLS 1.2 can be set.
fn cipher_suites(values: &mut Values) -> Result<()> {
    let Some(suites) = values.get_mut("ssl.cipher.suites").filter(|suites| suites.text().starts_with("TLS_"))
    else {
        return Ok(());
    };
    let standard = suites
        .text()
        .split(',')
        .map(str::trim)
        .filter(|name| name.contains("_WITH_") && !name.contains('\0'));
    let names: Vec<_> = standard.map(openssl::ssl::cipher_name).filter(|name| *name != "(NONE)").collect();
    if names.is_empty() {
        return Err(
            suites.refuse("names no suite of TLS 1.2, and those of TLS 1.3 cannot be chosen. Remove it.")
        );
    }
    *suites = suites.with_text(&names.join(":"));
    Ok(())
}
