//! A Kafka with ACLs, and a listener for each way of logging in.

use std::sync::LazyLock;

use xtask::kafka::Builder;

use super::{AUDIENCE, Issuer, Pki};
use crate::support::{Fixtures, Kafka, jars};

/// That of every user.
pub const PASSWORD: &str = "canary-of-the-login";

/// The users that PLAIN knows. Only `app` has SCRAM too.
const PLAIN_USERS: [&str; 2] = ["app", "nobody"];

/// Adds `MTLS`, and `SASL_SSL` and `SASL_PLAINTEXT` with PLAIN and SCRAM.
pub fn with_secure_listeners(builder: Builder, pki: &Pki) -> Builder {
    pki.issue("broker");
    let (keystore, truststore) = (pki.path("broker.pem"), pki.path("ca.pem"));
    let users = PLAIN_USERS.map(|user| format!(r#"user_{user}="{PASSWORD}""#)).join(" ");
    let mut builder = builder.listener("MTLS", "SSL").properties(&format!(
        "ssl.keystore.type=PEM
         ssl.keystore.location={keystore}
         ssl.truststore.type=PEM
         ssl.truststore.location={truststore}
         listener.name.mtls.ssl.client.auth=required
         ssl.principal.mapping.rules=RULE:^CN=(.*)$/$1/
         sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512"
    ));
    for listener in ["SASL_SSL", "SASL_PLAINTEXT"] {
        let (prefix, modules) =
            (format!("listener.name.{}", listener.to_lowercase()), "org.apache.kafka.common.security");
        builder = builder.listener(listener, listener).properties(&format!(
            "{prefix}.plain.sasl.jaas.config={modules}.plain.PlainLoginModule required {users};
             {prefix}.scram-sha-256.sasl.jaas.config={modules}.scram.ScramLoginModule required;
             {prefix}.scram-sha-512.sasl.jaas.config={modules}.scram.ScramLoginModule required;"
        ));
    }
    builder
}

pub struct SecureKafka {
    pub kafka: Kafka,
    pub pki: Pki,
    pub issuer: Issuer,
}

impl SecureKafka {
    /// Beside those of [`with_secure_listeners`] it has `TLS` and `TLS_1_2`, whose clients are anonymous and may do
    /// anything; `OIDC`; `UNSIGNED` and `UNSIGNED_PLAINTEXT`, for OAUTHBEARER without an issuer; and `ASTRAY`, which
    /// advertises a closed port.
    ///
    /// The users `app` and `brief` may read every topic and group whose name starts with `app`.
    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<SecureKafka> = LazyLock::new(SecureKafka::start);
        &SHARED
    }

    fn start() -> Self {
        let pki = Pki::new();
        let issuer = Issuer::start(&pki);
        pki.issue("app");
        let keys = format!("file://{}", pki.write("keys.json", issuer.keys().to_string()));
        let oauth = "org.apache.kafka.common.security.oauthbearer";
        let scram = |bits| format!("SCRAM-SHA-{bits}=[name=app,password={PASSWORD}]");
        let kafka = with_secure_listeners(Kafka::builder(), &pki)
            .listener("TLS", "SSL")
            .listener("OIDC", "SASL_SSL")
            .listener("UNSIGNED", "SASL_SSL")
            .listener("UNSIGNED_PLAINTEXT", "SASL_PLAINTEXT")
            .listener("TLS_1_2", "SSL")
            .astray_listener("ASTRAY")
            .format_arguments(&["--add-scram", &scram(256), "--add-scram", &scram(512)])
            .system_property("org.apache.kafka.sasl.oauthbearer.allowed.urls", &keys)
            .properties(&format!(
                r#"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
                super.users=User:ANONYMOUS
                sasl.oauthbearer.jwks.endpoint.url={keys}
                sasl.oauthbearer.expected.audience={AUDIENCE}
                sasl.oauthbearer.expected.issuer={issuer}
                sasl.oauthbearer.clock.skew.seconds=0
                listener.name.oidc.connections.max.reauth.ms=3600000
                listener.name.oidc.sasl.enabled.mechanisms=OAUTHBEARER
                listener.name.oidc.oauthbearer.sasl.server.callback.handler.class={oauth}.OAuthBearerValidatorCallbackHandler
                listener.name.oidc.oauthbearer.sasl.jaas.config={oauth}.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";
                listener.name.tls_1_2.ssl.enabled.protocols=TLSv1.2
                listener.name.unsigned_plaintext.sasl.enabled.mechanisms=OAUTHBEARER
                listener.name.unsigned_plaintext.oauthbearer.sasl.jaas.config={oauth}.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";
                listener.name.unsigned.sasl.enabled.mechanisms=OAUTHBEARER
                listener.name.unsigned.oauthbearer.sasl.jaas.config={oauth}.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";"#,
                issuer = issuer.url,
            ))
            .start()
            .unwrap();
        let secure = Self { kafka, pki, issuer };
        secure.allow(
            &["app", "brief"],
            "Read",
            &["--topic", "app", "--group", "app", "--resource-pattern-type", "prefixed"],
        );
        secure
    }

    /// With every right.
    pub fn fixtures(&self) -> Fixtures {
        Fixtures::new(&self.kafka.brokers())
    }

    /// `resources` are as `kafka-acls` takes them.
    pub fn allow(&self, users: &[&str], operation: &str, resources: &[&str]) {
        let principals: Vec<_> = users.iter().map(|user| format!("User:{user}")).collect();
        let mut arguments = vec!["--add", "--operation", operation];
        arguments.extend(principals.iter().flat_map(|principal| ["--allow-principal", principal]));
        self.kafka.tool(jars::ACLS, &[&arguments, resources].concat()).unwrap();
    }
}
