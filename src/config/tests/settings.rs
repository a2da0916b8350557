use std::time::Duration;

use super::{flags, kafka_of, toml};
use crate::config::keys;
use crate::registry::RegistryAuth;

#[test]
fn the_defaults_are_local() {
    let settings = flags(&[]).settings();
    assert_eq!(settings.listen.to_string(), "127.0.0.1:8080");
    assert_eq!(
        (settings.clusters[0].name.as_str(), kafka_of(&settings, 0)),
        ("default", vec!["bootstrap.servers=localhost:9092".to_owned()])
    );
    assert_eq!((settings.max_reads, settings.max_follows, settings.read_only), (16, 64, false));
    let timeouts =
        [settings.broker_timeout, settings.client_timeout, settings.drain_timeout, settings.shutdown_delay];
    assert_eq!(timeouts, [30, 300, 20, 0].map(Duration::from_secs));
    assert!(settings.warnings.is_empty());
}

#[test]
fn the_flag_wins_and_then_the_variable() {
    let written = toml("max_reads = 1\nmax_follows = 1\nread_only = true\nbroker_timeout = '1s'\nkafka = { 'client.id' = 'file', 'client.rack' = 'file' }")
        .variable("KAFSPAN_MAX_READS", "2")
        .variable("KAFSPAN_MAX_FOLLOWS", "2")
        .variable("KAFSPAN_BROKER_TIMEOUT", "")
        .variable("KAFSPAN_KAFKA", "client.id=variable\ndebug=broker,topic")
        .flags(&["--max-reads", "3", "--read-only=false", "-X", "debug=security", "--brokers", "a, b:1"]);
    let settings = written.settings();
    assert_eq!((settings.max_reads, settings.max_follows, settings.read_only), (3, 2, false));
    assert_eq!(settings.broker_timeout, Duration::from_secs(1));
    assert_eq!(
        written.kafka(),
        ["bootstrap.servers=a:9092,b:1", "client.id=variable", "client.rack=file", "debug=security"]
    );
}

#[test]
fn a_misspelt_name_stops_the_start_and_suggests_the_right_one() {
    toml("\nmax_raeds = 4").is_refused(&["`max_raeds`", "line 2", "Did you mean `max_reads`"]);
    toml("[cluster.prod]\nbrokers = 'a'").is_refused(&["Did you mean `clusters`"]);
    toml("[clusters.prod]\nbroker = 'a'").is_refused(&["Did you mean `brokers`"]);
    toml("[[callers]]\nname = 'a'\ntoken = 'canary'\nmay = ['read']\ntopic = ['a']")
        .is_refused(&["Did you mean `topics`"]);
    toml("[[callers]]\nname = 'a'\ntoken = 'canary'\nmay = ['raed']").is_refused(&["Did you mean `read`"]);
    flags(&[]).variable("KAFSPAN_READONLY", "true").is_refused(&["Did you mean `KAFSPAN_READ_ONLY`"]);
    flags(&["-X", "sasl.pasword=canary"]).is_refused(&["Did you mean `sasl.password`"]);
    flags(&["-X", "ssl.trustore.location=x"]).is_refused(&["Did you mean `ssl.truststore.location`"]);

    let others = ["KAFSPAN_PORT", "KAFSPAN_SERVICE_HOST", "KAFSPAN_BROKER", "KAFSPAN_BOOTSTRAP_SERVERS"];
    let written =
        others.iter().fold(flags(&["--brokers", "${env:KAFSPAN_BROKER}"]), |it, name| it.variable(name, "a"));
    assert_eq!(written.settings().warnings, ["`KAFSPAN_BOOTSTRAP_SERVERS` is ignored: it is not a setting."]);
}

#[test]
fn a_setting_below_a_table_is_not_lost() {
    toml("[clusters.prod]\nbrokers = 'a'\nread_only = true").is_refused(&["line 3", "above the first table"]);
    toml("[kafka]\n'client.id' = 'a'\nread_only = true").is_refused(&["line 3"]);
    toml("[callers]\nname = 'a'").is_refused(&["[[callers]]"]);
}

