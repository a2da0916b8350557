//! What a Java client's properties become. The stores are tried against a broker, in the API tests.

use super::{Written, properties};
use crate::registry::RegistryAuth;

fn sasl(mechanism: &str, rest: &str) -> Written {
    properties(format!("security.protocol=SASL_SSL\nsasl.mechanism={mechanism}\n{rest}"))
}

#[track_caller]
fn assert_has(written: &Written, expected: &[&str]) {
    let kafka = written.kafka();
    assert!(expected.iter().all(|property| kafka.iter().any(|it| it == property)), "{kafka:?}");
}

#[test]
fn names_and_values_are_translated() {
    let written = properties(
        "security.protocol=SSL\nfetch.max.wait.ms=5\nsend.buffer.bytes=-1\nssl.endpoint.identification.algorithm=\n\
         ssl.cipher.suites=TLS_AES_256_GCM_SHA384,TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384",
    );
    let expected = [
        "fetch.wait.max.ms=5",
        "socket.send.buffer.bytes=0",
        "ssl.endpoint.identification.algorithm=none",
        "ssl.cipher.suites=ECDHE-RSA-AES256-GCM-SHA384",
    ];
    assert_has(&written, &expected);
}

#[test]
fn what_does_not_matter_or_would_break_a_promise_is_left_out_with_a_warning() {
    let names = [
        "key.deserializer",
        "max.poll.records",
        "metrics.num.samples",
        "group.id",
        "topic.auto.offset.reset",
    ];
    let written = properties(names.map(|name| format!("{name}=canary\n")).concat());
    assert_eq!(written.kafka().len(), 1);
    let warnings = written.settings().warnings.join("\n");
    assert!(names.iter().all(|name| warnings.contains(name)) && !warnings.contains("canary"), "{warnings}");
}

#[test]
fn what_matters_and_cannot_be_honoured_stops_the_start() {
    sasl("OAUTHBEARER", "sasl.login.callback.handler.class=com.example.Vault")
        .is_refused(&["Java code", "Remove it"]);
    sasl("PLAIN", "sasl.jaas.config=com.example.LdapLoginModule required a=\"canary\";")
        .is_refused(&["login module"]);
    sasl("SCRAM-SHA-256", "sasl.jaas.config=ScramLoginModule required tokenauth=true;")
        .is_refused(&["cannot honour"]);
    sasl("PLAIN", "sasl.password=canary").is_refused(&["sasl.username"]);
    sasl("OAUTHBEARER", "").is_refused(&["token.endpoint.url"]);
    sasl("OAUTHBEARER", "sasl.oauthbearer.assertion.file=/canary").is_refused(&["file:PATH"]);
    for property in
        ["ssl.providers=fips", "ssl.engine.id=canary", "enable.ssl.certificate.verification=canary"]
    {
        properties(format!("security.protocol=SSL\n{property}"))
            .is_refused(&[property.split('=').next().unwrap()]);
    }
    sasl("SCRAM", "").is_refused(&["SCRAM-SHA-512"]);
    properties("schema.registry.ssl.keystore.password=canary").is_refused(&["cannot be honoured"]);
    properties("ssl.truststore.location=<DIR>/store")
        .file("store", [0xFE, 0xED, 0xFE, 0xED])
        .is_refused(&["keytool -importkeystore"]);
    properties("ssl.keystore.location=<DIR>/store")
        .file("store", "canary")
        .is_refused(&["neither PEM nor PKCS12"]);
}

#[test]
fn a_jaas_line_gives_up_its_secrets_exactly() {
    let line = |options| {
        format!(
            "sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required {options};"
        )
    };
    let escaped = sasl("SCRAM-SHA-512", &line(r#"username=me password="a\\"b; c='d' \\\\e""#));
    assert_has(&escaped, &["sasl.username=me", r#"sasl.password=a"b; c='d' \e"#]);

    let by_reference = || {
        sasl("SCRAM-SHA-512", &line(r#"username="me" password="${env:PASSWORD}""#))
            .variable("PASSWORD", "a\"b")
    };
    assert_has(&by_reference(), &["sasl.password=a\"b"]);
    assert_has(&by_reference().flags(&["-X", "sasl.password=later"]), &["sasl.password=later"]);

    let whole = sasl("PLAIN", "sasl.jaas.config=${env:JAAS}")
        .variable("JAAS", "PlainLoginModule required\n username='me' password='${x}';");
    assert_has(&whole, &["sasl.password=${x}"]);
}

#[test]
fn oauth_options_become_client_credentials() {
    let written = sasl(
        "OAUTHBEARER",
        "sasl.oauthbearer.token.endpoint.url=https://id.test/token\nsasl.jaas.config=OAuthBearerLoginModule required \
         clientId='me' clientSecret='s' scope='a b' extension_logicalCluster='c' extension_identityPoolId='p';",
    );
    let expected = [
        "sasl.oauthbearer.client.id=me",
        "sasl.oauthbearer.client.secret=s",
        "sasl.oauthbearer.scope=a b",
        "sasl.oauthbearer.extensions=logicalCluster=c,identityPoolId=p",
    ];
    assert_has(&written, &expected);
}

#[test]
fn amazons_and_kerberos_logins_need_their_features() {
    let iam = sasl(
        "AWS_MSK_IAM",
        "bootstrap.servers=b-1.shop.abc.c2.kafka.eu-west-1.amazonaws.com:9098\n\
         sasl.jaas.config=software.amazon.msk.auth.iam.IAMLoginModule required awsProfileName=\"ops\";\n\
         sasl.client.callback.handler.class=software.amazon.msk.auth.iam.IAMClientCallbackHandler",
    );
    match cfg!(feature = "msk-iam") {
        true => assert_has(&iam, &["sasl.oauthbearer.config=region=eu-west-1 profile=ops"]),
        false => iam.is_refused(&["--features msk-iam"]),
    }
    let kerberos = sasl(
        "GSSAPI",
        "sasl.jaas.config=Krb5LoginModule required useKeyTab=true keyTab=\"/a\" principal=\"me@B\";",
    );
    match cfg!(feature = "kerberos") {
        true => assert_has(&kerberos, &["sasl.kerberos.keytab=/a", "sasl.kerberos.principal=me@B"]),
        false => kerberos.is_refused(&["--features kerberos"]),
    }
}

#[test]
fn confluents_file_names_the_registry_too() {
    let written = properties(
        "schema.registry.url=https://a.test,https://b.test\nbasic.auth.credentials.source=USER_INFO\nbasic.auth.user.info=me:a:b",
    );
    let registry = written.settings().clusters[0].registry.clone().unwrap();
    assert_eq!(registry.url, "https://a.test,https://b.test");
    assert!(matches!(registry.auth, RegistryAuth::Basic { username, .. } if username == "me"));
}
