//! What a login is beyond its first moment, and what TLS insists on.

use std::time::{Duration, Instant};

use serde_json::json;

use super::logins::oidc_login;
use super::{assert_works, connecting, topic_and_group};
use crate::consume::{acknowledge, join, next_checkpoint, next_records};
use crate::support::secure::{CLIENT_SECRET, SecureKafka};
use crate::support::{Proxy, Service, unique};

#[test]
fn streams_and_the_state_topic_outlast_several_sessions() {
    let (secure, state) = (SecureKafka::shared(), unique("app-state"));
    secure.allow(&["brief"], "All", &["--topic", &state]);
    let service =
        connecting("OIDC", &oidc_login("brief", CLIENT_SECRET)).args(["--state-topic", &state]).start();
    let kafka = secure.fixtures();
    let (topic, group) = topic_and_group(&kafka, "app");
    let mut follower =
        service.stream(&format!("/v1/topics/{topic}/records?follow=true&from=latest&events=true"));
    let mut member = join(&service, &group, json!({"topics": [topic], "from": "latest"}));

    // A session ends with its token, after 4 s. The follower's progress lines are the clock.
    let began = Instant::now();
    for offset in (5..).take_while(|_| began.elapsed() < Duration::from_secs(10)) {
        kafka.fill(&topic, &[1]);
        assert_eq!([&mut follower, &mut member].map(|stream| next_records(stream, 1)), [[(0, offset)]; 2]);
        acknowledge(&service, &member.job(), &next_checkpoint(&mut member)).ok();
        service.post("/v1/jobs", &json!({"topic": topic})).ok();
        follower.line_with("progress");
    }
}

#[test]
fn every_connection_sends_the_extensions_with_its_token() {
    let proxy = Proxy::start(&SecureKafka::shared().kafka.listener("UNSIGNED_PLAINTEXT")).unwrap();
    let login = "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=OAUTHBEARER\nsasl.jaas.config=OAuthBearerLoginModule \
        required unsecuredLoginStringClaim_sub='app' extension_logicalCluster='lkc-1' extension_identityPoolId='pool-2';";
    let service = Service::builder().brokers(&proxy.brokers()).file("client.properties", login);
    assert_works(&service.args(["--kafka-config", "client.properties"]).start());
    let logins = proxy.logins();
    let has_both =
        |login: &String| login.contains("\u{1}logicalCluster=lkc-1\u{1}identityPoolId=pool-2\u{1}");
    // Look-ups, fetches and the member each have connections of their own.
    assert!(logins.len() >= 3 && logins.iter().all(has_both), "{logins:?}");
}

#[test]
fn tls_checks_what_it_is_told_to_and_no_less() {
    let SecureKafka { kafka, pki, .. } = SecureKafka::shared();
    let trusting = format!("security.protocol=SSL\nssl.ca.location={}\n", pki.path("ca.pem"));
    let is_served = |brokers: &str, properties: &str| {
        let service = Service::builder().brokers(brokers).file("client.properties", properties);
        let service = service.args(["--kafka-config", "client.properties", "--broker-timeout", "3s"]).start();
        service.get("/v1/topics").status == 200
    };
    let (by_address, by_name) =
        (kafka.listener("TLS"), kafka.listener("TLS").replace("127.0.0.1", "localhost"));
    let cases = [
        (&by_name, format!("{trusting}ssl.endpoint.identification.algorithm="), true),
        (&by_name, trusting.clone(), false),
        (&by_address, "security.protocol=SSL\nenable.ssl.certificate.verification=false".into(), true),
        (&by_address, "security.protocol=SSL\nssl.endpoint.identification.algorithm=none".into(), false),
        (&by_address, format!("{trusting}ssl.enabled.protocols=TLSv1.3"), true),
        (&kafka.listener("TLS_1_2"), format!("{trusting}ssl.enabled.protocols=TLSv1.2,TLSv1.3"), true),
        (&kafka.listener("TLS_1_2"), format!("{trusting}ssl.enabled.protocols=TLSv1.3"), false),
        // The broker's key is not RSA.
        (
            &kafka.listener("TLS_1_2"),
            format!("{trusting}ssl.cipher.suites=ECDHE-RSA-AES256-GCM-SHA384"),
            false,
        ),
        (&by_address, format!("{trusting}ssl.sigalgs.list=RSA-PSS+SHA256"), false),
    ];
    std::thread::scope(|scope| {
        for (brokers, properties, expected) in &cases {
            scope.spawn(|| assert_eq!(is_served(brokers, properties), *expected, "{}", *properties));
        }
    });
}
