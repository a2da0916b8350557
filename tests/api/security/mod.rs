//! Real clusters and real callers.

mod acls;
mod canaries;
mod check;
mod clusters;
mod guards;
mod https;
mod jwt;
mod logins;
mod manual;
mod routes;
mod scopes;
mod sessions;

use serde_json::json;

use crate::consume::{acknowledge, join, next_checkpoint, next_records, span};
use crate::support::secure::{PASSWORD, SecureKafka};
use crate::support::service::Builder;
use crate::support::{Answer, Service, unique};

/// One of `[[callers]]`, whose token is its name.
fn caller(name: &str, rest: &str) -> String {
    format!("[[callers]]\nname = '{name}'\ntoken = '{name}'\n{rest}\n")
}

/// Sends `METHOD path`, with a body if one follows a second space.
fn call(service: &Service, token: &str, request: &str) -> Answer {
    let mut parts = request.splitn(3, ' ');
    let request = service.request(parts.next().unwrap(), parts.next().unwrap()).bearer(token);
    match parts.next() {
        Some(body) => request.body(body).send(),
        None => request.send(),
    }
}

/// The properties of a user of PLAIN over TLS.
fn plain_login(user: &str, password: &str) -> String {
    let ca = SecureKafka::shared().pki.path("ca.pem");
    format!(
        "security.protocol=SASL_SSL\nssl.ca.location={ca}\nsasl.mechanism=PLAIN\nsasl.username={user}\nsasl.password={password}\n"
    )
}

/// A service for this listener of the secure broker, with these properties in a file.
fn connecting(listener: &str, properties: &str) -> Builder {
    let builder = Service::builder().brokers(&SecureKafka::shared().kafka.listener(listener));
    builder.file("client.properties", properties).args(["--kafka-config", "client.properties"])
}

fn logged_in_as(user: &str) -> Service {
    connecting("SASL_SSL", &plain_login(user, PASSWORD)).start()
}

/// A topic of five records, and a group that has consumed three. Both names start with `stem`.
fn topic_and_group(kafka: &crate::support::Fixtures, stem: &str) -> (String, String) {
    let (topic, group) = (unique(stem), unique(stem));
    kafka.create_topic(&topic, 1, rdkafka::admin::TopicReplication::Fixed(1), &[]);
    kafka.fill(&topic, &[5]);
    kafka.commit(&group, &topic, &[(0, 3)]);
    (topic, group)
}

/// A read, a lag call and a reset, and a member, which logs in through librdkafka. All as the user `app`.
#[track_caller]
fn assert_works(service: &Service) {
    let kafka = SecureKafka::shared().fixtures();
    let (topic, group) = topic_and_group(&kafka, "app");
    assert_eq!(service.read(&topic, &format!("reference_group={group}")).places(), [(0, 0), (0, 1), (0, 2)]);
    assert_eq!(service.get(&format!("/v1/groups/{group}/lag")).ok()["lag"], 2);
    let reset = json!({"topics": [topic], "to": "offset:1", "execute": true});
    service.post(&format!("/v1/groups/{group}/reset"), &reset).ok();
    assert_eq!(kafka.commits(&group, &topic), [Some(1)]);
    let mut member = join(service, &group, json!({"topics": [topic]}));
    assert_eq!(next_records(&mut member, 4), span(0, 1..5));
    acknowledge(service, &member.job(), &next_checkpoint(&mut member)).ok();
    assert_eq!(kafka.commits(&group, &topic), [Some(5)]);
}
