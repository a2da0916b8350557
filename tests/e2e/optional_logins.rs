//! The logins that are Cargo features. Run with `cargo xtask features`.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::mpsc;
use std::thread;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use openssl::hash::MessageDigest;
use openssl::pkey::PKey;
use openssl::sign::Signer;
use serde_json::json;
use xtask::process::{self, Child, Scratch};

use crate::support::fixtures::PATIENCE;
use crate::support::{Fixtures, Kafka, Service, eventually, jars};

/// MIT Kerberos on a free port, with keytabs for the broker and for `app`.
struct Realm {
    folder: Scratch,
    _kdc: Child,
}

impl Realm {
    fn start() -> Self {
        let (folder, address) = (Scratch::new().unwrap(), xtask::ports::free_address());
        let (at, config) = (folder.path().display(), folder.path().join("krb5.conf"));
        let settings = format!(
            "[libdefaults]\ndefault_realm = SHOP.TEST\ndns_lookup_kdc = false\ndns_lookup_realm = false\nrdns = false\n\
             dns_canonicalize_hostname = false\nqualify_shortname = \"\"\ndefault_ccache_name = FILE:{at}/tickets\n\
             [realms]\nSHOP.TEST = {{\nkdc = {address}\nkdc_listen = {address}\nkdc_tcp_listen = {address}\n\
             database_name = {at}/principals\nkey_stash_file = {at}/stash\n}}\n"
        );
        std::fs::write(&config, settings).unwrap();
        let shell = |script: &str| {
            let mut shell = Command::new("sh");
            shell.args(["-ec", &format!("PATH=$PATH:/usr/sbin; {script}")]).current_dir(folder.path());
            shell.env("KRB5_CONFIG", &config).env("KRB5_KDC_PROFILE", &config);
            shell
        };
        process::output(&mut shell(
            "kdb5_util create -s -P master
             kadmin.local addprinc -randkey kafka/127.0.0.1; kadmin.local ktadd -k broker.keytab kafka/127.0.0.1
             kadmin.local addprinc -randkey app; kadmin.local ktadd -k app.keytab app",
        ))
        .unwrap();
        let kdc = Child::spawn(&mut shell("exec krb5kdc -n")).unwrap();
        eventually("the KDC", || TcpStream::connect(address).is_ok());
        Self { folder, _kdc: kdc }
    }

    fn path(&self, name: &str) -> String {
        self.folder.path().join(name).display().to_string()
    }

    fn jaas(&self, keytab: &str, principal: &str) -> String {
        let (module, keytab) = ("com.sun.security.auth.module.Krb5LoginModule", self.path(keytab));
        format!(
            r#"sasl.jaas.config={module} required useKeyTab=true storeKey=true keyTab="{keytab}" principal="{principal}@SHOP.TEST";"#
        )
    }
}

#[test]
fn kerberos_reads_reports_lag_and_resets() {
    let realm = Realm::start();
    let cluster = Kafka::builder()
        .listener("KERBEROS", "SASL_PLAINTEXT")
        .system_property("java.security.krb5.conf", &realm.path("krb5.conf"))
        .properties("authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer")
        .properties(
            "super.users=User:ANONYMOUS\nsasl.enabled.mechanisms=GSSAPI\nsasl.kerberos.service.name=kafka",
        )
        .properties(&format!(
            "listener.name.kerberos.gssapi.{}",
            realm.jaas("broker.keytab", "kafka/127.0.0.1")
        ))
        .start()
        .unwrap();
    let kafka = Fixtures::new(&cluster.brokers());
    let topic = kafka.filled_topic(&[5]);
    let group = kafka.group(&topic, &[(0, 3)]);
    kafka.tool(
        jars::ACLS,
        &[
            "--add",
            "--allow-principal",
            "User:app",
            "--operation",
            "Read",
            "--topic",
            &topic,
            "--group",
            &group,
        ],
    );

    let login = format!(
        "security.protocol=SASL_PLAINTEXT\nsasl.kerberos.service.name=kafka\n{}",
        realm.jaas("app.keytab", "app")
    );
    let service =
        Service::builder().brokers(&cluster.listener("KERBEROS")).env("KRB5_CONFIG", realm.path("krb5.conf"));
    let service =
        service.file("client.properties", login).args(["--kafka-config", "client.properties"]).start();
    assert_eq!(service.read(&topic, &format!("reference_group={group}")).places().len(), 3);
    assert_eq!(service.get(&format!("/v1/groups/{group}/lag")).ok()["lag"], 2);
    service
        .post(
            &format!("/v1/groups/{group}/reset"),
            &json!({"topics": [topic], "to": "earliest", "execute": true}),
        )
        .ok();
    assert_eq!(kafka.commits(&group, &topic), [Some(0)]);
    let consume = service.request("POST", &format!("/v1/groups/{group}/consume"));
    let mut member = consume.json(&json!({"topics": [topic]})).stream();
    service.post(&format!("/v1/jobs/{}/commit", member.job()), &member.line_with("checkpoint")).ok();
    assert_eq!(kafka.commits(&group, &topic), [Some(5)]);
    service.read("someone-elses", "").problem(403, "kafka_denied");
}

