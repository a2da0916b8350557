//! librdkafka's properties for each role: tuned defaults, then the user's tuning, then the cluster's security and
//! what keeps the promises.

use std::time::Duration;

use rdkafka::ClientConfig;
use rdkafka::config::RDKafkaLogLevel;
use secrecy::ExposeSecret;

use crate::domain::group::Protocol;
use crate::kafka::messages::millis;
use crate::kafka::settings::{ClientSettings, Pem, Sasl, Tls};

/// librdkafka's own default.
const DEFAULT_SESSION_MS: u32 = 45_000;

type Pairs<'a> = &'a [(&'a str, &'a str)];

const COMMON: Pairs = &[
    ("socket.nagle.disable", "true"),
    ("socket.keepalive.enable", "true"),
    // A broker that is back should be found within a look-up's patience.
    ("reconnect.backoff.ms", "20"),
    ("reconnect.backoff.max.ms", "1000"),
    ("retry.backoff.ms", "20"),
    // Pushing client metrics to the broker would be load from an idle service.
    ("enable.metrics.push", "false"),
];

pub fn member(settings: &ClientSettings, timeout: Duration, group: &str, protocol: Protocol) -> ClientConfig {
    // A classic member learns of a rebalance by its heartbeat, and a crashed one is missed by its session.
    let classic_timing: Pairs = &[("heartbeat.interval.ms", "500"), ("session.timeout.ms", "10000")];
    let spoken = match protocol {
        Protocol::Eager => ("partition.assignment.strategy", "range,roundrobin"),
        Protocol::Cooperative => ("partition.assignment.strategy", "cooperative-sticky"),
        Protocol::Consumer => ("group.protocol", "consumer"),
    };
    // A commit has no deadline but that of its request. The bounds are the library's.
    let request_timeout = millis(timeout).clamp(1000, 300_000).to_string();
    // Partitions added to a topic are assigned only once the group's leader has seen them.
    let watchful: Pairs =
        &[("topic.metadata.refresh.interval.ms", "5000"), ("socket.timeout.ms", &request_timeout)];
    let passive: Pairs = &[("enable.auto.commit", "false"), ("enable.auto.offset.store", "false")];
    let mut config =
        layered(settings, &[classic_timing, watchful], &[passive, &[("group.id", group), spoken]]);
    // The library refuses a session longer than the poll limit.
    if let Some(poll_limit) = config.get("max.poll.interval.ms").map(str::to_owned)
        && poll_limit.parse::<u32>().is_ok_and(|limit| limit < DEFAULT_SESSION_MS)
        && !settings.tuning.contains_key("session.timeout.ms")
    {
        config.set("session.timeout.ms", poll_limit);
    }
    if protocol == Protocol::Consumer {
        // The broker sets these under the new protocol, and the library refuses them.
        for (name, _) in classic_timing {
            config.remove(name);
        }
    }
    config
}

/// One request at a time keeps the order without the idempotent producer's further ACL on old clusters.
pub fn producer(settings: &ClientSettings, timeout: Duration) -> ClientConfig {
    let timeout_ms = millis(timeout).max(1).to_string();
    let ordered: Pairs = &[
        ("acks", "all"),
        ("linger.ms", "0"),
        ("enable.idempotence", "false"),
        ("max.in.flight.requests.per.connection", "1"),
        ("message.timeout.ms", &timeout_ms),
        ("message.max.bytes", "16777216"),
        ("compression.codec", "lz4"),
    ];
    layered(settings, &[], &[ordered])
}

fn layered(settings: &ClientSettings, defaults: &[Pairs], fixed: &[Pairs]) -> ClientConfig {
    // They size kafspan's own fetches. These clients fetch nothing, and would refuse small values.
    let is_wanted =
        |name: &&String| !["fetch.max.bytes", "max.partition.fetch.bytes"].contains(&name.as_str());
    let tuning = settings.tuning.iter().filter(|(name, _)| is_wanted(name));
    let tuning: Vec<_> = tuning.map(|(name, value)| (name.as_str(), value.expose_secret())).collect();
    let own: Pairs = &[("client.id", &settings.client_id), ("allow.auto.create.topics", "false")];
    let mut config = ClientConfig::new();
    for (name, value) in [&[COMMON], defaults, &[&tuning, &security(settings), own], fixed].concat().concat()
    {
        config.set(name, value);
    }
    config.set_log_level(RDKafkaLogLevel::Debug);
    config
}

