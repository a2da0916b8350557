//! Each way of logging in to Kafka, from the properties that its users have.

use std::time::Duration;

use super::{assert_works, connecting, logged_in_as};
use crate::support::eventually;
use crate::support::secure::{CLIENT_SECRET, PASSWORD, STORE_PASSWORD, SecureKafka};

/// `DIR` is where the certificates are.
#[track_caller]
fn assert_logs_in(listener: &str, properties: &str) {
    let properties = properties.replace("DIR/", &SecureKafka::shared().pki.path(""));
    let service = connecting(listener, &properties).start();
    assert_works(&service);
    // Anonymous clients may do anything, so a login shows in what is denied.
    let (status, code) = if listener == "TLS" { (404, "topic_not_found") } else { (403, "kafka_denied") };
    service.read("someone-elses", "").problem(status, code);
}

fn jaas(module: &str, options: &str) -> String {
    format!("sasl.jaas.config=org.apache.kafka.common.security.{module} required \\\n  {options};\n")
}

#[test]
fn tls_with_each_kind_of_truststore() {
    let pki = &SecureKafka::shared().pki;
    pki.truststore("modern.jks", &["-storetype", "PKCS12"]);
    pki.truststore("java8.p12", &["-storetype", "PKCS12", "-J-Dkeystore.pkcs12.legacy"]);
    for trust in [
        "ssl.ca.location=DIR/ca.pem".to_owned(),
        "ssl.truststore.type=PEM\nssl.truststore.location=DIR/ca.pem".to_owned(),
        format!("ssl.truststore.location=DIR/modern.jks\nssl.truststore.password={STORE_PASSWORD}"),
        format!("ssl.truststore.location=DIR/java8.p12\nssl.truststore.password={STORE_PASSWORD}"),
    ] {
        assert_logs_in("TLS", &format!("security.protocol=SSL\n{trust}"));
    }
}

#[test]
fn an_alias_in_the_bootstrap_list_is_checked_by_the_name_of_its_address() {
    let trust =
        format!("security.protocol=SSL\nssl.ca.location={}", SecureKafka::shared().pki.path("ca.pem"));
    let properties = format!("{trust}\nclient.dns.lookup=resolve_canonical_bootstrap_servers_only");
    // The broker's certificate has 127.0.0.1, and not the name that this address leads back to.
    let problem = connecting("TLS", &properties).start().get("/v1/topics").problem(503, "kafka_unavailable");
    assert!(problem["detail"].as_str().unwrap().contains("hostname mismatch"), "{problem}");
}

#[test]
fn a_jks_store_works_after_the_command_that_its_refusal_prints() {
    let store = SecureKafka::shared().pki.truststore("old.jks", &["-storetype", "JKS"]);
    let properties = |path| {
        format!(
            "security.protocol=SSL\nssl.truststore.location={path}\nssl.truststore.password={STORE_PASSWORD}"
        )
    };
    let refusal = connecting("TLS", &properties(store.clone())).refusal();
    let command = refusal[refusal.find("keytool").unwrap()..].trim();
    let script = format!("{command} -srcstorepass {STORE_PASSWORD} -deststorepass {STORE_PASSWORD}");
    xtask::process::output(std::process::Command::new("sh").args(["-c", &script])).unwrap();
    assert_logs_in("TLS", &properties(format!("{store}.p12")));
}

#[test]
fn mutual_tls_with_each_kind_of_keystore() {
    let pki = &SecureKafka::shared().pki;
    let [ca, certificate, key] =
        ["ca.pem", "app.crt", "app.locked"].map(|name| pki.read(name).trim().replace('\n', " \\\n  "));
    for identity in [
        "ssl.certificate.location=DIR/app.crt\nssl.key.location=DIR/app.key".to_owned(),
        "ssl.keystore.type=PEM\nssl.keystore.location=DIR/app.pem".to_owned(),
        format!(
            "ssl.keystore.location=DIR/app.p12\nssl.keystore.password={STORE_PASSWORD}\nssl.key.password={STORE_PASSWORD}"
        ),
        format!(
            "ssl.keystore.certificate.chain={certificate}\nssl.keystore.key={key}\nssl.key.password={STORE_PASSWORD}"
        ),
    ] {
        assert_logs_in(
            "MTLS",
            &format!("security.protocol=SSL\nssl.truststore.certificates={ca}\n{identity}"),
        );
    }
}

#[test]
fn plain_and_scram() {
    assert_works(&logged_in_as("app"));
    let user = format!("username=\"app\" \\\n  password=\"{PASSWORD}\"");
    for (listener, mechanism, module) in [
        ("SASL_PLAINTEXT", "PLAIN", "plain.PlainLoginModule"),
        ("SASL_SSL", "SCRAM-SHA-256", "scram.ScramLoginModule"),
        ("SASL_SSL", "SCRAM-SHA-512", "scram.ScramLoginModule"),
    ] {
        let trust = "ssl.truststore.type=PEM\nssl.truststore.location=DIR/ca.pem";
        let login = jaas(module, &user);
        assert_logs_in(
            listener,
            &format!("security.protocol={listener}\nsasl.mechanism={mechanism}\n{login}{trust}"),
        );
    }
}

pub fn oidc_login(client: &str, secret: &str) -> String {
    let SecureKafka { pki, issuer, .. } = SecureKafka::shared();
    let (ca, url) = (pki.path("ca.pem"), &issuer.url);
    let options = format!(
        r#"clientId="{client}" clientSecret="{secret}" ssl.truststore.location="{ca}" ssl.truststore.type="PEM""#
    );
    format!(
        "security.protocol=SASL_SSL\nssl.ca.location={ca}\nsasl.mechanism=OAUTHBEARER\n\
         sasl.login.callback.handler.class=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginCallbackHandler\n\
         sasl.oauthbearer.token.endpoint.url={url}/token\n{}",
        jaas("oauthbearer.OAuthBearerLoginModule", &options)
    )
}

#[test]
fn oidc_client_credentials_over_https() {
    assert_logs_in("OIDC", &oidc_login("app", CLIENT_SECRET));
}

#[test]
fn a_token_from_a_file() {
    let SecureKafka { pki, issuer, .. } = SecureKafka::shared();
    pki.write("token", issuer.jwt(serde_json::json!({"sub": "app"})) + "\n");
    let login = "sasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.method=oidc\nsasl.oauthbearer.token.endpoint.url=file:DIR/token";
    assert_logs_in("OIDC", &format!("security.protocol=SASL_SSL\nssl.ca.location=DIR/ca.pem\n{login}"));
}

#[test]
fn idle_clients_renew_their_tokens() {
    let service = connecting("OIDC", &oidc_login("brief", CLIENT_SECRET)).start();
    assert_works(&service);
    // The broker ends a session with its token, so by then every connection has run out.
    let idle_since = std::time::Instant::now();
    let issued = || SecureKafka::shared().issuer.requests("brief");
    let before = issued();
    eventually("the first tokens to run out", || {
        issued() >= before + 2 && idle_since.elapsed() > Duration::from_secs(8)
    });
    assert_works(&service);
}

#[test]
fn unsigned_tokens_for_development() {
    let login = jaas("oauthbearer.OAuthBearerLoginModule", r#"unsecuredLoginStringClaim_sub="app""#);
    assert_logs_in(
        "UNSIGNED",
        &format!(
            "security.protocol=SASL_SSL\nssl.ca.location=DIR/ca.pem\nsasl.mechanism=OAUTHBEARER\n{login}"
        ),
    );
}