/// Passes connections on to `broker`, and reports each bearer token that a client sends.
fn tap(broker: String) -> (String, mpsc::Receiver<String>) {
    let (listener, (tokens, seen)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let address = listener.local_addr().unwrap().to_string();
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let (mut server, tokens) = (TcpStream::connect(&broker).unwrap(), tokens.clone());
            let (mut from, mut to) = (server.try_clone().unwrap(), client.try_clone().unwrap());
            thread::spawn(move || std::io::copy(&mut from, &mut to));
            thread::spawn(move || {
                let mut bytes = vec![0; 1 << 16];
                while let Ok(count @ 1..) = client.read(&mut bytes) {
                    if let Some((_, rest)) =
                        String::from_utf8_lossy(&bytes[..count]).split_once("auth=Bearer ")
                    {
                        tokens.send(rest.split('\u{1}').next().unwrap().to_owned()).ok();
                    }
                    server.write_all(&bytes[..count]).ok();
                }
            });
        }
    });
    (address, seen)
}

/// Only Amazon's brokers take the token, so its signature is worked out again here.
#[test]
fn msk_iam_sends_a_url_signed_with_the_credentials() {
    let module = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule";
    let cluster = Kafka::builder()
        .listener("IAM", "SASL_PLAINTEXT")
        .properties("sasl.enabled.mechanisms=OAUTHBEARER")
        .properties(&format!(r#"listener.name.iam.oauthbearer.sasl.jaas.config={module} required unsecuredLoginStringClaim_sub="broker";"#))
        .start()
        .unwrap();
    let (address, tokens) = tap(cluster.listener("IAM"));
    let login = "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=AWS_MSK_IAM\n\
        sasl.jaas.config=software.amazon.msk.auth.iam.IAMLoginModule required;\n\
        sasl.client.callback.handler.class=software.amazon.msk.auth.iam.IAMClientCallbackHandler";
    let service = Service::builder().brokers(&address).file("client.properties", login);
    let service = service
        .args(["--kafka-config", "client.properties", "--log-level", "trace"])
        .env("AWS_EC2_METADATA_DISABLED", "true")
        .env("AWS_CONFIG_FILE", "/dev/null")
        .env("AWS_SHARED_CREDENTIALS_FILE", "/dev/null")
        .env("AWS_REGION", "eu-west-1")
        .env("AWS_ACCESS_KEY_ID", "TESTKEY")
        .env("AWS_SECRET_ACCESS_KEY", "canary-of-aws")
        .start();

    let url =
        String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(tokens.recv_timeout(PATIENCE).unwrap()).unwrap())
            .unwrap();
    let query = url.strip_prefix("https://kafka.eu-west-1.amazonaws.com/?").unwrap();
    let mut fields: BTreeMap<_, _> = form_urlencoded::parse(query.as_bytes()).into_owned().collect();
    let signature = fields.remove("X-Amz-Signature").unwrap();
    fields.remove("User-Agent");
    assert_eq!(fields["Action"], "kafka-cluster:Connect");
    let scope = format!("{}/eu-west-1/kafka-cluster/aws4_request", &fields["X-Amz-Date"][..8]);
    assert_eq!(fields["X-Amz-Credential"], format!("TESTKEY/{scope}"));

    let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    let digest = |text: &str| hex(&openssl::sha::sha256(text.as_bytes()));
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(&fields).finish();
    let request = format!("GET\n/\n{query}\nhost:kafka.eu-west-1.amazonaws.com\n\nhost\n{}", digest(""));
    let to_sign = format!("AWS4-HMAC-SHA256\n{}\n{scope}\n{}", fields["X-Amz-Date"], digest(&request));
    let expected =
        scope.split('/').chain([to_sign.as_str()]).fold(b"AWS4canary-of-aws".to_vec(), |key, text| {
            let key = PKey::hmac(&key).unwrap();
            Signer::new(MessageDigest::sha256(), &key).unwrap().sign_oneshot_to_vec(text.as_bytes()).unwrap()
        });
    assert_eq!(signature, hex(&expected));
    assert!(!service.log().contains("canary"));
}
