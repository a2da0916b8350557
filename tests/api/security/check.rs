//! `kafspan check` explains what keeps it from connecting.

use std::time::Duration;

use super::logins::oidc_login;
use super::plain_login;
use crate::support::kafspan;
use crate::support::secure::{AUDIENCE, PASSWORD, Pki, SecureKafka};

/// Whether the check passed, and all that it printed.
pub fn check(config: &str, flags: &[&str]) -> (bool, String) {
    let folder = xtask::process::Scratch::new().unwrap();
    let path = folder.path().join("kafspan.toml");
    std::fs::write(&path, config).unwrap();
    let mut command = kafspan();
    command.arg("check").arg("--config").arg(path).args(flags);
    let output = xtask::process::capture(&mut command, Duration::from_secs(60)).unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(!printed.contains("canary"), "{printed}");
    (output.status.success(), printed)
}

pub fn cluster(name: &str, brokers: &str, properties: &str) -> String {
    let file = SecureKafka::shared().pki.write(&crate::support::unique(name), properties);
    format!("[clusters.{name}]\nbrokers = '{brokers}'\nkafka_config = '{file}'\n")
}

#[test]
fn good_settings_are_printed_without_their_secrets() {
    let SecureKafka { kafka, pki, issuer } = SecureKafka::shared();
    let oidc = format!(
        "oidc_issuer = '{}'\noidc_audience = '{AUDIENCE}'\noidc_ca = '{}'\n",
        issuer.url,
        pki.path("ca.pem")
    );
    let callers = "[[callers]]\nname = 'ci'\ntoken = 'canary-of-the-caller'\nmay = 'lag'\n\
        [[callers]]\nname = 'team'\nclaims.groups = 'ops'\nmay = 'reset'";
    let prod = cluster("prod", &kafka.listener("SASL_SSL"), &plain_login("app", PASSWORD));
    let (passed, printed) = check(&format!("{oidc}{prod}{callers}"), &[]);
    assert!(passed, "{printed}");
    for line in [
        "max_reads = 16",
        "sasl.mechanism = PLAIN",
        "sasl.password = [redacted]",
        "caller ci",
        "ok: cluster prod",
        "ok: issuer",
    ] {
        assert!(printed.contains(line), "{line} is not in:\n{printed}");
    }
}

#[test]
fn each_failure_gets_its_own_explanation() {
    let SecureKafka { kafka, pki, .. } = SecureKafka::shared();
    let stranger = Pki::new();
    let tls = |pki: &Pki| format!("security.protocol=SSL\nssl.ca.location={}", pki.path("ca.pem"));
    let login = plain_login("app", PASSWORD);
    let at = |listener| kafka.listener(listener);
    let cases = [
        ("password", at("SASL_SSL"), plain_login("app", "canary-that-is-wrong"), "refused the login"),
        (
            "scram",
            at("SASL_SSL"),
            plain_login("app", "canary").replace("PLAIN", "SCRAM-SHA-512"),
            "refused the login",
        ),
        ("untrusted", at("TLS"), tls(&stranger), "certificate is not trusted"),
        ("name", at("TLS").replace("127.0.0.1", "localhost"), tls(pki), "another host name"),
        ("anonymous", at("MTLS"), tls(pki), "wants a client certificate"),
        ("plaintext", at("TLS"), String::new(), "listener speaks TLS"),
        ("tls", at("PLAINTEXT"), tls(pki), "listener speaks plaintext"),
        ("no-login", at("SASL_SSL"), tls(pki), "wants a login"),
        ("needless", at("TLS"), login.clone(), "takes no SASL"),
        ("mechanism", at("OIDC"), login, "does not offer this SASL mechanism"),
        ("token", at("OIDC"), oidc_login("app", "canary-that-is-wrong"), "No token"),
        ("astray", at("ASTRAY"), String::new(), "advertised.listeners"),
        ("closed", xtask::ports::free_address().to_string(), String::new(), "No broker can be reached"),
    ];
    let config: String =
        cases.iter().map(|(name, brokers, properties, _)| cluster(name, brokers, properties)).collect();
    let (passed, printed) = check(&config, &[]);
    assert!(!passed);
    let outcomes: Vec<_> =
        printed.lines().filter(|line| line.starts_with("FAILED") || line.starts_with("ok")).collect();
    assert_eq!(outcomes.len(), cases.len(), "{printed}");
    for ((name, .., explanation), outcome) in cases.iter().zip(&outcomes) {
        assert!(
            outcome.starts_with("FAILED") && outcome.contains(explanation),
            "{name}:\n{}",
            outcomes.join("\n")
        );
    }
}

#[test]
fn a_registry_and_an_issuer_that_are_down_fail_the_check() {
    let closed = format!("http://{}", xtask::ports::free_address());
    let brokers = crate::support::shared_brokers();
    let flags =
        ["--brokers", &brokers, "--registry", &closed, "--oidc-issuer", &closed, "--oidc-audience", "a"];
    let (passed, printed) = check("[[callers]]\nname = 'a'\nclaims.a = 'b'\nmay = 'lag'", &flags);
    let lines = ["ok: cluster default", "FAILED: registry of default", "FAILED: issuer"];
    assert!(!passed && lines.iter().all(|line| printed.contains(line)), "{printed}");
}

#[test]
fn it_exits_cleanly_while_its_clients_are_still_connecting() {
    let closed = xtask::ports::free_address().to_string();
    let flags = ["check", "--brokers", &closed, "--broker-timeout", "20ms", "-X", "security.protocol=SSL"];
    for _ in 0..25 {
        let output = xtask::process::capture(kafspan().args(flags), Duration::from_secs(60)).unwrap();
        assert_eq!(output.status.code(), Some(1));
    }
}