fn security(settings: &ClientSettings) -> Vec<(&'static str, &str)> {
    let protocol = match (&settings.sasl, &settings.tls) {
        (None, None) => "PLAINTEXT",
        (None, Some(_)) => "SSL",
        (Some(_), None) => "SASL_PLAINTEXT",
        (Some(_), Some(_)) => "SASL_SSL",
    };
    let mut pairs = vec![("security.protocol", protocol)];
    pairs.extend(settings.tls.iter().flat_map(tls));
    pairs.extend(settings.sasl.as_ref().map(|sasl| ("sasl.mechanism", sasl.mechanism())));
    match &settings.sasl {
        Some(Sasl::Password { username, password, .. }) => {
            pairs.extend([
                ("sasl.username", username.expose_secret()),
                ("sasl.password", password.expose_secret()),
            ]);
        }
        // kafspan's own connections keep the ticket fresh.
        Some(Sasl::Gssapi(kerberos)) => pairs.extend([
            ("sasl.kerberos.service.name", kerberos.service.as_str()),
            ("sasl.kerberos.principal", &kerberos.principal),
            ("sasl.kerberos.min.time.before.relogin", "0"),
        ]),
        // Each token is handed to the client as it comes.
        Some(Sasl::OAuthBearer { .. }) | None => {}
    }
    pairs
}

fn tls(tls: &Tls) -> Vec<(&'static str, &str)> {
    fn pem<'a>(
        pem: &'a Option<Pem>,
        [as_path, as_text]: [&'static str; 2],
    ) -> (&'static str, Option<&'a str>) {
        match pem {
            Some(Pem::Text(text)) => (as_text, Some(text.expose_secret())),
            Some(Pem::Path(path)) => (as_path, Some(path)),
            None => (as_path, None),
        }
    }
    // Every field is named, so that a new one cannot be forgotten here. The library has no lowest version, and
    // takes the highest that the broker has, which kafspan's own connections have checked by then.
    let Tls {
        authorities,
        revocation_list,
        certificate,
        key,
        key_password,
        verifies_certificate,
        verifies_host,
        needs_tls_1_3: _,
        cipher_suites,
        curves,
        signature_algorithms,
    } = tls;
    let pairs = [
        pem(authorities, ["ssl.ca.location", "ssl.ca.pem"]),
        pem(certificate, ["ssl.certificate.location", "ssl.certificate.pem"]),
        pem(key, ["ssl.key.location", "ssl.key.pem"]),
        ("ssl.crl.location", revocation_list.as_deref()),
        ("ssl.key.password", key_password.as_ref().map(ExposeSecret::expose_secret)),
        ("enable.ssl.certificate.verification", Some(if *verifies_certificate { "true" } else { "false" })),
        ("ssl.endpoint.identification.algorithm", Some(if *verifies_host { "https" } else { "none" })),
        ("ssl.cipher.suites", cipher_suites.as_deref()),
        ("ssl.curves.list", curves.as_deref()),
        ("ssl.sigalgs.list", signature_algorithms.as_deref()),
    ];
    pairs.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_member_gets_the_clusters_security_and_the_users_tuning_but_never_commits_by_itself() {
        let given = [
            ("security.protocol", "sasl_ssl"),
            ("ssl.ca.location", "/ca.pem"),
            ("ssl.endpoint.identification.algorithm", "NONE"),
            ("sasl.mechanism", "PLAIN"),
            ("sasl.username", "me"),
            ("sasl.password", "secret"),
            ("heartbeat.interval.ms", "700"),
            ("enable.auto.commit", "true"),
        ];
        let settings =
            ClientSettings::new(&given.map(|(name, value)| (name.to_owned(), value.into())).into()).unwrap();
        let config = member(&settings, Duration::from_secs(30), "billing", Protocol::Eager);
        assert_eq!(
            given.map(|(name, _)| config.get(name).unwrap()),
            ["SASL_SSL", "/ca.pem", "none", "PLAIN", "me", "secret", "700", "false"]
        );
    }
}
