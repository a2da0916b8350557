//! A registry behind OAuth or mutual TLS.

use super::registry_faults::{assert_decodes, assert_unavailable, mixed_topic};
use crate::support::registry::{Registry, framed};
use crate::support::secure::{CLIENT_SECRET, Issuer, Pki, STORE_PASSWORD};
use crate::support::{self, Record, eventually};

#[test]
fn a_token_is_fetched_renewed_and_sent_with_confluent_clouds_headers() {
    let (pki, registry) = (Pki::new(), Registry::start());
    let (issuer, topic) = (Issuer::start(&pki), mixed_topic(&registry));
    let with_secret = |secret: &str| {
        let properties = format!(
            "bearer.auth.credentials.source=OAUTHBEARER\nbearer.auth.issuer.endpoint.url={}/token\nbearer.auth.client.id=brief\n\
             schema.registry.bearer.auth.client.secret={secret}\nbearer.auth.logical.cluster=lsrc-1\n\
             bearer.auth.identity.pool.id=pool-2\nbearer.auth.cache.expiry.buffer.seconds=300\nhttps.ca.location={}\n",
            issuer.url,
            pki.path("ca.pem")
        );
        registry
            .service()
            .file("client.properties", properties)
            .args(["--kafka-config", "client.properties"])
            .start()
    };
    assert_unavailable(&with_secret("canary"), &topic, "refusal", "invalid_client");

    let service = with_secret(CLIENT_SECRET);
    assert_decodes(&service, &topic);
    let sent = ["target-sr-cluster", "confluent-identity-pool-id"].map(|name| registry.last_header(name));
    assert_eq!(sent, ["lsrc-1", "pool-2"]);
    let (first, kafka) = (registry.last_header("authorization"), support::fixtures());
    assert!(first.starts_with("Bearer ey"));
    eventually("a new token", || {
        let id = registry.add(
            "more",
            "AVRO",
            serde_json::json!({"type": "int", "doc": support::unique("doc")}),
            &[],
        );
        kafka.produce(&topic, [Record::new(framed(id, [0]))]);
        service.read(&topic, "").records();
        registry.last_header("authorization") != first
    });
}

#[test]
fn an_issuers_outage_is_waited_out_and_a_revoked_token_is_replaced() {
    let (pki, registry) = (Pki::new(), Registry::start());
    let (issuer, topic) = (Issuer::start(&pki), mixed_topic(&registry));
    let properties = format!(
        "bearer.auth.credentials.source=OAUTHBEARER\nbearer.auth.issuer.endpoint.url={}/token\nbearer.auth.client.id=app\n\
         bearer.auth.client.secret={CLIENT_SECRET}\nschema.registry.ssl.ca.location={1}\nhttps.ca.location={1}\n\
         schema.registry.ssl.enabled.protocols=TLSv1.2,TLSv1.3\nschema.registry.ssl.endpoint.identification.algorithm=https",
        issuer.url,
        pki.path("ca.pem")
    );
    issuer.set_down(true);
    let service = registry.service().file("client.properties", properties);
    let service = service.args(["--kafka-config", "client.properties"]).start();
    registry.fail(401, 1);
    std::thread::scope(|scope| {
        scope.spawn(|| assert_decodes(&service, &topic));
        let asked = issuer.requests("app");
        eventually("another try", || issuer.requests("app") > asked);
        issuer.set_down(false);
    });
    assert!(issuer.requests("app") >= 3);
}

#[test]
fn a_certificate_is_shown_from_any_form_of_store() {
    let pki = Pki::new();
    let registry = Registry::start_asking_for_a_certificate(&pki.issue("registry"), &pki.path("ca.pem"));
    let (topic, _) = (mixed_topic(&registry), pki.issue("me"));
    let with = |properties: &[(&str, &str)]| {
        let flags = properties
            .iter()
            .flat_map(|(name, value)| ["-X".into(), format!("schema.registry.ssl.{name}={value}")]);
        registry.service().args(["--registry-ca", &pki.path("ca.pem")]).args(flags).start()
    };
    let [store, both, certificate, locked] =
        ["me.p12", "me.pem", "me.crt", "me.locked"].map(|name| pki.path(name));
    for properties in [
        &[("keystore.location", &*store), ("keystore.password", STORE_PASSWORD), ("keystore.type", "PKCS12")]
            [..],
        &[("keystore.location", &both)],
        &[
            ("certificate.location", &certificate),
            ("key.location", &locked),
            ("key.password", STORE_PASSWORD),
        ],
        &[("keystore.certificate.chain", &pki.read("me.crt")), ("keystore.key", &pki.read("me.key"))],
    ] {
        assert_decodes(&with(properties), &topic);
    }
    assert_unavailable(&with(&[]), &topic, "refusal", "certificate");
}