#[test]
fn bad_values_name_their_place_and_are_not_repeated() {
    for key in keys::top_level() {
        toml(format!("{} = [['canary']]", key.name)).is_refused(&[key.name, "line 1"]);
    }
    for name in [
        "listen",
        "max-reads",
        "broker-timeout",
        "log-level",
        "registry",
        "allow-origin",
        "state-topic",
        "brokers",
    ] {
        flags(&[&format!("--{name}"), "canary/:@"]).is_refused(&[name]);
    }
    flags(&["--broker-timeout", "30"]).is_refused(&["unit"]);
    flags(&["--max-reads", "0"]).is_refused(&["from 1"]);
    flags(&["-X", "canary"]).is_refused(&["name=value"]);
    flags(&["-X", "security.protocol=canary"]).is_refused(&["security.protocol"]);
    flags(&["--brokers", "SSL://a:9093"]).is_refused(&["security.protocol"]);
    flags(&["-X", "ssl.key.location=-----BEGIN PRIVATE KEY-----canary"]).is_refused(&["path"]);
    flags(&["--key-file", "AGE-SECRET-KEY-1CANARY"]).is_refused(&["path"]);
    flags(&["--registry", "https://user:can/canary@registry"]).is_refused(&["--registry"]);
    toml("registry_password = canary").is_refused(&["line 1", "not valid TOML"]);
    toml("registry_password = \"canary").is_refused(&["line 1", "not valid TOML"]);
}

#[test]
fn listening_beyond_loopback_needs_callers_or_consent() {
    flags(&["--listen", "0.0.0.0:80"]).is_refused(&["--no-auth"]);
    flags(&["--listen", "[::]:80", "--no-auth=false"]).is_refused(&["--no-auth"]);
    assert_eq!(flags(&["--listen", "0.0.0.0:80", "--no-auth"]).settings().warnings.len(), 1);
    let caller = "[[callers]]\nname = 'ci'\ntoken = 'a-token-of-some-length'\nmay = 'lag'";
    assert_eq!(
        toml(caller).flags(&["--listen", "0.0.0.0:80", "--no-auth"]).settings().access.callers.len(),
        1
    );
}

#[test]
fn callers_must_be_whole_and_distinct() {
    let caller = |name: &str, rest: &str| format!("[[callers]]\nname = '{name}'\n{rest}\n");
    let whole = "token = 'canary'\nmay = ['lag']";
    toml(caller("a", "token = 'canary'")).is_refused(&["`may`"]);
    toml(caller("a", "may = ['lag']")).is_refused(&["`token` or `claims`"]);
    toml(caller("a", "token = ''\nmay = ['lag']")).is_refused(&["empty"]);
    toml(caller("a", whole) + &caller("b", whole)).is_refused(&["token of an earlier caller"]);
    toml(caller("a", whole) + &caller("a", whole)).is_refused(&["name of an earlier caller"]);

    let by_claims = || toml(caller("a", "claims = { groups = 'a' }\nmay = ['lag']"));
    by_claims().is_refused(&["oidc_issuer"]);
    by_claims().flags(&["--oidc-issuer", "https://id.test"]).is_refused(&["oidc_audience"]);
    let pinned = |more| by_claims().flags(&["--oidc-audience", "kafspan"]).flags(more);
    pinned(&["--oidc-issuer", "http://id.test"]).is_refused(&["https://"]);
    pinned(&["--oidc-issuer", "https://id.test", "--oidc-algorithms", "HS256"]).is_refused(&["RS256"]);
    flags(&["--oidc-issuer", "https://id.test", "--oidc-audience", "kafspan"]).is_refused(&["claims"]);
}

#[test]
fn top_level_settings_are_a_cluster_or_else_hold_for_all() {
    let tables = "[clusters.west]\nbrokers = 'w:1'\n[clusters.east]\nbrokers = ['e:1', 'e:2']\nkafka.client.id = 'own'";
    let shared = toml(format!("kafka.client.id = 'all'\n{tables}")).settings();
    assert_eq!(kafka_of(&shared, 0), ["bootstrap.servers=w:1", "client.id=all"]);
    assert_eq!(kafka_of(&shared, 1), ["bootstrap.servers=e:1,e:2", "client.id=own"]);

    let apart = toml(tables).flags(&["--brokers", "d:1", "-X", "client.id=default"]).settings();
    assert_eq!(
        apart.clusters.iter().map(|cluster| &cluster.name).collect::<Vec<_>>(),
        ["default", "west", "east"]
    );
    assert_eq!(kafka_of(&apart, 1), ["bootstrap.servers=w:1"]);
    toml("[clusters.prod]").is_refused(&["`prod`", "needs `brokers`"]);
}

#[test]
fn a_password_leaves_the_registrys_url() {
    let settings = flags(&["--registry", "https://me:p%40ss+@registry:8081/api/"]).settings();
    let registry = settings.clusters[0].registry.as_ref().unwrap();
    assert_eq!(registry.url, "https://registry:8081/api");
    let RegistryAuth::Basic { username, password } = &registry.auth else { panic!("{registry:?}") };
    assert_eq!((username.as_str(), secrecy::ExposeSecret::expose_secret(password)), ("me", "p@ss+"));
}

#[test]
fn the_manual_lists_every_setting() {
    let manual = include_str!("../../../docs/configuration.md");
    for key in keys::top_level() {
        assert!(manual.contains(&format!("--{}", key.flag())), "{}", key.name);
    }
}
