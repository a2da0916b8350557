//! No secret comes out, at the highest log level and with all of librdkafka's debugging on.

use serde_json::json;

use super::check::{check, cluster};
use super::logins::oidc_login;
use super::{plain_login, topic_and_group};
use crate::support::secure::{CLIENT_SECRET, PASSWORD, STORE_PASSWORD, SecureKafka};
use crate::support::{Service, unique};

const LOUD: [&str; 4] = ["--log-level", "trace", "-X", "debug=all"];

#[test]
fn nothing_that_the_service_says_holds_a_secret() {
    let secure = SecureKafka::shared();
    let SecureKafka { kafka, pki, .. } = secure;
    let (topic, group) = topic_and_group(&secure.fixtures(), "app");
    let sasl = kafka.listener("SASL_SSL");
    let keystore = format!(
        "security.protocol=SSL\nssl.ca.location={}\nssl.keystore.location={}\nssl.keystore.password={STORE_PASSWORD}",
        pki.path("ca.pem"),
        pki.path("app.p12")
    );
    let unsigned = plain_login("canary-of-the-user", "canary").replace("PLAIN", "OAUTHBEARER")
        + "sasl.oauthbearer.config=principal=app unknown=canary-of-the-option";
    let clusters = [
        ("good", &sasl, plain_login("app", PASSWORD)),
        ("keystore", &kafka.listener("MTLS"), keystore),
        ("oidc", &kafka.listener("OIDC"), oidc_login("app", CLIENT_SECRET)),
        ("wrong", &sasl, plain_login("app", "canary-that-is-wrong").replace("PLAIN", "SCRAM-SHA-256")),
        (
            "refused",
            &kafka.listener("OIDC"),
            oidc_login("app", "canary-that-is-refused").replace("/token", "/token?canary=in-the-url"),
        ),
        ("unsigned", &kafka.listener("UNSIGNED"), unsigned),
    ];
    let config = format!("registry = 'http://me:canary-of-the-registry@{}'\n", xtask::ports::free_address())
        + &clusters.each_ref().map(|(name, brokers, properties)| cluster(name, brokers, properties)).concat()
        + "[[callers]]\nname = 'ci'\ntoken = 'canary-of-the-caller'\nmay = ['read', 'lag', 'consume']";
    let service = Service::builder().config(&config).args(LOUD).env("RUST_LOG", "trace").start();

    let get = |token, path: &str| service.request("GET", path).bearer(token).send();
    let read = |cluster: &str| {
        get(
            "canary-of-the-caller",
            &format!("/v1/topics/{topic}/records?reference_group={group}&cluster={cluster}"),
        )
    };
    let mut answers: Vec<_> = std::thread::scope(|scope| {
        let checking = scope.spawn(|| check(&config, &LOUD));
        let reads = clusters.each_ref().map(|(name, ..)| scope.spawn(|| read(name)));
        assert!(!checking.join().unwrap().0);
        reads.map(|read| read.join().unwrap()).into()
    });
    assert_eq!(
        answers.iter().map(|answer| answer.status).collect::<Vec<_>>(),
        [200, 200, 200, 503, 503, 503]
    );
    answers.extend(
        ["/v1/me", "/v1/clusters", "/v1/jobs", "/metrics", "/readyz"]
            .map(|path| get("canary-of-the-caller", path)),
    );
    answers.extend(["canary-of-a-stranger", "canary.canary.canary"].map(|token| get(token, "/v1/me")));
    get(
        "canary-of-the-caller",
        &format!("/v1/topics/{topic}/records?key=canary&contains=canary&value_format=text"),
    )
    .records();

    // Only a member makes librdkafka log in.
    for cluster in ["good", "keystore", "oidc"] {
        let join = service
            .request("POST", &format!("/v1/groups/{}/consume", unique("app")))
            .bearer("canary-of-the-caller");
        join.json(&json!({"topics": [topic], "cluster": cluster})).stream().line_with("checkpoint");
    }

    let log = service.log();
    assert!(
        log.contains("syslog_level") && log.contains("[redacted]"),
        "librdkafka's debugging is in the log"
    );
    let said = answers
        .iter()
        .map(|answer| format!("{:?}{}", answer.headers, answer.text()))
        .chain([log])
        .collect::<String>();
    let key_line = pki.read("app.key").lines().nth(1).unwrap().to_owned();
    for secret in ["canary", &key_line, "eyJhbGciOiJSUzI1Ni"] {
        assert_eq!(said.lines().find(|line| line.contains(secret)), None);
    }
}

#[test]
fn nor_does_a_refusal_to_start() {
    let pki = &SecureKafka::shared().pki;
    let tls = "security.protocol=SSL";
    let (store, locked) = (
        format!("ssl.keystore.location={}", pki.path("app.p12")),
        format!("ssl.key.location={}", pki.path("app.locked")),
    );
    for flags in [
        &["-X", "sasl.password", "canary"][..],
        &["-X", "sasl.password=first", "canary-half"],
        &["--read-only=canary"],
        &["--registry-pasword=canary"],
        &["-X", "fetch.max.bytes=canary"],
        &["-X", "sasl.jaas.config=PlainLoginModule password=canary"],
        &["-X", tls, "-X", "ssl.key.pem=canary"],
        &["-X", tls, "-X", "ssl.ca.pem=canary"],
        &["-X", tls, "-X", &store, "-X", "ssl.keystore.password=canary"],
        &["-X", tls, "-X", &locked, "-X", "ssl.key.password=canary"],
        &["--registry", "http://127.0.0.1:1", "--registry-token", "canary\ncanary"],
    ] {
        let refusal =
            Service::builder().brokers(&crate::support::shared_brokers()).args(flags).args(LOUD).refusal();
        assert!(!refusal.is_empty() && !refusal.contains("canary"), "{flags:?}: {refusal}");
    }
}
